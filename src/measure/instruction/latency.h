#pragma once

#include <optional>

#include "measure/instruction/bridges.h"
#include "measure/instruction/dispatch_slots.h"
#include "measure/instruction/experiment.h"
#include "measure/instruction/subject.h"

namespace portent {

struct Latency {
  using Basis = Bridge::Basis;

  Operand from;
  Operand to;
  Values values = Values::Fast;
  double cycles = 0;
  Basis basis = Basis::Exact;
  // The figure when dispatch does not run ahead of the chain, where that is lower: Zen 5 takes two
  // cycles for a one-cycle vector operation once its scheduler is full.
  std::optional<double> paced_cycles;
  // The output does not wait for this input, so the figure is only the pace of the chain's code.
  // Nothing if that is possible but cannot be tested.
  std::optional<bool> is_independent = false;

  double shown_cycles() const { return paced_cycles.value_or(cycles); }
  // No unit is that quick.
  bool is_below_one_cycle() const { return cycles < 0.75; }
};

// Times chains in which an instruction's output leads back to one of its inputs.
class LatencyMeter {
 public:
  // With a `core`, a round trip is split as its model splits it, and not in half.
  explicit LatencyMeter(Laboratory& laboratory, const Core* core = nullptr)
      : laboratory_(laboratory), bridges_(laboratory, core) {}

  // Short chains are then also run with this NOP, as many as hold dispatch to a link a cycle, and
  // those below a cycle with a delay.
  void pace_with(const Dispatch& dispatch) { pacing_ = dispatch; }

  // Nothing if no chain can be built between the two, or one that the instruction's `throughput`
  // held up turns out to be none. Throws CodeFault.
  std::optional<Latency> measure(const Subject& subject, const Operand& from, const Operand& to,
                                 Values values, double throughput = 0);

 private:
  Laboratory& laboratory_;
  BridgeBuilder bridges_;
  std::optional<Dispatch> pacing_;
};

}  // namespace portent
