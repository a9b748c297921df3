#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include "isa/low_bits.h"
#include "isa/upper_half.h"

namespace portent {

// Stand-ins for the indices that a loop makes by products, masks and shifts.
class IndexValues {
 public:
  // Nothing for any other instruction. `registers` are by Register::id.
  std::optional<uint64_t> result_of(int step, const Instruction& instruction,
                                    std::span<const uint64_t> registers, uint64_t loaded);
  void note_sum(uint64_t sum, uint64_t first, uint64_t second);

  // Whether a counter was masked, as for a ring buffer, so that its addresses come round again.
  bool has_ring() const { return has_ring_; }

 private:
  struct RingIndex {
    uint64_t index = 0;
    uint64_t counter = 0;
    LowBits bits;
  };

  int factors_in(uint64_t value) const;
  std::optional<uint64_t> masked(int step, const LowBits& bits, uint64_t value);
  std::optional<uint64_t> shifted(int step, const HalfShift& shift, uint64_t value);
  std::optional<uint64_t> changed(const LowBitChange& change, uint64_t value);

  // Of the values that are a product of several unknown ones, or a sum with such a product.
  std::unordered_map<uint64_t, int> factors_;
  // By step, in the iteration before.
  std::unordered_map<int, uint64_t> masked_;
  std::unordered_map<int, uint64_t> shifted_;
  // By neighbourhood.
  std::unordered_map<uint64_t, RingIndex> ring_indices_;
  bool has_ring_ = false;
};

}  // namespace portent
