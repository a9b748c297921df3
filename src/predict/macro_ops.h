#pragma once

#include <cstdint>

#include "model/pipeline.h"

namespace portent {

struct Body;
struct SimulationPlan;

// What one dispatch slot holds on Zen: an operation, an access, or both, in one entry of a queue.
struct MacroOp {
  // Bit i: the core's i-th scheduler can take it. None if it needs no entry.
  uint8_t queues = 0;
  // The one, if any, that can take it as its second operation in a cycle.
  uint8_t spare_queue = 0;
  // Bit i: it counts against the core's i-th dispatch limit, in place of its uops.
  uint16_t dispatch_limits = 0;
  // As its only queue's second operation, it can take the lane for an access.
  bool borrows_lane = false;
  // As a lone access that finds no lane, it can be dealt in a second round.
  bool has_second_round = false;
  bool has_operation = false;
  bool has_address = false;
  bool loads = false;
  // It goes to the vector side, and needs the renamer of its x87 and MMX registers.
  bool is_vector = false;
  bool uses_x87_registers = false;
  // The first of an instruction's two, which are dispatched together.
  bool opens_pair = false;
  bool starts_group = false;
  bool ends_group = false;
  // The fetch blocks that end between the macro-op before and this one.
  uint8_t new_blocks = 0;
};

// Fills the plan's macro_ops, and binds its operations to them.
void plan_macro_ops(const Body& body, SimulationPlan& plan);

}  // namespace portent
