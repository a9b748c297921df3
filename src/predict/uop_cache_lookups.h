#pragma once

#include <span>

#include "predict/front_end.h"
#include "predict/uop_cache_lines.h"

namespace portent {

// For a uop cache like Zen 5's, whose entries may run on into the next window, and which is asked
// for the entries that start in a window. Each of the `runs` ends in a taken branch.
FrontEndBound bound_entry_lookups(std::span<const CodeRun> runs,
                                  const FrontEndParameters& front_end);

}  // namespace portent
