#include "advise/quality.h"

#include <fmt/format.h>

#include <algorithm>

#include "advise/advisor.h"
#include "advise/draft.h"
#include "advise/rewrites.h"

namespace portent {
namespace {

constexpr Advisor* kAdvisors[] = {
    advise_accumulators,         advise_reassociating, advise_restrict,
    advise_vectorizing,          advise_target,        advise_on_divisions,
    advise_on_failed_forwarding, advise_on_spills,     advise_on_carried_store,
    advise_on_false_dependency,  advise_fma,           advise_layout,
    advise_on_serial_chain,      advise_on_addressing, advise_on_sse_avx_mix,
    advise_on_atomics,           advise_on_microcode,  advise_alignment,
    advise_whole_vectors,
};

// The time of a loop with calls is mostly unknown, so only faults that need no prediction count.
constexpr Advisor* kAdvisorsDespiteCalls[] = {advise_on_sse_avx_mix, advise_on_calls};

std::optional<WhatIf> outcome_of(const std::optional<Vectorized>& vectorized) {
  return vectorized ? std::optional(vectorized->outcome) : std::nullopt;
}

std::optional<WhatIf> break_recurrences(const LoopFacts& facts) {
  if (facts.chains.empty()) return std::nullopt;
  PredictOptions options = facts.aligned_options;
  options.carried_dependencies = false;
  return compare_aligned(facts, estimate(facts.core, facts.code, options));
}

// With the bottleneck out of the way, the largest bound that is left sets the pace.
WhatIf lift_bottleneck(const LoopFacts& facts) {
  const Prediction& prediction = facts.prediction;
  double ports = prediction.bounds.ports;
  if (prediction.bottleneck == Bottleneck::Ports) {
    ports = 0;
    for (size_t port = 0; port < prediction.ports.size(); ++port) {
      if ((prediction.busiest_ports >> port & 1) == 0)
        ports = std::max(ports, prediction.ports[port]);
    }
  }
  std::pair next(ports, Bottleneck::Ports);
  for (const auto& bound : {std::pair(prediction.bounds.dependencies, Bottleneck::Dependencies),
                            std::pair(prediction.bounds.dispatch, Bottleneck::Dispatch),
                            std::pair(prediction.bounds.front_end, Bottleneck::FrontEnd)}) {
    if (bound.second != prediction.bottleneck && bound.first > next.first) next = bound;
  }
  WhatIf outcome = compare_with_original(facts, next.first, next.second);
  outcome.bottleneck = next.second;
  return outcome;
}

void predict_what_ifs(const Findings& findings, CodeQuality& quality) {
  const LoopFacts& facts = findings.facts;
  const auto set = [&](Scenario scenario, const std::optional<WhatIf>& outcome) {
    quality.what_ifs[static_cast<size_t>(scenario)] = outcome;
  };
  constexpr Operation kMultiply[] = {Operation::Multiply};
  // A string instruction is scalar integer work, and cannot do without its port.
  const bool has_string = std::ranges::any_of(
      facts.code, [](const Instruction& each) { return each.has(Trait::Repeated); });
  if (!has_string)
    set(Scenario::NoScalarInteger, remove_instructions(facts, scalar_integer_work(facts)));
  if (quality.metrics.flops > 0 && findings.vectorized) {
    set(Scenario::FpVectorized, outcome_of(vectorize(facts, Widening::FpArithmetic)));
  }
  set(Scenario::FullyVectorized, outcome_of(findings.vectorized));
  set(Scenario::NoDivision, replace_instructions(facts, divisions(facts), kMultiply));
  set(Scenario::NoRecurrences, break_recurrences(facts));
  set(Scenario::NoSpills, keep_in_registers(facts, stack_accesses(facts)));
  if (!has_string) set(Scenario::NextBottleneck, lift_bottleneck(facts));
}

double predicted_speedup(const Advice& advice) {
  return advice.outcome ? advice.outcome->speedup : 1;
}

std::vector<Advice> gather_advice(const Findings& findings) {
  // The rest would be about code that the optimizer is going to replace.
  if (auto advice = advise_optimizing(findings)) return {std::move(*advice)};
  std::vector<Advice> found;
  using Advisors = std::span<Advisor* const>;
  const bool calls = std::ranges::any_of(findings.facts.code, &Instruction::is_call);
  for (Advisor* advisor : calls ? Advisors(kAdvisorsDespiteCalls) : Advisors(kAdvisors)) {
    if (auto advice = advisor(findings)) found.push_back(std::move(*advice));
  }
  std::ranges::stable_sort(found, {}, [](const Advice& advice) {
    return std::pair(advice.level, -predicted_speedup(advice));
  });
  return found;
}

}  // namespace

std::vector<int> scalar_integer_work(const LoopFacts& facts) {
  // In a loop of nothing else, scalar integer work is the point.
  if (std::ranges::all_of(facts.code, is_scalar_integer)) return {};
  return facts.where([&](int i) {
    const Job job = facts.of[i].job;
    return job >= Job::Address && job <= Job::Data && is_scalar_integer(facts.code[i]);
  });
}

std::vector<int> divisions(const LoopFacts& facts) {
  return facts.where([&](int i) { return is_division(facts.form(i)); });
}

std::vector<int> stack_accesses(const LoopFacts& facts) {
  return facts.where([&](int i) {
    // A push or a pop passes an argument.
    const bool moves_stack = facts.code[i].moves_stack();
    return facts.moves_data(i) && facts.of[i].walk == Walk::Stack && !moves_stack &&
           !facts.code[i].has(Trait::Locked);
  });
}

std::string several(size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string_view advice_level_key(AdviceLevel level) {
  constexpr std::string_view kKeys[] = {"gain", "potential", "hint", "expert"};
  return kKeys[static_cast<size_t>(level)];
}

double CodeQuality::speedup(Scenario scenario) const {
  return what_ifs[static_cast<size_t>(scenario)].value_or(WhatIf{}).speedup;
}

const Advice* CodeQuality::top_advice() const {
  if (advice.empty()) return nullptr;
  const auto first =
      std::ranges::find_if(advice, [](const Advice& item) { return item.outcome.has_value(); });
  return first == advice.end() ? &advice.front() : &*first;
}

double CodeQuality::advised_speedup() const {
  return advice.empty() ? 1 : predicted_speedup(*top_advice());
}

CodeQuality assess_path(const PredictedPath& path, const BuildFacts& build) {
  const LoopFacts facts(path);
  CodeQuality quality{.metrics = measure_code(facts)};
  const bool returns = std::ranges::count(path.code, Flow::Return, &Instruction::flow) > 0;
  if (returns || facts.loop.ends_in_tail_call) return quality;
  if (auto advice = advise_on_retry(facts)) {
    quality.advice = {std::move(*advice)};
    return quality;
  }
  const Findings findings{facts, read_compiler_flags(build.producer), build,
                          vectorize(facts, Widening::Everything), quality};
  predict_what_ifs(findings, quality);
  quality.advice = gather_advice(findings);
  for (Advice& advice : quality.advice) add_rust_terms(findings, advice);
  return quality;
}

double overall_speedup(std::span<const CoveredSpeedup> parts) {
  double remaining = 1;
  for (const CoveredSpeedup& part : parts)
    remaining -= part.coverage / 100 * (1 - 1 / part.speedup);
  return 1 / remaining;
}

}  // namespace portent
