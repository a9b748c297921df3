#pragma once

#include <cstdint>
#include <span>

#include "predict/addresses.h"

namespace portent {

// What one step meets as the body runs on stand-ins.
struct StepValues {
  // By Register::id.
  std::span<const uint64_t> registers;
  uint64_t loaded = 0;
  bool counts_to_zero = false;
};

// The loop's trips, if this step is its exit test and is met in this iteration; otherwise INT_MAX.
int trips_by_test(const Body& body, int step, int iteration, const StepValues& values, Reach reach);

}  // namespace portent
