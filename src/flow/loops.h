#pragma once

#include <vector>

#include "flow/graph.h"

namespace portent {

struct Loop {
  // The block through which it is entered. If it is irreducible, the first of them, or the jump of
  // the switch at whose cases it is entered.
  int header = 0;
  // The header, but for a loop that is entered at the top of an inner one. Its header is the block
  // behind that.
  int entry = 0;
  // Positions in LoopForest::loops.
  int parent = -1;
  std::vector<int> children;
  // 1 for an outermost loop.
  int depth = 1;
  // In address order, without the blocks of inner loops.
  std::vector<int> blocks;
  // Can be entered at more than one block.
  bool irreducible = false;

  bool innermost() const { return children.empty(); }
};

struct LoopForest {
  // Each loop comes before those that it holds, and siblings are in address order. Users see a
  // loop's position plus 1 as its number.
  std::vector<Loop> loops;
  // The innermost loop around each block, or -1.
  std::vector<int> loop_of_block;

  // Itself or in an inner loop.
  bool holds(int loop, int block) const;
  // The blocks of a loop and of all loops in it, in address order.
  std::vector<int> all_blocks(int loop) const;
};

LoopForest find_loops(const FlowGraph& graph);

}  // namespace portent
