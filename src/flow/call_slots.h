#pragma once

#include "flow/graph.h"

namespace portent {

// Rust, and C with -fno-plt, load a callee from its slot, often before the loop that calls it. Sets
// the target of each call through a register to that slot, if all ways to the call load the same
// one.
void find_slots_of_calls(FlowGraph& graph);

}  // namespace portent
