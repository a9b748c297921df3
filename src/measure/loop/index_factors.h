#pragma once

#include <span>
#include <vector>

#include "measure/loop/index_inputs.h"

namespace portent {

// What a loop multiplies an index by on its way into an address, as `stride` in x[i * stride]. A
// pointer there would leave L1 within a few trips. A counter's factor makes a short stride, and
// that of a loaded index is 1. A hash's multiplier is none: its product is shifted or masked first.
std::vector<IndexInput> find_index_factors(std::span<const Instruction> code,
                                           const RegisterRoles& roles);

}  // namespace portent
