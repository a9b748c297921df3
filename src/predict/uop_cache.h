#pragma once

#include <span>

#include "predict/front_end.h"

namespace portent {

// Steps that follow one another in memory.
using CodeRun = std::span<const BodyStep>;

// The cycles in which a core with a uop cache delivers a run that ends in a taken branch, or the
// loop.
FrontEndBound bound_run(CodeRun run, const FrontEndParameters& front_end);

// For a cache that reads its lines without regard to where the runs end; 0 for any other.
double cycles_to_read_lines(CodeRun loop, const FrontEndParameters& front_end);
// The same, if some instructions start a read of their own; otherwise 0.
double cycles_to_read_padded_steps(CodeRun loop, const FrontEndParameters& front_end);

}  // namespace portent
