#pragma once

#include "advise/loop_facts.h"

namespace portent {

// Whether one iteration decides where the next one accesses memory, what it stores or how it
// branches: the position in a filter's output, the last value that was not zero, a saturating sum,
// a peak that decays.
bool carries_state_through_branches(const LoopFacts& facts);

}  // namespace portent
