#pragma once

#include <cstdint>

#include "model/pipeline.h"

namespace portent {

struct SimulationPlan;

// Only the first schedulers of a core can be dealt to; the ports of others are chosen at issue.
constexpr int kMostDealtQueues = 6;

// What one dispatch slot holds on Zen: an operation, an access, or both, in one entry of a queue.
struct MacroOp {
  // Bit i: the core's i-th scheduler can take it. None if it needs no entry.
  uint8_t queues = 0;
  // Those that can take it as their second of its kind in a cycle.
  uint8_t spare_queues = 0;
  bool has_operation = false;
  bool has_address = false;
  // The first of an instruction's two, which are dispatched together.
  bool opens_pair = false;
  bool starts_group = false;
  bool ends_group = false;
};

// Fills the plan's macro_ops, and binds its operations to them.
void plan_macro_ops(const Pipeline& pipeline, SimulationPlan& plan);

}  // namespace portent
