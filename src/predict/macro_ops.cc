#include "predict/macro_ops.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "predict/port_mask.h"
#include "predict/simulation_plan.h"

namespace portent {
namespace {

using PlannedUop = SimulationPlan::Operation;

bool waits_in_queue(const PlannedUop& uop) {
  return uop.ports != 0 && !uop.is_staged && !uop.returns_result;
}

// A result from the vector side, or a product's upper half, takes an ALU's turn to be written, but
// never enters its queue.
void mark_returned_results(std::span<PlannedUop> uops, PortMask alus) {
  bool follows_source = false;
  for (PlannedUop& uop : uops) {
    uop.returns_result = follows_source && (uop.ports & alus) != 0;
    if (uop.returns_result) uop.dispatch_limits = 0;
    follows_source |= uop.is_staged || ((uop.ports & alus) != 0 && std::has_single_bit(uop.ports));
  }
}

// Two macro-ops are dispatched together. More come from microcode, which has its groups to itself.
void mark_group_edges(std::span<MacroOp> macro_ops) {
  if (macro_ops.size() == 2) macro_ops.front().opens_pair = true;
  if (macro_ops.size() > 2) macro_ops.front().starts_group = macro_ops.back().ends_group = true;
}

void mark_vector_slots(const BodyStep& step, std::span<MacroOp> macro_ops) {
  for (MacroOp& macro_op : macro_ops | std::views::take(step.vector_slots())) {
    macro_op.is_vector = true;
    macro_op.uses_x87_registers = step.instruction->form->uses_x87_registers();
  }
}

// A block ends with a cache line or a taken branch, whose last bytes may be a block of their own.
void mark_fetch_blocks(const Body& body, std::span<MacroOp> macro_ops) {
  constexpr uint64_t kLineBytes = 64;
  size_t next = 0;
  for (const BodyStep& step : body.steps) {
    next += step.slots;
    const uint64_t reach = step.taken ? step.end() - 1 : step.end();
    macro_ops[next % macro_ops.size()].new_blocks +=
        (step.taken ? 1 : 0) + (reach / kLineBytes != step.address / kLineBytes ? 1 : 0);
  }
}

class MacroOpPlanner {
 public:
  explicit MacroOpPlanner(const Pipeline& pipeline)
      : back_end_(pipeline.back_end),
        memory_(pipeline.memory),
        store_queues_(queues_of(memory_.store_address_ports)),
        spare_lane_queues_(queues_of(back_end_.spare_lane_ports)) {}

  // The uops of one slot. Any beyond one operation and one address find their port at issue.
  MacroOp bind(std::span<PlannedUop> uops) const {
    MacroOp macro_op = {.has_second_round = back_end_.deals_accesses_twice};
    bool holds_store_data = false;
    for (PlannedUop& uop : uops) {
      if (!waits_in_queue(uop)) continue;
      holds_store_data |= is_within(uop.ports, memory_.store_data_ports);
      bool& is_taken = uop.is_address ? macro_op.has_address : macro_op.has_operation;
      const uint8_t queues = queues_of(uop.ports) & (macro_op.queues == 0 ? ~0 : macro_op.queues);
      if (is_taken || queues == 0 || !is_dealt(uop.ports)) continue;
      macro_op.loads |= uop.is_load;
      // Zen 3 dispatches three vector loads in a cycle, though only two queues can start one.
      macro_op.has_second_round |= uop.is_load && queues_of(uop.ports) != store_queues_;
      macro_op.dispatch_limits |= std::exchange(uop.dispatch_limits, 0);
      macro_op.borrows_lane |=
          std::has_single_bit(queues) && is_within(uop.ports, back_end_.borrowed_lane_ports);
      is_taken = true;
      macro_op.queues = queues;
      uop.binding = SimulationPlan::Binding::Dealt;
    }
    if (holds_store_data) add_store_data(macro_op);
    if (!macro_op.has_address && macro_op.queues == spare_lane_queues_)
      macro_op.spare_queue = std::bit_floor(spare_lane_queues_);
    if (macro_op.queues != 0) hold_entry(uops);
    return macro_op;
  }

 private:
  uint8_t queues_of(PortMask ports) const {
    unsigned queues = 0;
    for (int i = 0; i < std::min<int>(kMostDealtQueues, std::ssize(back_end_.schedulers)); ++i) {
      queues |= ((back_end_.schedulers[i].ports & ports) != 0 ? 1U : 0U) << i;
    }
    return static_cast<uint8_t>(queues);
  }

  bool is_dealt(PortMask ports) const {
    bool all_have_queues = true;
    for_each_port(ports, [&](int port) { all_have_queues &= queues_of(port_bit(port)) != 0; });
    return all_have_queues && !is_within(ports, back_end_.late_bound_ports);
  }

  // Only the queues with an address unit can send a store its data.
  void add_store_data(MacroOp& macro_op) const {
    if (macro_op.queues == 0) {
      macro_op.queues = store_queues_;
      macro_op.has_operation = store_queues_ != 0;
    } else if ((macro_op.queues & store_queues_) != 0) {
      macro_op.queues &= store_queues_;
    }
  }

  static void hold_entry(std::span<PlannedUop> uops) {
    PlannedUop* last = nullptr;
    for (PlannedUop& uop : uops) {
      if (!waits_in_queue(uop)) continue;
      uop.shares_entry = true;
      last = &uop;
    }
    if (last != nullptr) last->closes_entry = true;
  }

  const BackEndParameters& back_end_;
  const MemoryParameters& memory_;
  const uint8_t store_queues_;
  const uint8_t spare_lane_queues_;
};

}  // namespace

void plan_macro_ops(const Body& body, SimulationPlan& plan) {
  const Pipeline& pipeline = body.pipeline;
  const MacroOpPlanner planner(pipeline);
  PlannedUop* next = plan.operations.data();
  for (int step = 0; step < body.size(); ++step) {
    const SimulationPlan::Entry& entry = plan.entries[step];
    const size_t first = plan.macro_ops.size();
    mark_returned_results({next, next + entry.operations}, pipeline.rename.integer_ports);
    for (const PlannedUop* end = next + entry.operations; next != end;) {
      PlannedUop* opener = next++;
      if (opener->slots == 0) continue;
      while (next != end && next->slots == 0) ++next;
      plan.macro_ops.resize(plan.macro_ops.size() + opener->slots - 1);
      plan.macro_ops.push_back(planner.bind({opener, next}));
    }
    mark_group_edges(std::span(plan.macro_ops).subspan(first));
    mark_vector_slots(body.steps[step], std::span(plan.macro_ops).subspan(first));
  }
  if (body.mode == Mode::Loop && !plan.macro_ops.empty()) mark_fetch_blocks(body, plan.macro_ops);
}

}  // namespace portent
