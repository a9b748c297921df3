#include "predict/uop_layout.h"

#include <algorithm>

#include "predict/port_mask.h"

namespace portent {
namespace {

class UopLayout {
 public:
  UopLayout(const Body& body, const MemoryBehaviour& memory, UopGraph& graph)
      : body_(body), pipeline_(body.pipeline), memory_(memory), nodes_(graph.nodes) {}

  StepNodes add_step(int index, bool hands_over_value) {
    index_ = index;
    const BodyStep& step = body_.steps[index];
    parts_ = {};
    if (step.stack_sync)
      parts_.stack_sync =
          step.stack_sync_is_idle ? add(0, 0) : add(pipeline_.rename.integer_ports, 1);
    if (step.merged) parts_.byte_merge = add(pipeline_.rename.integer_ports, 1);
    if (step.fused_to_previous && step.instruction->flow != Flow::Next) return parts_;

    const Uop* write_back = find_write_back_uop(step);
    add_loads(step);
    add_operation(step, write_back);
    const bool steps_stack = !pipeline_.rename.stack_engine && step.instruction->moves_stack();
    if (step.instruction->has(Trait::WriteBack) || steps_stack) {
      parts_.write_back = add(write_back ? write_back->ports : 0, 1);
    }
    if (hands_over_value) parts_.renamed_value = add(0, 0);
    add_stores(step);
    add_microcode_turn(*step.timing);
    return parts_;
  }

 private:
  int add(PortMask ports, float latency, UopKind kind = UopKind::Compute, float cycles = 1) {
    nodes_.push_back(
        {.ports = ports, .cycles = cycles, .latency = latency, .step = index_, .kind = kind});
    return static_cast<int>(nodes_.size()) - 1;
  }

  // Where nothing else is listed, the unit stands for the whole operation.
  bool is_microcode_turn(const Timing& timing, const Uop& uop) const {
    return uop.kind == UopKind::Unit && uop.ports == pipeline_.front_end.microcode_unit &&
           std::ranges::count(timing.uops, UopKind::Compute, &Uop::kind) > 0;
  }

  // Microcode is read before its inputs are ready, so no chain waits for the turn.
  void add_microcode_turn(const Timing& timing) {
    for (const Uop& uop : timing.uops) {
      if (!is_microcode_turn(timing, uop)) continue;
      if (parts_.microcode_turn < 0) parts_.microcode_turn = add(0, 0);
      nodes_.back().unit = uop.ports;
      nodes_.back().unit_cycles += uop.cycles;
    }
  }

  // Adds the uops of one kind, each with the unit listed behind it. Returns the first, or -1.
  template <typename Adjust>
  int add_uops(const Timing& timing, UopKind kind, const Uop* skipped, Adjust adjust) {
    const int first = static_cast<int>(nodes_.size());
    UopKind owner = UopKind::Compute;
    for (const Uop& uop : timing.uops) {
      if (uop.kind != UopKind::Unit) owner = uop.kind;
      if (owner != kind || &uop == skipped || is_microcode_turn(timing, uop)) continue;
      if (uop.kind != UopKind::Unit) {
        adjust(nodes_[add(uop.ports, 1, kind, uop.cycles)]);
        continue;
      }
      // The first uop starts the divider; the others finish its work.
      const auto free = std::find_if(nodes_.begin() + first, nodes_.end(),
                                     [](const Node& node) { return node.unit == 0; });
      Node& user = free != nodes_.end() ? *free : nodes_[add(0, 1, kind)];
      user.unit = uop.ports;
      user.unit_cycles = uop.cycles;
    }
    return first < std::ssize(nodes_) ? first : -1;
  }

  const Uop* find_write_back_uop(const BodyStep& step) const {
    if (!step.instruction->has(Trait::WriteBack)) return nullptr;
    const auto found = std::ranges::find_if(step.timing->uops, [&](const Uop& uop) {
      // A longer one stands for a string instruction's microcode.
      return uop.kind == UopKind::Compute && uop.cycles <= 1 &&
             (uop.ports & pipeline_.rename.integer_ports) != 0;
    });
    return found == step.timing->uops.end() ? nullptr : &*found;
  }

  // An access across a cache line goes to the cache twice.
  void add_loads(const BodyStep& step) {
    if (!step.instruction->memory) return;
    const AccessPattern& pattern = memory_.patterns[index_];
    const auto split = static_cast<float>(step.instruction->stores() ? 0 : pattern.split_share);
    const float latency =
        step.timing->load_latency + split * static_cast<float>(pipeline_.memory.split_load_latency);
    parts_.first_load = add_uops(*step.timing, UopKind::Load, nullptr, [](Node&) {});
    if (parts_.first_load < 0 && !step.instruction->loads()) return;
    if (parts_.first_load < 0) parts_.first_load = add(0, latency, UopKind::Load);
    Node& first = nodes_[parts_.first_load];
    first.unit_cycles += split * std::min(first.unit_cycles, 1.0F);
    if (first.unit == 0 || pipeline_.back_end.port_choice == PortChoice::EmptiestQueues)
      first.cycles += split;
    // Later loads of one instruction follow the first; its latency covers them all.
    first.latency = latency;
    parts_.loaded = pattern.forwarding == Forwarding::Renamed ? add(0, 0) : parts_.first_load;
  }

  PortMask operation_ports(const BodyStep& step, PortMask ports) const {
    const BackEndParameters& back_end = pipeline_.back_end;
    const BodyStep* branch = &step;
    if (step.fuses_with_next && (&step + 1)->instruction->flow != Flow::Next) {
      branch = &step + 1;
      if (!branch->timing->uops.empty()) ports = branch->timing->uops[0].ports;
      // A unit for branches alone has no way to write a register.
      const bool writes = std::ranges::any_of(step.instruction->writes, [](const Write& write) {
        return write.reg.file() == RegisterFile::General;
      });
      if (writes && back_end.writing_branch_ports != 0) ports = back_end.writing_branch_ports;
    }
    if (branch->taken && (ports & back_end.taken_branch_ports) != 0) {
      return ports & back_end.taken_branch_ports;
    }
    const bool is_vector = step.instruction->form->register_bits >= 128;
    return body_.uses_512_bits && is_vector ? ports_beside_512_bits(step, ports) : ports;
  }

  // Two ports' vector units work as one. A multiply-add unit that only 512-bit code wakes then
  // takes narrower work as well.
  PortMask ports_beside_512_bits(const BodyStep& step, PortMask ports) const {
    const PortMask closed = pipeline_.back_end.closed_by_512_bit_ports;
    const PortMask multipliers = pipeline_.back_end.multiplier_ports_in_512_bit_code;
    if ((ports & closed) == 0 || is_within(ports, closed)) return ports;
    const Domain domain = step.timing->domain;
    const bool multiplies = (domain == Domain::Float || domain == Domain::Multiply) &&
                            (ports & multipliers & -multipliers) != 0;
    return multiplies ? multipliers : ports & ~closed;
  }

  // Whether the last uop only takes an ALU's turn, in the last cycle, to write what the multiplier
  // or the vector side has worked out.
  bool only_writes_result(const BodyStep& step, int first) const {
    const BackEndParameters& back_end = pipeline_.back_end;
    const PortMask alus = pipeline_.rename.integer_ports;
    const int last = static_cast<int>(nodes_.size()) - 1;
    if (back_end.port_choice != PortChoice::EmptiestQueues || last == first ||
        (nodes_[last].ports & alus) == 0) {
      return false;
    }
    const bool multiplies = step.instruction->form->operation == Operation::Multiply &&
                            last == first + 1 && is_within(nodes_[first].ports, alus);
    return multiplies || (nodes_[last - 1].ports & back_end.staged_ports) != 0;
  }

  void add_operation(const BodyStep& step, const Uop* write_back) {
    const Instruction& instruction = *step.instruction;
    const Timing& timing = *step.timing;
    const RenameParameters& rename = pipeline_.rename;
    const int unfolding =
        step.unfolds ? add(rename.unfolding_ports, static_cast<float>(rename.unfolding_latency))
                     : -1;
    int first = -1;
    if (step.move_executes) {
      first = add(ports_of_executed_move(instruction, rename), 1);
    } else if (!step.absorbed && !step.folded) {
      first = add_uops(timing, UopKind::Compute, write_back,
                       [&](Node& node) { node.ports = operation_ports(step, node.ports); });
    }
    const bool needs_node = std::ranges::any_of(instruction.reads,
                                                [](const Read& read) {
                                                  return read.role != ReadRole::Address &&
                                                         read.role != ReadRole::StoreData;
                                                }) ||
                            !instruction.memory || timing.latency > 0;
    if (first < 0 && needs_node) first = add(0, 0);
    if (first < 0) return;

    // The uops form a chain, as far as the latency leaves room for one.
    parts_.first_operation = step.unfolds ? unfolding : first;
    parts_.last_operation = static_cast<int>(nodes_.size()) - 1;
    const float latency = step.move_executes             ? 1
                          : step.absorbed || step.folded ? 0
                                                         : timing.latency;
    for (int node = first; node < parts_.last_operation; ++node) {
      nodes_[node].latency = parts_.operation_offset + 2 <= latency ? nodes_[node].cycles : 0;
      if (node + 1 == parts_.last_operation && only_writes_result(step, first))
        nodes_[node].latency = latency;
      nodes_[node].latency =
          std::min(nodes_[node].latency, std::max(latency - 1 - parts_.operation_offset, 0.0F));
      parts_.operation_offset += nodes_[node].latency;
    }
    nodes_.back().latency = latency - parts_.operation_offset;
  }

  void add_stores(const BodyStep& step) {
    if (!step.instruction->memory) return;
    const auto split =
        static_cast<float>(memory_.commits_cover_splits ? 0 : memory_.patterns[index_].split_share);
    parts_.store_address = add_uops(*step.timing, UopKind::StoreAddress, nullptr, [](Node&) {});
    parts_.store_data = add_uops(*step.timing, UopKind::StoreData, nullptr, [](Node&) {});
    if (!step.instruction->stores()) return;
    if (parts_.store_data < 0) parts_.store_data = add(0, 1, UopKind::StoreData);
    const bool has_data_uop = nodes_[parts_.store_data].ports != 0 || parts_.store_address < 0;
    nodes_[has_data_uop ? parts_.store_data : parts_.store_address].cycles += split;
  }

  const Body& body_;
  const Pipeline& pipeline_;
  const MemoryBehaviour& memory_;
  std::vector<Node>& nodes_;
  StepNodes parts_;
  int index_ = 0;
};

}  // namespace

std::vector<StepNodes> lay_out_uops(const Body& body, const MemoryBehaviour& memory,
                                    UopGraph& graph) {
  std::vector<StepNodes> parts(body.steps.size());
  for (const AccessPattern& pattern : memory.patterns) {
    if (pattern.forwarding == Forwarding::Renamed) parts[pattern.store].renamed_value = 0;
  }
  graph.nodes.reserve(2 * body.steps.size() + 4);
  graph.first_node.reserve(body.steps.size() + 1);
  UopLayout layout(body, memory, graph);
  for (int step = 0; step < body.size(); ++step) {
    graph.first_node.push_back(graph.size());
    parts[step] = layout.add_step(step, parts[step].renamed_value == 0);
  }
  graph.first_node.push_back(graph.size());
  return parts;
}

}  // namespace portent
