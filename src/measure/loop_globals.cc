#include "measure/loop_globals.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "backend/decoder.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

using memory_map::kLineBytes;

// Both are within reach of a 32-bit displacement from the code.
constexpr uint64_t kScalars = 0x6000'0400;
constexpr uint64_t kArrays = 0x5000'0000;
constexpr uint64_t kArraysBytes = 1 << 27;

// Arrays keep their distances, which decide what aliases.
int64_t moved_array(int64_t address) {
  return static_cast<int64_t>(kArrays + static_cast<uint64_t>(address) % kArraysBytes);
}

// An address without a base register has 5 in its place, and 32 bits of displacement behind that.
Bytes with_displacement(const Instruction& instruction, int32_t from, int32_t to) {
  constexpr uint8_t kModRmMask = 0xc7;
  Bytes bytes(instruction.bytes().begin(), instruction.bytes().end());
  for (size_t at = 2; at + sizeof from <= bytes.size(); ++at) {
    const bool follows_address =
        instruction.has(Trait::PcRelative)
            ? (bytes[at - 1] & kModRmMask) == 5
            : (bytes[at - 2] & kModRmMask) == 4 && (bytes[at - 1] & 7) == 5;
    if (follows_address && std::memcmp(&bytes[at], &from, sizeof from) == 0) {
      std::memcpy(&bytes[at], &to, sizeof to);
      break;
    }
  }
  return bytes;
}

bool takes_global_address(const Instruction& instruction) {
  return instruction.has(Trait::PcRelative) && !instruction.memory && instruction.linear;
}

void move_absolute_address(Instruction& instruction) {
  const int64_t address = instruction.memory->displacement;
  const Bytes bytes = with_displacement(instruction, static_cast<int32_t>(address),
                                        static_cast<int32_t>(moved_array(address)));
  instruction = decode(Isa::X86, bytes, instruction.address).value_or(instruction);
}

}  // namespace

// A PC-relative instruction keeps its old address in `target`, by which bytes_at() finds its bytes.
void move_globals(std::vector<Instruction>& code) {
  std::map<uint64_t, uint64_t> new_lines;
  for (Instruction& instruction : code) {
    if (takes_global_address(instruction)) {
      instruction.target = instruction.linear->constant;
      instruction.linear->constant = moved_array(instruction.linear->constant);
    } else if (instruction.memory && instruction.has(Trait::PcRelative)) {
      const auto address = static_cast<uint64_t>(instruction.memory->displacement);
      const uint64_t size = std::bit_floor<uint64_t>(std::max<int>(instruction.memory->bytes, 1));
      const uint64_t next_line = kScalars + new_lines.size() * kLineBytes;
      const uint64_t line = new_lines.emplace(address / kLineBytes, next_line).first->second;
      instruction.target = address;
      instruction.memory->displacement =
          static_cast<int64_t>(line + address % kLineBytes / size * size);
    } else if (instruction.memory && !instruction.memory->base) {
      move_absolute_address(instruction);
    }
  }
}

Bytes bytes_at(const Instruction& instruction, uint64_t address) {
  if (!instruction.has(Trait::PcRelative) || (!instruction.memory && !instruction.linear)) {
    return {instruction.bytes().begin(), instruction.bytes().end()};
  }
  const int64_t global =
      instruction.memory ? instruction.memory->displacement : instruction.linear->constant;
  return with_displacement(instruction,
                           static_cast<int32_t>(instruction.target - instruction.end()),
                           static_cast<int32_t>(global - address - instruction.length));
}

}  // namespace portent
