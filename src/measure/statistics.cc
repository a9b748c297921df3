#include "measure/statistics.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace portent {
namespace {

constexpr double kClockTolerance = 0.01;
constexpr double kProbeTolerance = 0.02;
constexpr double kMostPreemptedShare = 0.005;
constexpr double kFrequencyStep = 0.1;
// A busy sibling takes between a fifth and half of the width.
constexpr double kLeastShareOfWidth = 0.92;
// Vector logic takes one cycle, or two on Zen 5. While an Intel core waits for the voltage that 256
// or 512 bits need, which can last for milliseconds, it takes 4.5 and scalar code shows nothing.
constexpr double kThrottledVectorCycles = 3;
// The dense gauge must lose a sixth before ordinary loops lose anything.
constexpr double kLeastShareOfDenseRate = 0.9;
constexpr size_t kSamplesThatMustAgree = 3;
// In batches of samples.
constexpr int kSightingsThatProve = 50;
constexpr int kMissesThatRefute = 200;

std::vector<const Sample*> least_disturbed(std::span<const Sample> samples, size_t count) {
  std::vector<const Sample*> best;
  for (const Sample& sample : samples) best.push_back(&sample);
  std::ranges::stable_sort(best, std::greater(), [](const Sample* sample) {
    const bool gauges_agree = sample->has_steady_clock() && !sample->was_throttled();
    return std::pair(-std::max(sample->preempted_share, kMostPreemptedShare),
                     gauges_agree ? sample->probe_rate() : 0);
  });
  best.resize(std::min(count, best.size()));
  return best;
}

double mean_without_ends(std::vector<double> values, size_t at_each_end) {
  std::ranges::sort(values);
  const auto middle = std::span(values).subspan(at_each_end, values.size() - 2 * at_each_end);
  return std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(middle.size());
}

// The quarter at each end is rounded up: an interrupt within a sample escapes the gauges, and two
// of them among seven samples are not rare.
double mean_of_middle_half(const std::vector<double>& values) {
  return mean_without_ends(values, std::min((values.size() + 3) / 4, (values.size() - 1) / 2));
}

// The highest that several of the rates agree on, or 0.
double agreed_rate(std::vector<double> rates) {
  std::ranges::sort(rates, std::greater());
  for (size_t last = kSamplesThatMustAgree - 1; last < rates.size(); ++last) {
    if (rates[last] > rates[last + 1 - kSamplesThatMustAgree] * (1 - kProbeTolerance / 2))
      return rates[last];
  }
  return 0;
}

}  // namespace

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - static_cast<double>(below));
}

double trimmed_mean(const std::vector<double>& values, double fraction) {
  return mean_without_ends(values,
                           static_cast<size_t>(fraction * static_cast<double>(values.size())));
}

double interquartile_range(const std::vector<double>& values) {
  return quantile(values, 0.75) - quantile(values, 0.25);
}

std::vector<double> without_outliers(std::vector<double> times) {
  constexpr double kSpreads = 10;
  constexpr double kLeastShare = 0.05;
  const double median = quantile(times, 0.5);
  const double reach =
      std::max(kSpreads * interquartile_range(times), kLeastShare * std::abs(median));
  std::erase_if(times, [&](double time) { return std::abs(time - median) > reach; });
  return times;
}

double cycle_from_chains(double by_multiplications, double by_additions) {
  constexpr double kClearlySlower = 1.1;
  return by_multiplications > kClearlySlower * by_additions ? by_additions : by_multiplications;
}

double extra_cycles(double shorter, double longer, std::optional<double> most_overhead) {
  if (!most_overhead) return longer - shorter;
  return std::max(longer - shorter, (longer - *most_overhead) / 2);
}

bool is_steady(double cycles, double spread) {
  constexpr double kWidestSpread = 0.25;
  constexpr double kResolution = 0.02;
  return spread <= kWidestSpread * cycles + kResolution;
}

bool Sample::has_steady_clock() const {
  return std::abs(before.ticks_per_cycle - after.ticks_per_cycle) <
         kClockTolerance * ticks_per_cycle();
}

double Sample::probe_rate() const {
  return ticks_per_cycle() / std::max(before.probe_ticks, after.probe_ticks);
}

double Sample::dense_rate() const {
  const double ticks = std::max(before.dense_ticks, after.dense_ticks);
  return ticks > 0 ? ticks_per_cycle() / ticks : 0;
}

bool Sample::was_throttled() const {
  return after.vector_ticks > kThrottledVectorCycles * ticks_per_cycle();
}

bool Sample::had_awake_sibling() const {
  return std::max(before.wake_ticks, after.wake_ticks) > ticks_per_cycle();
}

void QuietJudge::observe(std::span<const Sample> samples) {
  std::vector<double> probe_rates;
  std::vector<double> dense_rates;
  for (const Sample& sample : samples) {
    if (sample.has_steady_clock()) probe_rates.push_back(sample.probe_rate());
    if (had_core_to_itself(sample)) dense_rates.push_back(sample.dense_rate());
  }
  // More than a group a cycle comes from a change of frequency between the gauges.
  full_dense_rate_ = std::clamp(agreed_rate(std::move(dense_rates)), full_dense_rate_, 1.0);

  const double rate = agreed_rate(std::move(probe_rates));
  if (rate > full_rate_ * (1 + kProbeTolerance)) {
    if (sightings_ >= kSightingsThatProve) proven_rate_ = full_rate_;
    sightings_ = 0;
  }
  full_rate_ = std::max(full_rate_, rate);
  const double trusted = std::max(proven_rate_, expected_width_.value_or(0) * kLeastShareOfWidth);
  if (rate >= full_rate_ * (1 - kProbeTolerance)) {
    sightings_ = std::min(sightings_ + 1, kSightingsThatProve);
    misses_ = 0;
  } else if (sightings_ < kSightingsThatProve && trusted > 0 && full_rate_ > trusted &&
             ++misses_ > kMissesThatRefute) {
    // A core that slows the chain while it changes its voltage makes the probe look too fast.
    full_rate_ = trusted;
    sightings_ = kSightingsThatProve;
  }

  seen_ += samples.size();
  for (const Sample& sample : samples) {
    if (!ran_at_full_width(sample)) continue;
    ++at_full_width_;
    with_sibling_asleep_ += sample.had_awake_sibling() ? 0 : 1;
  }
}

// Some machines never halt an idle thread. It keeps its share of the core, but does not use it.
bool QuietJudge::sibling_only_polls() const {
  constexpr size_t kEnoughToTell = 200;
  return at_full_width_ >= kEnoughToTell && 2 * at_full_width_ > seen_ &&
         100 * with_sibling_asleep_ < at_full_width_;
}

bool QuietJudge::has_seen_full_width() const {
  return full_rate_ >= expected_width_.value_or(0) * kLeastShareOfWidth;
}

bool QuietJudge::is_quiet(const Sample& sample) const {
  return had_core_to_itself(sample) && !was_power_capped(sample) &&
         sample.preempted_share <= kMostPreemptedShare;
}

bool QuietJudge::was_power_capped(const Sample& sample) const {
  return had_core_to_itself(sample) &&
         sample.dense_rate() < full_dense_rate_ * kLeastShareOfDenseRate;
}

// A sibling that waits for memory takes no dispatch slots, but slows vector loads or branches.
bool QuietJudge::had_core_to_itself(const Sample& sample) const {
  return ran_at_full_width(sample) && (!sample.had_awake_sibling() || sibling_only_polls());
}

bool QuietJudge::ran_at_full_width(const Sample& sample) const {
  // A core dispatches a whole number of slots. A rate a little above one comes from a change of
  // frequency between the gauges, and as a standard it would fail every later sample.
  const double whole = std::floor(full_rate_);
  const double standard = full_rate_ < whole * (1 + kFrequencyStep) ? whole : full_rate_;
  const double needed =
      std::max(standard * (1 - kProbeTolerance), expected_width_.value_or(0) * kLeastShareOfWidth);
  return sample.has_steady_clock() && !sample.was_throttled() && sample.probe_rate() >= needed;
}

Readings summarize(std::span<const Sample> samples, const QuietJudge& judge, size_t fewest_kept) {
  std::vector<const Sample*> kept;
  for (const Sample& sample : samples) {
    if (judge.is_quiet(sample)) kept.push_back(&sample);
  }
  Readings readings = {.quiet = kept.size() >= fewest_kept,
                       .ran_out_of_time = samples.size() < fewest_kept};
  if (!readings.quiet) kept = least_disturbed(samples, fewest_kept);
  readings.kept = kept.size();
  readings.dropped = samples.size() - kept.size();

  readings.figures.resize(samples.front().values.size());
  std::vector<double> clock_rates;
  for (const Sample* sample : kept) {
    clock_rates.push_back(sample->ticks_per_cycle());
    for (size_t index = 0; index < readings.figures.size(); ++index) {
      readings.figures[index].samples.push_back(sample->values[index]);
    }
  }
  readings.ticks_per_cycle = quantile(clock_rates, 0.5);
  for (Figure& figure : readings.figures) {
    figure.value = mean_of_middle_half(figure.samples);
    figure.spread = interquartile_range(figure.samples);
  }
  return readings;
}

}  // namespace portent
