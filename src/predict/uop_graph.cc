#include "predict/uop_graph.h"

#include <algorithm>
#include <array>

#include "isa/calling_convention.h"
#include "predict/bypass_network.h"
#include "predict/failed_forwarding.h"
#include "predict/forwarding_trips.h"
#include "predict/register_reads.h"
#include "predict/uop_layout.h"

namespace portent {
namespace {

// The node that last wrote a register.
struct Producer {
  int node = -1;
  float latency = 0;
  int distance = 0;
  // Of the instruction that computed the value, even if a move has passed it on.
  float exit_delay = 0;
  Domain domain = Domain::Any;
};

// An xchg or fxch that takes no time only swaps two names, and so keeps their chains apart.
bool swaps_names(const BodyStep& step) {
  return step.timing->latency == 0 && step.instruction->swaps_registers();
}

class DependencyLinker {
 public:
  DependencyLinker(const Body& body, const MemoryBehaviour& memory, bool carried, UopGraph& graph)
      : body_(body),
        memory_(memory),
        carried_(carried),
        graph_(graph),
        parts_(lay_out_uops(body, memory, graph)) {}

  void link() {
    if (body_.pipeline.back_end.general_read_ports > 0) count_general_reads(body_, parts_, graph_);
    if (body_.pipeline.back_end.third_input_lenders != 0)
      find_read_port_roles(body_, parts_, graph_);
    if (carried_) record_earlier_iterations();
    graph_.edges.reserve(2 * graph_.nodes.size());
    graph_.first_edge.reserve(graph_.nodes.size() + 1);
    for (index_ = 0; index_ < body_.size(); ++index_) {
      for (node_ = graph_.first_node[index_]; node_ < graph_.first_node[index_ + 1]; ++node_) {
        graph_.first_edge.push_back(static_cast<int>(graph_.edges.size()));
        link_node();
      }
      record_writes();
    }
    graph_.first_edge.push_back(static_cast<int>(graph_.edges.size()));
  }

 private:
  const BodyStep& step() const { return body_.steps[index_]; }
  const Instruction& instruction() const { return *step().instruction; }
  const StepNodes& parts() const { return parts_[index_]; }
  Register stack() const { return stack_pointer(body_.core.isa()); }

  bool passes_value_on() const { return step().timing->eliminated_move && !step().move_executes; }

  // Then its first uop copies one register, and its last the other.
  bool swaps_by_uops() const {
    return instruction().swaps_registers() && !swaps_names(step()) &&
           parts().first_operation != parts().last_operation;
  }

  // Each swap can hand a value on to one more iteration.
  void record_earlier_iterations() {
    constexpr ptrdiff_t kMostSwaps = 15;
    for (auto left = std::min(std::ranges::count_if(body_.steps, swaps_names), kMostSwaps);
         left >= 0; --left) {
      for (index_ = 0; index_ < body_.size(); ++index_) {
        record_inserted_uops();
        record_writes();
      }
      for (Producer& producer : producers_) ++producer.distance;
    }
  }

  void link_node() {
    const StepNodes& part = parts();
    if (node_ == part.stack_sync || node_ == part.byte_merge) {
      const Register reg = node_ == part.stack_sync ? stack() : step().merged;
      wait_for_register(reg, 0);
      producers_[reg.id()] = {node_, graph_.nodes[node_].latency};
    } else if (node_ == part.first_load) {
      wait_for_address(true);
      if (node_ == part.loaded) wait_for_store();
    } else if (node_ == part.loaded) {
      wait_for_store();
    } else if ((node_ == part.first_operation || node_ == part.last_operation) && swaps_by_uops()) {
      wait_for_register(instruction().writes[node_ == part.first_operation ? 0 : 1].reg, 0);
    } else if (node_ == part.first_operation) {
      wait_for_operands();
    } else if (node_ == part.write_back || node_ == part.store_address) {
      wait_for_address(false);
      if (node_ == part.write_back && instruction().linear) {
        wait_for_register(instruction().linear->second, 0);
      }
    } else if (node_ == part.store_data || node_ == part.renamed_value) {
      wait_for_stored_value();
    } else if (node_ != part.microcode_turn) {
      const bool chained = graph_.nodes[node_].kind == UopKind::Compute;
      add_edge({node_ - 1, node_, chained ? graph_.nodes[node_ - 1].latency : 0});
    }
  }

  void add_edge(const Edge& edge) {
    if (edge.distance > 0 && !carried_) return;
    for (size_t i = graph_.first_edge.back(); i < graph_.edges.size(); ++i) {
      Edge& known = graph_.edges[i];
      if (known.from != edge.from || known.distance != edge.distance) continue;
      if (edge.latency > known.latency) known = edge;
      return;
    }
    graph_.edges.push_back(edge);
  }

  void wait_for_node(int node) {
    if (node >= 0) add_edge({node, node_, graph_.nodes[node].latency});
  }

  void wait_for_register(Register reg, float extra) {
    const Producer& producer = producers_[reg.id()];
    if (producer.node < 0) return;
    if (step().timing->exit_delay == 0 && !passes_value_on()) extra += producer.exit_delay;
    add_edge({producer.node, node_, producer.latency + extra, producer.distance,
              Edge::Carrier::Register, reg, std::max(extra, 0.0F)});
  }

  const BodyStep* producer_step(Register reg) const {
    const int node = producers_[reg.id()].node;
    return node < 0 ? nullptr : &body_.steps[graph_.nodes[node].step];
  }

  // The cache guesses that a small displacement stays in the page of a freshly loaded base.
  float pointer_chase_gain(Register base) const {
    constexpr int64_t kSmallDisplacement = 2048;
    const int fast = body_.pipeline.memory.pointer_chase_latency;
    const MemoryAccess& access = *instruction().memory;
    const int node = producers_[base.id()].node;
    const bool applies = fast > 0 && node >= 0 && graph_.nodes[node].kind == UopKind::Load &&
                         !access.index && access.displacement >= 0 &&
                         access.displacement < kSmallDisplacement &&
                         instruction().form->register_bits <= 64;
    return applies ? std::max(step().timing->load_latency - static_cast<float>(fast), 0.0F) : 0;
  }

  void wait_for_address(bool loads) {
    for (const Read& read : instruction().reads) {
      if (!instruction().needs_for_access(read)) continue;
      wait_for_register(read.reg, loads ? -pointer_chase_gain(read.reg) : 0);
    }
  }

  void wait_for_store() {
    const AccessPattern& pattern = memory_.patterns[index_];
    if (pattern.forwarding == Forwarding::None) return;
    const StepNodes& store = parts_[pattern.store];
    Edge edge{store.renamed_value, node_, renaming_latency(pattern), pattern.store_distance,
              Edge::Carrier::Memory};
    if (pattern.forwarding != Forwarding::Renamed) {
      edge.from = store.store_data;
      edge.latency = forwarding_latency(pattern) - graph_.nodes[node_].latency;
    }
    if (edge.from >= 0) add_edge(edge);
    for (const EarlierStore& other : pattern.other_stores) {
      edge.from = parts_[other.step].store_data;
      edge.distance = other.distance;
      if (edge.from >= 0) add_edge(edge);
    }
    if (pattern.forwarding != Forwarding::Failed) return;
    if (const auto wait = wait_for_retirement(body_, memory_, parts_, graph_, index_))
      add_edge(*wait);
  }

  // An update or setcc has its result in a register of its own. A move probably has to cut it out.
  float renaming_latency(const AccessPattern& pattern) const {
    const Instruction& store = *body_.steps[pattern.store].instruction;
    const bool is_cut_out = store.memory->bytes < 4 && store.form->operation == Operation::Move;
    return is_cut_out ? static_cast<float>(body_.pipeline.rename.narrow_store_delay) : 0;
  }

  float forwarding_latency(const AccessPattern& pattern) const {
    const MemoryParameters& memory = body_.pipeline.memory;
    const bool vector = std::ranges::any_of(instruction().writes, [](const Write& write) {
      return write.reg.file() == RegisterFile::Vector;
    });
    if (pattern.forwarding == Forwarding::Failed) {
      return static_cast<float>(memory.failed_forwarding_latency +
                                (vector ? memory.failed_vector_forwarding_delay : 0) +
                                merging_cycles(body_, pattern));
    }
    if (pattern.store == index_ && memory.update_forwarding_latency > 0) {
      return static_cast<float>(memory.update_forwarding_latency);
    }
    if (instruction().memory->bytes > 16 && memory.wide_forwarding_latency > 0) {
      return static_cast<float>(memory.wide_forwarding_latency);
    }
    return static_cast<float>(vector ? memory.vector_forwarding_latency
                                     : memory.forwarding_latency);
  }

  // Fusion hides only the way from the first of the pair, not that of a select's other data.
  bool passes_first_of_pair(Register reg) const {
    const Instruction& first = *body_.steps[index_ - 1].instruction;
    return instruction().flow != Flow::Next ||
           std::ranges::count(first.reads, reg, &Read::reg) > 0 ||
           std::ranges::count(first.writes, reg, &Write::reg) > 0;
  }

  // The short way stays within one kind of unit.
  bool forwards_to_accumulator(const BodyStep& producer) const {
    const Form& from = *producer.instruction->form;
    const Form& to = *instruction().form;
    if (from.floating_point != to.floating_point) return false;
    if (to.operation == Operation::MultiplyAdd)
      return from.operation == Operation::Multiply || from.operation == Operation::MultiplyAdd;
    return from.operation == to.operation && producer.timing->slack_needs_like_producer;
  }

  float read_slack(size_t read, const BodyStep& producer) const {
    const Timing& timing = *step().timing;
    if (step().absorbed)
      return passes_first_of_pair(instruction().reads[read].reg) ? 0 : -timing.latency;
    if (timing.slack_needs_like_producer && !forwards_to_accumulator(producer)) return 0;
    return timing.read_slack[read];
  }

  bool is_merge_left_for_later(const Read& read) const {
    return read.role == ReadRole::Merge &&
           std::ranges::any_of(instruction().writes, [&](const Write& write) {
             return write.reg == read.reg &&
                    is_renamed_apart(instruction(), write, body_.pipeline.rename);
           });
  }

  float logic_flags_delay() const {
    const float delay = step().timing->logic_flags_delay;
    const auto is_from_logic = [&](const Read& read) {
      const BodyStep* producer = producer_step(read.reg);
      return producer != nullptr && read.reg.file() == RegisterFile::Flags &&
             producer->instruction->form->is_bitwise();
    };
    return delay > 0 && std::ranges::any_of(instruction().reads, is_from_logic) ? delay : 0;
  }

  bool is_awaited_operand(const Read& read) const {
    if (&read - instruction().reads.begin() == step().unneeded_read) return false;
    const bool ignored = step().timing->breaks_dependency && read.role == ReadRole::Data &&
                         read.reg.file() != RegisterFile::Flags;
    return producer_step(read.reg) != nullptr && !ignored && !step().needs_no_old_value &&
           read.role != ReadRole::Address && !is_merge_left_for_later(read);
  }

  // A move that the renamer leaves to a port after all takes its value there and back.
  float latency_of_executed_move() const {
    const Domain source = producers_[instruction().reads[0].reg.id()].domain;
    const BypassDelays& delays = body_.pipeline.back_end.bypass_delays;
    const Domain move = step().timing->domain;
    return 1 + delays.between(source, move) + delays.between(move, source);
  }

  void wait_for_operands() {
    const Timing& timing = *step().timing;
    const auto& reads = instruction().reads;
    const float delay = logic_flags_delay();
    wait_for_node(parts().loaded);
    BypassNetwork network(body_.pipeline.back_end, passes_value_on() ? Domain::Any : timing.domain);
    for (const Read& read : reads) {
      if (is_awaited_operand(read)) network.add_input(producers_[read.reg.id()].domain);
    }
    for (size_t i = 0; i < reads.size(); ++i) {
      if (!is_awaited_operand(reads[i])) continue;
      const Register reg = reads[i].reg;
      wait_for_register(reg, delay + network.delay(producers_[reg.id()].domain) -
                                 read_slack(i, *producer_step(reg)));
    }
    if (passes_value_on()) graph_.nodes[node_].executed_move_latency = latency_of_executed_move();
    if (timing.false_dependency && !instruction().writes.empty()) {
      wait_for_register(instruction().writes[0].reg, 0);
    }
  }

  void wait_for_stored_value() {
    if (parts().last_operation >= 0) return wait_for_node(parts().last_operation);
    wait_for_node(parts().loaded);
    for (const Read& read : instruction().reads) {
      if (read.role == ReadRole::StoreData) wait_for_register(read.reg, 0);
    }
  }

  void record_inserted_uops() {
    if (const int sync = parts().stack_sync; sync >= 0)
      producers_[stack().id()] = {sync, graph_.nodes[sync].latency};
    if (parts().byte_merge >= 0) producers_[step().merged.id()] = {parts().byte_merge, 1};
  }

  Producer producer_of(size_t index) const {
    const StepNodes& part = parts();
    const Timing& timing = *step().timing;
    const Write& write = instruction().writes[index];
    if (write.role != WriteRole::Result && part.write_back >= 0) {
      return {part.write_back, timing.write_latency[index]};
    }
    if (timing.clears_mask_apart && write.reg.file() == RegisterFile::Predicate) return {};
    if (swaps_by_uops()) {
      return {index == 0 ? part.last_operation : part.first_operation, timing.latency};
    }
    const int node = part.last_operation >= 0 ? part.last_operation : part.loaded;
    if (node < 0) return {};
    // The renamer adds a folded constant, but the flags still take their cycle.
    if (step().folded && write.reg.file() == RegisterFile::Flags) return {node, 1};
    const bool as_listed = part.last_operation >= 0 && !step().absorbed && !step().folded;
    const float earlier = as_listed ? timing.latency - timing.write_latency[index] : 0;
    Producer producer = passes_value_on()
                            ? producers_[instruction().reads[0].reg.id()]
                            : Producer{.exit_delay = timing.exit_delay, .domain = timing.domain};
    producer.node = node;
    producer.latency = graph_.nodes[node].latency - earlier;
    producer.distance = 0;
    return producer;
  }

  void record_writes() {
    const Instruction& current = instruction();
    const auto register_stack = std::span(producers_).subspan(Register::other(0).id(), 8);
    const auto pushed = current.form->register_stack_change;
    if (pushed > 0) std::ranges::rotate(register_stack, register_stack.end() - 1);
    if (swaps_names(step())) {
      std::swap(producers_[current.writes[0].reg.id()], producers_[current.writes[1].reg.id()]);
      return;
    }
    for (size_t i = 0; i < current.writes.size(); ++i) {
      const Write& write = current.writes[i];
      if (write.role == WriteRole::StackPointer && body_.pipeline.rename.stack_engine) continue;
      // If mulx names one register twice, that gets the upper half.
      if (i == 1 && write.role == WriteRole::Result && write.reg == current.writes[0].reg) continue;
      producers_[write.reg.id()] = producer_of(i);
    }
    if (current.is_call()) {
      for (const Register result : results_of_call(current)) producers_[result.id()] = {};
      // The x87 stack is empty at a call.
      if (current.isa() == Isa::X86) std::ranges::fill(register_stack, Producer());
    }
    if (pushed < 0) std::ranges::rotate(register_stack, register_stack.begin() - pushed);
  }

  const Body& body_;
  const MemoryBehaviour& memory_;
  bool carried_;
  UopGraph& graph_;
  std::vector<StepNodes> parts_;
  std::array<Producer, Register::kCount> producers_{};
  int index_ = 0;
  int node_ = 0;
};

}  // namespace

UopGraph build_uop_graph(const Body& body, const MemoryBehaviour& memory,
                         bool carried_dependencies) {
  UopGraph graph;
  DependencyLinker(body, memory, carried_dependencies, graph).link();
  lengthen_short_trips(body, memory, graph);
  return graph;
}

}  // namespace portent
