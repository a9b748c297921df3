#include "flow/paths.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace portent {
namespace {

// Typical latencies, for choosing the paths worth analysing on any core.
constexpr double kDivisionWeight = 16;
constexpr double kArithmeticWeight = 4;

// Part of a graph without its back edges. Nodes are positions in `blocks`.
struct AcyclicGraph {
  // Sorted.
  std::vector<int> blocks;
  std::vector<std::vector<int>> successors;
  std::vector<bool> is_end;
  // The nodes that can be reached, each after its successors; so the start is last.
  std::vector<int> order;

  int node_of(int block) const {
    const auto found = std::ranges::lower_bound(blocks, block);
    return found != blocks.end() && *found == block ? static_cast<int>(found - blocks.begin()) : -1;
  }
};

AcyclicGraph cut_back_edges(const FlowGraph& graph, std::vector<int> blocks, int start,
                            std::span<const int> ends) {
  enum class State : uint8_t { New, Open, Done };
  const size_t size = blocks.size();
  AcyclicGraph dag{std::move(blocks), std::vector<std::vector<int>>(size), std::vector<bool>(size)};
  for (const int end : ends) {
    if (const int node = dag.node_of(end); node >= 0) dag.is_end[node] = true;
  }
  std::vector<State> state(size);
  std::vector<std::pair<int, size_t>> stack{{dag.node_of(start), 0}};
  while (!stack.empty()) {
    auto& [node, next] = stack.back();
    state[node] = State::Open;
    const std::vector<int>& successors = graph.blocks[dag.blocks[node]].successors;
    if (next == successors.size()) {
      state[node] = State::Done;
      dag.order.push_back(node);
      stack.pop_back();
      continue;
    }
    const int to = dag.node_of(successors[next++]);
    if (to < 0 || state[to] == State::Open) continue;
    dag.successors[node].push_back(to);
    if (state[to] == State::New) stack.emplace_back(to, 0);
  }
  return dag;
}

AcyclicGraph loop_body(const FlowGraph& graph, const LoopForest& forest, int loop) {
  const int header = forest.loops[loop].header;
  return cut_back_edges(graph, forest.all_blocks(loop), header, graph.blocks[header].predecessors);
}

uint64_t count_paths(const AcyclicGraph& dag) {
  std::vector<uint64_t> count(dag.blocks.size());
  for (const int node : dag.order) {
    count[node] = dag.is_end[node] ? 1 : 0;
    for (const int to : dag.successors[node]) {
      count[node] = std::min(count[node] + count[to], kMaxPathCount);
    }
  }
  return count[dag.order.back()];
}

// Each node keeps its heaviest ways to an end, as continuations of those of its successors.
std::vector<BlockPath> heaviest_paths(const AcyclicGraph& dag, size_t limit,
                                      const std::function<double(int)>& weight_of_block) {
  struct Way {
    double weight = 0;
    int next = -1;
    size_t rank = 0;
  };
  std::vector<std::vector<Way>> ways(dag.blocks.size());
  for (const int node : dag.order) {
    std::vector<Way>& own = ways[node];
    const double weight = weight_of_block(dag.blocks[node]);
    if (dag.is_end[node]) own.push_back({weight});
    for (const int to : dag.successors[node]) {
      for (size_t rank = 0; rank < ways[to].size(); ++rank) {
        own.push_back({weight + ways[to][rank].weight, to, rank});
      }
    }
    if (own.size() > 1) std::ranges::stable_sort(own, std::greater(), &Way::weight);
    own.resize(std::min(own.size(), limit));
  }
  const int start = dag.order.back();
  std::vector<BlockPath> paths;
  for (Way way : ways[start]) {
    BlockPath& path = paths.emplace_back(1, dag.blocks[start]);
    for (; way.next >= 0; way = ways[way.next][way.rank]) path.push_back(dag.blocks[way.next]);
  }
  return paths;
}

// `arithmetic_weight` is for a multiplication or for floating-point arithmetic.
double block_length(const FlowGraph& graph, int block, double arithmetic_weight) {
  double length = 0;
  for (const Instruction& instruction : graph.code(block)) {
    switch (instruction.form->operation) {
      case Operation::Divide:
      case Operation::SquareRoot: length += kDivisionWeight; break;
      case Operation::Multiply:
      case Operation::MultiplyAdd:
      case Operation::Convert: length += arithmetic_weight; break;
      case Operation::Add:
        length += instruction.form->floating_point ? arithmetic_weight : 1;
        break;
      default: length += 1;
    }
  }
  return length;
}

PathSet choose_paths(const FlowGraph& graph, const AcyclicGraph& dag, size_t limit) {
  const auto longest = [&](size_t count, double arithmetic_weight, double sign) {
    return heaviest_paths(dag, count, [&](int block) {
      return sign * block_length(graph, block, arithmetic_weight);
    });
  };
  PathSet set{longest(limit, 1, 1)};
  set.left_out = count_paths(dag) - set.paths.size();
  if (set.left_out == 0 || limit < 3) return set;
  // The longest paths are much alike, so the last places go to the one that is longest by latency
  // and to the shortest.
  const BlockPath extremes[] = {longest(1, kArithmeticWeight, 1)[0], longest(1, 1, -1)[0]};
  for (size_t index = 0; index < 2; ++index) {
    const auto place = set.paths.end() - 2 + static_cast<ptrdiff_t>(index);
    const auto found = std::ranges::find(set.paths, extremes[index]);
    if (found == set.paths.end()) {
      *place = extremes[index];
    } else if (found > place) {
      std::iter_swap(found, place);
    }
  }
  return set;
}

}  // namespace

PathSet loop_paths(const FlowGraph& graph, const LoopForest& forest, int loop, size_t limit) {
  return choose_paths(graph, loop_body(graph, forest, loop), limit);
}

PathSet loop_paths_avoiding(const FlowGraph& graph, const LoopForest& forest, int loop,
                            std::span<const int> avoided) {
  const auto is_avoided = [&](int block) { return std::ranges::binary_search(avoided, block); };
  const int header = forest.loops[loop].header;
  if (is_avoided(header)) return {};
  std::vector<int> blocks = forest.all_blocks(loop);
  std::erase_if(blocks, is_avoided);
  const std::vector<int>& ends = graph.blocks[header].predecessors;
  return choose_paths(graph, cut_back_edges(graph, std::move(blocks), header, ends), kMaxPaths);
}

PathSet paths_between(const FlowGraph& graph, int start, std::span<const int> ends, size_t limit) {
  std::vector<int> blocks(graph.blocks.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  return choose_paths(graph, cut_back_edges(graph, std::move(blocks), start, ends), limit);
}

BlockPath heaviest_loop_path(const FlowGraph& graph, const LoopForest& forest, int loop,
                             std::span<const double> weights) {
  const auto weight_of = [&](int block) { return weights[block]; };
  return heaviest_paths(loop_body(graph, forest, loop), 1, weight_of).at(0);
}

std::vector<Instruction> instructions_on(const FlowGraph& graph, std::span<const int> blocks) {
  size_t count = 0;
  for (const int block : blocks) count += graph.blocks[block].count;
  std::vector<Instruction> code;
  code.reserve(count);
  for (const int block : blocks) {
    code.insert(code.end(), graph.code(block).begin(), graph.code(block).end());
  }
  return code;
}

}  // namespace portent
