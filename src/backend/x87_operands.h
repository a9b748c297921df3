#pragma once

#include "isa/instruction.h"

namespace portent {

// Completes an x87 instruction, of whose stack registers LLVM names at most one and no write.
void add_x87_operands(Instruction& instruction);

}  // namespace portent
