#include "measure/loop/run_lengths.h"

#include <gmock/gmock.h>

#include "model/catalog.h"

namespace portent {
namespace {

TEST(RunLengths, DifferAndStayWithinTheTripsThatFit) {
  for (const char* host : {"znver5", "skylake"}) {
    for (int trips = 6; trips <= 1000; ++trips) {
      const auto [shorter, longer, jitter] = choose_run_lengths(trips, 5, &find_core(host));
      EXPECT_GT(longer, shorter) << host << " " << trips;
      EXPECT_LE(longer + jitter - 1, static_cast<uint64_t>(trips)) << host << " " << trips;
    }
  }
}

// Timed on Zen 5, the exit's cost rose somewhere from 125 to 185 trips, as the loop happened to be.
TEST(RunLengths, EndOnOneSideOfZen5sSlowerExit) {
  for (int trips = 6; trips <= 1000; ++trips) {
    const auto [shorter, longer, jitter] = choose_run_lengths(trips, 5, &find_core("znver5"));
    EXPECT_TRUE(longer + jitter <= 125 || shorter >= 185) << trips;
  }
}

}  // namespace
}  // namespace portent
