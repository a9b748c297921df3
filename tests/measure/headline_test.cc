#include <gtest/gtest.h>

#include "measure/instruction_timer.h"

namespace portent {
namespace {

double headline_throughput(const std::vector<Throughput>& runs) {
  InstructionMeasurement measurement;
  measurement.throughputs = runs;
  return measurement.throughput(Values::Fast)->cycles;
}

TEST(Headline, ANoisyRunDoesNotWinByLuck) {
  const Throughput steady = {.copies = 8, .cycles = 0.5};
  EXPECT_EQ(headline_throughput({{.copies = 4, .cycles = 0.3, .spread = 0.15}, steady}), 0.5);
}

TEST(Headline, ALoneChainDoesNotWinByBeingSteady) {
  // pand on Zen 5, whose copies run at 0.25 or at 0.5.
  const Throughput chain = {.copies = 1, .cycles = 2};
  EXPECT_EQ(headline_throughput({chain, {.copies = 7, .cycles = 0.3, .spread = 0.25}}), 0.3);
}

}  // namespace
}  // namespace portent
