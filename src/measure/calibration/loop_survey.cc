#include "measure/calibration/loop_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/host_features.h"
#include "measure/calibration/pipeline_survey.h"
#include "model/catalog.h"

namespace portent {
namespace {

// Thirteen slots in place of twelve take a twelfth longer.
bool fuses_moves(const LoopFindings& findings, const ModelDraft& draft) {
  if (!(findings.move_beside_addition < 0.94 * findings.move_apart_from_addition)) return false;
  const Core& core = load_core(draft.text(), "the calibrated model");
  return core.timing(first_instruction_of("mov r11, r12")).eliminated_move;
}

// With the operations that Zen 5 fuses.
std::string fusion_with_move(const char* register_kind) {
  return fmt::format(
      R"(first = {{ match = "mov", operands = "{0},{0}" }}, second = {{ match = "add sub and or )"
      R"(xor adc sbb inc dec not shl shr sar", operands = "{0},...", )"
      R"(unless = "memory same_sources" }}, same_register = true)",
      register_kind);
}

// No core forwards a store in under four cycles.
bool is_renamed(double cycles, double operation) { return cycles > 0 && cycles < operation + 2; }

// Golden Cove renames an update by a constant, but not one by a register.
bool renames_any_load(const LoopFindings& findings) {
  constexpr double kProductLatency = 3;
  return is_renamed(findings.byte_update, 1) &&
         is_renamed(findings.stored_product, kProductLatency);
}

int count_recent_store_lines(CoreClock& clock) {
  constexpr int kMostLines = 24;
  const auto go_in_pairs = [&](int lines) {
    Recipe stores;
    for (int line = 0; line < lines; ++line)
      stores.add(fmt::format("mov [r14 + {}], r12", 64 * line));
    return clock.loop_cycles(fmt::format("stores to {} lines", lines), stores) < 0.8 * lines;
  };
  int lines = 4;
  if (!go_in_pairs(lines) || go_in_pairs(kMostLines)) return 0;
  while (go_in_pairs(lines + 1)) ++lines;
  return lines;
}

std::vector<Disagreement> apply_store_findings(const LoopFindings& findings, ModelDraft& draft) {
  std::vector<Disagreement> disagreements;
  if (findings.store_to_one_line > 0 && findings.store_to_two_lines > 0.9 &&
      findings.store_to_two_lines > 1.5 * findings.store_to_one_line) {
    const double in_one_line = std::round(1 / findings.store_to_one_line);
    disagreements.push_back({"stores a cycle to different lines", "", 1, in_one_line});
    draft.set("memory", "paired_store_commits", fmt::format("{}", in_one_line));
    draft.set_ports("memory", "store_commit_unit", draft.add_units("Commit", 1));
    if (findings.store_being_read > 0 &&
        findings.store_being_read < 1.5 * findings.store_to_one_line)
      draft.set("memory", "pairs_stores_being_read", "true");
    if (findings.byte_to_two_lines > 1.5 * findings.store_to_two_lines) {
      disagreements.push_back({"cycles of a byte's store to a word that is being written", "",
                               findings.byte_to_two_lines, 1});
      const MemoryParameters& zen = find_core("znver3").pipeline().memory;
      draft.set("memory", "partial_store_cycles", fmt::to_string(zen.partial_store_cycles));
      draft.set("memory", "partial_store_stall", fmt::to_string(zen.partial_store_stall));
      draft.set("memory", "partial_store_turns", fmt::to_string(zen.partial_store_turns));
    }
  } else if (findings.recent_store_lines > 0) {
    disagreements.push_back(
        {"lines that take two stores a cycle", "", 1.0 * findings.recent_store_lines, 0});
    draft.set("memory", "recent_store_lines", fmt::format("{}", findings.recent_store_lines));
    draft.set_ports("memory", "store_commit_unit", draft.add_units("Commit", 1));
  }
  return disagreements;
}

}  // namespace

LoopFindings survey_loops(CoreClock& clock, const RenameParameters& rename) {
  LoopFindings findings = {
      .store_to_one_line = clock.cycles("mov [r14], r12; mov [r14 + 8], r12") / 2,
      .store_to_two_lines = clock.cycles("mov [r14], r12; mov [r14 + 64], r12") / 2,
      .store_being_read = clock.cycles("mov [r14], r12; mov [r14 + 8], r12; mov [r14 + 16], r12; "
                                       "mov [r14 + 24], r12; mov rax, [r14]") /
                          4,
      .byte_to_two_lines = clock.cycles("mov [r14], r12b; mov [r14 + 64], r12b") / 2};
  // Among NOPs, dispatch is the limit.
  const std::string filler = clock.slot_filler("nop dword ptr [rax]");
  const auto time_addresses = [&](const std::string& operation) {
    const auto time_with = [&](const std::string& address) {
      const std::string load = fmt::format("{}, [{}]", operation, address);
      return clock.cycles(load + " among NOPs", Recipe().add(load).add(filler, 5), {});
    };
    return AddressCosts{time_with("r14 + 16"), time_with("r14 + r13")};
  };
  if (host_has_feature("avx")) findings.vector_operation = time_addresses("vpaddd xmm15, xmm14");
  findings.comparison = time_addresses("cmp r12");
  const auto time_with_idioms = [&](const std::string& start) {
    return clock.loop_cycles(start + " among idioms", Recipe().add(start).add("xor r8d, r8d", 9));
  };
  findings.move_beside_addition = time_with_idioms("mov r11, r12; add r11, r13; xor r8d, r8d");
  findings.move_apart_from_addition = time_with_idioms("mov r11, r12; xor r8d, r8d; add r11, r13");
  findings.byte_update = clock.loop_cycles("add byte ptr [r14], cl");
  findings.stored_product = clock.loop_cycles("imul eax, [r14]; mov [r14], eax");
  findings.load_by_other_name =
      clock.loop_cycles("lea rcx, [r14 + 8]; mov [r14 + 8], rax; mov rax, [rcx]; not rax");
  findings.recent_store_lines = count_recent_store_lines(clock);
  findings.groups = survey_groups(clock, rename.dispatch_width);
  findings.units = survey_units(clock, std::popcount(rename.integer_ports));
  findings.uop_cache = survey_uop_cache(clock, rename.dispatch_width);
  findings.schedulers = survey_schedulers(clock);
  return findings;
}

std::vector<Disagreement> apply_loop_findings(const LoopFindings& findings, ModelDraft& draft) {
  std::vector<Disagreement> disagreements = apply_store_findings(findings, draft);
  if (findings.vector_operation.index_takes_a_slot()) {
    disagreements.push_back({"slots of an operation on an indexed address", "", 2, 1});
    draft.add_rule(
        R"(when = "indexed load vector", unless = "updates_operand store", unlaminated = true)");
  } else if (findings.comparison.index_takes_a_slot()) {
    // As on Zen, where it holds for integer stores too.
    disagreements.push_back({"slots of an integer operation on an indexed address", "", 2, 1});
    draft.add_rule(R"(when = "plain base_and_index memory", any = "add logic compare", )"
                   R"(unless = "locked", slots = 2)");
    draft.add_rule(R"(match = "mov", when = "base_and_index store", slots = 2)");
  }
  if (fuses_moves(findings, draft)) {
    disagreements.push_back({"slots of a move and an operation on the copy", "", 1, 2});
    for (const char* kind : {"r32", "r64"}) draft.add_fusion(fusion_with_move(kind));
  }
  if (is_renamed(findings.load_by_other_name, 1)) {
    disagreements.push_back({"renames a load that names other registers than its store", "", 1, 0});
    draft.set("rename", "learns_renamed_stores", "true");
    draft.set("rename", "renames_only_latest_store", "true");
  }
  if (renames_any_load(findings)) {
    disagreements.push_back({"renames the load of any operation", "", 1, 0});
    draft.add_rule(R"(when = "plain load", unless = "locked repeated", renames_load = true)");
    draft.add_rule(R"(match = "movzx xadd xchg cmpxchg", renames_load = false)");
  }
  std::ranges::copy(apply_group_findings(findings.groups, draft),
                    std::back_inserter(disagreements));
  std::ranges::copy(apply_unit_findings(findings.units, draft), std::back_inserter(disagreements));
  // The schedulers' loops are simulated behind the front end that was found.
  std::ranges::copy(apply_uop_cache_findings(findings.uop_cache, draft),
                    std::back_inserter(disagreements));
  std::ranges::copy(apply_scheduler_findings(findings.schedulers, draft),
                    std::back_inserter(disagreements));
  return disagreements;
}

}  // namespace portent
