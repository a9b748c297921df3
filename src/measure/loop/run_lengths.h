#pragma once

#include <cstddef>
#include <cstdint>

#include "model/core.h"

namespace portent {

// Up to this, a trip may take only a cycle or two.
constexpr size_t kShortLoopInstructions = 16;

// The trips of the two runs whose difference is a loop's time.
struct RunLengths {
  uint64_t shorter = 0;
  uint64_t longer = 0;
  // Each pair of runs gets a random number below this on top, so that no exit is predicted.
  int jitter = 0;
  // The front end fills its queues while the clock starts. That cancels only if the shorter run is
  // long enough to drain them, so for others it must not see the loop until then.
  bool denies_head_start = false;
};

// For a loop of so many instructions that may run at most `trips`. The host may be unknown.
RunLengths choose_run_lengths(int trips, size_t instructions, const Core* host);

}  // namespace portent
