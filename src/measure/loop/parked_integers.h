#pragma once

#include <span>
#include <vector>

#include "isa/instruction.h"
#include "measure/machine_code.h"

// Tuned for Zen, GCC spills pointers, strides and bounds to vector registers in place of the stack.
// They need values as any other variable does.
namespace portent {

// Describes the moves to and from such registers as stores and loads of a home in memory, and
// returns the registers. The instructions keep their bytes.
std::vector<Register> give_homes_to_parked_integers(std::span<Instruction> code);

void load_parked_integers(MachineCode& code, std::span<const Register> vectors);

}  // namespace portent
