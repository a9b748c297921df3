#pragma once

#include "base/inline_vector.h"
#include "isa/instruction.h"

namespace portent {

using ReturnRegisters = InlineVector<Register, 6>;

// Where a function may leave its result. Code that reads any other register after a call relies on
// the callee keeping it.
inline ReturnRegisters return_registers(Isa isa) {
  ReturnRegisters registers;
  registers.push_back(Register::general(0));
  registers.push_back(Register::general(isa == Isa::X86 ? 2 : 1));
  for (int number = 0; number < (isa == Isa::X86 ? 2 : 4); ++number)
    registers.push_back(Register::vector(number));
  return registers;
}

// On x86 the place for a large result is an argument like any other.
inline bool points_to_result(Isa isa, Register reg) {
  return isa == Isa::AArch64 && reg == Register::general(8);
}

// Those in which a callee may get a pointer.
inline bool passes_pointers(Isa isa, Register reg) {
  if (reg.file() != RegisterFile::General) return false;
  constexpr unsigned kX86 = 0b11'1100'0110;
  constexpr unsigned kAArch64 = 0b1'1111'1111;
  return ((isa == Isa::X86 ? kX86 : kAArch64) >> reg.number() & 1) != 0;
}

// The return registers that the callee is not known to keep.
inline ReturnRegisters results_of_call(const Instruction& call) {
  const ReturnRegisters all = return_registers(call.isa());
  ReturnRegisters results;
  for (size_t index = 0; index < all.size(); ++index) {
    if ((call.kept_by_callee >> index & 1) == 0) results.push_back(all[index]);
  }
  return results;
}

}  // namespace portent
