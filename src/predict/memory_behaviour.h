#pragma once

#include <vector>

#include "predict/body.h"
#include "predict/prediction.h"

namespace portent {

// What the load and store units make of the body's accesses.
struct MemoryBehaviour {
  // One entry a step; meaningful where the instruction has a memory operand.
  std::vector<AccessPattern> patterns;
  // The cycles that each step's store takes to reach the cache; empty if nothing but the ports
  // limits that.
  std::vector<float> commit_cycles;
  // Those include the second cycle of a split store.
  bool commits_cover_splits = false;
  // The cycles that each step takes from the cache's ration in 512-bit code, beyond what its uops
  // hold; empty if there is no such limit. It is an average, so only the bounds have it.
  std::vector<float> throttle_cycles;
  // The mean turns of the load ports in which each step's store reads the rest of a word; empty if
  // none has to.
  std::vector<float> merging_turns;
  // The turns of the load ports that each step takes beyond those of its uops and of a split. They
  // are averages, and not tied to the step's scheduler, so only the bounds have them.
  std::vector<float> extra_turns;
  // An access that demands alignment shows that its base does not start a cache line.
  bool has_unaligned_base = false;
};

MemoryBehaviour study_memory(const Body& body);

}  // namespace portent
