#include "advise/branching_state.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace portent {
namespace {

using RegisterSet = std::bitset<Register::kCount>;

// What a register held as the iteration began, plus `offset`; or else anything.
struct PathValue {
  Register start;
  int64_t offset = 0;
};

class PathEffect {
 public:
  explicit PathEffect(std::span<const Instruction> path) {
    for (const Instruction& instruction : path) {
      for (const Read& read : instruction.reads) start_with(read.reg);
      for (const Write& write : instruction.writes) written_.set(write.reg.id());
    }
    for (const Instruction& instruction : path) execute(instruction);
  }

  // Those whose first values reach an address, or are stored at one that moves.
  const RegisterSet& visible() const { return visible_; }
  // Whether both leave the register the same step from where it began, or neither does.
  bool treats_alike(const PathEffect& other, int id) const { return step(id) == other.step(id); }

 private:
  void start_with(Register reg) {
    values_[reg.id()] = {reg};
    sources_[reg.id()].set(reg.id());
  }

  std::optional<int64_t> step(int id) const {
    if (!written_[id]) return 0;
    const PathValue& value = values_[id];
    return value.start && value.start.id() == id ? std::optional(value.offset) : std::nullopt;
  }

  void execute(const Instruction& instruction) {
    const auto& memory = instruction.memory;
    const bool moves = memory && (written_[memory->base.id()] || written_[memory->index.id()]);
    RegisterSet inputs;
    for (const Read& read : instruction.reads) {
      const bool is_address = memory && read.role == ReadRole::Address;
      if (is_address || (moves && instruction.stores())) visible_ |= sources_[read.reg.id()];
      const bool is_passed_on =
          read.role != ReadRole::Merge && !is_address && !instruction.has(Trait::SameSources);
      if (is_passed_on) inputs |= sources_[read.reg.id()];
    }
    const auto& update = instruction.linear;
    const bool adds_constant = update && update->destination && update->first &&
                               update->first_factor == 1 && !update->second &&
                               !update->second_is_memory &&
                               update->constant == static_cast<int32_t>(update->constant);
    const PathValue first = adds_constant ? values_[update->first.id()] : PathValue();
    for (const Write& write : instruction.writes) {
      values_[write.reg.id()] = {};
      if (write.role == WriteRole::Result) sources_[write.reg.id()] = inputs;
    }
    if (adds_constant)
      values_[update->destination.id()] = {first.start, first.offset + update->constant};
  }

  std::array<PathValue, Register::kCount> values_{};
  std::array<RegisterSet, Register::kCount> sources_{};
  RegisterSet written_;
  RegisterSet visible_;
};

}  // namespace

bool carries_state_through_branches(const LoopFacts& facts) {
  if (facts.loop.paths.size() < 2) return false;
  std::vector<PathEffect> effects;
  RegisterSet visible;
  for (const std::span<const Instruction> path : facts.loop.paths) {
    // Around a call, registers are saved and restored.
    if (std::ranges::none_of(path, &Instruction::is_call))
      visible |= effects.emplace_back(path).visible();
  }
  for (int id = 0; id < Register::kCount; ++id) {
    const auto differs = [&](const PathEffect& each) { return !each.treats_alike(effects[0], id); };
    if (visible[id] && std::ranges::any_of(effects, differs)) return true;
  }
  return false;
}

}  // namespace portent
