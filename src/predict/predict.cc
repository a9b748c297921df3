#include "predict/predict.h"

#include <algorithm>

#include "predict/chains.h"
#include "predict/explain.h"
#include "predict/port_mask.h"
#include "predict/simulation_view.h"
#include "predict/study.h"

namespace portent {
namespace {

InstructionCost describe_step(const Study& study, int index) {
  const BodyStep& step = study.body.steps[index];
  const Timing& timing = *step.timing;
  const auto nodes = study.graph.nodes_of(index);
  InstructionCost cost;
  cost.uops = static_cast<int>(
      std::ranges::count_if(nodes, [](const Node& node) { return node.ports != 0; }));
  cost.slots = step.slots;
  cost.latency = step.move_executes ? 1 : step.folded ? 0 : timing.total_latency();
  if (step.unfolds) cost.latency += study.body.pipeline.rename.unfolding_latency;
  // A store has no result; it is done when its uops are.
  if (step.instruction->stores() && cost.latency == 0) cost.latency = 1;
  cost.reciprocal_throughput = reciprocal_throughput(study.body.core, *step.instruction);
  cost.ports.resize(study.body.core.ports().size());
  cost.origin = timing.origin;
  cost.macro_fused = step.fuses_with_next || step.fused_to_previous;
  cost.micro_fused = timing.micro_fused;
  cost.eliminated =
      step.folded || (timing.uops.empty() && !timing.microcoded && !step.move_executes);
  cost.microcoded = timing.microcoded;
  cost.stack_sync = step.stack_sync;
  return cost;
}

void assign_ports(Study& study, Prediction& prediction) {
  prediction.busiest_ports = study.ports.assign().ports;
  prediction.ports.resize(study.body.core.ports().size());
  for_each_port_demand(study.body, study.memory, study.graph,
                       [&](int step, PortMask ports, double cycles) {
                         for_each_port(ports, [&](int port) {
                           const double share = cycles * study.ports.share(ports, port);
                           prediction.instructions[step].ports[port] += share;
                           prediction.ports[port] += share;
                         });
                       });
}

void run_simulation(const Study& study, const PredictOptions& options, Prediction& prediction) {
  // Until the buffers are full nothing holds dispatch back, and the stalls would blame the front
  // end.
  constexpr int kWindowsInRun = 6;
  const int filled = kWindowsInRun * static_cast<int>(study.plan.widest_window) / study.body.size();
  const int iterations =
      options.iterations > 0
          ? options.iterations
          : std::max({study.steady_state.iterations, filled, options.timeline_iterations});
  prediction.simulation = observe_simulation(study.body, study.plan, study.front_end.cycles,
                                             iterations, options.timeline_iterations);
  for (const InstructionCost& cost : prediction.instructions) {
    prediction.simulation.uops += static_cast<int64_t>(iterations) * cost.uops;
  }
}

}  // namespace

Estimate estimate(const Core& core, std::span<const Instruction> code,
                  const PredictOptions& options) {
  return Study(core, code, options).estimate;
}

Prediction predict(const Core& core, std::span<const Instruction> code,
                   const PredictOptions& options) {
  Study study(core, code, options);
  Prediction prediction{study.estimate};
  prediction.uop_source = study.front_end.source;
  for (int step = 0; step < study.body.size(); ++step) {
    prediction.instructions.push_back(describe_step(study, step));
    if (code[step].memory) prediction.accesses.push_back(study.memory.patterns[step]);
  }
  assign_ports(study, prediction);
  describe_chains(study.graph, prediction);
  for (Recurrence& recurrence : prediction.recurrences) {
    recurrence.failed_forwarding = std::ranges::any_of(recurrence.instructions, [&](int step) {
      return study.memory.patterns[step].forwarding == Forwarding::Failed;
    });
  }
  run_simulation(study, options, prediction);
  explain(study, prediction);
  return prediction;
}

ResourceBound bound_resources(const Core& core, std::span<const Instruction> code) {
  PortBalance balance;
  int slots = 0;
  int vector_slots = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    const Timing& timing = core.timing(code[i]);
    const bool fused = i > 0 && timing.fuses_as_second != 0 &&
                       code[i - 1].end() == code[i].address && core.fuses(code[i - 1], code[i]);
    if (fused && !core.timing(code[i - 1]).eliminated_move) continue;
    if (!fused) slots += timing.slots;
    vector_slots += timing.vector_slots;
    for (const Uop& uop : timing.uops) balance.add(uop.ports, uop.cycles);
  }
  const PortBalance::Bound ports = balance.bound();
  const Bounds bounds{.ports = ports.cycles,
                      .dispatch = core.pipeline().rename.dispatch_cycles(slots, vector_slots)};
  return {make_estimate(bounds, bounds.largest()), ports.ports};
}

double reciprocal_throughput(const Core& core, const Instruction& instruction) {
  const Timing& timing = core.timing(instruction);
  PortBalance balance;
  for (const Uop& uop : timing.uops) balance.add(uop.ports, uop.cycles);
  const Pipeline& pipeline = core.pipeline();
  double cycles = std::max(balance.bound().cycles,
                           pipeline.rename.dispatch_cycles(timing.slots, timing.vector_slots));
  for (const PortLimit& limit : pipeline.back_end.dispatch_limits) {
    const auto uops = std::ranges::count_if(
        timing.uops, [&](const Uop& uop) { return is_within(uop.ports, limit.ports); });
    cycles = std::max(cycles, static_cast<double>(uops) / limit.count);
  }
  return cycles;
}

}  // namespace portent
