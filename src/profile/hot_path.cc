#include "profile/hot_path.h"

#include <algorithm>

#include "analysis/region_builder.h"
#include "isa/control.h"
#include "model/pipeline.h"
#include "predict/predict.h"

// Samples count time, not visits, and a rare block has a few too; so the path with the most samples
// would take in every optional block. Instead, the cheapest way round shows how many samples a
// cycle of work draws, and each block is charged a part of what it would draw if it always ran.

namespace portent {
namespace {

// A block that seems to run in fewer of the iterations than this is avoided. It is below a half
// because samples bunch, and the cheapest way round also collects the loop's stalls.
constexpr double kLeastShareOfIterations = 0.25;

double sum_along(const BlockPath& path, std::span<const double> by_block) {
  double sum = 0;
  for (const int block : path) sum += by_block[block];
  return sum;
}

bool ends_in_divider(const FlowGraph& graph, int block) {
  const Operation last = graph.code(block).back().form->operation;
  return last == Operation::Divide || last == Operation::SquareRoot;
}

// A sample lands behind the instruction that took the time. Those on a block's first instruction
// are therefore shared among the blocks that lead to it, in proportion to their other samples. If
// none has any, they go to one that ends in a division or a root.
std::vector<double> samples_by_block(const FunctionFlow& flow, int loop,
                                     const LoopSamples& samples) {
  const FlowGraph& graph = flow.graph;
  std::vector<double> on_entry(graph.blocks.size());
  std::vector<double> within(graph.blocks.size());
  for (const auto& [address, place] : samples) {
    const int block = graph.block_at(address);
    const bool is_of_earlier =
        address == graph.range(block).begin && !graph.code(block).front().has(Trait::Repeated);
    (is_of_earlier ? on_entry : within)[block] += static_cast<double>(place->samples);
  }
  std::vector<double> drawn = within;
  for (const int block : flow.forest.loops[loop].blocks) {
    std::vector<int> sources = graph.blocks[block].predecessors;
    std::erase_if(sources, [&](int from) { return flow.forest.loop_of_block[from] != loop; });
    const double evidence = sum_along(sources, within);
    const auto slow =
        std::ranges::find_if(sources, [&](int from) { return ends_in_divider(graph, from); });
    if (evidence == 0) drawn[slow == sources.end() ? block : *slow] += on_entry[block];
    for (const int from : sources) {
      if (evidence > 0) drawn[from] += on_entry[block] * within[from] / evidence;
    }
  }
  return drawn;
}

double samples_in_callees(const CalleeSamples& callees, AddressRange block) {
  double sum = 0;
  for (auto call = callees.lower_bound(block.begin);
       call != callees.end() && call->first < block.end; ++call) {
    sum += static_cast<double>(call->second);
  }
  return sum;
}

struct LikeliestPath {
  BlockPath blocks;
  // One of them is there for the time that it takes, not for how often it runs.
  bool has_rare_block = false;
};

LikeliestPath likeliest_path(const FunctionFlow& flow, int loop, const LoopEvidence& evidence,
                             const Core& core) {
  const FlowGraph& graph = flow.graph;
  std::vector<int> blocks = flow.forest.all_blocks(loop);
  if (blocks.size() == 1) return {blocks};
  const std::vector<double> drawn = samples_by_block(flow, loop, evidence.samples);
  const double total = sum_along(blocks, drawn);
  std::vector<double> cycles(graph.blocks.size());
  std::vector<double> weights(graph.blocks.size());
  for (const int block : blocks) {
    cycles[block] = bound_resources(core, graph.code(block)).estimate.cycles;
    weights[block] = -cycles[block];
  }
  const BlockPath cheapest = heaviest_loop_path(graph, flow.forest, loop, weights);
  const double samples_per_cycle =
      (sum_along(cheapest, drawn) + 1) / std::max(sum_along(cheapest, cycles), 1.0);
  for (const int block : blocks) {
    // Whatever its cost, a block that holds half of the time is on the path.
    weights[block] =
        drawn[block] -
        std::min(kLeastShareOfIterations * samples_per_cycle * cycles[block], total / 2);
    // So is one that half of the samples are about to run.
    if (const auto first = evidence.samples.find(graph.range(block).begin);
        first != evidence.samples.end() && 2 * static_cast<double>(first->second->samples) >= total)
      weights[block] = std::max(weights[block], total / 2);
    // Padding before an inner loop draws no samples, however often it runs.
    if (std::ranges::all_of(graph.code(block), is_filler)) weights[block] = drawn[block];
    // The callee's time is in no block's cycles, so a call that drew nothing would seem cheap.
    const bool calls = std::ranges::any_of(graph.code(block), &Instruction::is_call);
    if (calls && drawn[block] == 0) weights[block] = -total;
    const double below = samples_in_callees(*evidence.callees, graph.range(block));
    if (below > kLeastShareOfIterations * total) weights[block] = std::max(weights[block], 1.0);
  }
  // An inner loop's samples do not tell how often it is entered, so the blocks around it decide.
  for (const int child : evidence.sampled_children) {
    for (const int block : flow.forest.all_blocks(child)) weights[block] = 0;
    weights[flow.forest.loops[child].header] = 1;
  }
  const BlockPath path = heaviest_loop_path(graph, flow.forest, loop, weights);
  const auto is_rare = [&](int block) {
    return drawn[block] > total / 2 &&
           drawn[block] < kLeastShareOfIterations * samples_per_cycle * cycles[block];
  };
  return {path, std::ranges::any_of(path, is_rare)};
}

// A core retires several instructions at once, and a sample lands only on the first.
bool may_run_unseen(const FlowGraph& graph, int block, const LoopSamples& samples,
                    const Core& core) {
  const AddressRange range = graph.range(block);
  const auto sampled = samples.lower_bound(range.begin);
  return (sampled == samples.end() || sampled->first >= range.end) &&
         std::ssize(graph.code(block)) < core.pipeline().rename.retire_width &&
         std::ranges::none_of(graph.code(block), &Instruction::is_call);
}

bool passes_unseen_block(const FunctionFlow& flow, int loop, BlockPath path,
                         const LoopSamples& samples, const Core& core) {
  std::ranges::sort(path);
  const auto is_on_path = [&](int block) { return std::ranges::binary_search(path, block); };
  return std::ranges::any_of(flow.forest.loops[loop].blocks, [&](int block) {
    const BasicBlock& links = flow.graph.blocks[block];
    return !is_on_path(block) && std::ranges::any_of(links.predecessors, is_on_path) &&
           std::ranges::any_of(links.successors, is_on_path) &&
           may_run_unseen(flow.graph, block, samples, core);
  });
}

}  // namespace

Region hot_path_region(const Program& program, const FunctionFlow& flow, int loop,
                       const LoopEvidence& evidence, const Core& core) {
  Region region{.name = flow.loop_id(loop),
                .function = flow.name,
                .loop_id = flow.loop_id(loop),
                .kind = RegionKind::Loop};
  const auto [path, has_rare_block] = likeliest_path(flow, loop, evidence, core);
  set_loop_paths(program, flow, loop, {{path}}, region);
  if (!flow.forest.loops[loop].innermost()) {
    region.notes.emplace_back(enters_inner_loop(flow, loop, region.paths[0])
                                  ? "The loops inside it count as running once."
                                  : "This path passes by the loops inside it.");
  } else if (has_rare_block) {
    region.notes.emplace_back(
        "This path takes a block that holds over half of the loop's time, but seems to run in few "
        "of its iterations. The average iteration is then quicker.");
  } else if (passes_unseen_block(flow, loop, path, evidence.samples, core)) {
    region.notes.emplace_back(
        "This path passes by a block that drew no samples, but is so short that it may have run "
        "all the same. `portent analyze --loop` predicts each path.");
  }
  return region;
}

bool enters_inner_loop(const FunctionFlow& flow, int loop, const Path& path) {
  return std::ranges::any_of(path.code, [&](const Instruction& each) {
    return flow.forest.loop_of_block[flow.graph.block_at(each.address)] != loop;
  });
}

}  // namespace portent
