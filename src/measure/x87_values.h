#pragma once

#include <cstdint>
#include <span>

#include "isa/instruction.h"
#include "measure/machine_code.h"

// The x87 unit cannot flush denormals, and leaves them, invalid values and empty registers to
// microcode that takes hundreds of cycles. So its loops get values of their own, and are checked.
namespace portent {

// Between 1 and 2 in size, whether it is read as two floats, a double or a long double.
constexpr uint64_t kX87Word = 0xbff0'0000'3f80'3fff;

bool is_x87(const Instruction& instruction);
bool loads_x87_numbers(std::span<const Instruction> code);

// Fills the registers that `body` leaves room for. Throws Error if a trip changes the stack's
// depth.
void fill_x87_stack(MachineCode& code, std::span<const Instruction> body, bool with_zeros);

// Whether a status word shows any exception but an inexact result.
constexpr bool needed_x87_microcode(uint8_t status) { return (status & 0x1f) != 0; }

inline bool loads_x87_control_word(const Instruction& instruction) {
  return instruction.form->mnemonic == "fldcw";
}

}  // namespace portent
