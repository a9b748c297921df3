#include "measure/layout_relations.h"

#include "measure/memory_map.h"

namespace portent {
namespace {

using memory_map::kLineBytes;
using memory_map::kPageBytes;

// The prediction is for pointers that keep their distances.
void relate_bases(const GeneralValues& entry, const RegisterRoles& roles, LoopLayout& layout) {
  for (int number = 0; number < std::ssize(layout.registers); ++number) {
    uint64_t& value = layout.registers[number];
    if (!roles.bases[number] || value < kLowestPointer) continue;
    for (int other = 0; other < number; ++other) {
      const uint64_t distance = entry[number] - entry[other];
      const bool is_pointer = roles.bases[other] && layout.registers[other] >= kLowestPointer;
      if (is_pointer && distance + kPageBytes < 2 * kPageBytes)
        value = layout.registers[other] + distance;
    }
  }
}

// And for indices that keep theirs, as i - 1 and i do.
void relate_indices(const GeneralValues& entry, const RegisterRoles& roles, LoopLayout& layout) {
  const auto moving = roles.indices & roles.written & ~roles.bases;
  for (int number = 0; number < std::ssize(layout.registers); ++number) {
    for (int other = 0; other < number; ++other) {
      const uint64_t distance = entry[number] - entry[other];
      if (moving[number] && moving[other] && distance + kLineBytes < 2 * kLineBytes)
        layout.registers[number] = layout.registers[other] + distance;
    }
  }
}

// An offset may be the stride turned round, or the stride in elements: a[(i - 1) * s] is then what
// the last trip stored.
void relate_offsets_to_strides(const GeneralValues& entry, const RegisterRoles& roles,
                               LoopLayout& layout) {
  const auto offsets =
      (roles.indices | roles.bases) & ~(roles.written | roles.lone_bases | roles.steps);
  for (int step = 0; step < std::ssize(layout.registers); ++step) {
    if (!roles.steps[step] || layout.registers[step] != kStride || entry[step] == 0) continue;
    for (int offset = 0; offset < std::ssize(layout.registers); ++offset) {
      for (const int64_t factor : {1, -1, 2, -2, 4, -4, 8, -8}) {
        if (offsets[offset] && entry[offset] * factor == entry[step])
          layout.registers[offset] = static_cast<int64_t>(kStride) / factor;
      }
    }
  }
}

// Two pointers may be one stride apart, as those to a row and to the row before it are.
void relate_rows(const GeneralValues& entry, const RegisterRoles& roles, LoopLayout& layout) {
  const auto is_pointer = [&](int number) {
    return roles.bases[number] && layout.registers[number] - kLowestPointer < uint64_t{1} << 32;
  };
  for (int step = 0; step < std::ssize(layout.registers); ++step) {
    if (!roles.steps[step] || layout.registers[step] != kStride || entry[step] == 0) continue;
    for (int row = 0; row < std::ssize(layout.registers); ++row) {
      for (int before = 0; before < std::ssize(layout.registers); ++before) {
        if (is_pointer(row) && is_pointer(before) && entry[row] - entry[before] == entry[step])
          layout.registers[row] = layout.registers[before] + kStride;
      }
    }
  }
}

}  // namespace

void keep_relations(const LayoutRecipe& recipe, const RegisterRoles& roles, LoopLayout& layout) {
  if (!recipe.entry_values) return;
  relate_bases(*recipe.entry_values, roles, layout);
  // A layout that faulted is tried without the rest.
  if (recipe.small_numbers) return;
  relate_rows(*recipe.entry_values, roles, layout);
  relate_indices(*recipe.entry_values, roles, layout);
  relate_offsets_to_strides(*recipe.entry_values, roles, layout);
}

}  // namespace portent
