#include "compare/counter_step.h"

#include <cstdlib>

#include "isa/register_steps.h"

namespace portent {

int64_t counter_step(const Path& path) {
  int64_t smallest = 0;
  for (const std::optional<int64_t>& each : register_steps(path.code)) {
    const int64_t step = std::abs(each.value_or(0));
    if (step != 0 && (smallest == 0 || step < smallest)) smallest = step;
  }
  return smallest;
}

}  // namespace portent
