#pragma once

#include "measure/loop/loop_body.h"
#include "measure/loop/loop_layout.h"

namespace portent {

// A variable may be a stride by way of a copy, a shift or the frame, or an offset that is
// subtracted. A pointer's value there would leave L1 or the address space, so it gets a short one.
void shorten_distances(const LoopBody& body, LoopLayout& layout);

}  // namespace portent
