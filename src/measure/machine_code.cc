#include "measure/machine_code.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <unordered_map>

#include "backend/host_features.h"
#include "base/error.h"
#include "input/snippet.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

// These leave the upper halves clean and the x87 stack empty.
std::string zero_load(Register reg) {
  const int number = reg.number();
  if (reg.file() == RegisterFile::Other && number >= 8 && number < 16) {
    return fmt::format("movq mm{}, [{}]; emms", number - 8, memory_map::kZeroVector);
  }
  if (reg.file() != RegisterFile::Vector || (number >= 16 && !host_has_feature("avx512vl"))) {
    return "";
  }
  // After EVEX's vmovss, Zen 5 does not know of the zeros above.
  return fmt::format("{} xmm{}, [{}]", number >= 16 ? "vmovd" : "movss", number,
                     memory_map::kZeroVector);
}

}  // namespace

Bytes assemble_intel(const std::string& text) {
  constexpr size_t kMostRemembered = 4096;
  thread_local std::unordered_map<std::string, Bytes> remembered;
  if (text.empty()) return {};
  if (const auto found = remembered.find(text); found != remembered.end()) return found->second;
  if (remembered.size() == kMostRemembered) remembered.clear();
  Bytes bytes = assemble_snippet(text, Isa::X86, Syntax::Intel).bytes;
  return remembered[text] = std::move(bytes);
}

Bytes long_nop(int length) {
  // The sequences that both vendors recommend; longer ones repeat the operand-size prefix.
  static const Bytes kNops[] = {{0x90},
                                {0x66, 0x90},
                                {0x0f, 0x1f, 0x00},
                                {0x0f, 0x1f, 0x40, 0},
                                {0x0f, 0x1f, 0x44, 0, 0},
                                {0x66, 0x0f, 0x1f, 0x44, 0, 0},
                                {0x0f, 0x1f, 0x80, 0, 0, 0, 0},
                                {0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
                                {0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
                                {0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0}};
  const int plain = std::min<int>(length, std::size(kNops));
  Bytes nop(length, 0x66);
  std::ranges::copy(kNops[plain - 1], nop.end() - plain);
  return nop;
}

void MachineCode::append(std::span<const uint8_t> bytes, uint64_t copies) {
  if (here() + bytes.size() * copies > memory_map::kCode + memory_map::kCodeBytes) {
    fail("the unrolled code would take more than {} MiB", memory_map::kCodeBytes >> 20);
  }
  for (uint64_t copy = 0; copy < copies && !bytes.empty(); ++copy) {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }
}

void MachineCode::pad(uint64_t length) {
  append(long_nop(kLongestFastNop), length / kLongestFastNop);
  if (length % kLongestFastNop != 0) append(long_nop(static_cast<int>(length % kLongestFastNop)));
}

void MachineCode::align(uint64_t offset, uint64_t ahead) {
  pad((offset - ahead - here()) % memory_map::kLineBytes);
}

void MachineCode::append_integer(uint64_t value, int size) {
  for (int index = 0; index < size; ++index) bytes_.push_back(value >> (8 * index));
}

void MachineCode::set_register(Register reg, uint64_t value) {
  bytes_.push_back(0x48 | reg.number() >> 3);
  bytes_.push_back(0xb8 | (reg.number() & 7));
  append_integer(value, 8);
}

void MachineCode::append_branch(uint8_t short_opcode, const Bytes& near_opcode, uint64_t target,
                                bool is_long) {
  const auto short_distance = static_cast<int64_t>(target - (here() + 2));
  if (!is_long && short_distance >= INT8_MIN && short_distance <= INT8_MAX) {
    bytes_.push_back(short_opcode);
    append_integer(short_distance, 1);
    return;
  }
  append(near_opcode);
  append_integer(target - (here() + 4), 4);
}

void MachineCode::jump(uint64_t target, bool is_long) {
  append_branch(0xeb, {0xe9}, target, is_long);
}

void MachineCode::jump_if(Condition condition, uint64_t target, bool is_long) {
  append_branch(0x70 | condition, {0x0f, static_cast<uint8_t>(0x80 | condition)}, target, is_long);
}

void MachineCode::jump_back_by_count(uint8_t opcode, uint64_t target) {
  const auto distance = static_cast<int64_t>(target - here() - 2);
  if (distance >= INT8_MIN) return append(Bytes{opcode, static_cast<uint8_t>(distance)});
  // It has no long form, so it leads to a long jump, which a short one skips.
  append(Bytes{opcode, 2, 0xeb, 5});
  jump(target, true);
}

uint64_t MachineCode::jump_ahead_if(std::optional<Condition> condition) {
  append(Bytes{condition ? static_cast<uint8_t>(0x70 | *condition) : kJrcxzOpcode, 0});
  return here();
}

void MachineCode::land(uint64_t jump) {
  if (here() - jump > INT8_MAX) fail("a short jump of the harness does not reach");
  bytes_[jump - address_ - 1] = static_cast<uint8_t>(here() - jump);
}

void MachineCode::count_down_and_jump(uint64_t target) {
  using namespace memory_map;
  append(fmt::format("mov [{0}], rcx; mov rcx, [{1}]; lea rcx, [rcx - 1]; mov [{1}], rcx",
                     kSavedFirst, kTripsLeft));
  jump_unless_rcx_is_zero(fmt::format("mov rcx, [{}]", kSavedFirst), target);
}

void MachineCode::count_down_and_jump(Register counter, uint64_t target) {
  const std::string name = register_name(Isa::X86, counter);
  const std::string swap = counter == kRcx ? "" : "xchg rcx, " + name;
  append(fmt::format("lea {0}, [{0} - 1]; {1}", name, swap));
  jump_unless_rcx_is_zero(swap, target);
}

void MachineCode::jump_unless_rcx_is_zero(const std::string& before_jump, uint64_t target) {
  MachineCode again(here() + 2);
  again.append(before_jump);
  again.jump(target);
  append(Bytes{kJrcxzOpcode, static_cast<uint8_t>(again.bytes().size())});
  append(again.bytes());
}

void MachineCode::reset_vector_state(bool flush_denormals) {
  const uint64_t image =
      flush_denormals ? memory_map::kFlushingVectorState : memory_map::kCleanVectorState;
  // 0xe7 selects the x87, SSE, AVX and AVX-512 state.
  append(fmt::format("mov eax, 0xe7; xor edx, edx; {} [{}]",
                     host_has_feature("xsave") ? "xrstor" : "fxrstor", image));
}

void MachineCode::load_vector_inputs(std::span<const Instruction> code) {
  std::bitset<Register::kCount> loaded;
  for (const Instruction& instruction : code) {
    for (const Read& read : instruction.reads) {
      if (!loaded[read.reg.id()]) append(zero_load(read.reg));
      loaded.set(read.reg.id());
    }
  }
}

void MachineCode::start_clock(uint64_t offset, uint64_t ahead) {
  using namespace memory_map;
  static const Bytes kStamp = assemble_intel(
      fmt::format("mov [{0}], rax; mov [{1}], rdx; mfence; lfence; rdtsc; mov [{2}], eax;"
                  "mov [{2} + 4], edx; mov rax, [{0}]; mov rdx, [{1}]; lfence",
                  kSavedFirst, kSavedSecond, kStartTicks));
  align(offset, kStamp.size() + ahead);
  append(kStamp);
}

// A return that goes elsewhere than after its call is always mispredicted.
void MachineCode::start_clock_before_fetch(uint64_t offset, uint64_t ahead) {
  using namespace memory_map;
  append(fmt::format("mov [{}], rsp; mov esp, {}; call 1f; int3; 1:", kSavedStackPointer,
                     kReturnAddress + 8));
  const Bytes leave = assemble_intel("ret; int3");
  const Bytes arrive = assemble_intel(fmt::format("mov rsp, [{}]", kSavedStackPointer));
  append(fmt::format("mov qword ptr [rsp], {}", kCode));
  const size_t target = bytes_.size() - sizeof(uint32_t);
  start_clock(offset, leave.size() + arrive.size() + ahead);
  append(leave);
  const auto arrival = static_cast<uint32_t>(here());
  std::memcpy(&bytes_[target], &arrival, sizeof arrival);
  append(arrive);
}

void MachineCode::stop_clock() {
  append("lfence; rdtsc");
  jump(memory_map::kEndOfStep);
}

std::string intel_address(const MemoryAccess& memory) {
  std::string address;
  if (memory.base) address += register_name(Isa::X86, memory.base) + " + ";
  if (memory.index)
    address += fmt::format("{}*{} + ", register_name(Isa::X86, memory.index), memory.scale);
  return address + std::to_string(static_cast<int32_t>(memory.displacement));
}

}  // namespace portent
