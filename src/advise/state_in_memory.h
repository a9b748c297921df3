#pragma once

#include "advise/loop_facts.h"

namespace portent {

// Whether memory ties an iteration to earlier ones in a way that this path's chains do not show: on
// another path, from too far back to delay it, or by a variable that only some paths change.
bool carries_state_through_memory(const LoopFacts& facts);

}  // namespace portent
