#pragma once

#include "advise/loop_facts.h"

namespace portent {

// Whether the chain folds values into a total by one associative operation, on every path of the
// loop, and nothing needs its partial results. It can then be split among several totals.
bool is_reduction(const LoopFacts& facts, const DataChain& chain);

}  // namespace portent
