#pragma once

#include "advise/quality.h"

namespace portent {

// Whether a path of the loop leaves another value in the register. A callee's result is one; a
// value that is only restored after a call is not.
bool is_changed_on_some_path(const WholeLoop& loop, Register reg);

}  // namespace portent
