#include "measure/calibration/group_survey.h"

#include <cmath>

#include "backend/host_features.h"
#include "measure/calibration/pipeline_survey.h"
#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// A pattern tells something only beside one that the front end is seen to keep up with. A spell
// that no gauge shows can slow both alike.
bool is_slower_by(double factor, double pattern, double beside) {
  return beside > 0.95 && beside < 1.12 && std::abs(pattern / beside / factor - 1) < 0.05;
}

}  // namespace

GroupFindings survey_groups(CoreClock& clock, int dispatch_width) {
  constexpr int kNarrowestWithRules = 6;
  constexpr int kNopsAfterRun = 3;
  if (dispatch_width < kNarrowestWithRules || !host_has_feature("avx")) return {};
  // Long ones, since Zen 5's uop cache is slow with over twelve instructions in a line.
  const std::string filler = clock.slot_filler("nop dword ptr [rax + 256]");
  const auto excess = [&](const std::string& text, int copies, int fillers) {
    const std::string key = fmt::format("{} times {} and {} NOPs", copies, text, fillers);
    const Recipe pattern = Recipe().add(text, copies).add(filler, fillers);
    return clock.cycles(key, pattern, {}) * dispatch_width / (copies + fillers);
  };
  const std::string idiom = "vpxor xmm8, xmm9, xmm9";
  return {.load_among_nops = excess("mov r12, [r14 + 256]", 1, dispatch_width - 2),
          .lea_among_nops = excess("lea r12, [r14 + 256]", 1, dispatch_width - 2),
          .shorter_vector_run = excess(idiom, dispatch_width - 2, kNopsAfterRun),
          .longer_vector_run = excess(idiom, dispatch_width - 1, kNopsAfterRun)};
}

std::vector<Disagreement> apply_group_findings(const GroupFindings& findings, ModelDraft& draft) {
  const Core& core = load_core(draft.text(), "the calibrated model");
  const int width = core.pipeline().rename.dispatch_width;
  std::vector<Disagreement> disagreements;
  // A load that is kept from the last slot starts a cycle each time, and so leaves that slot empty.
  if (is_slower_by(width / (width - 1.0), findings.load_among_nops, findings.lea_among_nops) &&
      findings.load_among_nops > (1 + 0.75 / width) * findings.lea_among_nops) {
    disagreements.push_back(
        {"slots of a cycle that can take a load", "", width - 1.0, 1.0 * width});
    const PortMask loads = ports_of_uop(core, "mov r12, [r14]", UopKind::Load);
    draft.set("rename", "keeps_two_slots_together", "true");
    draft.set("rename", "last_slot_excluded_ports", in_quotes(list_of(core, loads)));
  }
  // A run that is one too long for the vector side takes two whole cycles.
  if (is_slower_by(2.0 * width / (width + 2), findings.longer_vector_run,
                   findings.shorter_vector_run)) {
    const int load_slots = find_core("znver5").pipeline().rename.vector_load_slots;
    disagreements.push_back({"vector_dispatch_width", "", width - 2.0, 1.0 * width});
    draft.set("rename", "vector_dispatch_width", std::to_string(width - 2));
    draft.set("rename", "vector_packing_slots", std::to_string(width));
    draft.set("rename", "vector_load_slots", std::to_string(load_slots));
  }
  return disagreements;
}

}  // namespace portent
