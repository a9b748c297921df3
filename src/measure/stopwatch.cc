#include "measure/stopwatch.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "measure/preemption.h"
#include "model/catalog.h"

namespace portent {
namespace {

// The upper lanes go back to sleep some 670 us after their last use, as they may within a long run.
constexpr double kTicksThatVectorsStayAwake = 5e5;
// Far above the steps of the time-stamp counter (10 ns on Zen), far below a timer interrupt's
// period.
constexpr double kTicksToTime = 8'000;
// Counters are read by the parent, so a sample must dwarf the cost of switching to it.
constexpr double kTicksToCount = 300'000;
constexpr double kTicksInScript = 2e6;
constexpr size_t kMostRepeats = 1000;
// Turns ticks into generous time limits.
constexpr double kFewestTicksPerSecond = 1e9;

const Core* modelled_host() {
  const Core* host = host_core(Isa::X86);
  return host != nullptr && host->identity().has_model_file ? host : nullptr;
}

std::optional<double> expected_dispatch_width() {
  const Core* host = modelled_host();
  if (host == nullptr) return std::nullopt;
  return host->peak_rates().dispatch_width;
}

std::optional<double> patience_from_environment() {
  const char* text = std::getenv("PORTENT_PATIENCE");
  if (text == nullptr || *text == '\0') return std::nullopt;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !(seconds >= 0)) fail_usage("PORTENT_PATIENCE must be a number of seconds");
  return seconds;
}

Step with_jitter(Step step, uint64_t jitter) {
  step.argument += jitter;
  return step;
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int widest_register_bits(std::span<const Instruction> code) {
  int bits = 0;
  for (const Instruction& instruction : code)
    bits = std::max<int>(bits, instruction.form->register_bits);
  return bits;
}

Stopwatch::Stopwatch()
    : placement_(sandbox_.process().id()),
      gauges_(sandbox_, modelled_host()),
      judge_(expected_dispatch_width()),
      chosen_patience_(patience_from_environment()) {}

Stopwatch::Pace Stopwatch::find_pace(const Workload& workload, const Effort& effort,
                                     double wanted_ticks) {
  constexpr int kTries = 4;
  std::vector<Step> script = {workload.longer};
  sandbox_.run(script, effort.time_limit);
  if (effort.warm_up_runs > 0) {
    const double seconds = effort.warm_up_runs * script[0].ticks() / kFewestTicksPerSecond;
    script.assign(effort.warm_up_runs, workload.longer);
    sandbox_.run(script, effort.time_limit + seconds);
  }
  double shorter = script.back().ticks() / 2;
  double longer = script.back().ticks();
  double pair = shorter + longer;

  if (longer < kTicksTooLongToRepeat) {
    script.assign(1, gauges_.empty_step());
    for (int index = 0; index < kTries; ++index) {
      script.insert(script.end(), {workload.shorter, workload.longer});
    }
    sandbox_.run(script, effort.time_limit);
    shorter = longer = pair = 1e18;
    for (size_t index = 0; index + 2 < script.size(); index += 2) {
      shorter = std::min(shorter, script[index + 1].ticks());
      longer = std::min(longer, script[index + 2].ticks());
      pair = std::min(pair, static_cast<double>(script[index + 2].ended - script[index].ended));
    }
  }
  // Where set-up takes most of the time, a sample is kept short rather than made more exact.
  pair = std::max(pair, 1.0);
  const double repeats =
      std::min(wanted_ticks / std::max(longer - shorter, 1.0) + 1, 10 * wanted_ticks / pair);
  Pace pace = {.repeats = std::clamp<size_t>(static_cast<size_t>(repeats), 1, kMostRepeats)};
  pace.sample_ticks = pair * static_cast<double>(workload.runs_in_a_row() * (pace.repeats + 1)) +
                      2 * Gauges::kClockCycles;
  pace.time_limit = effort.time_limit +
                    std::min(pace.sample_ticks / kFewestTicksPerSecond, 4 * effort.time_limit);
  pace.gauged_bits = longer < kTicksThatVectorsStayAwake ? workload.register_bits : 0;
  return pace;
}

std::vector<Sample> Stopwatch::time_samples(const Workload& workload, const Pace& pace,
                                            size_t count) {
  const bool is_one_loop = workload.shorter.routine == workload.longer.routine;
  const size_t runs = workload.runs_in_a_row();
  std::vector<Step> script;
  gauges_.append(script, pace.gauged_bits);
  for (size_t sample = 0; sample < count; ++sample) {
    if (workload.prepare != 0) script.push_back({workload.prepare});
    // The first pair only brings the code and its data back into the caches.
    for (size_t repeat = 0; repeat <= pace.repeats; ++repeat) {
      const uint64_t jitter = random_.below(workload.jitter);
      script.insert(script.end(), runs, with_jitter(workload.shorter, jitter));
      script.insert(script.end(), runs, with_jitter(workload.longer, jitter));
      // Skylake can keep a loop out of its uop cache for 250 trips of every second run.
      if (is_one_loop && (sample + repeat) % 2 == 1) std::swap(script.back(), script.end()[-2]);
    }
    gauges_.append(script, pace.gauged_bits);
  }
  // Most short samples fall between two turns of another process, and a long one may hold several.
  double preempted_share = 0;
  if (count == 1) {
    preempted_share = run_and_find_preemption(sandbox_, script, pace.time_limit);
  } else {
    sandbox_.run(script, pace.time_limit);
  }

  std::vector<Sample> samples;
  const size_t stride = (script.size() - Gauges::kSteps) / count;
  for (size_t end = stride; end < script.size(); end += stride) {
    Sample sample = {gauges_.read(&script[end - stride]), gauges_.read(&script[end])};
    const double ticks_in_mean_cycle = sample.ticks_per_cycle() * static_cast<double>(pace.repeats);
    double shorter = 0;
    double longer = 0;
    for (size_t pair = end - 2 * runs * pace.repeats; pair < end; pair += 2 * runs) {
      const Step* first = &script[pair + runs - 1];
      const Step* second = first + runs;
      if (first->argument > second->argument) std::swap(first, second);
      shorter += (first->ticks() - sample.after.empty_ticks) / ticks_in_mean_cycle;
      longer += (second->ticks() - sample.after.empty_ticks) / ticks_in_mean_cycle;
    }
    sample.values = {extra_cycles(shorter, longer, workload.most_overhead) / workload.iterations};
    sample.preempted_share = preempted_share;
    samples.push_back(std::move(sample));
  }
  return samples;
}

double Stopwatch::patience_for(const Effort& effort) const {
  // On a machine that is never quiet, a long job should still end. The more of a job has gone well,
  // the likelier it is that a disturbance will pass.
  constexpr int kFiguresThatEarnAWait = 50;
  const int streak_to_give_up = std::min(3 + quiet_figures_ / kFiguresThatEarnAWait, 15);
  constexpr double kBriefWait = 0.05;
  const double patience = chosen_patience_.value_or(effort.patience);
  return disturbed_streak_ < streak_to_give_up ? patience : std::min(patience, kBriefWait);
}

std::optional<Readings> Stopwatch::collect(const Effort& effort, const TakeSamples& take) {
  auto start = std::chrono::steady_clock::now();
  const double patience = patience_for(effort);
  std::vector<Sample> samples;
  size_t quiet = 0;
  while (quiet < effort.samples && (samples.empty() || seconds_since(start) < patience)) {
    gauges_.lift_power_cap_if(is_power_capped_ || judge_.full_dense_rate() == 0, sandbox_);
    const std::vector<Sample> batch = take();
    if (batch.empty()) return std::nullopt;
    const auto old_standards = judge_.standards();
    judge_.observe(batch);
    samples.insert(samples.end(), batch.begin(), batch.end());

    const auto is_quiet = [&](const Sample& sample) { return judge_.is_quiet(sample); };
    const size_t gained = std::ranges::count_if(batch, is_quiet);
    quiet = judge_.standards() == old_standards ? quiet + gained
                                                : std::ranges::count_if(samples, is_quiet);
    if (effort.waits_for_each && gained > 0) start = std::chrono::steady_clock::now();
    const size_t capped = std::ranges::count_if(
        batch, [&](const Sample& sample) { return judge_.was_power_capped(sample); });
    is_power_capped_ = capped > gained;
    if (gained + capped == 0) {
      placement_.try_another();
      if (!judge_.has_seen_full_width()) gauges_.try_another_nop();
    }
  }
  constexpr size_t kEnoughSamples = 7;
  Readings readings = summarize(samples, judge_, std::min(kEnoughSamples, effort.samples));
  disturbed_streak_ = readings.quiet ? 0 : disturbed_streak_ + 1;
  quiet_figures_ += readings.quiet ? 1 : 0;
  return readings;
}

Readings Stopwatch::time(const Workload& workload, const Effort& effort) {
  const Pace pace = find_pace(workload, effort, kTicksToTime);
  const size_t steps_in_sample =
      2 * workload.runs_in_a_row() * (pace.repeats + 1) + 2 * Gauges::kSteps + 1;
  const size_t count =
      std::clamp<size_t>(static_cast<size_t>(kTicksInScript / pace.sample_ticks), 1,
                         std::min(effort.samples + 3, Sandbox::kLongestScript / steps_in_sample));
  return *collect(effort, [&] { return time_samples(workload, pace, count); });
}

std::optional<Sample> Stopwatch::count_sample(const Workload& workload, const Pace& pace,
                                              const CounterGroup& group) {
  Sample sample;
  std::optional<std::vector<double>> totals[] = {group.read(), {}, {}};
  for (const bool longer : {false, true}) {
    std::vector<Step> script;
    gauges_.append(script, pace.gauged_bits);
    script.insert(script.end(), pace.repeats, longer ? workload.longer : workload.shorter);
    gauges_.append(script, pace.gauged_bits);
    sandbox_.run(script, pace.time_limit);
    totals[longer ? 2 : 1] = group.read();
    // The first gauge of a script runs cold, so the second speaks for it.
    (longer ? sample.after : sample.before) = gauges_.read(&script[script.size() - Gauges::kSteps]);
  }
  if (!totals[0] || !totals[1] || !totals[2]) return std::nullopt;
  for (size_t index = 0; index < totals[0]->size(); ++index) {
    const double extra = (*totals[2])[index] - 2 * (*totals[1])[index] + (*totals[0])[index];
    sample.values.push_back(extra / (workload.iterations * static_cast<double>(pace.repeats)));
  }
  return sample;
}

std::vector<EventCount> Stopwatch::count(const Workload& workload, std::span<const Event> events,
                                         const Effort& effort) {
  if (events.empty()) return {};
  std::optional<Readings> readings;
  std::string problem;
  {
    const CounterGroup group(events, sandbox_.process().id());
    problem = group.problem();
    if (problem.empty()) {
      const Pace pace = find_pace(workload, effort, kTicksToCount);
      readings = collect(effort, [&] {
        std::vector<Sample> batch;
        const auto start = std::chrono::steady_clock::now();
        do {
          const std::optional<Sample> sample = count_sample(workload, pace, group);
          if (!sample) return std::vector<Sample>();
          batch.push_back(*sample);
        } while (batch.size() < 8 && seconds_since(start) < 1);
        return batch;
      });
    }
  }
  std::vector<EventCount> counts;
  if (readings) {
    for (size_t index = 0; index < events.size(); ++index) {
      counts.push_back({events[index].name, readings});
      counts.back().readings->figures = {readings->figures[index]};
    }
    return counts;
  }
  if (events.size() == 1) {
    return {{events[0].name, std::nullopt, problem.empty() ? "all counters are in use" : problem}};
  }
  // Halving finds both the events that cannot be counted and groups that fit the counters.
  const size_t half = events.size() / 2;
  counts = count(workload, events.first(half), effort);
  for (EventCount& rest : count(workload, events.subspan(half), effort)) {
    counts.push_back(std::move(rest));
  }
  return counts;
}

}  // namespace portent
