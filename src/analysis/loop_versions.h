#pragma once

#include "analysis/function.h"

namespace portent {

// Whether a loop beside this one comes from the same source line, through the same calls, and does
// the same kind of work with wider vectors. False without debug information.
bool has_wider_version(const Program& program, const FunctionFlow& flow, int loop);

}  // namespace portent
