#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <vector>

namespace portent {

// Interpolates between neighbours. `values` is not empty.
double quantile(std::vector<double> values, double fraction);
// The mean of what is left when `fraction` of the values is dropped at each end.
double trimmed_mean(const std::vector<double>& values, double fraction);
double interquartile_range(const std::vector<double>& values);
// Leaves out times that lie far from all the others, as where an interrupt fell between the gauges.
std::vector<double> without_outliers(std::vector<double> times);

// Ticks in a cycle, from what a chain of multiplications and one of additions make of it. A busy
// sibling disturbs the first less, but Ice Lake has spells in which it alone is a third slower.
double cycle_from_chains(double by_multiplications, double by_additions);

// What the longer of two runs took more. If it does twice the work and its overhead is bounded,
// that is at least half of the rest: less means that the shorter run was in a slower steady state,
// and would give a rate at which neither ran.
double extra_cycles(double shorter, double longer, std::optional<double> most_overhead);

// The state of the machine at one moment.
struct Gauge {
  // From a chain of multiplications, whose cycles are known.
  double ticks_per_cycle = 0;
  // What a loop that fills the dispatch width took for each of its slots.
  double probe_ticks = 0;
  // What a link took in a chain of vector logic as wide as the code under test, or 0.
  double vector_ticks = 0;
  // What a group of PowerCap's dense code took, or 0.
  double dense_ticks = 0;
  // What the probe for an awake sibling took for each cycle that it may take without one, or 0.
  double wake_ticks = 0;
  // What reading the clock took.
  double empty_ticks = 0;
};

// One reading of each quantity under test, between two gauges.
struct Sample {
  Gauge before;
  Gauge after;
  std::vector<double> values;
  // Of its time, if it was long enough to be watched for that.
  double preempted_share = 0;

  double ticks_per_cycle() const { return (before.ticks_per_cycle + after.ticks_per_cycle) / 2; }
  // False if the frequency changed, or an interrupt hit a gauge.
  bool has_steady_clock() const;
  // Slots per cycle in the slower of the two probes.
  double probe_rate() const;
  // Groups per cycle in the slower of the two dense gauges, or 0 without them.
  double dense_rate() const;
  // Whether the core was still holding back wide vector instructions when the sample ended.
  bool was_throttled() const;
  // Whether a sibling thread held its share of the core, as it does even while it waits.
  bool had_awake_sibling() const;
};

// Tells samples that had the core to themselves from those that shared it with a sibling hardware
// thread, which slows wide code but not a latency chain.
class QuietJudge {
 public:
  // If `expected_width` is known, a sibling that never rests is not mistaken for a narrow core.
  explicit QuietJudge(std::optional<double> expected_width) : expected_width_(expected_width) {}

  void observe(std::span<const Sample> samples);
  bool is_quiet(const Sample& sample) const;
  // The highest probe rate that several samples have agreed on, or 0.
  double full_rate() const { return full_rate_; }
  bool has_seen_full_width() const;
  // The same for the dense gauge.
  double full_dense_rate() const { return full_dense_rate_; }
  // Whether the sample would be quiet but for a cap on the core's power.
  bool was_power_capped(const Sample& sample) const;
  // While these stay the same, so does the verdict on a sample.
  std::tuple<double, double, bool> standards() const {
    return {full_rate_, full_dense_rate_, sibling_only_polls()};
  }

 private:
  bool ran_at_full_width(const Sample& sample) const;
  bool sibling_only_polls() const;
  bool had_core_to_itself(const Sample& sample) const;

  std::optional<double> expected_width_;
  double full_rate_ = 0;
  double full_dense_rate_ = 0;
  // A new best rate that is not seen again gives way to the last one that was seen often, or to
  // the least that the expected width allows.
  double proven_rate_ = 0;
  int sightings_ = 0;
  int misses_ = 0;
  // All samples; those that ran at full width; those of them whose sibling slept.
  size_t seen_ = 0;
  size_t at_full_width_ = 0;
  size_t with_sibling_asleep_ = 0;
};

// Cycles that scatter widely, or fall below zero, are the difference of two runs that were in
// different steady states, such as one in the uop cache and one out of it.
bool is_steady(double cycles, double spread);

// One quantity over many samples.
struct Figure {
  // The mean of the middle half, which with enough samples is finer than the clock's steps.
  double value = 0;
  // The interquartile range.
  double spread = 0;
  // The values that were kept.
  std::vector<double> samples;
};

struct Readings {
  // One for each of Sample::values.
  std::vector<Figure> figures;
  size_t kept = 0;
  size_t dropped = 0;
  // False if too few samples were undisturbed; the figures then come from the least disturbed.
  bool quiet = false;
  // Even if all had been undisturbed, they would have been too few.
  bool ran_out_of_time = false;
  double ticks_per_cycle = 0;
};

// `samples` is not empty.
Readings summarize(std::span<const Sample> samples, const QuietJudge& judge, size_t fewest_kept);

}  // namespace portent
