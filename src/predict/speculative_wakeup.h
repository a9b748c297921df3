#pragma once

#include <algorithm>

#include "predict/cycle_history.h"
#include "predict/simulation_plan.h"

namespace portent {

// A scheduler that takes two cycles to pick wakes the readers of an ALU's uop as soon as that is
// ready, picked or not (US patent application 2023/0195517). A reader that is then picked before
// its input is there wastes the turn. The readers of a longer uop, such as a product, can wait
// until it is picked.
class SpeculativeWakeup {
  using Operation = SimulationPlan::Operation;

 public:
  SpeculativeWakeup(const BackEndParameters& back_end, const SimulationPlan& plan, int64_t long_ago)
      : plan_(plan),
        is_used_(plan.has_pickers && back_end.wakes_speculatively),
        dispatch_to_issue_(back_end.dispatch_to_issue_cycles),
        expected_starts_(is_used_ ? plan.farthest_input : 0, long_ago) {}

  bool is_used() const { return is_used_; }

  // When the scheduler takes the uop's inputs to be there, but not before `earliest`.
  int64_t woken(const Operation& operation, int64_t earliest) const {
    for (const SimulationPlan::Input& input : plan_.inputs_of(operation)) {
      earliest =
          std::max(earliest, expected_starts_.back(input.back) + ((input.latency + kAlmostACycle) >>
                                                                  SimulationPlan::kFractionBits));
    }
    return earliest;
  }

  // For each uop in turn.
  void record(const Operation& operation, int64_t dispatched, int64_t ready, int64_t start) {
    if ((operation.ports | operation.unit) == 0) {
      start = woken(operation, dispatched);
    } else if (operation.binding == SimulationPlan::Binding::Picked && !operation.is_address &&
               operation.latency <= kCyclesToPick << SimulationPlan::kFractionBits) {
      start = std::max(ready, dispatched + dispatch_to_issue_);
    }
    record_known(start);
  }

  void record_known(int64_t start) { expected_starts_.push(start); }

 private:
  static constexpr int kCyclesToPick = 2;
  static constexpr int kAlmostACycle = (1 << SimulationPlan::kFractionBits) - 1;

  const SimulationPlan& plan_;
  const bool is_used_;
  const int dispatch_to_issue_;
  CycleHistory expected_starts_;
};

}  // namespace portent
