#pragma once

#include <cstdint>
#include <optional>

#include "isa/instruction.h"

// Clang keeps an `int` index in the upper half of a register, and gets it back, extended and
// scaled, by an arithmetic shift of 29 to 32 bits. A stand-in would lose its top that way, so among
// stand-ins an odd number takes the place of 2^32, and a product with it can be undone.

namespace portent {

uint64_t to_upper_half(uint64_t stand_in);
uint64_t from_upper_half(uint64_t stand_in);
// The constant itself, if it fits 32 bits.
uint64_t stand_in_for_constant(int64_t constant);

struct HalfShift {
  Register source;
  // AArch64 can add the result to a base as it shifts.
  Register addend;
  int count = 0;
  bool is_up = false;

  // Without the addend.
  uint64_t on_stand_in(uint64_t value) const {
    return is_up ? to_upper_half(value) : from_upper_half(value) << (32 - count);
  }
};

std::optional<HalfShift> half_shift_of(const Instruction& instruction);
bool takes_upper_half(const Instruction& instruction);

}  // namespace portent
