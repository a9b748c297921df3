#include "measure/calibration/access_survey.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/host_features.h"
#include "measure/instruction/port_inference.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// One kind of load or store, and the rule that selects it.
struct AccessKind {
  std::string_view name;
  std::string_view selector;
  std::string_view mnemonic;
  std::string_view reg;
  std::string_view extension;

  std::string text(bool load) const {
    return load ? fmt::format("{} {}, [r14]", mnemonic, reg)
                : fmt::format("{} [r14], {}", mnemonic, reg);
  }
};

constexpr AccessKind kAccessKinds[] = {
    {"integer", "", "mov", "r12", "sse2"},
    {"128-bit", "when = \"vector\", ", "movups", "xmm15", "sse2"},
    {"256-bit", "when = \"vector\", memory_bits = 256, ", "vmovups", "ymm15", "avx"},
    {"512-bit", "when = \"vector\", memory_bits = 512, ", "vmovups", "zmm15", "avx512f"}};

// Loads or stores in a cycle, the integer ones first.
struct AccessRates {
  std::vector<std::pair<const AccessKind*, double>> of_kinds;
  bool disagree = false;

  int most() const { return static_cast<int>(std::ceil(of_kinds.front().second)); }
};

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

AccessRates time_accesses(PipelineSurvey& survey, bool loads) {
  AccessRates rates;
  for (const AccessKind& kind : kAccessKinds) {
    if (!host_has_feature(kind.extension)) continue;
    const std::string text = kind.text(loads);
    const double measured =
        1 / (loads ? cycles_of_load(survey, kind, text) : survey.clock.cycles(text));
    rates.of_kinds.emplace_back(
        &kind, measured < 0.75 ? 1 / std::round(1 / measured) : std::round(measured));
    rates.disagree |=
        survey.differs(fmt::format("{} {} a cycle", kind.name, loads ? "loads" : "stores"),
                       measured, 1 / port_bound(survey.base_timing(text).uops));
  }
  return rates;
}

// A table's uop counts as the access, which the rules below replace, if it runs on these ports.
// AMD's tables add the vector side's own to the address units.
void mark_access_ports(PipelineSurvey& survey) {
  const auto ports_of = [&](const std::string& text) {
    PortMask ports = 0;
    for (const Uop& uop : survey.base_timing(text).uops) ports |= uop.ports;
    return ports;
  };
  for (const auto& [key, load] : {std::pair("load_ports", true), {"store_address_ports", false}}) {
    const PortMask vector = ports_of(kAccessKinds[1].text(load)) & ~ports_of("orps xmm1, xmm2");
    survey.draft.set_ports("memory", key, ports_of(kAccessKinds[0].text(load)) | vector);
  }
}

PortMask base_load_ports(const PipelineSurvey& survey) {
  return ports_of_uop(survey.base, kAccessKinds[0].text(true), UopKind::Load);
}

// "p0|p1:2": a uop on `ports` that runs at `rate` in a cycle.
std::string uop_at_rate(const ModelDraft& draft, PortMask ports, double rate) {
  const double cycles = std::popcount(ports) / rate;
  return draft.port_list(ports) + (cycles > 1 ? fmt::format(":{:.3g}", cycles) : "");
}

// Any load takes any address unit, but the paths to the vector registers may be fewer.
PortMask add_load_rules(PipelineSurvey& survey, const AccessRates& rates) {
  ModelDraft& draft = survey.draft;
  PortMask ports = lowest_ports(base_load_ports(survey), rates.most());
  ports |= draft.add_ports("Load", rates.most() - std::popcount(ports));
  PortMask paths = 0;
  for (const auto& [kind, rate] : rates.of_kinds) {
    std::string uops = draft.port_list(ports);
    if (rate < rates.most()) {
      if (paths == 0) paths = draft.add_units("LoadPath", static_cast<int>(std::ceil(rate)));
      uops += " " + uop_at_rate(draft, paths, rate);
    }
    draft.add_rule(fmt::format(R"({}unless = "scattered", load = "{}")", kind->selector, uops));
  }
  return ports;
}

// How many units the stores have beside the loads', from both at their full rates together.
int own_address_units(PipelineSurvey& survey, int loads, int stores, const std::string& index) {
  // Intel gives some stores a port of the loads although their own is free.
  constexpr double kImbalance = 0.15;
  Recipe mix;
  for (int load = 0; load < loads; ++load) mix.add(fmt::format("mov r12, [r14 + {}]", 16 * load));
  for (int store = 0; store < stores; ++store) {
    mix.add(fmt::format("mov [r14 {} + {}], r13", index, 256 + 8 * store));
  }
  const std::string key = fmt::format("loads and {}stores", index.empty() ? "" : "indexed ");
  const double units = std::ceil((loads + stores) / survey.clock.cycles(key, mix, {}) - kImbalance);
  return static_cast<int>(std::clamp<double>(units - loads, 0, stores));
}

void add_store_rules(PipelineSurvey& survey, const AccessRates& rates, PortMask load_ports) {
  ModelDraft& draft = survey.draft;
  const int loads = std::popcount(load_ports);
  const int plain = own_address_units(survey, loads, rates.most(), "");
  const int indexed = own_address_units(survey, loads, rates.most(), "+ r13");
  const PortMask own = draft.add_ports("Address", plain);
  // Haswell and Skylake have a unit for each store, but it cannot add an index.
  const PortMask shared = std::min(plain, indexed) < rates.most() ? load_ports : 0;
  const PortMask data = draft.add_ports("Store", rates.most());
  for (const auto& [kind, rate] : rates.of_kinds) {
    const PortMask ports = lowest_ports(data, static_cast<int>(std::ceil(rate)));
    draft.add_rule(fmt::format(R"({}unless = "scattered", store_address = "{}", store_data = "{}")",
                               kind->selector, draft.port_list(own | shared),
                               uop_at_rate(draft, ports, rate)));
  }
  if (indexed >= plain) return;
  draft.add_rule(fmt::format(R"(when = "indexed", unless = "scattered", store_address = "{}")",
                             draft.port_list(lowest_ports(own, indexed) | shared)));
}

}  // namespace

void survey_accesses(PipelineSurvey& survey) {
  // A table does not tell a store's address from its data, or an access from the operation.
  const bool is_table = !survey.base.identity().has_model_file;
  if (is_table) mark_access_ports(survey);
  const AccessRates loads = time_accesses(survey, true);
  const AccessRates stores = time_accesses(survey, false);
  const PortMask load_ports =
      is_table || loads.disagree ? add_load_rules(survey, loads) : base_load_ports(survey);
  if (is_table || stores.disagree) add_store_rules(survey, stores, load_ports);
}

}  // namespace portent
