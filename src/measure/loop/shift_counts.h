#pragma once

#include <span>
#include <vector>

#include "isa/instruction.h"
#include "measure/loop/register_roles.h"

namespace portent {

// A number that is `sign` times an input of the loop, plus `constant`.
struct ShiftCount {
  // A register that the loop does not write, or else what `load` reads.
  Register reg;
  const Instruction* load = nullptr;
  int sign = 1;
  int64_t constant = 0;
};

// The counts of the loop's variable shifts to the right, where they follow from one input.
std::vector<ShiftCount> find_shift_counts(std::span<const Instruction> code,
                                          const RegisterRoles& roles);

}  // namespace portent
