#include "measure/calibration/loop_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backend/host_features.h"

namespace portent {

LoopFindings survey_loops(CoreClock& clock, int dispatch_width) {
  LoopFindings findings = {
      .store_to_one_line = clock.cycles("mov [r14], r12; mov [r14 + 8], r12") / 2,
      .store_to_two_lines = clock.cycles("mov [r14], r12; mov [r14 + 64], r12") / 2,
      .store_being_read = clock.cycles("mov [r14], r12; mov [r14 + 8], r12; mov [r14 + 16], r12; "
                                       "mov [r14 + 24], r12; mov rax, [r14]") /
                          4};
  if (host_has_feature("avx")) {
    // Among NOPs, dispatch is the limit.
    const auto time_with = [&](const std::string& address) {
      const std::string load = fmt::format("vpaddd xmm15, xmm14, [{}]", address);
      return clock.cycles(load + " among NOPs", Recipe().add(load).add("nop dword ptr [rax]", 5),
                          {});
    };
    findings.with_plain_address = time_with("r14 + 16");
    findings.with_indexed_address = time_with("r14 + r13");
  }
  findings.uop_cache = survey_uop_cache(clock, dispatch_width);
  findings.schedulers = survey_schedulers(clock);
  return findings;
}

std::vector<Disagreement> apply_loop_findings(const LoopFindings& findings, ModelDraft& draft) {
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
  }
  // Seven slots in place of six take a sixth longer.
  if (findings.with_indexed_address > 1.1 * findings.with_plain_address) {
    disagreements.push_back({"slots of an operation on an indexed address", "", 2, 1});
    draft.add_rule(
        R"(when = "indexed load vector", unless = "updates_operand store", unlaminated = true)");
  }
  // The schedulers' loops are simulated behind the front end that was found.
  std::ranges::copy(apply_uop_cache_findings(findings.uop_cache, draft),
                    std::back_inserter(disagreements));
  std::ranges::copy(apply_scheduler_findings(findings.schedulers, draft),
                    std::back_inserter(disagreements));
  return disagreements;
}

}  // namespace portent
