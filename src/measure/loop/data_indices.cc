#include "measure/loop/data_indices.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "backend/name_pattern.h"
#include "measure/loop/register_roles.h"
#include "measure/machine_code.h"

namespace portent {
namespace {

constexpr int kPointerBytes = 8;

// What a register has of the elements of arrays.
struct DataInRegister {
  // The narrowest that went into it, or 0.
  int element_bytes = 0;
  bool has_pointer = false;
  // It was only copied, extended and added.
  bool is_whole = true;
  // It is a loaded word as it was.
  bool is_copy = false;
  // How many loads in a row led to that word, each from the one before.
  int loads_in_row = 0;

  void mix(const DataInRegister& other) {
    if (other.element_bytes == 0) return;
    element_bytes =
        element_bytes == 0 ? other.element_bytes : std::min(element_bytes, other.element_bytes);
    has_pointer |= other.has_pointer;
    is_whole &= other.is_whole;
  }
};
using DataInRegisters = std::array<DataInRegister, Register::kCount>;
// Unoptimised code keeps its variables at fixed places, here by their base and displacement.
using DataInVariables = std::map<std::pair<int, int64_t>, DataInRegister>;

bool shifts_or_multiplies(const Instruction& instruction) {
  const Operation operation = instruction.form->operation;
  return operation == Operation::Shift || operation == Operation::Multiply;
}

// As no code does to a pointer.
bool scales(const Instruction& instruction, Register reg) {
  const std::optional<LinearUpdate>& sum = instruction.linear;
  if (sum)
    return (sum->first == reg && sum->second == reg) ||
           (sum->first == reg && sum->first_factor > 1) ||
           (sum->second == reg && sum->second_factor > 1);
  return shifts_or_multiplies(instruction);
}

// GCC scales an index straight from memory with `shlx`, by a constant in a register.
bool scales_whole_element(const Instruction& instruction, const DataInRegisters& data) {
  const auto count = std::ranges::find(instruction.reads, ReadRole::Data, &Read::role);
  return instruction.form->mnemonic == "shlx" && instruction.loads() &&
         data[count->reg.id()].element_bytes == 0;
}

void follow_data(const Instruction& instruction, const RegisterRoles& roles, DataInRegisters& data,
                 DataInVariables& variables) {
  const auto& memory = instruction.memory;
  DataInRegister* variable = nullptr;
  if (memory && !roles.written[memory->base.id()] && !roles.written[memory->index.id()])
    variable = &variables[{memory->base.id(), memory->displacement}];
  DataInRegister result;
  if (instruction.loads())
    result = variable ? *variable : DataInRegister{memory->bytes, memory->bytes == kPointerBytes};
  result.has_pointer &= !shifts_or_multiplies(instruction);
  for (const Read& read : instruction.reads) {
    if (read.role == ReadRole::Address || instruction.cancels_inputs()) continue;
    DataInRegister input = data[read.reg.id()];
    input.has_pointer &= !scales(instruction, read.reg);
    input.is_whole &= read.bits > 8 || input.element_bytes == 1;
    result.mix(input);
  }
  result.is_whole &= instruction.linear || instruction.form->operation == Operation::Move ||
                     scales_whole_element(instruction, data);
  result.is_copy = instruction.form->operation == Operation::Move && result.has_pointer &&
                   (instruction.loads() || data[instruction.reads[0].reg.id()].is_copy);
  if (result.is_copy && !(variable && instruction.loads())) {
    result.loads_in_row = instruction.loads() ? data[memory->base.id()].loads_in_row + 1
                                              : data[instruction.reads[0].reg.id()].loads_in_row;
  }
  if (variable && instruction.stores()) *variable = result;
  for (const Write& write : instruction.writes) {
    if (write.role == WriteRole::Result) data[write.reg.id()] = result;
  }
}

// Where a loop loads pointers through pointers, and where it stores them.
class Links {
 public:
  void note(const Instruction& instruction, const DataInRegisters& data) {
    const MemoryAccess& memory = *instruction.memory;
    if (!data[memory.base.id()].has_pointer || memory.bytes != kPointerBytes ||
        instruction.form->operation != Operation::Move) {
      return;
    }
    // An array of pointers gets no deeper than this from trip to trip, and a list does.
    constexpr int kTooDeep = 3;
    if (memory.loads && data[memory.base.id()].loads_in_row >= kTooDeep)
      loaded_.insert(memory.displacement);
    for (const Read& read : instruction.reads) {
      if (read.role == ReadRole::StoreData && data[read.reg.id()].is_copy)
        stored_.insert(memory.displacement);
    }
  }

  bool are_overwritten() const {
    return std::ranges::any_of(stored_, [&](int64_t field) { return loaded_.contains(field); });
  }

 private:
  std::set<int64_t> loaded_;
  std::set<int64_t> stored_;
};

// The number of a bit that is set in memory also chooses its word.
Register bit_index_of(const Instruction& instruction) {
  const auto read = std::ranges::find(instruction.reads, ReadRole::Data, &Read::role);
  const bool changes_bit = fits_any(instruction.form->mnemonic, "bts btr btc");
  return changes_bit && read != instruction.reads.end() ? read->reg : Register();
}

RandomElements elements_for(const DataInRegister& index, const DataInRegister& count) {
  if (count.element_bytes > 0) return {count.element_bytes};
  if (index.element_bytes == 1 ||
      (index.is_whole && (index.element_bytes < kPointerBytes || !index.has_pointer)))
    return {index.element_bytes};
  return index.is_whole ? RandomElements() : RandomElements{index.element_bytes, true};
}

}  // namespace

DataDependence find_data_dependence(std::span<const Instruction> code) {
  const RegisterRoles roles = find_roles(code);
  DataInRegisters data;
  DataInVariables variables;
  DataInRegister index;
  DataInRegister any_index;
  DataInRegister count;
  Links links;
  bool follows_pointers = false;
  // An index may come from the trip before, and a list shows only over several.
  for (int pass = 0; pass < 4; ++pass) {
    for (const Instruction& instruction : code) {
      if (const auto& memory = instruction.memory) {
        const DataInRegister& base = data[memory->base.id()];
        follows_pointers |= base.has_pointer;
        DataInRegister scaled = data[memory->index.id()];
        scaled.has_pointer &= memory->scale == 1;
        // Then the base was made by adding an index.
        if (!base.has_pointer) scaled.mix(base);
        any_index.mix(scaled);
        if (instruction.stores()) index.mix(scaled);
        if (instruction.stores()) index.mix(data[bit_index_of(instruction).id()]);
        if (instruction.has(Trait::Repeated)) count.mix(data[kRcx.id()]);
        links.note(instruction, data);
      }
      follow_data(instruction, roles, data, variables);
    }
  }
  return {index.element_bytes > 0, links.are_overwritten(),
          follows_pointers ? RandomElements() : elements_for(index, count),
          follows_pointers ? RandomElements() : elements_for(any_index, {})};
}

}  // namespace portent
