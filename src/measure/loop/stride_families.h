#pragma once

#include <span>

#include "measure/loop/loop_layout.h"

namespace portent {

// Compilers keep several multiples of one stride in registers: in elements and in bytes, turned
// round, and for a whole unrolled trip. Gives those the same ratios in the layout.
void relate_strides(std::span<const Instruction> code, const GeneralValues& entry,
                    const RegisterRoles& roles, LoopLayout& layout);

}  // namespace portent
