#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "isa/instruction.h"
#include "isa/stand_in.h"
#include "measure/loop/data_indices.h"
#include "measure/loop/register_roles.h"
#include "measure/memory_map.h"

namespace portent {

// Pointers stay below 2^23, so that they fit a 32-bit register and their products are addresses.
constexpr uint64_t kLowestPointer = 0x8'0000;
// An odd number of lines visits every set of the cache, and five keep rows of vectors apart.
constexpr uint64_t kStride = 5 * memory_map::kLineBytes;

// The values that a loop starts with.
struct LoopLayout {
  std::array<uint64_t, 16> registers{};
  // Every page holds these words, over and over.
  std::array<uint64_t, 23> words{};
  // Except for these, by their addresses.
  std::map<uint64_t, uint64_t> own_words;
  // The x87 registers start as zeros, not ones.
  bool x87_zeros = false;
  // In each 64 bits of the vector registers that the loop reads.
  uint64_t vector_word = 0;

  bool operator==(const LoopLayout&) const = default;

  uint64_t word_at(uint64_t address) const;
  // Of 1 to 8 bytes within one word.
  uint64_t read(uint64_t address, int bytes) const;
  void write(uint64_t address, int bytes, uint64_t value);
  // The address of an access that is the same in every trip.
  std::optional<uint64_t> fixed_address(const MemoryAccess& memory,
                                        const RegisterRoles& roles) const;
};

// How memory is kept from holding a divisor of zero.
enum class Divisors : uint8_t {
  Unneeded,
  // Its pointers lie above 4 GiB, so that neither half is zero.
  HighPointers,
  // No part of an array is zero, at the price of its holding no pointers.
  NoZeroBytes,
};

// Where floating-point numbers near 1 stand in for zeros, whose quotient is no number and no index.
enum class Numbers : uint8_t { Nowhere, InVectors, InVectorsAndArrays };

struct LayoutRecipe {
  uint64_t seed = 0;
  // Some registers that are never a base hold small numbers, so that their products and
  // differences are still addresses, and shifts to the right leave few bits.
  bool small_numbers = false;
  // The multiples of a stride keep their ratios, which can spread the data far.
  bool relates_strides = true;
  // Masks and steps hold what keeps an index moving.
  bool moves_indices = false;
  // So that a comparison of elements always comes out the same.
  bool zero_arrays = false;
  Divisors divisors = Divisors::Unneeded;
  bool x87_zeros = false;
  Numbers numbers = Numbers::Nowhere;
  RandomElements elements;
  // What the code before the loop leaves in the registers and the frame.
  std::optional<EntryValues> entry_values;
};

// Each register and memory word is a different 64-byte-aligned pointer, except that a register by
// which the loop steps is a short stride, and that x87 code loads floating-point numbers.
LoopLayout choose_layout(std::span<const Instruction> code, const LayoutRecipe& recipe);

}  // namespace portent
