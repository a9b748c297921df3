#include "predict/simulation_plan.h"

#include <algorithm>

#include "predict/port_mask.h"
#include "predict/register_reads.h"
#include "predict/windows.h"

namespace portent {
namespace {

int32_t to_eighths(float cycles) {
  const float scaled = cycles * (1 << SimulationPlan::kFractionBits);
  return static_cast<int32_t>(scaled + (scaled < 0 ? -0.5F : 0.5F));
}

SimulationPlan::Binding binding_of(PortMask ports, bool is_staged, const Pipeline& pipeline) {
  using Binding = SimulationPlan::Binding;
  const PortChoice choice = pipeline.back_end.port_choice;
  if (!is_staged && is_within(ports, pipeline.back_end.first_picker_ports |
                                         pipeline.back_end.second_picker_ports)) {
    return Binding::Picked;
  }
  if (choice == PortChoice::AtIssue || is_within(ports, pipeline.back_end.late_bound_ports)) {
    return Binding::Late;
  }
  if (choice == PortChoice::RoundRobin) {
    const bool counts = is_staged && is_within(ports, pipeline.back_end.emptiest_first_ports);
    return counts ? Binding::Emptiest : Binding::Rotating;
  }
  if (choice == PortChoice::EmptiestQueues) return is_staged ? Binding::BySlot : Binding::Late;
  if (is_staged) return Binding::Late;
  if (std::has_single_bit(ports)) return Binding::Late;
  const bool in_turn = ports == pipeline.memory.load_ports && choice != PortChoice::RankedSlots;
  return in_turn ? Binding::InTurn : Binding::Counted;
}

PortMask result_buses(const BackEndParameters& back_end, bool for_general_registers) {
  return back_end.single_result_ports |
         (for_general_registers ? back_end.single_general_result_ports : 0);
}

void plan_inputs(const BackEndParameters& back_end, const UopGraph& graph, int index,
                 SimulationPlan& plan) {
  SimulationPlan::Operation& operation = plan.operations[index];
  operation.first_input = static_cast<uint32_t>(plan.inputs.size());
  for (const Edge& edge : graph.inputs(index)) {
    const auto back = static_cast<uint32_t>(edge.distance * graph.size() + index - edge.from);
    plan.inputs.push_back(
        {back, to_eighths(edge.latency), cycles_on_bypass(back_end, graph, edge)});
    plan.farthest_input = std::max(plan.farthest_input, back);
    ++operation.inputs;
  }
}

void plan_operation(const Body& body, const Node& node, int slots, SimulationPlan& plan) {
  const BackEndParameters& back_end = body.pipeline.back_end;
  SimulationPlan::Operation& operation = plan.operations.emplace_back();
  operation.ports = node.ports;
  operation.unit = node.unit;
  operation.cycles = std::max(to_eighths(node.cycles), 1);
  operation.unit_cycles = to_eighths(node.unit_cycles);
  operation.latency = to_eighths(node.latency);
  operation.general_reads = node.general_reads;
  operation.read_port_role = node.read_port_role;
  operation.slots = static_cast<uint16_t>(slots);
  if (node.ports == 0) return;

  for (size_t i = 0; i < back_end.dispatch_limits.size(); ++i) {
    operation.dispatch_limits |= is_within(node.ports, back_end.dispatch_limits[i].ports) << i;
  }
  operation.is_limited =
      operation.dispatch_limits != 0 || body.pipeline.rename.uop_dispatch_width > 0;
  operation.is_staged = back_end.staging_queue > 0 && is_within(node.ports, back_end.staged_ports);
  operation.binding = binding_of(node.ports, operation.is_staged, body.pipeline);
  const bool is_general = body.steps[node.step].instruction->form->register_bits <= 64;
  operation.shares_result_bus =
      (node.ports & result_buses(back_end, is_general)) != 0 && operation.latency > 0;
  operation.is_load = node.kind == UopKind::Load;
  operation.is_address = operation.is_load || node.kind == UopKind::StoreAddress;
  operation.joins_address = back_end.store_data_waits_with_address &&
                            node.kind == UopKind::StoreData && !operation.is_staged;
  plan.counts_waiting_uops |= operation.binding == SimulationPlan::Binding::Counted;
  plan.has_pickers |= operation.binding == SimulationPlan::Binding::Picked;
  const float share = node.cycles / static_cast<float>(std::popcount(node.ports));
  for_each_port(node.ports, [&](int port) { plan.port_demand[port] += share; });
}

// For the latest operation, which is not its instruction's first. A result from the vector side
// comes when it comes, and is written in the turn of whichever ALU is free.
void spare_returned_result_its_picker(const Node& node, SimulationPlan& plan) {
  SimulationPlan::Operation& operation = plan.operations.back();
  if (operation.binding == SimulationPlan::Binding::Picked && node.kind == UopKind::Compute &&
      plan.operations.end()[-2].is_staged)
    operation.binding = SimulationPlan::Binding::Late;
}

// The unit for branches tests the condition for the ALU beside it, which matters only if a branch
// wants that unit too.
void plan_condition_units(const BackEndParameters& back_end, SimulationPlan& plan) {
  PortMask wanted = 0;
  for (const auto& operation : plan.operations) wanted |= operation.ports;
  const PortMask units = wanted & back_end.condition_ports & ~back_end.writing_branch_ports;
  for (auto& operation : plan.operations) {
    operation.tests_condition = units != 0 && operation.unit == 0 &&
                                operation.binding == SimulationPlan::Binding::Dealt &&
                                operation.ports == back_end.writing_branch_ports;
    if (!operation.tests_condition) continue;
    operation.unit = units;
    operation.unit_cycles = to_eighths(1);
  }
}

void plan_executed_moves(const Body& body, const UopGraph& graph, SimulationPlan& plan) {
  for (int index = 0; index < graph.size(); ++index) {
    Node node = graph.nodes[index];
    if (node.executed_move_latency == 0) continue;
    node.ports = ports_of_executed_move(*body.steps[node.step].instruction, body.pipeline.rename);
    node.latency = node.executed_move_latency;
    plan.operations[index].executed_move = static_cast<uint32_t>(plan.operations.size() - index);
    plan_operation(body, node, 0, plan);
  }
}

// Results of equal latency never meet on a port's bus.
void mark_result_conflicts(const BackEndParameters& back_end, SimulationPlan& plan) {
  constexpr int32_t kOneCycle = 1 << SimulationPlan::kFractionBits;
  PortMask contested = 0;
  for (const auto& operation : plan.operations) {
    if (operation.shares_result_bus && operation.latency > kOneCycle) contested |= operation.ports;
  }
  contested &= result_buses(back_end, true);
  for (auto& operation : plan.operations) {
    operation.shares_result_bus &= (operation.ports & contested) != 0;
    const bool has_one_port = std::has_single_bit(operation.ports) ||
                              (operation.binding != SimulationPlan::Binding::Late &&
                               operation.binding != SimulationPlan::Binding::Picked);
    operation.is_simple = has_one_port && operation.unit == 0 && operation.cycles == kOneCycle &&
                          !operation.shares_result_bus &&
                          operation.read_port_role == ReadPortRole::None;
  }
}

void group_by_ports(SimulationPlan& plan) {
  std::vector<PortMask> kinds;
  for (const auto& operation : plan.operations) {
    PortMask merged = operation.ports;
    if (merged == 0 ||
        std::ranges::any_of(kinds, [&](PortMask kind) { return is_within(merged, kind); }))
      continue;
    for (const PortMask kind : kinds) merged |= (kind & operation.ports) != 0 ? kind : 0;
    std::erase_if(kinds, [&](PortMask kind) { return is_within(kind, merged); });
    kinds.push_back(merged);
  }
  for (auto& operation : plan.operations) {
    for (const PortMask kind : kinds) {
      if ((kind & operation.ports) != 0)
        operation.kind = static_cast<uint8_t>(std::countr_zero(kind));
    }
  }
}

void find_rivals(int width, size_t count, SimulationPlan& plan) {
  for (size_t index = 0; index < count; ++index) {
    SimulationPlan::Operation& operation = plan.operations[index];
    if (operation.binding != SimulationPlan::Binding::Rotating) continue;
    operation.first_rival = static_cast<uint32_t>(plan.rivals.size());
    int slots = 0;
    size_t next = index;
    for (int seen = 0; seen < 2 * width; ++seen) {
      next = next + 1 == count ? 0 : next + 1;
      const SimulationPlan::Operation& later = plan.operations[next];
      slots += later.slots;
      if (slots >= width) break;
      if ((later.ports & operation.ports) != 0 &&
          std::popcount(later.ports) < std::popcount(operation.ports)) {
        plan.rivals.push_back({later.ports, slots});
        ++operation.rivals;
      }
    }
  }
}

}  // namespace

SimulationPlan plan_simulation(const Body& body, const MemoryBehaviour& memory,
                               const UopGraph& graph) {
  SimulationPlan plan;
  plan.entries.reserve(body.steps.size());
  plan.operations.reserve(graph.nodes.size());
  plan.inputs.reserve(graph.edges.size());
  for (int step = 0; step < body.size(); ++step) {
    const int first = graph.first_node[step];
    const int count = graph.first_node[step + 1] - first;
    const int slots = body.steps[step].slots;
    plan.entries.push_back({count, slots, UINT32_MAX, StallCause::ReorderBuffer});
    const Timing& timing = *body.steps[step].timing;
    plan.entries.back().unlaminates =
        body.pipeline.rename.unlaminating_entries > 0 && timing.slots > timing.decoded_uops;
    plan.entries.back().room = body.steps[step].room;
    if (body.pipeline.rename.vector_dispatch_width > 0)
      plan.entries.back().vector_slots = body.steps[step].vector_slots();
    plan.entries.back().uses_x87_registers =
        body.steps[step].instruction->form->uses_x87_registers();
    if (!memory.commit_cycles.empty())
      plan.entries.back().commit_cycles = memory.commit_cycles[step];
    // The slots are spread over the uops, the first of which always opens one.
    for (int i = 0, given = 0; i < count; ++i) {
      const int due = ((i + 1) * slots + count - 1) / count;
      plan_operation(body, graph.nodes[first + i], due - given, plan);
      plan_inputs(body.pipeline.back_end, graph, first + i, plan);
      given = due;
      if (i > 0) spare_returned_result_its_picker(graph.nodes[first + i], plan);
      if (graph.nodes[first + i].kind == UopKind::StoreAddress && !memory.merging_turns.empty()) {
        const auto in_merge =
            static_cast<float>(std::max(body.pipeline.memory.partial_store_turns, 1));
        plan.operations.back().merges =
            static_cast<uint8_t>(to_eighths(memory.merging_turns[step] / in_merge));
      }
    }
    if (body.steps[step].merges_alone) {
      SimulationPlan::Operation& merge =
          plan.operations[first + (body.steps[step].stack_sync ? 1 : 0)];
      merge.is_alone = merge.is_limited = true;
    }
  }
  if (body.pipeline.back_end.port_choice == PortChoice::EmptiestQueues) {
    plan_macro_ops(body, plan);
    plan_condition_units(body.pipeline.back_end, plan);
  }
  if (body.pipeline.rename.slot_without_move_elimination > 0)
    plan_executed_moves(body, graph, plan);
  mark_result_conflicts(body.pipeline.back_end, plan);
  group_by_ports(plan);
  find_rivals(body.pipeline.rename.dispatch_width, graph.nodes.size(), plan);
  limit_windows(body, plan);
  return plan;
}

}  // namespace portent
