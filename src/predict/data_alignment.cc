#include "predict/data_alignment.h"

#include <algorithm>
#include <span>

namespace portent {
namespace {

// The bytes by which an access lies past the boundary that its instruction demands.
uint64_t illegal_offset(const Instruction& instruction, uint64_t address) {
  const bool demands = instruction.form->demands_alignment && instruction.memory;
  return demands ? address % instruction.memory->bytes : 0;
}

// The widest access tells most about their base.
void align_neighbours(const Body& body, std::span<const int> steps,
                      std::vector<TracedAccess>& accesses) {
  const auto offset_of = [&](int step) {
    return illegal_offset(*body.steps[step].instruction, accesses[step].address);
  };
  const uint64_t shift = offset_of(std::ranges::max(steps, {}, [&](int step) {
    return offset_of(step) == 0 ? 0 : body.steps[step].instruction->memory->bytes;
  }));
  for (const int step : steps) accesses[step].address -= shift;
}

}  // namespace

bool align_as_required(const Body& body, std::vector<TracedAccess>& accesses) {
  bool any_illegal = false;
  for (int step = 0; step < body.size() && !any_illegal; ++step) {
    any_illegal = illegal_offset(*body.steps[step].instruction, accesses[step].address) != 0;
  }
  if (!any_illegal) return false;

  std::vector<int> steps;
  for (int step = 0; step < body.size(); ++step) {
    const Instruction& instruction = *body.steps[step].instruction;
    // Globals lie near each other, yet each is aligned on its own.
    if (instruction.memory && instruction.memory->base) {
      steps.push_back(step);
    } else {
      accesses[step].address -= illegal_offset(instruction, accesses[step].address);
    }
  }
  const auto address_of = [&](int step) { return accesses[step].address; };
  std::ranges::sort(steps, {}, address_of);
  constexpr uint64_t kNear = 1 << 24;
  const auto are_apart = [&](int one, int next) {
    return address_of(next) - address_of(one) > kNear;
  };
  for (auto first = steps.begin(); first != steps.end();) {
    auto end = std::adjacent_find(first, steps.end(), are_apart);
    if (end != steps.end()) ++end;
    align_neighbours(body, {first, end}, accesses);
    first = end;
  }
  return true;
}

}  // namespace portent
