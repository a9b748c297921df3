#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/instruction.h"

namespace portent {

// A register operand that an x86 instruction's encoding chooses. A destination that is also a
// source is one operand. A gather's index vector is one; a base or a scalar index is not.
struct NamedRegister {
  Register reg;
  uint16_t bits = 0;
  bool written = false;
  // ah, bh, ch or dh: next to these, only the first four general registers can be encoded.
  bool high_byte = false;
};

std::vector<NamedRegister> x86_named_registers(const Instruction& instruction);

// Of the memory operand, or of lea's address; 0 without one.
int32_t x86_displacement(const Instruction& instruction);

// `index` is used only where the instruction has a scalar index. A lea without a base stays so, and
// has `base` as its index, if any.
struct NewAddress {
  Register base;
  Register index;
  int32_t displacement = 0;
};

// The same form, with one of `registers` for each of x86_named_registers() and with its memory
// operand at `address`. Nothing if that cannot be encoded.
std::optional<Instruction> x86_rewrite(const Instruction& instruction,
                                       std::span<const Register> registers,
                                       const NewAddress& address);

}  // namespace portent
