#include "flow/step_scale.h"

#include <algorithm>
#include <bit>

#include "isa/stand_in.h"
#include "isa/upper_half.h"

namespace portent {
namespace {

constexpr int kLongestStepShift = 8;

// The factors of two in a step, beyond those that every stand-in has.
int shift_of_step(uint64_t step) {
  const int own = neighbourhood_of(step) == 0 ? 0 : std::countr_zero(unknown_value(0));
  return std::clamp(std::countr_zero(step) - own, 0, kLongestStepShift);
}

}  // namespace

StepScale StepScale::of(uint64_t step, std::span<const uint64_t> steps) {
  const StepScale upper{shift_of_step(from_upper_half(step)), true};
  const auto is_its_index = [&](uint64_t other) {
    return StepScale{shift_of_step(other)}.removed_from(other) == upper.removed_from(step);
  };
  return std::ranges::any_of(steps, is_its_index) ? upper : StepScale{shift_of_step(step)};
}

bool StepScale::fits(uint64_t step) const {
  return shift_of_step(is_upper ? from_upper_half(step) : step) >= shift;
}

uint64_t StepScale::removed_from(uint64_t step) const {
  // The scale has pushed out the top bits.
  constexpr uint64_t kLostBits = ~(UINT64_MAX >> kLongestStepShift);
  return step == 0 ? 0 : (is_upper ? from_upper_half(step) : step) >> shift | kLostBits;
}

uint64_t StepScale::applied_to(uint64_t distance) const {
  return (is_upper ? to_upper_half(distance) : distance) << shift;
}

}  // namespace portent
