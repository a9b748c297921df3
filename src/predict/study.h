#pragma once

#include "predict/dispatch_bound.h"
#include "predict/front_end.h"
#include "predict/port_balance.h"
#include "predict/steady_state.h"

namespace portent {

// Everything that is worked out on the way to an estimate.
struct Study {
  Study(const Core& core, std::span<const Instruction> code, const PredictOptions& options);

  Body body;
  MemoryBehaviour memory;
  UopGraph graph;
  PortBalance ports;
  FrontEndBound front_end;
  DispatchBound dispatch;
  SimulationPlan plan;
  SteadyState steady_state;
  // What the slowest recurrence takes if its results have to wait for others; otherwise 0.
  double colliding_cycles = 0;
  // The same, for results that sums delay.
  double delayed_cycles = 0;
  Estimate estimate;
};

// Calls visit(step, ports, cycles) for all the work of an iteration.
template <typename Visit>
void for_each_port_demand(const Body& body, const MemoryBehaviour& memory, const UopGraph& graph,
                          Visit visit) {
  // From Zen 3 on a vector store is one of a cycle's two, though its data comes another way.
  const bool shares_ports = body.pipeline.memory.staged_stores_take_data_port &&
                            body.pipeline.memory.store_data_ports != 0;
  const PortMask staged_stores = shares_ports ? body.pipeline.back_end.staged_ports : 0;
  for (const Node& node : graph.nodes) {
    if (node.ports != 0) visit(node.step, node.ports, node.cycles);
    if (node.unit != 0) visit(node.step, node.unit, node.unit_cycles);
    if (node.kind == UopKind::StoreData && (node.ports & staged_stores) != 0)
      visit(node.step, body.pipeline.memory.store_data_ports, std::max(node.unit_cycles, 1.0F));
  }
  for (int step = 0; step < std::ssize(memory.commit_cycles); ++step) {
    const float cycles = memory.commit_cycles[step];
    if (cycles > 0) visit(step, body.pipeline.memory.store_commit_unit, cycles);
  }
  for (int step = 0; step < std::ssize(memory.extra_turns); ++step) {
    const float turns = memory.extra_turns[step];
    if (turns > 0) visit(step, body.pipeline.memory.load_ports, turns);
  }
  for (int step = 0; step < std::ssize(memory.throttle_cycles); ++step) {
    const float cycles = memory.throttle_cycles[step];
    if (cycles > 0) visit(step, body.pipeline.memory.throttle_unit, cycles);
  }
}

// `cycles` is at least the largest bound.
Estimate make_estimate(const Bounds& bounds, double cycles);

}  // namespace portent
