#include "flow/entry_values.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "flow/advance_values.h"
#include "flow/frame_slots.h"
#include "flow/pointer_origins.h"
#include "flow/step_scale.h"

namespace portent {
namespace {

// One for each variable of EntryValues.
using Digests = std::vector<uint64_t>;

// The digest of a variable's differences on the edges into a block stays 0 while they all are.
void add_difference(uint64_t& digest, int from, uint64_t difference) {
  if (difference != 0)
    digest = combine_seeds(unknown_value(combine_seeds(digest, from)), difference);
}

// How far a variable has moved: equally where the digests are equal, and not at all where one is 0.
uint64_t unknown_distance(uint64_t digest, uint64_t seed) {
  return digest == 0 ? 0 : unknown_value(combine_seeds(combine_seeds(seed, 1), digest));
}

// Each block but the padding, after all its successors except those that close a loop.
std::vector<int> blocks_in_postorder(const FlowGraph& graph) {
  std::vector<int> order;
  std::vector<bool> seen(graph.blocks.size());
  std::vector<std::pair<int, size_t>> stack;
  for (int root = 0; root < std::ssize(graph.blocks); ++root) {
    if (seen[root] || graph.blocks[root].padding) continue;
    seen[root] = true;
    for (stack.emplace_back(root, 0); !stack.empty();) {
      auto& [block, next] = stack.back();
      const std::vector<int>& successors = graph.blocks[block].successors;
      if (next == successors.size()) {
        order.push_back(block);
        stack.pop_back();
      } else if (const int to = successors[next++]; !seen[to]) {
        seen[to] = true;
        stack.emplace_back(to, 0);
      }
    }
  }
  return order;
}

// Variables that every trip of a loop moves by the same amount keep their distance, as the
// pointers to two rows do, and an index keeps up with a pointer that moves 2, 4 or 8 times as far.
// All are first taken to stay put, and are told apart until that holds.
class EntryTracer {
 public:
  EntryTracer(const FlowGraph& graph, const LoopForest& forest, int granules)
      : graph_(graph),
        forest_(forest),
        granules_(granules),
        order_(blocks_in_postorder(graph)),
        at_entries_(forest.loops.size()) {}

  std::vector<std::optional<EntryValues>> run() {
    settle_values();
    const PointerOrigins origins(graph_.instructions, values_at_root(0));
    for (size_t loop = 0; loop < at_entries_.size(); ++loop) {
      const Loop& shape = forest_.loops[loop];
      std::optional<EntryValues>& values = at_entries_[loop];
      if (values && shape.innermost() && shape.blocks.size() == 1)
        values->shows_alignment =
            origins.explain_addresses(graph_.code(shape.header), *values, granules_);
    }
    return std::move(at_entries_);
  }

 private:
  // A block that later ones lead back to.
  struct Top {
    std::vector<int> ways_back;
    // In any trip.
    EntryValues values;
    // Equal for the variables that move together, and 0 for those that stay put.
    Digests groups;
    // Each moves by its group's distance, at this scale.
    std::vector<StepScale> scales;
  };

  void settle_values() {
    FrameSlots slots(graph_.instructions);
    follow_blocks(&slots);
    frame_ = slots.words();
    if (!frame_.empty()) follow_blocks();
    // What a loop does matters only to other loops.
    if (forest_.loops.size() == 1) return;
    constexpr int kMostPasses = 12;
    for (int pass = 0; pass < kMostPasses; ++pass) {
      if (!split_groups()) return;
      follow_blocks();
    }
    for (auto& [block, top] : tops_) std::iota(top.groups.begin(), top.groups.end(), 1);
    follow_blocks();
  }

  EntryValues values_at_root(int block) const {
    EntryValues values{.frame = frame_};
    for (size_t number = 0; number < values.registers.size(); ++number)
      values[number] = unknown_value(
          combine_seeds(combine_seeds(~(2 * static_cast<uint64_t>(block)), 0), number));
    return values;
  }

  // Variables that are as far apart on every way in stay so.
  EntryValues merge_ways_in(int block) const {
    const uint64_t seed = ~(2 * static_cast<uint64_t>(block));
    const EntryValues* first = nullptr;
    Digests differences;
    for (const int from : graph_.blocks[block].predecessors) {
      if (!at_ends_[from]) continue;
      if (first) {
        differences.resize(first->size());
        for (size_t number = 0; number < differences.size(); ++number)
          add_difference(differences[number], from, (*at_ends_[from])[number] - (*first)[number]);
      } else {
        first = &*at_ends_[from];
      }
    }
    EntryValues values = first ? *first : values_at_root(block);
    for (size_t number = 0; number < differences.size(); ++number)
      values[number] += unknown_distance(differences[number], seed);
    for (const int from : graph_.blocks[block].predecessors) {
      if (!at_ends_[from]) continue;
      values.recent.erase_if([&](const FrameWord& word) {
        return std::ranges::count(at_ends_[from]->recent, word) == 0;
      });
    }
    return values;
  }

  void allow_for_ways_back(int block, EntryValues& values) {
    std::vector<int> ways_back;
    for (const int from : graph_.blocks[block].predecessors) {
      if (!at_ends_[from] && !graph_.blocks[from].padding) ways_back.push_back(from);
    }
    if (ways_back.empty()) return;
    values.recent.clear();
    Top& top = tops_[block];
    top.ways_back = std::move(ways_back);
    top.groups.resize(values.size());
    top.scales.resize(values.size());
    const uint64_t seed = ~(2 * static_cast<uint64_t>(block) + 1);
    for (size_t number = 0; number < values.size(); ++number)
      values[number] += top.scales[number].applied_to(unknown_distance(top.groups[number], seed));
    top.values = values;
  }

  void follow_blocks(FrameSlots* slots = nullptr) {
    at_ends_.assign(graph_.blocks.size(), std::nullopt);
    for (const int block : std::views::reverse(order_)) {
      EntryValues values = merge_ways_in(block);
      const int loop = forest_.loop_of_block[block];
      if (loop >= 0 && forest_.loops[loop].header == block) at_entries_[loop] = values;
      allow_for_ways_back(block, values);
      for (const Instruction& each : graph_.code(block)) {
        if (slots) slots->note(each, values.registers);
        advance_values({&each, 1}, values, granules_);
      }
      at_ends_[block] = std::move(values);
    }
  }

  // Those on one way back. Returns whether a variable has lost its scale.
  bool add_steps(int from, Top& top, Digests& digests) const {
    std::vector<uint64_t> steps(digests.size());
    for (size_t number = 0; number < steps.size(); ++number)
      steps[number] = (*at_ends_[from])[number] - top.values[number];
    bool lost_scale = false;
    for (size_t number = 0; number < steps.size(); ++number) {
      if (steps[number] == 0) continue;
      StepScale& scale = top.scales[number];
      if (digests[number] == 0) scale = StepScale::of(steps[number], steps);
      if (!scale.fits(steps[number])) {
        add_difference(digests[number], from, combine_seeds(scale.shift, scale.is_upper));
        scale = {};
        lost_scale = true;
      }
      add_difference(digests[number], from, scale.removed_from(steps[number]));
    }
    return lost_scale;
  }

  // Returns whether any were split.
  bool split_groups() {
    bool split = false;
    for (auto& [block, top] : tops_) {
      Digests steps = top.groups;
      for (const int from : top.ways_back) split |= add_steps(from, top, steps);
      for (size_t number = 0; number < steps.size(); ++number) {
        if (steps[number] == 0) continue;
        const uint64_t group = 1 + (std::ranges::find(steps, steps[number]) - steps.begin());
        split |= std::exchange(top.groups[number], group) != group;
      }
    }
    return split;
  }

  const FlowGraph& graph_;
  const LoopForest& forest_;
  int granules_;
  std::vector<int> order_;
  std::vector<FrameWord> frame_;
  std::vector<std::optional<EntryValues>> at_ends_;
  // By loop, in its first trip.
  std::vector<std::optional<EntryValues>> at_entries_;
  std::map<int, Top> tops_;
};

}  // namespace

std::vector<std::optional<EntryValues>> find_entry_values(const FlowGraph& graph,
                                                          const LoopForest& forest, int granules) {
  if (forest.loops.empty()) return {};
  return EntryTracer(graph, forest, granules).run();
}

}  // namespace portent
