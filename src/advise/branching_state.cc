#include "advise/branching_state.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <vector>

#include "isa/register_steps.h"

namespace portent {
namespace {

using RegisterSet = std::bitset<Register::kCount>;

// The registers whose first values reach an address, or are stored at one that moves.
RegisterSet visible_registers(std::span<const Instruction> path) {
  std::array<RegisterSet, Register::kCount> sources;
  for (int id = 0; id < Register::kCount; ++id) sources[id].set(id);
  RegisterSet written;
  for (const Instruction& instruction : path) {
    for (const Write& write : instruction.writes) written.set(write.reg.id());
  }
  RegisterSet visible;
  for (const Instruction& instruction : path) {
    const auto& memory = instruction.memory;
    const bool moves = memory && (written[memory->base.id()] || written[memory->index.id()]);
    RegisterSet inputs;
    for (const Read& read : instruction.reads) {
      const bool is_address = memory && read.role == ReadRole::Address;
      if (is_address || (moves && instruction.stores())) visible |= sources[read.reg.id()];
      if (read.role != ReadRole::Merge && !is_address && !instruction.has(Trait::SameSources))
        inputs |= sources[read.reg.id()];
    }
    for (const Write& write : instruction.writes) {
      if (write.role == WriteRole::Result) sources[write.reg.id()] = inputs;
    }
  }
  return visible;
}

}  // namespace

bool carries_state_through_branches(const LoopFacts& facts) {
  if (facts.loop.paths.size() < 2) return false;
  std::vector<RegisterSteps> steps;
  RegisterSet visible;
  for (const std::span<const Instruction> path : facts.loop.paths) {
    // Around a call, registers are saved and restored.
    if (std::ranges::any_of(path, &Instruction::is_call)) continue;
    steps.push_back(register_steps(path));
    visible |= visible_registers(path);
  }
  for (int id = 0; id < Register::kCount; ++id) {
    const auto differs = [&](const RegisterSteps& each) { return each[id] != steps[0][id]; };
    if (visible[id] && std::ranges::any_of(steps, differs)) return true;
  }
  return false;
}

}  // namespace portent
