#include "measure/loop/stride_families.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <vector>

namespace portent {
namespace {

// For each general register that stays the same and goes into addresses: the least scale that it
// has there. Otherwise 0.
using Scales = std::array<int64_t, 16>;

Scales find_scales(std::span<const Instruction> code, const RegisterRoles& roles) {
  Scales scales{};
  const auto note = [&](Register reg, int64_t scale) {
    if (!reg || reg.file() != RegisterFile::General || roles.written[reg.id()] ||
        roles.lone_bases[reg.id()])
      return;
    int64_t& least = scales[reg.number()];
    least = least == 0 ? std::abs(scale) : std::min(least, std::abs(scale));
  };
  for (const Instruction& each : code) {
    if (each.memory) {
      note(each.memory->base, 1);
      note(each.memory->index, each.memory->scale);
    }
    if (each.linear) {
      note(each.linear->first, each.linear->first_factor);
      note(each.linear->second, each.linear->second_factor);
    }
  }
  return scales;
}

std::optional<int64_t> ratio_of(uint64_t multiple, uint64_t unit) {
  constexpr int64_t kLargestRatio = 256;
  for (int64_t ratio = 1; ratio <= kLargestRatio && unit != 0; ++ratio) {
    if (multiple == unit * ratio) return ratio;
    if (-multiple == unit * ratio) return -ratio;
  }
  return std::nullopt;
}

struct Member {
  int number;
  int64_t ratio;
};

std::vector<Member> multiples_of(uint64_t unit, const GeneralValues& entry, const Scales& scales) {
  std::vector<Member> family;
  for (int number = 0; number < std::ssize(scales); ++number) {
    if (scales[number] == 0) continue;
    if (const auto ratio = ratio_of(entry[number], unit)) family.push_back({number, *ratio});
  }
  return family;
}

// The shortest distance in memory becomes kStride, or an odd multiple of it.
int64_t unit_for(std::span<const Member> family, const Scales& scales) {
  int64_t parts = memory_map::kLineBytes;
  for (const Member& member : family) {
    const int64_t distance = member.ratio * scales[member.number];
    parts = std::min(parts, distance & -distance);
  }
  return static_cast<int64_t>(kStride) / parts;
}

}  // namespace

void relate_strides(std::span<const Instruction> code, const GeneralValues& entry,
                    const RegisterRoles& roles, LoopLayout& layout) {
  Scales scales = find_scales(code, roles);
  for (int step = 0; step < std::ssize(scales); ++step) {
    if (!roles.steps[step] || scales[step] == 0) continue;
    // The unit need not be one that the loop reads.
    std::vector<Member> family;
    int64_t direction = 1;
    for (const uint64_t unit : std::span(entry).first(scales.size())) {
      const std::optional<int64_t> ratio = ratio_of(entry[step], unit);
      if (!ratio) continue;
      std::vector<Member> multiples = multiples_of(unit, entry, scales);
      if (multiples.size() <= family.size()) continue;
      family = std::move(multiples);
      direction = *ratio < 0 ? -1 : 1;
    }
    if (family.size() < 2) continue;
    const int64_t unit = direction * unit_for(family, scales);
    for (const Member& member : family) {
      layout.registers[member.number] = unit * member.ratio;
      scales[member.number] = 0;
    }
  }
}

}  // namespace portent
