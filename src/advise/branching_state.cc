#include "advise/branching_state.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <vector>

#include "isa/register_steps.h"

namespace portent {
namespace {

using RegisterSet = std::bitset<Register::kCount>;

RegisterSet written_registers(std::span<const Instruction> path) {
  RegisterSet written;
  for (const Instruction& instruction : path) {
    for (const Write& write : instruction.writes) written.set(write.reg.id());
  }
  return written;
}

// What a path does with the values that its registers start with.
struct CarriedValues {
  // A branch tests a sum of data that the next iteration adds to, as in one that saturates.
  bool tests_running_sum = false;
  // A branch compares them with data.
  RegisterSet compared;
  // Each ends as the result of arithmetic on itself.
  RegisterSet recomputed;
  // Each gives way to data of another array than it was compared with.
  RegisterSet displaced;
};

// A bit for each array that a path loads from. Two may share one.
using Arrays = uint64_t;

// A pointer may step between two loads of one element, so only the registers tell them apart.
Arrays array_of(const MemoryAccess& memory) {
  constexpr unsigned kBits = 61;
  return Arrays{1} << (7U * memory.base.id() + 23U * memory.index.id()) % kBits;
}

CarriedValues follow_carried_values(std::span<const Instruction> path) {
  struct Value {
    // The registers whose first values went into it; those that went through arithmetic, and those
    // that had data added.
    RegisterSet sources;
    RegisterSet computed;
    RegisterSet summed;
    Arrays data = 0;
  };
  std::vector<Value> values(Register::kCount);
  for (int id = 0; id < Register::kCount; ++id) values[id].sources.set(id);
  const RegisterSet written = written_registers(path);
  RegisterSet tested;
  Arrays compared_data = 0;
  CarriedValues carried;
  for (const Instruction& instruction : path) {
    const auto& memory = instruction.memory;
    Value result;
    if (instruction.loads() && (written[memory->base.id()] || written[memory->index.id()]))
      result.data = array_of(*memory);
    for (const Read& read : instruction.reads) {
      if (read.role != ReadRole::Data || instruction.cancels_inputs()) continue;
      const Value& input = values[read.reg.id()];
      result.sources |= input.sources;
      result.computed |= input.computed;
      result.summed |= input.summed;
      result.data |= input.data;
    }
    if (result.data != 0 && instruction.form->operation == Operation::Add)
      result.summed = result.sources;
    if (is_arithmetic(*instruction.form) || instruction.form->operation == Operation::Address)
      result.computed = result.sources;
    if (instruction.flow == Flow::ConditionalJump) {
      tested |= result.summed;
      if (result.data != 0) carried.compared |= result.sources;
      compared_data |= result.data;
    }
    for (const Write& write : instruction.writes) {
      if (write.role == WriteRole::Result) values[write.reg.id()] = result;
    }
  }
  for (int id = 0; id < Register::kCount; ++id) {
    carried.tests_running_sum |= tested[id] && values[id].summed[id];
    carried.recomputed[id] = values[id].computed[id];
    carried.displaced[id] =
        carried.compared[id] && values[id].data != 0 && (values[id].data & compared_data) == 0;
  }
  return carried;
}

// The registers whose first values reach an address, or are stored at one that moves.
RegisterSet visible_registers(std::span<const Instruction> path) {
  std::array<RegisterSet, Register::kCount> sources;
  for (int id = 0; id < Register::kCount; ++id) sources[id].set(id);
  const RegisterSet written = written_registers(path);
  RegisterSet visible;
  for (const Instruction& instruction : path) {
    const auto& memory = instruction.memory;
    const bool moves = memory && (written[memory->base.id()] || written[memory->index.id()]);
    RegisterSet inputs;
    for (const Read& read : instruction.reads) {
      const bool is_address = memory && read.role == ReadRole::Address;
      if (is_address || (moves && instruction.stores())) visible |= sources[read.reg.id()];
      if (read.role != ReadRole::Merge && !is_address && !instruction.cancels_inputs())
        inputs |= sources[read.reg.id()];
    }
    for (const Write& write : instruction.writes) {
      if (write.role == WriteRole::Result) sources[write.reg.id()] = inputs;
    }
  }
  return visible;
}

// The registers that the paths leave with the results of different instructions.
RegisterSet chosen_by_branches(std::span<const std::span<const Instruction>> paths) {
  using LastWriters = std::array<const Instruction*, Register::kCount>;
  RegisterSet chosen;
  LastWriters known{};
  for (const std::span<const Instruction> path : paths) {
    LastWriters last{};
    for (const Instruction& instruction : path) {
      for (const Write& write : instruction.writes) last[write.reg.id()] = &instruction;
    }
    for (int id = 0; id < Register::kCount; ++id) {
      if (!known[id]) known[id] = last[id];
      if (last[id] && last[id]->address != known[id]->address) chosen.set(id);
    }
  }
  return chosen;
}

}  // namespace

bool carries_state_through_branches(const LoopFacts& facts) {
  if (facts.loop.paths.size() < 2) return false;
  std::vector<RegisterSteps> steps;
  RegisterSet visible;
  RegisterSet compared;
  RegisterSet recomputed;
  RegisterSet always_recomputed = ~RegisterSet();
  for (const std::span<const Instruction> path : facts.loop.paths) {
    // Around a call, registers are saved and restored.
    if (std::ranges::any_of(path, &Instruction::is_call)) continue;
    const CarriedValues carried = follow_carried_values(path);
    if (carried.tests_running_sum) return true;
    visible |= carried.displaced;
    compared |= carried.compared;
    recomputed |= carried.recomputed;
    always_recomputed &= carried.recomputed;
    steps.push_back(register_steps(path));
    visible |= visible_registers(path);
  }
  // An extreme is only ever replaced, and a counter is stepped alike on all paths.
  if ((compared & recomputed & ~always_recomputed).any()) return true;
  // Each result decides the next, if only on a path that was left out.
  if (facts.loop.has_paths_left_out &&
      (compared & visible & chosen_by_branches(facts.loop.paths)).any())
    return true;
  visible |= compared & recomputed;
  for (int id = 0; id < Register::kCount; ++id) {
    const auto differs = [&](const RegisterSteps& each) { return each[id] != steps[0][id]; };
    if (visible[id] && std::ranges::any_of(steps, differs)) return true;
  }
  return false;
}

}  // namespace portent
