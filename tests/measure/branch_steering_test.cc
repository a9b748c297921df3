#include "measure/loop/branch_steering.h"

#include <gmock/gmock.h>

#include <array>

namespace portent {
namespace {

constexpr Condition kBelow = 2;
constexpr Condition kNotBelow = 3;
constexpr Condition kZero = 4;

std::array<uint8_t, kConditions> all_but(std::initializer_list<Condition> never) {
  std::array<uint8_t, kConditions> seen{};
  seen.fill(1);
  for (const Condition condition : never) seen[condition] = 0;
  return seen;
}

TEST(BranchSteering, ASteadyBranchKeepsItsConditionOrTakesTheOpposite) {
  const auto seen = all_but({kZero, kBelow});
  EXPECT_EQ(steady_condition(seen, kZero, false), kZero);
  EXPECT_EQ(steady_condition(seen, kZero, true), kNotZero);
  EXPECT_EQ(steady_condition(seen, kNotBelow, false), kBelow);
}

// `test` clears the carry, whatever the bytes are.
TEST(BranchSteering, ATestOfVaryingBytesIsSteeredByTheCarry) {
  EXPECT_EQ(steady_condition(all_but({kBelow}), kZero, false), kBelow);
  EXPECT_EQ(steady_condition(all_but({kBelow}), kZero, true), kNotBelow);
}

TEST(BranchSteering, FlagsThatAllVaryGiveNoCondition) {
  EXPECT_EQ(steady_condition(all_but({}), kZero, false), std::nullopt);
}

}  // namespace
}  // namespace portent
