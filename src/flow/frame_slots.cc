#include "flow/frame_slots.h"

#include <algorithm>

namespace portent {
namespace {

// Each is carried through every block of the function.
constexpr size_t kMostFrameWords = 96;

// Otherwise it is an ordinary register, whose words other pointers may reach. On x86 a frame
// pointer is set before any room is made for variables.
bool has_frame_pointer(std::span<const Instruction> function) {
  const Isa isa = function.front().isa();
  for (const Instruction& each : function) {
    const std::optional<LinearUpdate>& linear = each.linear;
    if (!linear || linear->first != stack_pointer(isa)) continue;
    if (linear->destination == frame_pointer(isa)) return true;
    if (isa == Isa::X86 && !each.stores()) return false;
  }
  return false;
}

// The offset from which it may reach upwards: by an address that it takes, or by an index.
std::optional<int64_t> opened_offset(const Instruction& instruction, Register base,
                                     bool has_frame_pointer) {
  const std::optional<MemoryAccess>& memory = instruction.memory;
  if (memory && memory->index && (memory->base == base || memory->index == base))
    return memory->displacement;
  const bool stores_base = std::ranges::any_of(instruction.reads, [&](const Read& read) {
    return read.role == ReadRole::StoreData && read.reg == base;
  });
  // The frame pointer is saved before it is set.
  if (stores_base && base == stack_pointer(instruction.isa())) return 0;
  const std::optional<LinearUpdate>& linear = instruction.linear;
  if (!linear || (linear->first != base && linear->second != base)) return std::nullopt;
  const bool keeps_frame =
      linear->destination == stack_pointer(instruction.isa()) ||
      (has_frame_pointer && linear->destination == frame_pointer(instruction.isa()));
  return keeps_frame ? std::nullopt : std::optional(linear->constant);
}

}  // namespace

bool uses_frame_pointer_for_data(std::span<const Instruction> function) {
  bool is_set = false;
  // MSVC sets it from a copy.
  Register copy_of_stack;
  for (const Instruction& each : function) {
    const Register frame = frame_pointer(each.isa());
    const Register stack = stack_pointer(each.isa());
    const std::optional<LinearUpdate>& sum = each.linear;
    const bool is_in_frame =
        sum && sum->first && (sum->first == stack || sum->first == copy_of_stack);
    if (is_in_frame && sum->destination == frame) return false;
    if (is_in_frame && &each == function.data()) copy_of_stack = sum->destination;
    if (std::ranges::count(each.writes, frame, &Write::reg) == 0) continue;
    // Otherwise it may get the caller's value back.
    is_set |= !each.loads() || (each.memory->base != stack && each.memory->base != frame);
  }
  return is_set;
}

FrameSlots::FrameSlots(std::span<const Instruction> function) {
  const Isa isa = function.front().isa();
  const bool has_frame = has_frame_pointer(function);
  bases_.push_back({stack_pointer(isa)});
  if (has_frame) bases_.push_back({frame_pointer(isa)});
  for (const Instruction& each : function) {
    for (Base& base : bases_) {
      const std::optional<int64_t> offset = opened_offset(each, base.reg, has_frame);
      base.lowest_open = std::min(base.lowest_open, offset.value_or(INT64_MAX));
    }
  }
}

void FrameSlots::note(const Instruction& instruction, const GeneralValues& registers) {
  if (!instruction.loads() || instruction.memory->index) return;
  const MemoryAccess& memory = *instruction.memory;
  const auto base = std::ranges::find(bases_, memory.base, &Base::reg);
  if (base == bases_.end() || memory.displacement >= base->lowest_open) return;
  int results = 0;
  for (const Write& write : instruction.writes) {
    // A pop only restores the caller's registers.
    if (write.role != WriteRole::Result) return;
    results += write.reg.file() == RegisterFile::General;
  }
  const int parts =
      instruction.form->operation == Operation::Move ? results : instruction.linear.has_value();
  for (int part = 0; part < parts && words_.size() < kMostFrameWords; ++part) {
    const int bytes = memory.bytes / parts;
    const uint64_t address =
        registers[memory.base.number()] + memory.displacement + int64_t{part} * bytes;
    if (bytes >= 4 && std::ranges::count(words_, address, &FrameWord::address) == 0)
      words_.push_back({address, unknown_value(address), bytes});
  }
}

}  // namespace portent
