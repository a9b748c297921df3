#include "model/rule_book.h"

#include <algorithm>

namespace portent {
namespace {

void lay_over(const Correction& rule, Correction& result) {
  // Figures for single operands belong to the latency that they came with.
  if (rule.input_latencies) result.destination_latency.reset();
  if (rule.latency) {
    result.flags_latency.reset();
    result.input_latencies.reset();
    result.destination_latency.reset();
    result.output_latencies.reset();
  }
  if (rule.uops) {
    result.moved_ports.clear();
    result.slots.reset();
    result.eliminated.reset();
  }
  const auto take = [&](auto... members) {
    ((rule.*members ? void(result.*members = rule.*members) : void()), ...);
  };
  using C = Correction;
  take(&C::uops, &C::load, &C::store_address, &C::store_data, &C::latency, &C::flags_latency,
       &C::write_back_latency, &C::accumulator_latency, &C::load_latency, &C::input_latencies,
       &C::output_latencies, &C::slots, &C::passes, &C::fold_load, &C::fold_store, &C::unlaminated,
       &C::eliminated, &C::breaks_dependency, &C::false_dependency, &C::complex_decoder,
       &C::microcoded, &C::domain, &C::exit_delay, &C::logic_flags_delay, &C::bulk_start_cycles,
       &C::short_string_bytes, &C::unfolds_inputs, &C::clears_mask_apart, &C::renames_load,
       &C::uop_cache_padding, &C::upper_zeros, &C::destination_latency);
  result.slots = std::max(result.slots, rule.least_slots);
  result.moved_ports.insert(result.moved_ports.end(), rule.moved_ports.begin(),
                            rule.moved_ports.end());
}

}  // namespace

RuleBook::RuleBook(const std::vector<Rule>& rules) : rules_(rules) {
  for (int i = 0; i < std::ssize(rules); ++i) {
    if (rules[i].selector.names.empty()) nameless_.push_back(i);
    for (const std::string& name : rules[i].selector.names) {
      by_name_.emplace_back(std::hash<std::string_view>()(name), i);
    }
  }
  std::ranges::sort(by_name_);
}

MatchedRules RuleBook::match(const Instruction& instruction) const {
  std::vector<int> candidates = nameless_;
  const Form& form = *instruction.form;
  for (const std::string_view name : {std::string_view(form.mnemonic), form.opcode_name}) {
    const size_t hash = std::hash<std::string_view>()(name);
    for (auto entry = std::ranges::lower_bound(by_name_, std::pair(hash, 0));
         entry != by_name_.end() && entry->first == hash; ++entry) {
      candidates.push_back(entry->second);
    }
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());

  MatchedRules matched;
  const Facts facts = facts_of(instruction);
  for (const int index : candidates) {
    const Rule& rule = rules_[index];
    if (!rule.selector.accepts(instruction, facts)) continue;
    lay_over(rule.correction, matched.correction);
    if (rule.correction.uops || rule.correction.latency || rule.correction.eliminated) {
      matched.author = &rule.correction;
      matched.amender = nullptr;
    } else if (rule.correction.is_from_user &&
               (!matched.amender || rule.correction.origin > matched.amender->origin)) {
      matched.amender = &rule.correction;
    }
  }
  return matched;
}

}  // namespace portent
