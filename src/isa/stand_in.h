#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "isa/instruction.h"

// Addresses are followed by running integer code on stand-ins for the values that it does not
// determine. Those are far apart and page-aligned, so two addresses meet only where the code makes
// them.

namespace portent {

// Equal seeds give equal values. Each is an odd number of pages, so that a multiple of it shows its
// factors of two.
constexpr uint64_t unknown_value(uint64_t seed) {
  seed = (seed ^ (seed >> 30)) * 0xbf58476d1ce4e5b9;
  seed = (seed ^ (seed >> 27)) * 0x94d049bb133111eb;
  return ((seed ^ (seed >> 31)) | 1) << 12;
}

constexpr uint64_t combine_seeds(uint64_t seed, uint64_t value) {
  return (std::rotl(seed, 23) ^ value) * 0x9e3779b97f4a7c15 + 1;
}

// Values that differ by a small constant almost always share it, and others hardly ever.
constexpr uint64_t neighbourhood_of(uint64_t value) { return (value + (uint64_t{1} << 31)) >> 32; }

// It may be a product, a mask or a shift: its result is in a general register, and is no sum.
inline bool is_other_integer_work(const Instruction& instruction) {
  return !instruction.linear && instruction.form->encoding == Encoding::Plain &&
         !instruction.writes.empty() && instruction.writes[0].reg.file() == RegisterFile::General &&
         instruction.writes[0].bits >= 32;
}

// Of the general registers, by number.
using GeneralValues = std::array<uint64_t, 32>;

// An integer or a pointer that a function keeps in its frame, or elsewhere in memory.
struct FrameWord {
  uint64_t address = 0;
  uint64_t value = 0;
  int bytes = 0;

  bool operator==(const FrameWord&) const = default;
  bool overlaps(uint64_t first, uint64_t count) const {
    return address + bytes - 1 - first < count + bytes - 1;
  }
};

// A function's variables at some point of its code, numbered from the registers on.
struct EntryValues {
  GeneralValues registers{};
  std::vector<FrameWord> frame;
  // The last few other words that were loaded or stored, with no call or top of a loop since.
  InlineVector<FrameWord, 8> recent;
  // Before a loop whose addresses all have their PointerOrigins.
  bool shows_alignment = false;

  uint64_t address_of(const MemoryAccess& memory, int granules = 1) const {
    return term(memory.base) + term(memory.index) * memory.scale +
           memory.displacement_with(granules);
  }
  // 0 for anything but a general register.
  uint64_t term(Register reg) const {
    return reg.file() == RegisterFile::General ? registers[reg.number()] : 0;
  }

  bool is_in_frame(uint64_t value, Isa isa) const {
    constexpr uint64_t kLargestFrame = 1 << 24;
    return value - term(stack_pointer(isa)) + kLargestFrame < 2 * kLargestFrame;
  }
  // How far a variable lies past a cache line, as far as is known. The stack is aligned to less.
  uint64_t offset_in_line(uint64_t value, Isa isa) const {
    constexpr uint64_t kLineBytes = 64;
    return shows_alignment && !is_in_frame(value, isa) ? value % kLineBytes : 0;
  }

  size_t size() const { return registers.size() + frame.size(); }
  uint64_t operator[](size_t number) const {
    return number < registers.size() ? registers[number] : frame[number - registers.size()].value;
  }
  uint64_t& operator[](size_t number) {
    return number < registers.size() ? registers[number] : frame[number - registers.size()].value;
  }
};

}  // namespace portent
