#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "measure/loop/trip_control.h"

namespace portent {

// The data of a loop's run, as far as it can be followed on paper.
struct Footprint {
  // The most trips, up to those asked about, whose known data stays in the L1 cache and its TLB.
  int trips = 0;
  // The pages of those trips.
  std::vector<uint64_t> pages;
  // Whether every address was known.
  bool complete = true;
  // Words at fixed addresses that the loop updates, such as the counters of unoptimised code.
  std::vector<uint64_t> variables;
};

Footprint find_footprint(const LoopBody& body, const LoopLayout& layout,
                         const std::optional<TripControl>& control, int most_trips);

// How many of these come before the first that overfills a set of the L1 cache.
size_t count_accesses_that_fit(std::span<const uint64_t> addresses);

}  // namespace portent
