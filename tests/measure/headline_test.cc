#include <gtest/gtest.h>

#include "measure/instruction/instruction_timer.h"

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

TEST(Headline, RunsThatCannotBeToldApartGiveTheirMiddle) {
  const auto run = [](double cycles) { return Throughput{.cycles = cycles, .resolution = 0.02}; };
  EXPECT_EQ(headline_throughput({run(0.251), run(0.235), run(0.5), run(0.25), run(0.38)}), 0.25);
}

TEST(Headline, AShortRunDoesNotWinWithinItsResolution) {
  // pavgw on Zen 5, whose four pipes allow no less than 0.25.
  const Throughput unrolled = {.cycles = 0.18, .resolution = 0.083};
  EXPECT_EQ(headline_throughput({unrolled, {.cycles = 0.28, .resolution = 0.008}}), 0.28);
}

}  // namespace
}  // namespace portent
