#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "measure/calibration/loop_survey.h"
#include "measure/calibration/pipeline_survey.h"
#include "model/catalog.h"

// The figures that show a rule were timed on Zen 5. Those that show none follow from the slots.

namespace portent {
namespace {

const Core& eight_wide_core_after(const LoopFindings& findings) {
  ModelDraft draft(find_core("llvm:znver5"), "llvm:znver5");
  draft.set("rename", "dispatch_width", "8");
  // As after the survey of accesses, ports follow a unit in the draft, and precede it once loaded.
  const std::string addresses = draft.port_list(draft.add_ports("Address", 4));
  const std::string data = draft.port_list(draft.add_ports("Store", 2));
  draft.add_rule(
      fmt::format(R"(load = "{0}", store_address = "{0}", store_data = "{1}")", addresses, data));
  draft.add_rule(R"(when = "branch", move_ports = { "Zn4ALU0|Zn4BRU1" = "Zn4ALU0|Zn4ALU3" })");
  apply_loop_findings(findings, draft);
  return load_core(draft.text(), "test.toml");
}

const Timing& timing_after(const LoopFindings& findings, const std::string& text) {
  return eight_wide_core_after(findings).timing(first_instruction_of(text));
}

const RenameParameters& rename_after(const GroupFindings& groups) {
  return eight_wide_core_after({.groups = groups}).pipeline().rename;
}

TEST(GroupSurvey, ALoadThatTakesAWholeCycleAvoidsTheLastSlot) {
  const auto excludes = [](double load, double lea) {
    return rename_after({.load_among_nops = load, .lea_among_nops = lea}).last_slot_excluded_ports;
  };
  EXPECT_EQ(excludes(1.159, 1.015), timing_after({}, "mov eax, [rsi]").uops[0].ports);
  EXPECT_NE(excludes(1.06 * 1.159, 1.06 * 1.015), 0);
  EXPECT_EQ(excludes(1, 1), 0);
  // The front end holds both back.
  EXPECT_EQ(excludes(8.0 / 7, 8.0 / 7), 0);
}

TEST(GroupSurvey, ARunThatTakesTwoCyclesGivesTheVectorWidth) {
  const auto width = [](double shorter, double longer) {
    return rename_after({.shorter_vector_run = shorter, .longer_vector_run = longer})
        .vector_dispatch_width;
  };
  EXPECT_EQ(width(1.021, 1.611), 6);
  EXPECT_EQ(width(1, 1), 0);
  EXPECT_EQ(width(1.6, 1.6), 0);
}

TEST(UnitSurvey, BranchesGainPortsButLoseNone) {
  const auto ports = [](double cycles) {
    return std::popcount(
        timing_after({.units = {.untaken_branch = cycles}}, "jnz .").uops[0].ports);
  };
  EXPECT_EQ(ports(0.334), 3);
  EXPECT_EQ(ports(0.5), 2);
  EXPECT_EQ(ports(1), 2);
}

TEST(UnitSurvey, AStoreThatSlowsFullAlusTakesATurn) {
  const auto waits_for_alu = [](double with_store) {
    const Core& core =
        eight_wide_core_after({.units = {.alus_and_store = with_store, .alus_and_nop = 1}});
    return std::ranges::count(core.timing(first_instruction_of("mov [rsi], eax")).uops,
                              core.pipeline().rename.integer_ports, &Uop::ports) > 0;
  };
  // The table has four ALUs.
  EXPECT_TRUE(waits_for_alu(5.0 / 4));
  EXPECT_FALSE(waits_for_alu(1));
}

TEST(UnitSurvey, ASumReachesTheMultiplierLate) {
  for (const double delay : {0.0, 1.0}) {
    const LoopFindings findings = {.units = {.from_adder_to_multiplier = delay}};
    EXPECT_EQ(timing_after(findings, "vaddps ymm0, ymm1, ymm2").exit_delay, delay);
  }
}

TEST(LoopSurvey, ARenamedLoadThroughAnotherRegisterShowsThatPairsAreLearnt) {
  const auto learns = [](double cycles) {
    const Core& core = eight_wide_core_after({.load_by_other_name = cycles});
    return core.pipeline().rename.learns_renamed_stores;
  };
  EXPECT_TRUE(learns(1.002));
  EXPECT_FALSE(learns(1 + 7));
}

TEST(LoopSurvey, ChainsTooShortForForwardingShowRenamedLoads) {
  const std::string product = "imul eax, [rsi]";
  EXPECT_TRUE(timing_after({.byte_update = 1.001, .stored_product = 2.999}, product).renames_load);
  EXPECT_FALSE(timing_after({.byte_update = 1 + 7, .stored_product = 3 + 7}, product).renames_load);
}

}  // namespace
}  // namespace portent
