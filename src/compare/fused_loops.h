#pragma once

#include <span>
#include <vector>

#include "compare/match.h"

namespace portent {

// Finds each new loop that does the work of its old one and of a removed one beside that, and sets
// its `fused`. The pairs and the new build's remainders are those of one function.
void find_fused_loops(std::vector<LoopPair>& pairs, std::span<const LoopTraits> remainders);

}  // namespace portent
