#include "measure/loop/run_lengths.h"

#include <algorithm>

#include "measure/host_kinds.h"

namespace portent {
namespace {

// Between these many trips, the time that Zen 5 takes to leave a short loop grows by some 40
// cycles, 10 of them by 100 trips. That cancels only if both runs end on the same side.
constexpr int kMostEarlyTrips = 64;
constexpr uint64_t kFewestLateTrips = 192;

RunLengths whole_and_third(int trips) {
  const int jitter = std::clamp(trips / 4, 2, 16);
  const uint64_t longer = trips - jitter + 1;
  return {std::max<uint64_t>(longer / 3, 1), longer, jitter};
}

RunLengths ending_on_one_side(int trips) {
  constexpr uint64_t kLeastDifference = 32;
  RunLengths lengths = whole_and_third(trips);
  if (lengths.longer < kFewestLateTrips + kLeastDifference)
    return whole_and_third(std::min(trips, kMostEarlyTrips));
  lengths.shorter = std::max(lengths.shorter, kFewestLateTrips);
  return lengths;
}

}  // namespace

RunLengths choose_run_lengths(int trips, size_t instructions, const Core* host) {
  constexpr uint64_t kInstructionsToDrainQueues = 900;
  if (!is_like_zen5(host)) return whole_and_third(trips);
  RunLengths lengths =
      instructions > kShortLoopInstructions ? whole_and_third(trips) : ending_on_one_side(trips);
  lengths.denies_head_start = lengths.shorter < kFewestLateTrips &&
                              lengths.shorter * instructions < kInstructionsToDrainQueues;
  return lengths;
}

}  // namespace portent
