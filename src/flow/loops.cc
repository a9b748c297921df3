#include "flow/loops.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "flow/loop_detours.h"

// Havlak's algorithm ("Nesting of reducible and irreducible loops", TOPLAS 1997). Headers are taken
// in reverse depth-first order, so inner loops come first, and each loop found is collapsed into
// its header. In a reducible graph the result is the nest of natural loops that dominators give.

namespace portent {
namespace {

// Block b is below block a in the search if first[a] <= first[b] <= last[a].
struct SearchOrder {
  std::vector<int> blocks;
  std::vector<int> first;
  std::vector<int> last;
  // The block from which the search began. Landing pads and dead code begin their own.
  std::vector<int> root;

  bool is_below(int block, int above) const {
    return first[above] <= first[block] && first[block] <= last[above];
  }
};

SearchOrder search_depth_first(const FlowGraph& graph, const Detours& detours) {
  const std::vector<int> unset(graph.blocks.size(), -1);
  SearchOrder order{{}, unset, unset, unset};
  std::vector<std::pair<int, size_t>> stack;
  for (int root = 0; root < std::ssize(graph.blocks); ++root) {
    const auto visit = [&](int block) {
      if (order.first[block] >= 0) return;
      if (const auto detour = detours.find(block);
          detour != detours.end() && order.first[detour->second] < 0)
        block = detour->second;
      order.first[block] = static_cast<int>(order.blocks.size());
      order.root[block] = root;
      order.blocks.push_back(block);
      stack.emplace_back(block, 0);
    };
    for (visit(root); !stack.empty();) {
      auto& [block, next] = stack.back();
      if (next < graph.blocks[block].successors.size()) {
        visit(graph.blocks[block].successors[next++]);
      } else {
        order.last[block] = static_cast<int>(order.blocks.size()) - 1;
        stack.pop_back();
      }
    }
  }
  return order;
}

class LoopFinder {
 public:
  LoopFinder(const FlowGraph& graph, const Detours& detours)
      : graph_(graph),
        order_(search_depth_first(graph, detours)),
        merged_into_(graph.blocks.size()),
        loop_at_header_(graph.blocks.size(), -1),
        side_entries_(graph.blocks.size()) {
    std::iota(merged_into_.begin(), merged_into_.end(), 0);
  }

  // Inner loops first.
  std::vector<Loop> find() {
    for (const int block : std::views::reverse(order_.blocks)) {
      const auto from_below = [&](int from) { return order_.is_below(from, block); };
      if (std::ranges::any_of(graph_.blocks[block].predecessors, from_below)) collapse(block);
    }
    return std::move(loops_);
  }

 private:
  int representative(int block) {
    while (merged_into_[block] != block)
      block = merged_into_[block] = merged_into_[merged_into_[block]];
    return block;
  }

  void collapse(int header) {
    Loop loop{.header = header, .entry = header, .blocks = {header}};
    std::vector<int> members;
    const auto reach = [&](int from) {
      if (order_.root[from] != order_.root[header]) return;
      const int member = representative(from);
      if (!order_.is_below(member, header)) {
        loop.irreducible = true;
        side_entries_[header].push_back(member);
      } else if (member != header) {
        merged_into_[member] = header;
        members.push_back(member);
      }
    };
    for (const int from : graph_.blocks[header].predecessors) {
      if (order_.is_below(from, header)) reach(from);
    }
    while (!members.empty()) {
      const int member = members.back();
      members.pop_back();
      if (loop_at_header_[member] >= 0) {
        loop.children.push_back(loop_at_header_[member]);
      } else {
        loop.blocks.push_back(member);
      }
      for (const int from : graph_.blocks[member].predecessors) reach(from);
      for (const int from : std::exchange(side_entries_[member], {})) reach(from);
    }
    std::ranges::sort(loop.blocks);
    loop_at_header_[header] = static_cast<int>(loops_.size());
    loops_.push_back(std::move(loop));
  }

  const FlowGraph& graph_;
  SearchOrder order_;
  std::vector<int> merged_into_;
  std::vector<int> loop_at_header_;
  // For a header: the blocks that enter its loop elsewhere.
  std::vector<std::vector<int>> side_entries_;
  std::vector<Loop> loops_;
};

LoopForest number_from_outside_in(std::vector<Loop> found, size_t block_count) {
  LoopForest forest{{}, std::vector<int>(block_count, -1)};
  std::vector<bool> nested(found.size());
  for (const Loop& loop : found) {
    for (const int child : loop.children) nested[child] = true;
  }
  std::vector<int> stack;
  for (int i = 0; i < std::ssize(found); ++i) {
    if (!nested[i]) stack.push_back(i);
  }
  const auto last_first = [&](int a, int b) { return found[a].blocks[0] > found[b].blocks[0]; };
  std::ranges::sort(stack, last_first);
  while (!stack.empty()) {
    Loop loop = std::move(found[stack.back()]);
    stack.pop_back();
    const int number = static_cast<int>(forest.loops.size());
    std::ranges::sort(loop.children, last_first);
    for (const int child : std::exchange(loop.children, {})) {
      found[child].parent = number;
      found[child].depth = loop.depth + 1;
      stack.push_back(child);
    }
    if (loop.parent >= 0) forest.loops[loop.parent].children.push_back(number);
    for (const int block : loop.blocks) forest.loop_of_block[block] = number;
    forest.loops.push_back(std::move(loop));
  }
  return forest;
}

}  // namespace

bool LoopForest::holds(int loop, int block) const {
  int around = loop_of_block[block];
  while (around > loop) around = loops[around].parent;
  return around == loop;
}

std::vector<int> LoopForest::all_blocks(int loop) const {
  std::vector<int> blocks = loops[loop].blocks;
  for (size_t i = loop + 1; i < loops.size() && loops[i].depth > loops[loop].depth; ++i) {
    blocks.insert(blocks.end(), loops[i].blocks.begin(), loops[i].blocks.end());
  }
  std::ranges::sort(blocks);
  return blocks;
}

LoopForest find_loops(const FlowGraph& graph) {
  const auto find = [&](const Detours& detours) {
    return number_from_outside_in(LoopFinder(graph, detours).find(), graph.blocks.size());
  };
  LoopForest plain = find({});
  const Detours detours = find_detours(graph, plain);
  if (detours.empty()) return plain;
  LoopForest forest = find(detours);
  // The search has made a side entry of a loop's only one.
  for (const Loop& loop : plain.loops) {
    const auto detour = detours.find(loop.header);
    if (loop.irreducible || detour == detours.end() || detour->second < loop.header) continue;
    const int around = forest.loop_of_block[detour->second];
    if (around < 0 || forest.loops[around].header != detour->second) continue;
    forest.loops[around].entry = loop.header;
    forest.loops[around].irreducible = false;
  }
  return forest;
}

}  // namespace portent
