#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "measure/counters.h"
#include "measure/gauges.h"
#include "measure/placement.h"
#include "measure/random.h"
#include "measure/sandbox.h"
#include "measure/statistics.h"

namespace portent {

// A first run is repeated before it is believed, unless it took longer than a busy scheduler could
// have kept the process waiting.
constexpr double kTicksTooLongToRepeat = 4e8;

// Two loaded routines whose difference is the code under test; all else cancels.
struct Workload {
  Step shorter;
  Step longer;
  // How many more iterations `longer` does.
  double iterations = 1;
  // If `longer` does twice the iterations: the most cycles that it can spend on anything else.
  std::optional<double> most_overhead;
  // Each pair of runs has a random number below this added to its arguments, so that a loop's exit
  // is always mispredicted.
  int jitter = 1;
  // A routine that runs before each sample, or 0.
  uint64_t prepare = 0;
  // Each run follows an untimed one of its own, since the two may not fit the uop cache together.
  bool rehearses = false;
  // The widest register that the code uses.
  int register_bits = 0;

  size_t runs_in_a_row() const { return rehearses ? 2 : 1; }
};

int widest_register_bits(std::span<const Instruction> code);

struct Effort {
  // Undisturbed samples to take.
  size_t samples = 25;
  // Seconds to wait for them, unless PORTENT_PATIENCE says otherwise.
  double patience = 10;
  // Seconds that one run of the code may take.
  double time_limit = 3;
  // Untimed runs before the first sample.
  int warm_up_runs = 0;
  // The wait starts anew with each undisturbed sample, so that slow code too gets all of them.
  bool waits_for_each = false;
};

// One event for each iteration, or why there is no figure.
struct EventCount {
  std::string name;
  std::optional<Readings> readings;
  std::string problem;
};

// Times code in cycles without performance counters, on a machine that is shared with others, and
// counts events where it can. docs/measuring.md explains the method. It learns what a quiet core
// looks like as it goes, so use one for many measurements, from one thread.
class Stopwatch {
 public:
  Stopwatch();

  Sandbox& sandbox() { return sandbox_; }
  Placement& placement() { return placement_; }

  // The one figure is cycles per iteration. These throw CodeFault.
  Readings time(const Workload& workload, const Effort& effort);
  // In as many passes as the processor's counters need.
  std::vector<EventCount> count(const Workload& workload, std::span<const Event> events,
                                const Effort& effort);

 private:
  // How a workload fills samples of a useful length.
  struct Pace {
    size_t repeats = 1;
    double sample_ticks = 0;
    double time_limit = 0;
    // The width at which the gauges look for throttled vectors.
    int gauged_bits = 0;
  };
  using TakeSamples = std::function<std::vector<Sample>()>;

  Pace find_pace(const Workload& workload, const Effort& effort, double wanted_ticks);
  std::vector<Sample> time_samples(const Workload& workload, const Pace& pace, size_t count);
  std::optional<Sample> count_sample(const Workload& workload, const Pace& pace,
                                     const CounterGroup& group);
  double patience_for(const Effort& effort) const;
  std::optional<Readings> collect(const Effort& effort, const TakeSamples& take);

  Sandbox sandbox_;
  Placement placement_;
  Gauges gauges_;
  QuietJudge judge_;
  std::optional<double> chosen_patience_;
  // Whether AMD's power cap spoilt most of the last batch of samples.
  bool is_power_capped_ = false;
  Random random_{0};
  // Measurements in a row for which the machine never went quiet.
  int disturbed_streak_ = 0;
  int quiet_figures_ = 0;
};

}  // namespace portent
