#pragma once

#include <cstdint>
#include <span>

namespace portent {

// What tells apart the steps of variables that walk the same rows: n for an index, 8 * n for a
// pointer, and n << 32 for an index in the upper half.
struct StepScale {
  int shift = 0;
  bool is_upper = false;

  // `steps` are those of all variables in the same trip.
  static StepScale of(uint64_t step, std::span<const uint64_t> steps);

  bool fits(uint64_t step) const;
  // Equal for steps that differ only by their scales, and 0 only for 0.
  uint64_t removed_from(uint64_t step) const;
  uint64_t applied_to(uint64_t distance) const;
};

}  // namespace portent
