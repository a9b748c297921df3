#include "flow/spill_slots.h"

#include <algorithm>
#include <vector>

namespace portent {
namespace {

constexpr int kWordBytes = 8;

// The frame pointer is often an ordinary register, whose words other pointers may reach.
bool is_in_frame(const Instruction& instruction) {
  return instruction.memory && instruction.memory->base == stack_pointer(instruction.isa());
}

bool moves_word(const Instruction& instruction) {
  return is_in_frame(instruction) && !instruction.memory->index &&
         instruction.memory->bytes == kWordBytes &&
         instruction.form->operation == Operation::Move &&
         std::ranges::all_of(instruction.writes,
                             [](const Write& write) { return write.role == WriteRole::Result; });
}

// The offset in the frame from which it may reach upwards: by an address that it takes, or by an
// index.
std::optional<int64_t> opened_offset(const Instruction& instruction) {
  if (is_in_frame(instruction) && instruction.memory->index)
    return instruction.memory->displacement;
  const std::optional<LinearUpdate>& linear = instruction.linear;
  const Register stack = stack_pointer(instruction.isa());
  if (!linear || linear->destination == stack ||
      (linear->first != stack && linear->second != stack))
    return std::nullopt;
  // AArch64's frame pointer only leads to the saved pair at the bottom of the frame.
  if (instruction.isa() == Isa::AArch64 && linear->destination == frame_pointer(Isa::AArch64))
    return std::nullopt;
  return linear->constant;
}

}  // namespace

SpillSlots::SpillSlots(std::span<const Instruction> function) {
  int64_t lowest_open = INT64_MAX;
  std::vector<const Instruction*> stores;
  for (const Instruction& each : function) {
    lowest_open = std::min(lowest_open, opened_offset(each).value_or(INT64_MAX));
    if (each.stores() && is_in_frame(each)) stores.push_back(&each);
  }
  const auto offset = [](const Instruction* store) -> int64_t {
    return store->memory->displacement;
  };
  std::ranges::sort(stores, {}, offset);
  int64_t written_until = INT64_MIN;
  for (size_t i = 0; i < stores.size() && offset(stores[i]) < lowest_open; ++i) {
    const int64_t end = offset(stores[i]) + stores[i]->memory->bytes;
    const bool is_alone = written_until <= offset(stores[i]) &&
                          (i + 1 == stores.size() || end <= offset(stores[i + 1]));
    if (is_alone && moves_word(*stores[i])) spills_.insert(stores[i]->address);
    written_until = std::max(written_until, end);
  }
}

std::optional<uint64_t> SpillSlots::follow(const Instruction& instruction,
                                           const GeneralValues& values) {
  if (spills_.empty() || !is_in_frame(instruction)) return std::nullopt;
  const MemoryAccess& memory = *instruction.memory;
  const uint64_t address = values[memory.base.number()] + memory.displacement;
  if (instruction.stores()) {
    held_.erase(address);
    if (!spills_.contains(instruction.address)) return std::nullopt;
    for (const Read& read : instruction.reads) {
      if (read.role == ReadRole::StoreData && read.reg.file() == RegisterFile::General)
        held_[address] = values[read.reg.number()];
    }
    return std::nullopt;
  }
  const auto found = held_.find(address);
  const bool reloads = found != held_.end() && moves_word(instruction) &&
                       instruction.writes.size() == 1 &&
                       instruction.writes[0].reg.file() == RegisterFile::General;
  return reloads ? std::optional(found->second) : std::nullopt;
}

}  // namespace portent
