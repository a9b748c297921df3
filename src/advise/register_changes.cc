#include "advise/register_changes.h"

#include <algorithm>
#include <ranges>

#include "isa/calling_convention.h"

namespace portent {
namespace {

bool sets(const Instruction& instruction, Register reg) {
  return std::ranges::count(instruction.writes, reg, &Write::reg) > 0 ||
         (instruction.is_call() && std::ranges::count(results_of_call(instruction), reg) > 0);
}

bool accesses_frame(const Instruction& instruction) {
  const std::optional<MemoryAccess>& memory = instruction.memory;
  return memory && !memory->index &&
         (memory->base == stack_pointer(instruction.isa()) ||
          memory->base == frame_pointer(instruction.isa()));
}

// The register that a move copies or stores; none for a load or a constant.
Register source_of(const Instruction& move) {
  const auto read = std::ranges::find_if(move.reads, [](const Read& each) {
    return each.role == ReadRole::Data || each.role == ReadRole::StoreData;
  });
  return read == move.reads.end() ? Register() : read->reg;
}

// Follows the register's last value back through moves and the frame, to the start of the path.
bool is_restored(std::span<const Instruction> path, Register reg) {
  const MemoryAccess* slot = nullptr;
  for (const Instruction& each : std::views::reverse(path)) {
    const bool is_source = slot ? each.stores() && each.memory->base == slot->base &&
                                      each.memory->displacement == slot->displacement
                                : sets(each, reg);
    if (!is_source) continue;
    if (each.form->operation != Operation::Move || each.is_call()) return false;
    slot = each.loads() && accesses_frame(each) ? &*each.memory : nullptr;
    reg = source_of(each);
    if (!slot && (!reg || each.loads())) return false;
  }
  return true;
}

bool changes(std::span<const Instruction> path, Register reg) {
  const auto sets_it = [&](const Instruction& each) { return sets(each, reg); };
  const auto call = std::ranges::find_if(path, &Instruction::is_call);
  return std::any_of(call, path.end(), sets_it) ? !is_restored(path, reg)
                                                : std::ranges::any_of(path, sets_it);
}

}  // namespace

bool is_changed_on_some_path(const WholeLoop& loop, Register reg) {
  return std::ranges::any_of(loop.paths,
                             [&](std::span<const Instruction> path) { return changes(path, reg); });
}

}  // namespace portent
