#pragma once

#include <cstdint>
#include <optional>

#include "isa/instruction.h"

namespace portent {

// The fields of AArch64's `ubfm` and `sbfm`, which stand for shifts, extensions and `ubfiz`.
struct BitField {
  int rotation = 0;
  int top_bit = 0;
};

std::optional<BitField> bit_field_of(const Instruction& instruction);

// An instruction's result is some low bits of one register: the index of a ring buffer, or a short
// counter that is made wide again.
struct LowBits {
  Register source;
  uint64_t mask = 0;
  // AArch64 can shift them, and add them to a base, in the same instruction.
  int shift = 0;
  Register addend;

  // Values that are near each other give one result if their low bits agree, and those of 16 bits
  // keep their distance. There is no result if the mask clears a bit below its highest. The shift
  // and the addend are left out.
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

}  // namespace portent
