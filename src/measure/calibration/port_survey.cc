#include "measure/calibration/port_survey.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/host_features.h"
#include "measure/port_inference.h"

namespace portent {
namespace {

PortMask lowest_ports(PortMask ports, int count) {
  while (std::popcount(ports) > std::max(count, 0)) ports ^= std::bit_floor(ports);
  return ports;
}

// One kind of load or store, and the rule that selects it.
struct AccessKind {
  std::string_view name;
  std::string_view selector;
  std::string_view mnemonic;
  std::string_view reg;
  std::string_view extension;
};

constexpr AccessKind kAccessKinds[] = {
    {"integer", "", "mov", "r12", "sse2"},
    {"128-bit", "when = \"vector\", ", "movups", "xmm15", "sse2"},
    {"256-bit", "when = \"vector\", memory_bits = 256, ", "vmovups", "ymm15", "avx"},
    {"512-bit", "when = \"vector\", memory_bits = 512, ", "vmovups", "zmm15", "avx512f"}};

// Golden Cove makes only two loads a cycle from one bank, so they take turns with several.
double cycles_of_load(PipelineSurvey& survey, const AccessKind& kind, const std::string& text) {
  constexpr int kLoads = 24;
  const int bytes = first_instruction_of(text).memory->bytes;
  Recipe loads;
  for (int index = 0; index < kLoads; ++index) {
    loads.add(fmt::format("{} {}, [r14 + {}]", kind.mnemonic, kind.reg, index * bytes));
  }
  return survey.clock.remembered(text, [&] {
    return median_of_runs([&] { return survey.laboratory.run("", loads, {}); }) / kLoads;
  });
}

// If any kind disagrees, loads or stores get ports of their own, as many as each kind can use.
void survey_access_ports(PipelineSurvey& survey, bool loads) {
  std::vector<std::pair<const AccessKind*, double>> rates;
  bool disagrees = false;
  for (const AccessKind& kind : kAccessKinds) {
    if (!host_has_feature(kind.extension)) continue;
    const std::string text = loads ? fmt::format("{} {}, [r14]", kind.mnemonic, kind.reg)
                                   : fmt::format("{} [r14], {}", kind.mnemonic, kind.reg);
    const double measured =
        1 / (loads ? cycles_of_load(survey, kind, text) : survey.clock.cycles(text));
    rates.emplace_back(&kind,
                       measured < 0.75 ? 1 / std::round(1 / measured) : std::round(measured));
    disagrees |= survey.differs(fmt::format("{} {} a cycle", kind.name, loads ? "loads" : "stores"),
                                measured, 1 / port_bound(survey.base_timing(text).uops));
  }
  if (!disagrees) return;
  const int most = static_cast<int>(std::ceil(rates.front().second));
  const PortMask ports = survey.draft.add_ports(loads ? "Load" : "Store", most);
  const std::string addresses =
      loads ? "" : survey.draft.port_list(survey.draft.add_ports("Address", most));
  for (const auto& [kind, rate] : rates) {
    std::string uop =
        survey.draft.port_list(lowest_ports(ports, static_cast<int>(std::ceil(rate))));
    if (rate < 1) uop += fmt::format(":{}", std::lround(1 / rate));
    survey.draft.add_rule(
        loads ? fmt::format("{}load = \"{}\", fold_load = true", kind->selector, uop)
              : fmt::format("{}store_address = \"{}\", store_data = \"{}\"", kind->selector,
                            addresses, uop));
  }
}

// Each blocker keeps the base's ports if there are as many as its rate shows. Otherwise it loses
// the last ones or gains some, from the widest set of its side where that has any to spare.
void survey_execution_ports(PipelineSurvey& survey) {
  PortMask widest[2] = {};
  for (const Blocker& blocker : blocker_candidates()) {
    const Instruction instruction = first_instruction_of(blocker.text);
    const Timing& timing = survey.base.timing(instruction);
    const auto uop = std::ranges::find(timing.uops, UopKind::Compute, &Uop::kind);
    if (blocker.kind != UopKind::Compute || uop == timing.uops.end()) continue;
    const double time = survey.clock.cycles(blocker.text);
    const int count = time > 0 ? static_cast<int>(std::lround(1 / time)) : 0;
    if (count == 0 || std::abs(count * time - 1) > 0.15) continue;

    PortMask& pool = widest[blocker.on_vector_side ? 1 : 0];
    PortMask ports = count == std::popcount(pool) ? pool : lowest_ports(uop->ports, count);
    for (PortMask spare = pool & ~ports; spare != 0 && std::popcount(ports) < count;) {
      ports |= std::bit_floor(spare);
      spare &= ~ports;
    }
    ports |= survey.draft.add_ports("Extra", count - std::popcount(ports));
    // Whatever else runs on the side's general ports runs on the new ones too.
    if (pool == 0 && ports != uop->ports) {
      survey.draft.add_rule(fmt::format("move_ports = {{ \"{}\" = \"{}\" }}",
                                        survey.draft.port_list(uop->ports),
                                        survey.draft.port_list(ports)));
    }
    pool |= ports;
    if (survey.differs(fmt::format("ports for {}", instruction.form->mnemonic), count,
                       1 / port_bound(timing.uops))) {
      survey.draft.add_rule(fmt::format("match = \"{}\", uops = \"{}\"",
                                        instruction.form->opcode_name,
                                        survey.draft.port_list(ports)));
    }
  }
}

}  // namespace

void survey_ports(PipelineSurvey& survey) {
  survey_access_ports(survey, true);
  survey_access_ports(survey, false);
  survey_execution_ports(survey);
}

}  // namespace portent
