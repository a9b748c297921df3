#pragma once

#include <span>
#include <vector>

#include "analysis/region.h"
#include "flow/graph.h"

namespace portent {

// A compiler takes a square root by an instruction, and for a negative argument also calls sqrt, to
// set errno. Returns those of `blocks` that make such a call, sorted.
std::vector<int> find_errno_calls(const Image& image, const FlowGraph& graph,
                                  std::span<const int> blocks);

// For a region whose paths avoid those blocks.
void note_errno_calls(const Image& image, const FlowGraph& graph, std::span<const int> blocks,
                      Region& region);

}  // namespace portent
