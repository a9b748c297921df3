#include "measure/calibration/loop_survey.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "measure/calibration/pipeline_survey.h"
#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

const Pipeline& pipeline_after(const LoopFindings& findings) {
  ModelDraft draft(find_core("llvm:icelake-server"), "llvm:icelake-server");
  draft.set("rename", "dispatch_width", "5");
  draft.add_fusion(R"(first = "dec", second = "jne")");
  apply_loop_findings(findings, draft);
  return load_core(draft.text(), "test.toml").pipeline();
}

TEST(LoopSurvey, StoresThatPairOnlyWithinALineGetAUnit) {
  const MemoryParameters& pairing =
      pipeline_after({.store_to_one_line = 0.5, .store_to_two_lines = 1}).memory;
  EXPECT_EQ(pairing.paired_store_commits, 2);
  EXPECT_NE(pairing.store_commit_unit, 0);
  for (const double both : {0.5, 1.0}) {
    const LoopFindings alike = {.store_to_one_line = both, .store_to_two_lines = both};
    EXPECT_EQ(pipeline_after(alike).memory.paired_store_commits, 0);
  }
}

TEST(LoopSurvey, StoresThatPairOnlyInRecentLinesGetAUnit) {
  const MemoryParameters& memory = pipeline_after({.recent_store_lines = 12}).memory;
  EXPECT_EQ(memory.recent_store_lines, 12);
  EXPECT_NE(memory.store_commit_unit, 0);
}

TEST(LoopSurvey, StoresMayPairInALineThatIsRead) {
  for (const double being_read : {0.5, 1.0}) {
    const LoopFindings findings = {
        .store_to_one_line = 0.5, .store_to_two_lines = 1, .store_being_read = being_read};
    EXPECT_EQ(pipeline_after(findings).memory.pairs_stores_being_read, being_read == 0.5);
  }
}

TEST(LoopSurvey, BytesThatWaitForEachOtherShowAStall) {
  // Timed on Zen 3.
  for (const double byte : {1.0, 2.5}) {
    const LoopFindings findings = {
        .store_to_one_line = 0.5, .store_to_two_lines = 1, .byte_to_two_lines = byte};
    EXPECT_EQ(pipeline_after(findings).memory.partial_store_stall > 0, byte > 1);
  }
}

TEST(LoopSurvey, AnIndexThatSlowsAComparisonTakesASlot) {
  // Seven slots in place of six, as on Zen 4.
  ModelDraft draft(find_core("llvm:znver4"), "llvm:znver4");
  apply_loop_findings({.comparison = {.plain = 1, .indexed = 7.0 / 6}}, draft);
  const Core& core = load_core(draft.text(), "test.toml");
  EXPECT_EQ(core.timing(first_instruction_of("cmp rax, [rsi + rbx]")).slots, 2);
  EXPECT_EQ(core.timing(first_instruction_of("mov [rsi + rbx], rax")).slots, 2);
  EXPECT_EQ(core.timing(first_instruction_of("cmp rax, [rsi]")).slots, 1);
}

TEST(LoopSurvey, ChainsThatCollideShowPortsChosenAtRename) {
  // Timed on Ice Lake-SP. With the branch, each has three uops for two ports or six for four.
  std::vector<TimedLoop> mixes = {
      {"shl rax, 3; bt rax, 3", 1.87},
      {"shl rax, 3; xor rbx, r13; lea r9, [rbx + r13]; xor rcx, r13; shl rdx, 3", 1.81},
      {"add rax, r13; add rbx, r13; cmp rbx, r13; add rcx, r13; xor rdx, r13", 1.88}};
  EXPECT_NE(pipeline_after({.schedulers = {.mixes = mixes}}).back_end.port_choice,
            PortChoice::AtIssue);
  for (TimedLoop& mix : mixes) mix.cycles = 1.5;
  EXPECT_EQ(pipeline_after({.schedulers = {.mixes = mixes}}).back_end.port_choice,
            PortChoice::AtIssue);
}

TEST(LoopSurvey, AShiftThatMeetsTheBranchShowsRankedPorts) {
  // Timed on Ice Lake-SP.
  const std::vector<TimedLoop> mixes = {{"shl eax, 3; nop; nop; nop", 1.79},
                                        {"add eax, r8d; add ebx, r8d", 1.26},
                                        {"add eax, r8d; add ebx, r8d; add ecx, r8d; nop", 1.47}};
  const Pipeline& pipeline = pipeline_after({.schedulers = {.mixes = mixes}});
  EXPECT_EQ(pipeline.back_end.port_choice, PortChoice::RankedSlots);
  ASSERT_EQ(pipeline.back_end.schedulers.size(), 1);
  EXPECT_EQ(pipeline.back_end.schedulers[0].ports, pipeline.rename.integer_ports);
}

// With `dec` and `jnz` as one, a loop has one uop more than its idioms.
UopCacheFindings loops_read_in_groups_of(int width) {
  UopCacheFindings findings = {.held_uops = 2048, .decoded_rate = 3.9};
  for (int uops = 6; uops <= 15; ++uops) {
    const std::vector<std::string> idioms(uops - 1, "xor eax, eax");
    const int reads = (uops + width - 1) / width;
    findings.short_loops.push_back({join(idioms, "; "), std::max<double>(uops / 5.0, reads)});
  }
  return findings;
}

TEST(LoopSurvey, LoopsThatTakeWholeCyclesShowTheUopCachesWidth) {
  for (const int width : {6, 8}) {
    const FrontEndParameters& front_end =
        pipeline_after({.uop_cache = loops_read_in_groups_of(width)}).front_end;
    EXPECT_EQ(front_end.uop_cache_width, width);
    EXPECT_EQ(front_end.uop_cache_uops, 2048);
    EXPECT_EQ(front_end.decoders, 4);
  }
}

TEST(LoopSurvey, ABranchWhoseLastByteCostsACycleIsFetchedToItsEnd) {
  // Zen 3 takes two cycles.
  for (const double beyond_line : {1.0, 2.0}) {
    UopCacheFindings findings = loops_read_in_groups_of(8);
    findings.line_long_loops = {{".nops 45, 15; .nops 14, 14", 1}, {".nops 60, 15", beyond_line}};
    EXPECT_EQ(pipeline_after({.uop_cache = findings}).front_end.fetches_to_end_of_branch,
              beyond_line > 1);
  }
}

TEST(LoopSurvey, ShortTailsThatCostHalfACycleAreNotAWiderCache) {
  // Timed on Ice Lake-SP, from 6 uops to 15.
  constexpr double kCycles[] = {1.2, 1.5, 1.6, 2, 2, 2.2, 2.4, 3, 3, 3};
  UopCacheFindings findings = loops_read_in_groups_of(6);
  findings.decoded_rate = 3.4;
  for (size_t i = 0; i < std::size(kCycles); ++i) findings.short_loops[i].cycles = kCycles[i];
  const FrontEndParameters& front_end = pipeline_after({.uop_cache = findings}).front_end;
  EXPECT_EQ(front_end.uop_cache_width, 6);
  EXPECT_EQ(front_end.uop_cache_shared_tail, 2);
  EXPECT_EQ(front_end.decoders, 4);
}

TEST(LoopSurvey, AJumpAtThirteenInstructionsShowsZen5sEntries) {
  ModelDraft draft(find_core("llvm:znver5"), "llvm:znver5");
  draft.set("rename", "dispatch_width", "8");
  draft.add_fusion(R"(first = "dec", second = "jne")");
  draft.add_rule(R"(match = "xor", when = "same_sources", eliminated = true)");
  // Timed on Zen 5.
  UopCacheFindings findings;
  for (int uops = 9; uops <= 24; ++uops) {
    const std::vector<std::string> idioms(uops - 1, "xor eax, eax");
    findings.short_loops.push_back({join(idioms, "; "), uops <= 12 ? uops / 8.0 : 3});
  }
  apply_uop_cache_findings(findings, draft);
  EXPECT_EQ(load_core(draft.text(), "test.toml").pipeline().front_end.uop_cache_entry_instructions,
            6);
}

TEST(LoopSurvey, AMoveThatCostsNothingBesideAnAdditionIsFused) {
  const auto fuses_after = [](double beside, double apart) {
    ModelDraft draft(find_core("llvm:znver5"), "llvm:znver5");
    draft.add_rule(R"(match = "mov", operands = "r64,r64", eliminated = true)");
    apply_loop_findings({.move_beside_addition = beside, .move_apart_from_addition = apart}, draft);
    return load_core(draft.text(), "test.toml")
        .fuses(first_instruction_of("mov rax, rbx"), first_instruction_of("sub rax, rcx"));
  };
  // Twelve slots and thirteen, six in a cycle.
  EXPECT_TRUE(fuses_after(12 / 6.0, 13 / 6.0));
  EXPECT_FALSE(fuses_after(13 / 6.0, 13 / 6.0));
}

TEST(LoopSurvey, LoopsAtThePaceOfDispatchShowNoUopCache) {
  EXPECT_EQ(pipeline_after({.uop_cache = loops_read_in_groups_of(64)}).front_end.uop_cache_uops, 0);
}

}  // namespace
}  // namespace portent
