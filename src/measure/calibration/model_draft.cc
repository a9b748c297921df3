#include "measure/calibration/model_draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "model/model_file.h"
#include "model/pipeline.h"
#include "model/port_notation.h"

namespace portent {
namespace {

std::string toml_port_list(const std::vector<Port>& ports, bool units) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (port.is_unit == units) names.push_back(in_quotes(port.name));
  }
  return join(names, ", ");
}

std::string toml_tables(std::string_view key, const std::vector<std::string>& tables) {
  std::string text = fmt::format("\n{} = [\n", key);
  for (const std::string& table : tables) text += fmt::format("  {{ {} }},\n", table);
  return text + "]\n";
}

}  // namespace

PortMask lowest_ports(PortMask ports, int count) {
  while (std::popcount(ports) > std::max(count, 0)) ports ^= std::bit_floor(ports);
  return ports;
}

std::string list_of(const Core& core, PortMask ports) { return join(core.port_names(ports), "|"); }

ModelDraft::ModelDraft(const Core& base, std::string extends, bool is_partial)
    : base_(base), extends_(std::move(extends)), is_partial_(is_partial), ports_(base.ports()) {
  if (std::ranges::count(ports_, kSlowUnit, &Port::name) == 0) ports_.push_back({kSlowUnit, true});
  if (base.identity().has_model_file) return;
  // A bare table's roles for its ports are kept by position, which listing the ports changes.
  const Pipeline& pipeline = base.pipeline();
  set_ports("rename", "integer_ports", pipeline.rename.integer_ports);
  set_ports("memory", "load_ports", pipeline.memory.load_ports);
  set_ports("memory", "store_address_ports", pipeline.memory.store_address_ports);
}

PortMask ModelDraft::add_ports(const std::string& stem, int count) {
  constexpr size_t kMostPorts = 64;
  PortMask added = 0;
  for (int number = 0; count > 0 && ports_.size() < kMostPorts; ++number) {
    const std::string name = stem + std::to_string(number);
    if (std::ranges::count(ports_, name, &Port::name) > 0) continue;
    added |= PortMask{1} << ports_.size();
    ports_.push_back({name});
    --count;
  }
  return added;
}

PortMask ModelDraft::add_units(const std::string& stem, int count) {
  const size_t first = ports_.size();
  const PortMask added = add_ports(stem, count);
  for (size_t index = first; index < ports_.size(); ++index) ports_[index].is_unit = true;
  const auto slow = std::ranges::find(ports_, kSlowUnit, &Port::name) - ports_.begin();
  return added != 0 ? added : PortMask{1} << slow;
}

std::string ModelDraft::port_list(PortMask ports) const {
  return join(names_of_ports(ports_, ports), "|");
}

void ModelDraft::add_form_rule(const std::string& name, const std::string& rule) {
  names_by_rule_[rule].push_back(name);
}

void ModelDraft::set(const std::string& section, const std::string& key, const std::string& value) {
  sections_[section][key] = value;
}

void ModelDraft::set_ports(const std::string& section, const std::string& key, PortMask ports) {
  set(section, key, in_quotes(port_list(ports)));
}

std::string ModelDraft::text() const {
  std::string text = fmt::format(
      "{}\nversion = {}\nname = \"{}-calibrated\"\ntitle = \"{}, calibrated\"\nextends = \"{}\"\n"
      "validation = \"{}\"\nsource = \"portent calibrate\"\norigin = \"measured\"\n"
      "ports = [{}]\nunits = [{}]\n",
      is_partial_
          ? kHeadingOfFewForms
          : "# Written by `portent calibrate`. Forms that it does not name agree with the base.",
      kModelFormatVersion, base_.name(), base_.identity().title, extends_,
      is_partial_ && !base_.identity().has_model_file ? "none" : "instructions",
      toml_port_list(ports_, false), toml_port_list(ports_, true));

  std::vector<std::string> rules = rules_;
  for (const auto& [rule, names] : names_by_rule_) {
    rules.push_back(fmt::format("match = \"{}\", {}", join(names, " "), rule));
  }
  text += toml_tables("instructions", rules);
  if (!fusions_.empty()) text += toml_tables("fusions", fusions_);
  for (const auto& [section, keys] : sections_) {
    text += fmt::format("\n[{}]\n", section);
    for (const auto& [key, value] : keys) text += fmt::format("{} = {}\n", key, value);
  }

  // Listing the ports unbinds them from a bare table's resources, whose names they bear.
  if (!base_.identity().has_model_file) {
    text += "\n[llvm.ports]\n";
    for (const Port& port : base_.ports()) text += fmt::format("\"{0}\" = \"{0}\"\n", port.name);
  }
  return text;
}

}  // namespace portent
