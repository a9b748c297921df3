#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/instruction/copies.h"
#include "measure/instruction/dispatch_slots.h"
#include "measure/instruction/latency.h"
#include "measure/instruction/port_inference.h"

namespace portent {

struct Throughput {
  int copies = 0;
  Arrangement arrangement = Arrangement::Looped;
  Values values = Values::Fast;
  // Whether other instructions, whose time is included, cut a chain between the copies.
  bool helped = false;
  // For each copy.
  double cycles = 0;
  double spread = 0;
  // How far off `cycles` may be, however well it repeats.
  double resolution = 0;
  // If not 0, a NOP follows every so many copies.
  int copies_to_a_nop = 0;
};

// What the host does with one instruction.
struct InstructionMeasurement {
  // As it was run, in Intel syntax.
  std::string text;
  // Why it could not be run; otherwise empty.
  std::string problem;
  bool quiet = true;
  // Whether there are figures for slow values beside those for fast ones.
  bool depends_on_values = false;

  std::vector<Latency> latencies;
  std::vector<Throughput> throughputs;
  // Dispatch slots, inferred from timing.
  std::optional<double> slots;
  // Uops in all and for each port, where the processor counts them.
  std::optional<double> counted_uops;
  std::vector<EventCount> port_counts;
  // Otherwise the ports are inferred, and given in the notation of model files.
  std::optional<std::string> inferred_ports;
  // How far to trust these figures.
  std::vector<std::string> notes;
  std::vector<Experiment> experiments;

  // From the slowest input to a result. Masks and flags count only where there is nothing else.
  std::optional<double> latency(Values values) const;
  const Latency* slowest_chain(Values values) const;
  // The best of `throughputs`, or null.
  const Throughput* throughput(Values values) const;
};

// Writes and runs the experiments that characterize an instruction. Use it from one thread.
class InstructionTimer {
 public:
  // Throws Error on a host that cannot measure.
  InstructionTimer();

  // An instruction that cannot be run gives a `problem`.
  InstructionMeasurement measure(const Instruction& instruction);

 private:
  void find_yardsticks();
  void measure_latencies(const Subject& subject, Values values, InstructionMeasurement& result);
  void measure_copies(const Subject& subject, int count, Values values, Cut cut,
                      InstructionMeasurement& result);
  void measure_spaced_copies(const Subject& subject, InstructionMeasurement& result);
  void measure_throughputs(const Subject& subject, Values values, InstructionMeasurement& result);
  void measure_unhindered_copies(const Subject& subject, Values values,
                                 InstructionMeasurement& result);
  void measure_uops(const Subject& subject, InstructionMeasurement& result);

  Stopwatch stopwatch_;
  Laboratory laboratory_;
  LatencyMeter latency_meter_;
  const Core* host_;
  Dispatch dispatch_;
  std::vector<Blocker> blockers_;
  // Whether the machine was quiet when those two were measured.
  bool yardsticks_are_sound_ = false;
};

}  // namespace portent
