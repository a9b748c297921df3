#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/limits.h"
#include "flow/graph.h"
#include "flow/loops.h"

namespace portent {

// Paths are counted up to here, which a JSON number still holds exactly.
constexpr uint64_t kMaxPathCount = uint64_t{1} << 53;

// Blocks in the order in which they run.
using BlockPath = std::vector<int>;

// Where there are more paths than the limit: the longest, by count and by latency, and the
// shortest.
struct PathSet {
  // Longest first.
  std::vector<BlockPath> paths;
  // Saturates at 2^53, which JSON readers still hold exactly.
  uint64_t left_out = 0;
};

// The ways round a loop from its header back to it. A loop inside it runs once.
PathSet loop_paths(const FlowGraph& graph, const LoopForest& forest, int loop,
                   size_t limit = kMaxPaths);

// Those of them that pass none of the sorted blocks `avoided`. There may be none.
PathSet loop_paths_avoiding(const FlowGraph& graph, const LoopForest& forest, int loop,
                            std::span<const int> avoided);

// The ways from `start` to any of the blocks `ends`, never taking a branch back.
PathSet paths_between(const FlowGraph& graph, int start, std::span<const int> ends,
                      size_t limit = kMaxPaths);

// The way round a loop whose blocks have the largest sum of `weights`, which has one for each block
// of the graph.
BlockPath heaviest_loop_path(const FlowGraph& graph, const LoopForest& forest, int loop,
                             std::span<const double> weights);

std::vector<Instruction> instructions_on(const FlowGraph& graph, std::span<const int> blocks);

}  // namespace portent
