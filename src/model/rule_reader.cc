#include "model/rule_reader.h"

#include "base/text.h"

namespace portent {
namespace {

constexpr double kLongestLatency = 50'000;

Facts read_facts(const ModelValue& value) {
  Facts facts = 0;
  for (const ModelValue* item : value.items()) {
    for (const std::string_view name : split(item->text(), " ")) {
      const auto fact = find_fact(name);
      if (!fact) item->reject(fmt::format("unknown fact '{}'", name));
      facts |= *fact;
    }
  }
  return facts;
}

std::vector<int> read_widths(const ModelValue& value) {
  std::vector<int> widths;
  for (const ModelValue* item : value.items()) widths.push_back(item->integer(0, 1 << 16));
  return widths;
}

std::vector<double> read_latencies(const ModelValue& value) {
  std::vector<double> latencies;
  for (const ModelValue* item : value.items())
    latencies.push_back(item->number(0, kLongestLatency));
  return latencies;
}

void read_names(const ModelValue& value, Selector& selector) {
  selector.names = value.read_text(expand_names);
  if (selector.names.empty()) value.reject(fmt::format("'{}' names no instruction", value.key()));
}

bool read_selector_key(const ModelValue& value, Selector& selector) {
  const std::string& key = value.key();
  if (key == "match") {
    read_names(value, selector);
  } else if (key == "operands") {
    for (const ModelValue* item : value.items()) selector.operands.push_back(item->text());
  } else if (key == "bits") {
    selector.register_bits = read_widths(value);
  } else if (key == "memory_bits") {
    selector.memory_bits = read_widths(value);
  } else if (key == "element_bits") {
    selector.element_bits = read_widths(value);
  } else if (key == "when") {
    selector.all = read_facts(value);
  } else if (key == "any") {
    selector.any = read_facts(value);
  } else if (key == "unless") {
    selector.none = read_facts(value);
  } else {
    return false;
  }
  return true;
}

bool read_uops_key(const ModelValue& value, const PortNotation& notation, Correction& correction) {
  struct Key {
    std::string_view name;
    std::optional<std::vector<Uop>> Correction::* member;
    UopKind kind;
  };
  constexpr Key kKeys[] = {{"uops", &Correction::uops, UopKind::Compute},
                           {"load", &Correction::load, UopKind::Load},
                           {"store_address", &Correction::store_address, UopKind::StoreAddress},
                           {"store_data", &Correction::store_data, UopKind::StoreData}};
  for (const Key& key : kKeys) {
    if (key.name != value.key()) continue;
    correction.*key.member =
        value.read_text([&](std::string_view text) { return notation.uops(text, key.kind); });
    return true;
  }
  return false;
}

bool read_scalar_key(const ModelValue& value, Correction& correction) {
  struct Number {
    std::string_view name;
    std::optional<double> Correction::* member;
    double least;
    double most;
  };
  constexpr Number kNumbers[] = {
      {"latency", &Correction::latency, 0, kLongestLatency},
      {"flags_latency", &Correction::flags_latency, 0, kLongestLatency},
      {"write_back_latency", &Correction::write_back_latency, 0, kLongestLatency},
      {"accumulator_latency", &Correction::accumulator_latency, 0, kLongestLatency},
      {"destination_latency", &Correction::destination_latency, 0, kLongestLatency},
      {"load_latency", &Correction::load_latency, 0, kLongestLatency},
      {"exit_delay", &Correction::exit_delay, 0, kLongestLatency},
      {"bulk_start_cycles", &Correction::bulk_start_cycles, 0, kLongestLatency},
      {"short_string_bytes", &Correction::short_string_bytes, 0, 4096},
      {"logic_flags_delay", &Correction::logic_flags_delay, 0, kLongestLatency},
      {"slots", &Correction::slots, 1, 4000},
      {"least_slots", &Correction::least_slots, 1, 4000},
      {"uop_cache_padding", &Correction::uop_cache_padding, 0, 16},
      {"passes", &Correction::passes, 1, 16}};
  constexpr std::pair<std::string_view, std::optional<bool> Correction::*> kSwitches[] = {
      {"fold_load", &Correction::fold_load},
      {"fold_store", &Correction::fold_store},
      {"unlaminated", &Correction::unlaminated},
      {"eliminated", &Correction::eliminated},
      {"breaks_dependency", &Correction::breaks_dependency},
      {"false_dependency", &Correction::false_dependency},
      {"clears_mask_apart", &Correction::clears_mask_apart},
      {"unfolds_inputs", &Correction::unfolds_inputs},
      {"renames_load", &Correction::renames_load},
      {"complex_decoder", &Correction::complex_decoder},
      {"microcoded", &Correction::microcoded}};
  for (const Number& number : kNumbers) {
    if (number.name != value.key()) continue;
    correction.*number.member = value.number(number.least, number.most);
    return true;
  }
  for (const auto& [name, member] : kSwitches) {
    if (name != value.key()) continue;
    correction.*member = value.boolean();
    return true;
  }
  return false;
}

bool read_upper_zeros_key(const ModelValue& value, Correction& correction) {
  using enum UpperZeros::Effect;
  constexpr std::pair<std::string_view, UpperZeros::Effect> kKeys[] = {
      {"makes_zeros_above", Made}, {"keeps_zeros_above", Kept}, {"ignores_zeros_above", Ignored}};
  for (const auto& [name, effect] : kKeys) {
    if (name != value.key()) continue;
    const auto above = static_cast<uint8_t>(value.integer(0, 64));
    correction.upper_zeros = {above == 0 ? Lost : effect, above};
    return true;
  }
  return false;
}

void read_moved_ports(const ModelValue& table, const PortNotation& notation,
                      Correction& correction) {
  for (const ModelValue& move : table.members()) {
    correction.moved_ports.push_back(move.read_text([&](std::string_view to) {
      if (notation.ports(to) == 0) fail("'{}' is moved to no port", move.key());
      return std::pair(notation.ports(move.key()), notation.ports(to));
    }));
  }
}

Selector read_selector(const ModelValue& value) {
  Selector selector;
  if (value.is_text()) {
    read_names(value, selector);
    return selector;
  }
  for (const ModelValue& member : value.members()) {
    if (!read_selector_key(member, selector)) member.reject_key();
  }
  return selector;
}

}  // namespace

Origin read_origin(const ModelValue& value) {
  return static_cast<Origin>(
      value.choice({"measured", "published", "llvm", "borrowed", "guessed"}));
}

Rule read_rule(const ModelValue& table, const PortNotation& notation, const Correction& defaults) {
  Rule rule{.correction = defaults};
  Correction& correction = rule.correction;
  for (const ModelValue& value : table.members()) {
    if (read_selector_key(value, rule.selector) || read_uops_key(value, notation, correction) ||
        read_scalar_key(value, correction) || read_upper_zeros_key(value, correction)) {
      continue;
    }
    const std::string& key = value.key();
    if (key == "input_latencies") {
      correction.input_latencies = read_latencies(value);
    } else if (key == "output_latencies") {
      correction.output_latencies = read_latencies(value);
    } else if (key == "move_ports") {
      read_moved_ports(value, notation, correction);
    } else if (key == "domain") {
      correction.domain = read_domain(value);
    } else if (key == "origin") {
      correction.origin = read_origin(value);
    } else if (key == "source") {
      correction.source = value.text();
    } else {
      value.reject_key();
    }
  }
  return rule;
}

FusionRule read_fusion_rule(const ModelValue& table) {
  if (!table.find("first") || !table.find("second")) {
    table.reject("a fusion needs 'first' and 'second'");
  }
  FusionRule rule;
  for (const ModelValue& value : table.members()) {
    if (value.key() == "first") {
      rule.first = read_selector(value);
    } else if (value.key() == "second") {
      rule.second = read_selector(value);
    } else if (value.key() == "same_register") {
      rule.same_register = value.boolean();
    } else if (value.key() == "only_breaks_dependency") {
      rule.only_breaks_dependency = value.boolean();
    } else if (value.key() != "source") {
      value.reject_key();
    }
  }
  return rule;
}

}  // namespace portent
