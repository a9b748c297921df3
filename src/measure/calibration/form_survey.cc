#include "measure/calibration/form_survey.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/text.h"
#include "measure/calibration/form_uops.h"
#include "measure/calibration/microcode_fit.h"
#include "measure/code_habits.h"
#include "measure/instruction/false_dependency.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// Short instructions can be too dense for the uop cache, and on Zen 4 a regular run can miss a
// pipe, so there are other ways to run them. The first four stand for the copies to a NOP.
enum class Spacing : uint8_t { Dense, NopForEach, NopForTwo, NopForThree, InShortLoop };

// For each copy.
Figure time_copies(Laboratory& laboratory, const Copies& copies, Spacing spacing) {
  constexpr size_t kCopiesInShortLoop = 5;
  Recipe code;
  size_t count = copies.parts.size();
  if (spacing == Spacing::InShortLoop) {
    count = kCopiesInShortLoop;
    for (size_t index = 0; index < count; ++index)
      code.add(copies.parts[index % copies.parts.size()]);
  } else if (spacing == Spacing::Dense) {
    code = copies.all();
  } else {
    count *= static_cast<size_t>(spacing);
    code = copies.spaced(static_cast<int>(spacing));
  }
  Figure figure = laboratory.run(
      "", code, copies.init,
      spacing == Spacing::InShortLoop ? Arrangement::TightLoop : Arrangement::Looped);
  figure.value /= static_cast<double>(count);
  figure.spread /= static_cast<double>(count);
  return figure;
}

// The inference is good to about a slot, so the table stands unless it is well off, or has more
// slots than `dispatched` in a copy's time.
double choose_slots(int in_table, std::optional<double> inferred, double dispatched) {
  const double likeliest = inferred.value_or(in_table);
  if (std::abs(likeliest - in_table) < 1.5 && in_table < 1.1 * dispatched) return in_table;
  return std::max(std::floor(std::min(likeliest + 0.5, dispatched)), 1.0);
}

// A form with more slots than modelled has no fused pair left for an index to split.
void add_slot_keys(double slots, const Instruction& instruction, const Timing& timing,
                   RuleKeys& keys) {
  keys.push_back(slots_key(static_cast<int>(slots)));
  const bool is_unfused = instruction.memory && slots > timing.slots;
  if (is_unfused || timing.slots != timing.decoded_uops) keys.emplace_back("unlaminated = false");
}

}  // namespace

double modelled_throughput(const Core& core, const Timing& timing) {
  const double cache_reads = timing.uop_cache_padding > 0 ? 1 : 0;
  const double microcode =
      timing.microcoded ? microcode_time(core.pipeline().front_end, timing.decoded_uops) : 0;
  return std::max({port_bound(timing.uops), cache_reads, microcode,
                   core.pipeline().rename.dispatch_cycles(timing.slots, timing.vector_slots)});
}

bool needs_confirming(const FormFindings& findings, const Timing& timing) {
  return findings.has_new_false_dependency || (!findings.correction.empty() && is_trusted(timing));
}

const FormFindings& less_disturbed(const FormFindings& first, const FormFindings& second) {
  const auto rank = [](const FormFindings& one) {
    return std::tuple(one.has_new_false_dependency, !one.correction.empty(),
                      one.latency.value_or(0) + one.throughput.value_or(0));
  };
  return rank(second) < rank(first) ? second : first;
}

std::string false_dependency_key(bool waits) { return fmt::format("false_dependency = {}", waits); }

std::string slots_key(int slots) { return fmt::format("slots = {}", slots); }

// Until they have been found on a quiet machine, each form looks for them again.
void FormSurvey::find_yardsticks() {
  dispatch_ = measure_dispatch(laboratory_);
  blockers_ = find_blockers(laboratory_, core_);
  std::erase_if(blockers_, [](const Blocker& one) { return one.kind != UopKind::Compute; });
  has_yardsticks_ = laboratory_.quiet();
}

// Until it has lowered its frequency, an Intel core holds its wide multiply-add units to half their
// rate, which no gauge shows. So a form that is slower than the model gets more tries.
double FormSurvey::quickest_run(const Copies& copies, double modelled) {
  using enum Spacing;
  double quickest = std::numeric_limits<double>::infinity();
  for (const Spacing spacing :
       {Dense, NopForThree, InShortLoop, NopForTwo, NopForEach, Dense, Dense}) {
    const Figure figure = time_copies(laboratory_, copies, spacing);
    if (std::isfinite(quickest) && !is_steady(figure.value, figure.spread)) continue;
    quickest = std::min(quickest, figure.value);
    if (quickest < modelled || throughputs_agree(quickest, modelled)) break;
  }
  return quickest;
}

// A slot is a few percent of the experiment, so a count that is not the model's must recur.
std::optional<int> FormSurvey::confirmed_slots(const Subject& subject, double throughput) {
  const auto count = [&] {
    return count_slots(laboratory_, subject, typical_values(subject), throughput, dispatch_);
  };
  const int modelled = core_.timing(subject.instruction()).slots;
  const std::optional<int> first = count();
  return first.value_or(modelled) != modelled && count() == modelled ? modelled : first;
}

std::optional<double> FormSurvey::survey_throughput(const Subject& subject,
                                                    std::optional<double> latency, RuleKeys& keys) {
  const Timing& timing = core_.timing(subject.instruction());
  const int count = subject.most_copies();
  const Copies copies = make_copies(subject, count, typical_values(subject), Cut::SharedOperands);
  // The front end's model has this stall, which a loop in the uop cache does not pay.
  if (stalls_decoders(laboratory_, subject, copies)) return std::nullopt;
  // Their pace is that of memory, and of how the copies happen to fill its lines.
  if (subject.form().bypasses_caches) return std::nullopt;
  const double modelled = modelled_throughput(core_, timing);
  double cycles = quickest_run(copies, modelled);
  // What cuts a chain can cost more than the chain: sahf is slow behind an xor.
  if (cycles > modelled && has_shared_chain(subject) && !needs_restoring(subject)) {
    const Copies uncut = make_copies(subject, count, typical_values(subject), Cut::Nothing);
    cycles = std::min(cycles, quickest_run(uncut, modelled));
  }
  // The difference of two disturbed runs can be less than nothing.
  if (cycles <= 0) return std::nullopt;
  // Helpers take time of their own, and a few copies may each wait for their destination.
  const bool waits = std::ranges::any_of(subject.operands(), [&](const Operand& operand) {
    return operand.read && operand.written && !is_shared_chain(subject, operand) &&
           latency.value_or(0) > 0.85 * cycles * copies.destinations;
  });
  // A helper and its reader are a dependent pair, and Zen 5's six ALUs run only two of those a
  // cycle.
  constexpr double kMostDependentUops = 4;
  const double alus = std::popcount(core_.pipeline().rename.integer_ports);
  const double rate = std::max(std::min({alus, dispatch_.width(), kMostDependentUops}), 1.0);
  // Those of x87 push or pop, and no core does more than two of that in a cycle.
  const double helped =
      (copies.helpers + 1) / (subject.form().encoding == Encoding::X87 ? 2 : rate);
  const bool exact = !waits && (copies.helpers == 0 || cycles > 1.2 * helped);
  const std::optional<double> measured = exact ? std::optional(cycles) : std::nullopt;
  const auto explains = [&](double bound) {
    return throughputs_agree(cycles, bound) || (!exact && bound < cycles);
  };
  const bool eliminated = latency == 0.0 && renamer_may_fold(subject);
  const bool stays_in_renamer = timing.uops.empty() && latency && latencies_agree(*latency, 0);
  const bool agrees = explains(modelled);
  if (eliminated) return measured;
  const std::optional<double> counted_slots = confirmed_slots(subject, cycles);
  if ((agrees || stays_in_renamer) && is_trusted(timing)) {
    if (counted_slots && *counted_slots != timing.slots) {
      add_slot_keys(*counted_slots, subject.instruction(), timing, keys);
    }
    return measured;
  }

  const std::optional<double> inferred_slots =
      counted_slots ? counted_slots : infer_slots(laboratory_, subject, copies, cycles, dispatch_);
  const double slots = counted_slots.value_or(
      std::min(choose_slots(timing.slots, inferred_slots, cycles * dispatch_.width()),
               most_slots(core_.pipeline(), cycles)));
  const auto explained_by = [&](const FormUops& uops) {
    return explains(std::max(uops.bound(), slots / dispatch_.width()));
  };
  FormUops uops(core_, timing);
  if (inferred_slots && copies.helpers == 0 && !subject.is_divider()) {
    const auto inferred =
        infer_uops(laboratory_, subject, copies, cycles, slots, dispatch_.width(), blockers_);
    // An operation that showed on no port runs on some that no blocker covers.
    const Operation operation = subject.form().operation;
    if (inferred && (!inferred->empty() || operation == Operation::Move ||
                     operation == Operation::Nop || operation == Operation::Prefetch)) {
      FormUops trial = uops;
      trial.set_operation(*inferred);
      if (explained_by(trial) || (!agrees && !is_trusted(timing))) uops = trial;
    }
  }
  uops.limit_operation(static_cast<int>(slots));
  // A table may give the pace of a chain through the flags or a fixed register as a held port.
  if (!exact && !explained_by(uops)) uops.pipeline_operation();
  if (!explained_by(uops)) uops.fit_to_throughput(cycles);
  keys.push_back(uops.rule_keys());
  add_slot_keys(slots, subject.instruction(), timing, keys);
  add_microcode_keys(core_, subject.instruction(), slots, latency, cycles, keys);
  return measured;
}

// A trap leaves the gauges cold, so that few samples pass, and there are no ports to find.
std::optional<FormFindings> FormSurvey::survey_trap(const Subject& subject) {
  constexpr double kFewestCyclesOfTrap = 500;
  if (!may_trap(subject.instruction())) return std::nullopt;
  const Copies copies = make_copies(subject, 1, typical_values(subject), Cut::Nothing);
  const double cycles = laboratory_.run_at_once(copies.all(), copies.init).value;
  if (cycles < kFewestCyclesOfTrap) return std::nullopt;
  FormUops uops(core_, core_.timing(subject.instruction()));
  uops.fit_to_throughput(cycles);
  return FormFindings{.throughput = cycles, .correction = uops.rule_keys()};
}

FormFindings FormSurvey::measure(const Instruction& instruction) {
  const Subject subject(instruction);
  if (const std::optional<FormFindings> trap = survey_trap(subject)) return *trap;
  if (!has_yardsticks_) find_yardsticks();
  RuleKeys keys;
  FormFindings findings = {.latency = latency_survey_.measure(subject, keys)};
  findings.throughput = survey_throughput(subject, findings.latency, keys);
  if (findings.latency && findings.throughput) {
    const std::optional<bool> waits = has_false_dependency(
        laboratory_, subject, typical_values(subject), *findings.latency, *findings.throughput);
    if (waits && *waits != core_.timing(instruction).false_dependency) {
      keys.push_back(false_dependency_key(*waits));
      findings.has_new_false_dependency = *waits;
    }
  }
  findings.correction = join(keys, ", ");
  return findings;
}

}  // namespace portent
