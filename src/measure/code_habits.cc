#include "measure/code_habits.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdlib>
#include <cstring>

#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "base/error.h"
#include "isa/low_bits.h"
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

// By register: how far its values lie apart, if masks limit that.
using Spans = std::array<std::optional<int64_t>, Register::kCount>;

std::optional<int64_t> span_of_result(const Instruction& instruction, const Spans& spans) {
  if (const std::optional<LowBits> bits = low_bits_of(instruction)) return bits->mask;
  const std::optional<LinearUpdate>& sum = instruction.linear;
  if (!sum || instruction.memory) return instruction.short_mask();
  const std::optional<int64_t>& first = spans[sum->first.id()];
  const std::optional<int64_t>& second = spans[sum->second.id()];
  if (!first || !second || std::max(*first, *second) >= kBytesInAnyCache) return std::nullopt;
  return *first * std::abs(int64_t{sum->first_factor}) +
         *second * std::abs(int64_t{sum->second_factor});
}

// The widest span that each register has where it is part of an address.
Spans spans_in_addresses(std::span<const Instruction> code, const RegisterSet& written) {
  Spans spans;
  Spans widest;
  widest.fill(0);
  for (size_t id = 0; id < spans.size(); ++id) {
    if (!written[id]) spans[id] = 0;
  }
  // The first pass finds what the copy before leaves.
  for (const bool is_second_pass : {false, true}) {
    for (const Instruction& each : code) {
      for (const Read& read : each.reads) {
        if (!is_second_pass || !each.memory || read.role != ReadRole::Address) continue;
        std::optional<int64_t>& known = widest[read.reg.id()];
        known =
            known && spans[read.reg.id()] ? std::max(known, spans[read.reg.id()]) : std::nullopt;
      }
      const std::optional<int64_t> result = span_of_result(each, spans);
      for (const Write& write : each.writes) spans[write.reg.id()] = result;
    }
  }
  return widest;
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
  const Spans spans = spans_in_addresses(code, written);
  std::vector<MovingPointer> pointers;
  for (MovingPointer use : uses) {
    if (!use.reg || use.reg.file() != RegisterFile::General || !written[use.reg.id()]) continue;
    const int64_t span = std::min(spans[use.reg.id()].value_or(0), kBytesInAnyCache);
    if (span > 0 && !dense[use.reg.id()] && span * use.scale * use.lines < kBytesInAnyCache)
      continue;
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

// Data among the code swallows the start of the instruction behind it. Returns what is then reached
// only by a branch or a pointer.
std::vector<Instruction> hidden_instructions(const Bytes& bytes,
                                             std::span<const Instruction> code) {
  std::vector<bool> is_decoded(bytes.size());
  std::vector<uint64_t> open;
  const auto note = [&](const Instruction& each) {
    is_decoded[each.address] = true;
    const bool takes_address = each.has(Trait::PcRelative) && each.linear && !each.memory;
    open.push_back(takes_address ? each.linear->constant : each.target);
    open.push_back(each.end());
  };
  std::ranges::for_each(code, note);
  std::vector<Instruction> hidden;
  while (!open.empty()) {
    const uint64_t address = open.back();
    open.pop_back();
    if (address >= bytes.size() || is_decoded[address]) continue;
    if (const auto next = decode(Isa::X86, std::span(bytes).subspan(address), address))
      note(hidden.emplace_back(*next));
  }
  return hidden;
}

RegisterSet registers_of(std::span<const Instruction> code) {
  RegisterSet used;
  for (const Instruction& instruction : code) {
    for (const Read& read : instruction.reads) used.set(read.reg.id());
    for (const Write& write : instruction.writes) used.set(write.reg.id());
  }
  return used;
}

Register first_unused(const RegisterSet& used) {
  for (int number = 15; number >= 0; --number) {
    if (!used[Register::general(number).id()]) return Register::general(number);
  }
  return {};
}

bool follows_pointer(const Instruction& instruction) {
  return instruction.flow == Flow::IndirectCall || instruction.flow == Flow::IndirectJump;
}

// Only rcx can be tested without the flags.
void choose_unused(CodeHabits& habits) {
  habits.unused =
      habits.carries_flags && !habits.used[kRcx.id()] ? kRcx : first_unused(habits.used);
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
    // What follows is entered from elsewhere, with the flags of that place.
    if (instruction.flow == Flow::Jump || instruction.flow == Flow::Return)
      written.reset(Register::flags(1).id()).reset(Register::flags(2).id());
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
  const std::vector<Instruction> hidden = hidden_instructions(bytes, code);
  for (const Instruction& instruction : hidden) {
    for (const Read& read : instruction.reads) read_first.set(read.reg.id());
  }
  CodeHabits habits = {
      .code = code,
      .instructions = std::max(static_cast<int>(code.size()), 1),
      .used = registers_of(code) | registers_of(hidden),
      .carries_flags = read_first[Register::flags(1).id()] || read_first[Register::flags(2).id()],
      .follows_pointer = std::ranges::any_of(code, follows_pointer) ||
                         std::ranges::any_of(hidden, follows_pointer),
      .moved_bytes = std::abs(stack_bytes) + stepped_bytes,
      .pointers = find_moving_pointers(code)};
  choose_unused(habits);
  return habits;
}

void spare_registers_of_callees(CodeHabits& habits, std::initializer_list<const Bytes*> others) {
  if (!habits.follows_pointer) return;
  for (const Bytes* bytes : others) {
    if (bytes->empty()) continue;
    const CodeHabits other = find_habits(*bytes);
    habits.used |= other.used;
    habits.carries_flags |= other.carries_flags;
  }
  choose_unused(habits);
}

void require_known_registers(const Instruction& instruction) {
  if (std::ranges::any_of(instruction.reads, is_apx_register, &Read::reg) ||
      std::ranges::any_of(instruction.writes, is_apx_register, &Write::reg)) {
    fail("portent does not set up APX's registers, r16 to r31");
  }
}

Register unused_register(std::span<const Instruction> code) {
  return first_unused(registers_of(code));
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
           follows_pointer(each);
  });
}

bool has_several_bases(const CodeHabits& habits) {
  RegisterSet bases;
  for (const Instruction& each : habits.code) {
    if (each.memory && each.memory->base) bases.set(each.memory->base.id());
  }
  return bases.count() > 1;
}

bool reads_flags_of_idle_shift(const CodeHabits& habits,
                               std::initializer_list<const Bytes*> inits) {
  const auto is_flags = [](const auto& use) { return use.reg.file() == RegisterFile::Flags; };
  bool are_passed_on = false;
  bool are_read = false;
  // The second pass starts with what the copy before leaves.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Instruction& each : habits.code) {
      if (std::ranges::count(each.writes, kRcx, &Write::reg) > 0) return false;
      const bool shifts = shifts_by_cl(*each.form);
      are_read |= are_passed_on && !shifts && std::ranges::any_of(each.reads, is_flags);
      if (std::ranges::any_of(each.writes, is_flags)) are_passed_on = shifts;
    }
  }
  return are_read && std::ranges::none_of(inits, [](const Bytes* init) {
           return find_habits(*init).used.test(kRcx.id());
         });
}

bool shifts_by_cl(const Form& form) {
  return form.operation == Operation::Shift && !form.operands.empty() &&
         form.operands.back() == "cl";
}

bool may_trap(const Instruction& instruction) {
  return fits_any(instruction.form->mnemonic, "cpuid smsw sgdt sidt sldt str");
}

}  // namespace portent
