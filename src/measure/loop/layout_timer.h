#pragma once

#include <vector>

#include "measure/loop/layout_run.h"

namespace portent {

// Times a loop with its data laid out in several ways, and gives the best first. Throws the first
// fault if no layout runs.
std::vector<TimedLayout> time_layouts(Stopwatch& stopwatch, const LoopBody& body,
                                      LayoutRecipe recipe);

bool two_fastest_agree(const std::vector<TimedLayout>& timed);

}  // namespace portent
