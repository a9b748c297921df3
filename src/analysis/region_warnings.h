#pragma once

#include "analysis/region.h"
#include "input/program.h"

namespace portent {

// Fills in Region::calls, and adds the warnings that the paths call for on any core.
void warn_of_paths(const Program& program, Region& region);

// Those of the warnings that are about neither calls nor paths.
void warn_of_instructions(Region& region);

}  // namespace portent
