#pragma once

#include "advise/loop_facts.h"

namespace portent {

// Whether the path that one iteration takes decides where the next one accesses memory, or what it
// stores: the position in a filter's output, or the last value that was not zero.
bool carries_state_through_branches(const LoopFacts& facts);

}  // namespace portent
