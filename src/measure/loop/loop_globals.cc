#include "measure/loop/loop_globals.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "backend/decoder.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

using namespace memory_map;

// The widest PC-relative access at each address.
using AccessSizes = std::map<int64_t, int64_t>;

// Globals keep their distances, which decide what overlaps and what aliases.
int64_t moved_global(int64_t address) {
  return static_cast<int64_t>(kGlobals + static_cast<uint64_t>(address) % kGlobalsBytes);
}

AccessSizes pc_relative_sizes(const std::vector<Instruction>& code) {
  AccessSizes sizes;
  for (const Instruction& instruction : code) {
    if (!instruction.memory || !instruction.has(Trait::PcRelative)) continue;
    int64_t& size = sizes[instruction.memory->displacement];
    size = std::max<int64_t>({size, std::bit_floor(instruction.memory->bytes), 1});
  }
  return sizes;
}

// Code that was cut from its program has lost its alignment. Accesses that overlap move together,
// as far as aligns the widest of them.
int64_t misalignment(const AccessSizes& sizes, int64_t address) {
  std::pair<int64_t, int64_t> widest;
  const auto end = sizes.lower_bound(address + sizes.at(address));
  for (auto one = sizes.upper_bound(address - int64_t{kLineBytes}); one != end; ++one) {
    if (one->first + one->second > address && one->second > widest.second) widest = *one;
  }
  return widest.first & (widest.second - 1);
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
                                        static_cast<int32_t>(moved_global(address)));
  instruction = decode(Isa::X86, bytes, instruction.address).value_or(instruction);
}

}  // namespace

// A PC-relative instruction keeps its old address in `target`, by which bytes_at() finds its bytes.
void move_globals(std::vector<Instruction>& code) {
  const AccessSizes sizes = pc_relative_sizes(code);
  for (Instruction& instruction : code) {
    if (takes_global_address(instruction)) {
      instruction.target = instruction.linear->constant;
      instruction.linear->constant = moved_global(instruction.linear->constant);
    } else if (instruction.memory && instruction.has(Trait::PcRelative)) {
      const int64_t address = instruction.memory->displacement;
      instruction.target = address;
      instruction.memory->displacement = moved_global(address - misalignment(sizes, address));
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
