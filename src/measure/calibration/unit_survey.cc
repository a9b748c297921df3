#include "measure/calibration/unit_survey.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "measure/calibration/pipeline_survey.h"
#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// The front end can keep branches from their full rate, so ports are only ever added.
void add_branch_ports(double cycles, const Core& core, ModelDraft& draft,
                      std::vector<Disagreement>& disagreements) {
  const PortMask alus = core.pipeline().rename.integer_ports;
  const PortMask listed = ports_of_uop(core, "jnz .", UopKind::Compute);
  const int count = cycles > 0 ? static_cast<int>(std::lround(1 / cycles)) : 0;
  if (listed == 0 || count <= std::popcount(listed) || std::abs(count * cycles - 1) > 0.1) return;
  // Intel's cores and Zen 5 give branches to the ALUs that shift.
  const PortMask shifters = ports_of_uop(core, "shl r12, 3", UopKind::Compute);
  const PortMask ports = std::popcount(shifters) == count
                             ? shifters
                             : listed | lowest_ports(alus & ~listed, count - std::popcount(listed));
  disagreements.push_back({"ports for branches", "", 1.0 * count, 1.0 * std::popcount(listed)});
  draft.add_rule(
      fmt::format(R"(match = "j{{o,no,b,ae,e,ne,be,a,s,ns,p,np,l,ge,le,g,mp}}", uops = "{}")",
                  list_of(core, ports)));
}

void add_turn_for_stores(const UnitFindings& findings, const Core& core, ModelDraft& draft,
                         std::vector<Disagreement>& disagreements) {
  const PortMask alus = core.pipeline().rename.integer_ports;
  const PortMask data = ports_of_uop(core, "mov [r14], r12", UopKind::StoreData);
  const double one_more = 1 + 0.8 / std::max(std::popcount(alus), 1);
  if (data == 0 || !(findings.alus_and_store > one_more * findings.alus_and_nop)) return;
  disagreements.push_back({"turns of an ALU for an integer store", "", 1, 0});
  draft.add_rule(fmt::format(R"(match = "mov push", when = "store", unless = "load", )"
                             R"(store_data = "{} {}", slots = 1)",
                             list_of(core, alus), list_of(core, data)));
}

}  // namespace

UnitFindings survey_units(CoreClock& clock, int alus) {
  const auto beside_alus = [&](const std::string& other) {
    const Recipe code = Recipe().add("lea r8, [r13 + 256]", alus).add(other);
    return clock.cycles(other + " beside full ALUs", code, {});
  };
  const std::string addition = "addps xmm15, xmm14";
  const std::string product = "mulps xmm15, xmm14";
  return {.untaken_branch = clock.cycles("cmp r13, 1; jz 1f; 1:"),
          .alus_and_store = beside_alus("mov [r14 + 256], r12"),
          .alus_and_nop = beside_alus(clock.slot_filler("nop dword ptr [rax + 256]")),
          .from_adder_to_multiplier = clock.cycles(addition + "; " + product) -
                                      clock.cycles(addition) - clock.cycles(product)};
}

std::vector<Disagreement> apply_unit_findings(const UnitFindings& findings, ModelDraft& draft) {
  const Core& core = load_core(draft.text(), "the calibrated model");
  std::vector<Disagreement> disagreements;
  add_branch_ports(findings.untaken_branch, core, draft, disagreements);
  add_turn_for_stores(findings, core, draft, disagreements);
  if (std::lround(findings.from_adder_to_multiplier) == 1) {
    disagreements.push_back({"delay from a vector adder to other units", "", 1, 0});
    // Golden Cove's masked and 512-bit additions run on the multiply-add units.
    draft.add_rule(R"(match = "{v,}{add,sub,addsub}{p,s}{s,d}", bits = [128, 256], )"
                   R"(unless = "masked", exit_delay = 1)");
  }
  return disagreements;
}

}  // namespace portent
