#include "measure/loop/layout_relations.h"

#include <algorithm>
#include <set>
#include <vector>

#include "isa/register_steps.h"
#include "isa/upper_half.h"
#include "measure/loop/stride_families.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

using memory_map::kLineBytes;
using memory_map::kPageBytes;

constexpr int64_t kOffsetsInStride[] = {1, -1, 2, -2, 4, -4, 8, -8};

bool is_within_line(uint64_t distance) { return distance + kLineBytes < 2 * kLineBytes; }
bool is_within_page(uint64_t distance) { return distance + kPageBytes < 2 * kPageBytes; }

// The prediction is for pointers that keep their distances.
void relate_bases(const GeneralValues& entry, const RegisterRoles& roles, LoopLayout& layout) {
  for (int number = 0; number < std::ssize(layout.registers); ++number) {
    uint64_t& value = layout.registers[number];
    if (!roles.bases[number] || value < kLowestPointer) continue;
    for (int other = 0; other < number; ++other) {
      const uint64_t distance = entry[number] - entry[other];
      const bool is_pointer = roles.bases[other] && layout.registers[other] >= kLowestPointer;
      if (is_pointer && is_within_page(distance)) value = layout.registers[other] + distance;
    }
  }
}

// And for indices that keep theirs, as i - 1 and i do.
void relate_indices(const GeneralValues& entry, const RegisterRoles& roles, LoopLayout& layout) {
  const auto moving = roles.indices & roles.written & ~roles.bases;
  for (int number = 0; number < std::ssize(layout.registers); ++number) {
    for (int other = 0; other < number; ++other) {
      const uint64_t distance = entry[number] - entry[other];
      if (moving[number] && moving[other] && is_within_line(distance))
        layout.registers[number] = layout.registers[other] + distance;
    }
  }
}

// A counter may run beside an index or another counter, and go into addresses by a longer way.
void relate_counters(std::span<const Instruction> code, const GeneralValues& entry,
                     const RegisterRoles& roles, LoopLayout& layout) {
  const RegisterSteps steps = register_steps(code);
  auto placed = roles.indices & roles.written & ~roles.bases;
  for (int number = 0; number < std::ssize(layout.registers); ++number) {
    if (steps[number].value_or(0) == 0 || roles.bases[number] || roles.indices[number]) continue;
    for (int other = 0; other < std::ssize(layout.registers); ++other) {
      const uint64_t distance = entry[number] - entry[other];
      const bool keeps_pace = steps[other] ? steps[other] == steps[number] : distance == 0;
      if (placed[other] && keeps_pace && is_within_line(distance))
        layout.registers[number] = layout.registers[other] + distance;
    }
    placed.set(number);
  }
}

// A loop that starts at a[1] splits its vectors, and the prediction is for that.
void keep_offsets_in_lines(const EntryValues& entry, const RegisterRoles& roles,
                           LoopLayout& layout) {
  const auto in_addresses = (roles.bases | roles.indices) & ~roles.overwritten;
  for (size_t number = 0; number < layout.registers.size(); ++number) {
    uint64_t& value = layout.registers[number];
    if (in_addresses[number] && value >= kLowestPointer)
      value += entry.offset_in_line(entry.registers[number], Isa::X86);
  }
}

// One variable, before the loop and in the layout.
struct Placed {
  uint64_t entry;
  uint64_t value;
};

std::optional<uint64_t> related_value(uint64_t entry, std::span<const Placed> others) {
  if (is_within_page(entry)) return std::nullopt;
  for (const Placed& other : others) {
    if (other.value >= kLowestPointer && is_within_page(entry - other.entry))
      return other.value + (entry - other.entry);
    for (const int64_t factor : kOffsetsInStride) {
      if (other.value == kStride && entry * factor == other.entry)
        return static_cast<int64_t>(kStride) / factor;
    }
  }
  return std::nullopt;
}

// An index in the upper half of a register would stand still with a short step, and two such
// indices would not keep their distance.
void keep_upper_halves(std::span<const Instruction> code, const GeneralValues& entry,
                       LoopLayout& layout) {
  if (std::ranges::none_of(code, takes_upper_half)) return;
  constexpr uint64_t kLargestIndex = 1 << 20;
  std::vector<Placed> placed = {{0, 0}};
  for (size_t number = 0; number < layout.registers.size(); ++number) {
    for (const Placed& other : placed) {
      const uint64_t index = from_upper_half(entry[number] - other.entry);
      if (index == 0 || index + kLargestIndex > 2 * kLargestIndex) continue;
      layout.registers[number] = other.value + (index << 32);
      break;
    }
    placed.push_back({entry[number], layout.registers[number]});
  }
}

}  // namespace

void keep_relations_in_frame(std::span<const Instruction> code, const EntryValues& entry,
                             const RegisterRoles& roles, LoopLayout& layout) {
  std::vector<Placed> placed;
  // Other registers may be left over from making the variables.
  const auto inputs = (roles.bases & ~roles.overwritten) | roles.steps;
  for (size_t number = 0; number < layout.registers.size(); ++number) {
    if (inputs[number]) placed.push_back({entry.registers[number], layout.registers[number]});
  }
  std::set<uint64_t> seen;
  for (const Instruction& instruction : code) {
    if (!instruction.loads() || instruction.memory->base.file() != RegisterFile::General) continue;
    const MemoryAccess& memory = *instruction.memory;
    const std::optional<uint64_t> address = layout.fixed_address(memory, roles);
    const auto word =
        std::ranges::find(entry.frame, entry.registers[memory.base.number()] + memory.displacement,
                          &FrameWord::address);
    if (!address || word == entry.frame.end() || !seen.insert(*address).second) continue;
    if (const std::optional<uint64_t> value = related_value(word->value, placed)) {
      layout.write(*address, word->bytes, *value);
    } else if (word->bytes == sizeof(uint64_t)) {
      placed.push_back({word->value, layout.read(*address, word->bytes)});
    }
  }
}

void keep_relations(std::span<const Instruction> code, const LayoutRecipe& recipe,
                    const RegisterRoles& roles, LoopLayout& layout) {
  if (!recipe.entry_values) return;
  keep_upper_halves(code, recipe.entry_values->registers, layout);
  if (!recipe.small_numbers) keep_offsets_in_lines(*recipe.entry_values, roles, layout);
  relate_bases(recipe.entry_values->registers, roles, layout);
  // A layout that faulted is tried without the rest.
  if (recipe.small_numbers) return;
  if (recipe.relates_strides) relate_strides(code, recipe.entry_values->registers, roles, layout);
  relate_indices(recipe.entry_values->registers, roles, layout);
  relate_counters(code, recipe.entry_values->registers, roles, layout);
}

}  // namespace portent
