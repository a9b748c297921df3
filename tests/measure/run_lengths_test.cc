#include "measure/loop/run_lengths.h"

#include <gmock/gmock.h>

#include "model/catalog.h"

namespace portent {
namespace {

TEST(RunLengths, DifferAndStayWithinTheTripsThatFit) {
  for (const char* host : {"znver5", "skylake"}) {
    for (int trips = 6; trips <= 1000; ++trips) {
      const auto [shorter, longer, jitter, _] = choose_run_lengths(trips, 5, &find_core(host));
      EXPECT_GT(longer, shorter) << host << " " << trips;
      EXPECT_LE(longer + jitter - 1, static_cast<uint64_t>(trips)) << host << " " << trips;
    }
  }
}

// Timed on Zen 5, the exit of a one-cycle loop cost 2 cycles more at 70 trips, 10 at 100 and 40
// from 185 on.
TEST(RunLengths, EndOnOneSideOfZen5sSlowerExit) {
  for (int trips = 6; trips <= 1000; ++trips) {
    const auto [shorter, longer, jitter, _] = choose_run_lengths(trips, 5, &find_core("znver5"));
    EXPECT_TRUE(longer + jitter <= 70 || shorter >= 185) << trips;
  }
}

// With a head start, a loop of 14 instructions took 3.0 cycles in long runs, and 2.6 in short ones.
TEST(RunLengths, OnlyShortOnesDenyTheFrontEndItsHeadStart) {
  EXPECT_TRUE(choose_run_lengths(100, 14, &find_core("znver5")).denies_head_start);
  EXPECT_FALSE(choose_run_lengths(1000, 14, &find_core("znver5")).denies_head_start);
}

}  // namespace
}  // namespace portent
