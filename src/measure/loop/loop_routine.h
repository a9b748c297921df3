#pragma once

#include <optional>
#include <vector>

#include "measure/loop/trip_control.h"

namespace portent {

// Everything that is needed to write a routine that runs a loop for Step::argument trips.
struct LoopPlan {
  const LoopBody* body = nullptr;
  LoopLayout layout;
  // Without one, dec and jnz close the loop.
  std::optional<TripControl> control;
  // Words of memory to put back before each run.
  std::vector<uint64_t> variables;
  // For each branch: a condition in place of its own, by which it goes the way that the path does.
  std::vector<std::optional<Condition>> conditions;
  // The positions, in order, of the accesses whose addresses go to memory_map::kAddressLog.
  std::vector<size_t> logged;
  // See RunLengths.
  bool denies_head_start = false;
};

// These return the routine's address. An x87 loop leaves its status at memory_map::kX87Status.

uint64_t add_timed_loop(MachineCode& code, const LoopPlan& plan);
// Also counts the trips down in memory_map::kTripsLeft, leaving at zero, and records the
// conditions that held at each branch at memory_map::kBranchOutcomes.
uint64_t add_trial_loop(MachineCode& code, const LoopPlan& plan);
// A trial loop whose prefetches and masked accesses fault, as plain loads would.
uint64_t add_faulting_trial_loop(MachineCode& code, const LoopPlan& plan);
// Gives the pages their first contents again.
uint64_t add_page_restorer(MachineCode& code, const std::vector<uint64_t>& pages);

}  // namespace portent
