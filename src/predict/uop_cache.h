#pragma once

#include <span>

#include "predict/front_end.h"
#include "predict/uop_cache_lines.h"

// How fast the uop cache delivers. Each run ends in a taken branch, or where the decoders take
// over.
namespace portent {

// For a loop that it holds whole.
FrontEndBound bound_cached_loop(CodeRun loop, std::span<const CodeRun> runs,
                                const FrontEndParameters& front_end);

// For the runs between two stretches of decoded code.
double cycles_between_decoding(std::span<const CodeRun> runs, const FrontEndParameters& front_end);

}  // namespace portent
