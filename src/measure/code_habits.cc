#include "measure/code_habits.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>

#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "base/error.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

using RegisterSet = std::bitset<Register::kCount>;

constexpr int kLoggedCopies = 3;
// An offset that a mask wraps around within so many bytes goes nowhere.
constexpr int64_t kBytesInAnyCache = 32 << 10;

uint64_t log_address(const MovingPointer& pointer, int copy) {
  return memory_map::kPointerLog + (pointer.reg.number() * kLoggedCopies + copy) * sizeof(uint64_t);
}

// The largest mask of a register that has only been stepped by constants since its last mask,
// wherever it is part of an address.
std::optional<int64_t> mask_of_ring(std::span<const Instruction> code, Register reg) {
  std::optional<int64_t> mask;
  std::optional<int64_t> largest;
  // The first pass finds what the copy before leaves.
  for (const bool is_second_pass : {false, true}) {
    for (const Instruction& each : code) {
      if (is_second_pass && each.memory &&
          (each.memory->base == reg || each.memory->index == reg)) {
        if (!mask) return std::nullopt;
        largest = std::max(largest, mask);
      }
      const std::optional<LinearUpdate>& sum = each.linear;
      const bool steps = sum && sum->destination == reg && sum->first == reg &&
                         sum->first_factor == 1 && !sum->second && !each.loads();
      if (!steps && std::ranges::count(each.writes, reg, &Write::reg) > 0) mask = each.short_mask();
    }
  }
  return largest;
}

std::vector<MovingPointer> find_moving_pointers(std::span<const Instruction> code) {
  constexpr Register kStack = stack_pointer(Isa::X86);
  RegisterSet written;
  RegisterSet dense;
  std::array<MovingPointer, Register::kCount> uses{};
  const auto add_access = [&](Register reg, int scale) {
    MovingPointer& use = uses[reg.id()];
    use = {reg, std::max(use.scale, scale), use.lines + 1};
  };
  for (const Instruction& instruction : code) {
    // LLVM's tables list no operands for enter.
    if (instruction.form->mnemonic == "enter") {
      written.set(kStack.id());
      add_access(kStack, 1);
    }
    for (const Write& write : instruction.writes) {
      written.set(write.reg.id());
      // String instructions step these two, and push and pop the stack pointer.
      const bool is_stepped = write.reg == kStack || write.reg == kRsi || write.reg == kRdi;
      if (!write.implicit || !is_stepped) continue;
      add_access(write.reg, 1);
      dense.set(write.reg.id());
    }
    if (!instruction.memory) continue;
    add_access(instruction.memory->base, 1);
    add_access(instruction.memory->index, instruction.memory->scale);
  }
  std::vector<MovingPointer> pointers;
  for (MovingPointer use : uses) {
    if (!use.reg || use.reg.file() != RegisterFile::General || !written[use.reg.id()]) continue;
    const std::optional<int64_t> mask = mask_of_ring(code, use.reg);
    if (mask && *mask * use.scale * use.lines < kBytesInAnyCache) continue;
    if (dense[use.reg.id()]) use.lines = 0;
    pointers.push_back(use);
  }
  return pointers;
}

uint64_t cache_room(uint64_t stride, int lines) {
  using namespace memory_map;
  if (lines == 0 || stride == 0) return stride;
  // A stride with a power of two in it keeps to a part of the cache's sets.
  const uint64_t in_sets = std::clamp(stride & -stride, kLineBytes, kPageBytes) * lines;
  // The TLB reaches eight times as far as the cache, and the scratch area twenty times.
  return std::min(stride, std::max({in_sets, std::min(stride, kPageBytes) / 8, stride / 20}));
}

}  // namespace

CodeHabits find_habits(const Bytes& bytes) {
  std::vector<Instruction> code;
  try {
    code = decode_all(Isa::X86, bytes);
  } catch (const Error&) {
    // Whether these bytes are code is for the processor to say.
    return {};
  }
  RegisterSet written;
  RegisterSet read_first;
  RegisterSet addresses;
  int stack_bytes = 0;
  for (const Instruction& instruction : code) {
    for (const Read& read : instruction.reads) {
      if (!written[read.reg.id()]) read_first.set(read.reg.id());
    }
    for (const Write& write : instruction.writes) {
      if (write.role == WriteRole::StackPointer && instruction.linear) {
        stack_bytes += static_cast<int>(instruction.linear->constant);
      } else {
        written.set(write.reg.id());
      }
    }
    if (!instruction.memory) continue;
    for (const Register reg : {instruction.memory->base, instruction.memory->index}) {
      if (reg) addresses.set(reg.id());
    }
  }
  const int stepped_bytes = (addresses & written).any() ? CodeHabits::kPointerStep : 0;
  return {
      .code = code,
      .instructions = std::max(static_cast<int>(code.size()), 1),
      .unused = unused_register(code),
      .carries_flags = read_first[Register::flags(1).id()] || read_first[Register::flags(2).id()],
      .moved_bytes = std::abs(stack_bytes) + stepped_bytes,
      .pointers = find_moving_pointers(code)};
}

void require_known_registers(const Instruction& instruction) {
  if (std::ranges::any_of(instruction.reads, is_apx_register, &Read::reg) ||
      std::ranges::any_of(instruction.writes, is_apx_register, &Write::reg)) {
    fail("portent does not set up APX's registers, r16 to r31");
  }
}

Register unused_register(std::span<const Instruction> code) {
  RegisterSet used;
  for (const Instruction& instruction : code) {
    for (const Read& read : instruction.reads) used.set(read.reg.id());
    for (const Write& write : instruction.writes) used.set(write.reg.id());
  }
  for (int number = 15; number >= 0; --number) {
    if (!used[Register::general(number).id()]) return Register::general(number);
  }
  return {};
}

Bytes with_pointers_logged(const Bytes& code, const CodeHabits& habits) {
  MachineCode logged(0);
  for (int copy = 0; copy < kLoggedCopies; ++copy) {
    logged.append(code);
    for (const MovingPointer& pointer : habits.pointers) {
      logged.append(fmt::format("mov [{}], {}", log_address(pointer, copy),
                                register_name(Isa::X86, pointer.reg)));
    }
  }
  return logged.bytes();
}

Travel logged_travel(Sandbox& sandbox, const CodeHabits& habits) {
  Travel total;
  for (const MovingPointer& pointer : habits.pointers) {
    std::array<uint64_t, kLoggedCopies> values{};
    std::memcpy(values.data(), sandbox.memory(log_address(pointer, 0), sizeof values).data(),
                sizeof values);
    const uint64_t step = values[1] - values[0];
    const uint64_t distance = std::min(step, -step);
    // A register that goes further holds something else by the end of the copy.
    if (step == values[2] - values[1] && distance < memory_map::kScratchBytes) {
      total.bytes += distance * pointer.scale;
      total.cache_room += cache_room(distance * pointer.scale, pointer.lines);
    }
  }
  return total;
}

bool chooses_its_way(const CodeHabits& habits) {
  return std::ranges::any_of(habits.code, [](const Instruction& each) {
    return (each.flow == Flow::ConditionalJump && each.target > each.address) ||
           each.flow == Flow::IndirectJump || each.flow == Flow::IndirectCall;
  });
}

bool has_several_bases(const CodeHabits& habits) {
  RegisterSet bases;
  for (const Instruction& each : habits.code) {
    if (each.memory && each.memory->base) bases.set(each.memory->base.id());
  }
  return bases.count() > 1;
}

bool may_trap(const Instruction& instruction) {
  return fits_any(instruction.form->mnemonic, "cpuid smsw sgdt sidt sldt str");
}

}  // namespace portent
