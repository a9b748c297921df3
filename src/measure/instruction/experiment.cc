#include "measure/instruction/experiment.h"

#include <algorithm>

#include "backend/decoder.h"

namespace portent {

Recipe& Recipe::add(std::span<const uint8_t> bytes) {
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  return *this;
}

Recipe& Recipe::add(const std::string& statement, int copies) {
  const Bytes bytes = assemble_intel(statement);
  for (int copy = 0; copy < copies; ++copy) add(bytes);
  return *this;
}

Recipe& Recipe::add(const std::vector<std::string>& statements) {
  for (const std::string& statement : statements) add(statement);
  return *this;
}

Recipe Recipe::as_nops() const {
  Recipe nops;
  for (const Instruction& instruction : decode_all(Isa::X86, bytes_)) {
    nops.add(long_nop(instruction.length));
  }
  return nops;
}

double median_of_runs(const std::function<Figure()>& run) {
  constexpr size_t kRuns = 9;
  std::vector<double> runs(kRuns);
  std::ranges::generate(runs, [&] { return run().value; });
  return quantile(runs, 0.5);
}

Figure Laboratory::run(const std::string& title, const Recipe& code,
                       const std::vector<std::string>& init, Arrangement arrangement) {
  constexpr int kPaddingBytes = 8;
  constexpr int kTripsOfTightLoop = 1000;
  // Filling the pipeline, a mispredicted exit and the last copy's latency; and counting a trip.
  constexpr double kMostCyclesToEnterAndLeave = 80;
  constexpr double kMostCyclesToLoop = 3;
  Benchmark benchmark = {
      .code = code.bytes(), .init = Recipe().add(init).bytes(), .flush_denormals = true};
  if (arrangement == Arrangement::Unrolled) {
    benchmark.loop_count = 0;
    benchmark.first_trip_counts = true;
  }
  if (arrangement == Arrangement::LoopedWithPadding) benchmark.padding = kPaddingBytes;
  if (arrangement == Arrangement::TightLoop) {
    benchmark.unroll = 1;
    benchmark.loop_count = kTripsOfTightLoop;
    benchmark.baseline = Baseline::FewerTrips;
    benchmark.loop_counter = Register::general(15);
  }

  const LoadedBenchmark loaded =
      load_benchmark(stopwatch_.sandbox(), benchmark, effort_.time_limit);
  last_ = loaded.workload;
  last_.most_overhead = kMostCyclesToEnterAndLeave + kMostCyclesToLoop * loaded.loop_count;
  const Measurement measurement = {.cycles = stopwatch_.time(last_, effort_),
                                   .unroll = loaded.unroll,
                                   .loop_count = loaded.loop_count};
  quiet_ &= measurement.cycles.quiet;
  if (keep_records_) {
    Experiment& record = records_.emplace_back(Experiment{title, {}, init, measurement});
    for (const Instruction& instruction : decode_all(Isa::X86, code.bytes())) {
      record.code.push_back(print(instruction, Syntax::Intel));
    }
  }
  return measurement.figure();
}

Figure Laboratory::run_at_once(const Recipe& code, const std::vector<std::string>& init) {
  constexpr double kSecondsForSomeSamples = 0.05;
  Effort effort = effort_;
  effort.patience = kSecondsForSomeSamples;
  return Laboratory(stopwatch_, effort).run("", code, init);
}

double Laboratory::resolution() const {
  // The longer run has twice the iterations, and its figure is held to it less the overhead.
  return last_.most_overhead.value_or(0) / 2 / last_.iterations;
}

std::vector<EventCount> Laboratory::count(std::span<const Event> events) {
  std::vector<EventCount> counts = stopwatch_.count(last_, events, effort_);
  if (!records_.empty()) records_.back().measurement.events = counts;
  return counts;
}

void Laboratory::begin(bool keep_records) {
  keep_records_ = keep_records;
  quiet_ = true;
  records_.clear();
}

}  // namespace portent
