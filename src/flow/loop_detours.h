#pragma once

#include <map>

#include "flow/loops.h"

namespace portent {

// For some blocks, another block of their loop that the search is to enter first.
using Detours = std::map<int, int>;

// Where the first block that a search meets makes a poor header. `forest` was found without any.
Detours find_detours(const FlowGraph& graph, const LoopForest& forest);

}  // namespace portent
