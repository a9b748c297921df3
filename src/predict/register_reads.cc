#include "predict/register_reads.h"

#include <algorithm>
#include <bitset>

#include "backend/widen.h"
#include "predict/port_mask.h"

namespace portent {
namespace {

int count_general(const Instruction& instruction, ReadRole role) {
  return static_cast<int>(std::ranges::count_if(instruction.reads, [&](const Read& read) {
    return read.role == role && read.reg.file() == RegisterFile::General;
  }));
}

// Masks have a register file of their own.
bool moves_mask(const Instruction& instruction) {
  const auto reads = [&](RegisterFile file) {
    return std::ranges::any_of(instruction.reads,
                               [&](const Read& read) { return read.reg.file() == file; });
  };
  return reads(RegisterFile::Predicate) && !reads(RegisterFile::Vector);
}

}  // namespace

void find_read_port_roles(const Body& body, const std::vector<StepNodes>& parts, UopGraph& graph) {
  const PortMask lenders = body.pipeline.back_end.third_input_lenders;
  const bool has_two_ports = body.pipeline.back_end.first_lent_port_users != 0;
  for (Node& node : graph.nodes) {
    if (node.ports != 0 && is_within(node.ports, lenders) &&
        !moves_mask(*body.steps[node.step].instruction)) {
      node.read_port_role = ReadPortRole::Lender;
    }
  }
  std::bitset<Register::kCount> varies;
  for (const BodyStep& step : body.steps) {
    for (const Write& write : step.instruction->writes) varies.set(write.reg.id());
  }
  for (int index = 0; index < body.size(); ++index) {
    const Instruction& instruction = *body.steps[index].instruction;
    const std::optional<Register> third = third_input_of(instruction);
    if (third && parts[index].first_operation >= 0) {
      Node& node = graph.nodes[parts[index].first_operation];
      if (node.ports != 0 && node.read_port_role != ReadPortRole::Lender) {
        const bool is_constant = !has_two_ports && *third && !varies[third->id()];
        node.read_port_role = is_constant ? ReadPortRole::ConstantBorrower : ReadPortRole::Borrower;
        node.third_input = *third;
      }
    }
    const bool copies_constant =
        body.steps[index].timing->eliminated_move && !varies[instruction.reads[0].reg.id()];
    for (const Write& write : instruction.writes) varies[write.reg.id()] = !copies_constant;
  }
}

void count_general_reads(const Body& body, const std::vector<StepNodes>& parts, UopGraph& graph) {
  for (int index = 0; index < body.size(); ++index) {
    const Instruction& instruction = *body.steps[index].instruction;
    const StepNodes& part = parts[index];
    const auto set = [&](int node, int reads) {
      if (node >= 0) graph.nodes[node].general_reads = static_cast<uint8_t>(reads);
    };
    const auto is_from = [&](int node) {
      return static_cast<int>(node >= 0 && instruction.form->register_bits <= 64);
    };
    set(part.first_load, count_general(instruction, ReadRole::Address));
    set(part.store_address, count_general(instruction, ReadRole::Address));
    set(part.first_operation, count_general(instruction, ReadRole::Data) +
                                  count_general(instruction, ReadRole::Merge) +
                                  is_from(part.loaded));
    set(part.store_data, std::max(count_general(instruction, ReadRole::StoreData),
                                  is_from(std::max(part.loaded, part.last_operation))));
  }
}

int cycles_on_bypass(const BackEndParameters& back_end, const UopGraph& graph, const Edge& edge) {
  const Node& reader = graph.nodes[edge.to];
  const bool is_loaded = graph.nodes[edge.from].kind == UopKind::Load;
  if (reader.read_port_role != ReadPortRole::None && is_loaded &&
      back_end.first_lent_port_users != 0) {
    return 0;
  }
  if (reader.read_port_role == ReadPortRole::Lender) return 1;
  if (reader.read_port_role == ReadPortRole::Borrower) return edge.reg == reader.third_input;
  const bool is_general = edge.carrier == Edge::Carrier::Register
                              ? edge.reg.file() == RegisterFile::General
                              : edge.carrier == Edge::Carrier::Internal;
  if (!is_general || reader.general_reads == 0) return 0;
  return is_loaded ? back_end.load_bypass_cycles : 1;
}

}  // namespace portent
