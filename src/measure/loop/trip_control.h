#pragma once

#include <cstdint>
#include <optional>

#include "measure/loop/tracer.h"

namespace portent {

// Starting `place` at `base + factor * trips` makes one of the loop's branches leave after that
// many trips, give or take one.
struct TripControl {
  // Among LoopBody::branches.
  size_t branch = 0;
  Place place;
  int64_t base = 0;
  int64_t factor = 0;

  uint64_t value_for(int trips) const { return static_cast<uint64_t>(base) + factor * trips; }
};

// Works where an exit test compares a value that moves by a fixed step with one that stays put.
// Variables in memory of fewer than `least_bytes` are left alone.
std::optional<TripControl> find_trip_control(const LoopBody& body, const LoopLayout& layout,
                                             int least_bytes = 4);

// The layout with the counter of such a test at zero, from where it has the longest way before it
// wraps, and is below any bound.
std::optional<LoopLayout> with_counter_at_zero(const LoopBody& body, LoopLayout layout);

}  // namespace portent
