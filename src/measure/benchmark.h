#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "measure/stopwatch.h"

namespace portent {

// What is subtracted from a run to leave the code under test.
enum class Baseline : uint8_t {
  // Twice the copies, less the copies: the cost of the loop around them cancels.
  FewerCopies,
  // The copies, less none of them.
  NoCopies,
  // Twice the trips, less the trips: the loop's own branch is part of the result.
  FewerTrips,
};

// A snippet of machine code, to be run exactly as it is. r14, rdi, rsi, rbp and rsp start in the
// middle of a scratch area each, and the other registers at zero.
struct Benchmark {
  Bytes code;
  // Once before all runs; before each run; and the same after the clock has started.
  Bytes one_time_init;
  Bytes init;
  Bytes late_init;

  // Copies in a row, and trips through them (0 for no loop). Without `unroll`, whatever is not
  // given is chosen.
  std::optional<int> unroll;
  std::optional<int> loop_count;
  Baseline baseline = Baseline::FewerCopies;
  // A first trip is so much of the runs that it must be as quick as later ones.
  bool first_trip_counts = false;
  // The register that counts trips. By default the code may clobber all of them.
  Register loop_counter;
  // The first copy starts this far past a 64-byte boundary.
  int alignment = 0;
  // Bytes of NOP after each copy.
  int padding = 0;
  // Whether the front end is drained after the late init and after the last copy.
  bool drain_front_end = false;
  bool flush_denormals = false;
  // Each of the five pointers starts this much further into its page than the one before.
  static constexpr uint64_t kStaggerBytes = 1344;
  bool staggers_pointers = false;
};

// Reasons why a figure may not be the one that its user is after.
struct Hazards {
  static constexpr int kTripsBeyondPredictors = 100'000;

  // How far the code's strides lead in the longer run, if that overfills the L1 cache; otherwise 0.
  double bytes_beyond_cache = 0;
  // The run was kept this short so that those strides stay in the cache.
  bool shortened_for_cache = false;
  // Then the exit may be predicted in only one of the two runs.
  bool trips_differ = false;
  bool writes_loop_counter = false;
  // The code leaves no register for the loop's counter.
  bool counts_in_memory = false;
  bool x87_assists = false;
  // It has branches, and a run is short enough for the predictor to learn their ways.
  bool repeats_branch_history = false;
  // Accesses at one offset in different pages can be taken for each other's.
  bool has_several_bases = false;
  // It reads flags that a shift by cl passes on, since nothing sets that.
  bool shifts_by_zero = false;
};

// A benchmark in the sandbox, ready to be timed or counted until the next one is loaded.
struct LoadedBenchmark {
  Workload workload;
  int unroll = 0;
  int loop_count = 0;
  Hazards hazards;
  // Saves the x87 status that a run has left, if the code uses that unit.
  std::optional<Step> x87_check;
};

// Runs the one-time init. Throws Error.
LoadedBenchmark load_benchmark(Sandbox& sandbox, const Benchmark& benchmark, double time_limit);

enum class Clock : uint8_t { Counter, Tsc };

struct Measurement {
  // Its one figure is cycles for each copy of the code.
  Readings cycles;
  Clock clock = Clock::Tsc;
  int unroll = 0;
  int loop_count = 0;
  Hazards hazards;
  // For each copy of the code, in the order asked for.
  std::vector<EventCount> events;
  // With staggered pointers, if that is clearly quicker.
  std::optional<double> staggered_cycles;

  // The fences around a run overlap its first and last instructions by fewer cycles than this.
  static constexpr double kFewestCycles = 100;

  const Figure& figure() const { return cycles.figures.front(); }
  double copies() const { return static_cast<double>(unroll) * std::max(loop_count, 1); }
  // The longer run can be the quicker by this much only if it ran in another way.
  bool is_reversed() const { return copies() * figure().value < -kFewestCycles; }
};

// Cycles come from the core's counter if it is among `events` and can be counted. Throws Error.
Measurement measure(Stopwatch& stopwatch, const Benchmark& benchmark, std::span<const Event> events,
                    const Effort& effort);

// The same, and again at other addresses where one timing cannot be trusted.
Measurement measure_with_retry(Stopwatch& stopwatch, const Benchmark& benchmark,
                               std::span<const Event> events, const Effort& effort);

// What belongs in `staggered_cycles` of the benchmark's measurement.
std::optional<double> time_staggered(Stopwatch& stopwatch, Benchmark benchmark,
                                     const Measurement& measured);

}  // namespace portent
