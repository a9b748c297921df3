#pragma once

#include <cstdint>
#include <optional>

#include "isa/instruction.h"

namespace portent {

// An instruction's result is some low bits of one register: the index of a ring buffer, or a short
// counter that is made wide again.
struct LowBits {
  Register source;
  uint64_t mask = 0;
  // AArch64's `ubfiz` also scales them, by this shift. on_stand_in() leaves it out.
  int shift = 0;

  // Values that are near each other give one result if their low bits agree, and those of 16 bits
  // keep their distance. There is no result if the mask clears a bit below its highest.
  std::optional<uint64_t> on_stand_in(uint64_t value) const;
};

std::optional<LowBits> low_bits_of(const Instruction& instruction);

// Compilers add to an even index by `or`, take the other of two by `xor`, and turn an offset in
// bytes into an index by a shift.
struct LowBitChange {
  enum class Kind : uint8_t { Set, Flip, Drop };

  // None for an update in memory.
  Register source;
  Kind kind = Kind::Set;
  uint64_t bits = 0;

  // Whether a stand-in's bits are the real value's: it is a constant, or a multiple that leaves
  // them to a constant.
  bool knows_bits_of(uint64_t value) const;
  // There is no result if the bits to set or drop are not all clear.
  std::optional<uint64_t> on_stand_in(uint64_t value) const;
  // A flip gives an unrelated value, which flips back. The others give none.
  std::optional<uint64_t> on_unknown_bits(uint64_t value) const;
};

std::optional<LowBitChange> low_bit_change_of(const Instruction& instruction);

// Clang keeps an `int` index in the upper half of a register, and gets it back, extended and
// scaled, by an arithmetic shift of 29 to 32 bits. AArch64 adds the result to a base as it shifts.
struct HalfShift {
  Register source;
  Register addend;
  int count = 0;
  bool is_up = false;

  // On the way down a stand-in has lost its top, so only the low 32 bits of the result are its own.
  // There is no result if bits would be dropped.
  std::optional<uint64_t> on_stand_ins(uint64_t value, uint64_t addend_value) const;
};

std::optional<HalfShift> half_shift_of(const Instruction& instruction);
bool takes_upper_half(const Instruction& instruction);

// Values whose low 32 bits are near each other almost always share it.
constexpr uint32_t neighbourhood_of_low_half(uint64_t value) {
  constexpr int kBits = 18;
  return static_cast<uint32_t>(value + (1U << (kBits - 1))) >> kBits;
}

}  // namespace portent
