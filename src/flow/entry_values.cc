#include "flow/entry_values.h"

#include <algorithm>
#include <bitset>
#include <ranges>
#include <utility>

#include "flow/spill_slots.h"
#include "isa/calling_convention.h"

namespace portent {
namespace {

using GeneralSet = std::bitset<std::tuple_size_v<GeneralValues>>;

GeneralSet generals_written(const Instruction& instruction) {
  GeneralSet written;
  const auto add = [&](Register reg) {
    if (reg.file() == RegisterFile::General) written.set(reg.number());
  };
  for (const Write& write : instruction.writes) add(write.reg);
  if (instruction.is_call()) std::ranges::for_each(results_of_call(instruction), add);
  return written;
}

void forget_values(GeneralSet registers, uint64_t seed, GeneralValues& values) {
  for (auto left = static_cast<uint32_t>(registers.to_ulong()); left != 0; left &= left - 1) {
    const int number = std::countr_zero(left);
    values[number] = unknown_value(combine_seeds(combine_seeds(seed, 0), number));
  }
}

// The digest of a register's differences on the edges into a block stays 0 while they all are.
void add_difference(uint64_t& digest, int from, uint64_t difference) {
  if (difference != 0)
    digest = combine_seeds(unknown_value(combine_seeds(digest, from)), difference);
}

// By equal amounts where the digests are equal, and not at all where they are 0.
void move_by_unknowns(const GeneralValues& digests, uint64_t seed, GeneralValues& values) {
  for (size_t number = 0; number < values.size(); ++number) {
    if (digests[number] != 0)
      values[number] += unknown_value(combine_seeds(combine_seeds(seed, 1), digests[number]));
  }
}

std::vector<GeneralSet> written_in_loops(const FlowGraph& graph, const LoopForest& forest) {
  std::vector<GeneralSet> written(forest.loops.size());
  for (size_t loop = forest.loops.size(); loop-- > 0;) {
    for (const int block : forest.loops[loop].blocks) {
      for (const Instruction& each : graph.code(block)) written[loop] |= generals_written(each);
    }
    if (const int parent = forest.loops[loop].parent; parent >= 0) written[parent] |= written[loop];
  }
  return written;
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

// Registers that are as far apart on every way in stay so.
GeneralValues merge_values(const FlowGraph& graph, int block,
                           std::span<const std::optional<GeneralValues>> at_ends) {
  const uint64_t seed = ~(2 * static_cast<uint64_t>(block));
  std::optional<GeneralValues> merged;
  GeneralValues differences{};
  for (const int from : graph.blocks[block].predecessors) {
    const std::optional<GeneralValues>& values = at_ends[from];
    if (!values) continue;
    if (!merged) {
      merged = values;
      continue;
    }
    for (size_t number = 0; number < differences.size(); ++number) {
      add_difference(differences[number], from, (*values)[number] - (*merged)[number]);
    }
  }
  GeneralValues values = merged.value_or(GeneralValues());
  if (!merged) forget_values(~GeneralSet(), seed, values);
  move_by_unknowns(differences, seed, values);
  return values;
}

// Registers that every trip of a loop moves by the same amount keep their distance, as the
// pointers to two rows do. All are first taken to stay put, and are told apart until that holds.
class EntryTracer {
 public:
  EntryTracer(const FlowGraph& graph, const LoopForest& forest, int granules)
      : graph_(graph),
        forest_(forest),
        granules_(granules),
        spills_(graph.instructions),
        order_(blocks_in_postorder(graph)),
        at_entries_(forest.loops.size()),
        at_headers_(forest.loops.size()),
        groups_(forest.loops.size()) {}

  std::vector<std::optional<GeneralValues>> run() {
    constexpr int kMostPasses = 8;
    for (int pass = 0; pass < kMostPasses; ++pass) {
      follow_blocks();
      // What a loop does matters only to other loops.
      if (forest_.loops.size() == 1 || !split_groups()) return std::move(at_entries_);
    }
    set_written_registers_apart();
    follow_blocks();
    return std::move(at_entries_);
  }

 private:
  void follow_blocks() {
    at_ends_.assign(graph_.blocks.size(), std::nullopt);
    spills_.forget();
    for (const int block : std::views::reverse(order_)) {
      GeneralValues values = merge_values(graph_, block, at_ends_);
      const uint64_t seed = ~(2 * static_cast<uint64_t>(block) + 1);
      const int loop = forest_.loop_of_block[block];
      const auto is_to_come = [&](int from) {
        return !at_ends_[from] && !graph_.blocks[from].padding;
      };
      if (loop >= 0 && forest_.loops[loop].header == block && !forest_.loops[loop].irreducible) {
        at_entries_[loop] = values;
        move_by_unknowns(groups_[loop], seed, values);
        at_headers_[loop] = values;
      } else if (std::ranges::any_of(graph_.blocks[block].predecessors, is_to_come)) {
        forget_values(~GeneralSet(), seed, values);
      }
      for (const Instruction& each : graph_.code(block)) {
        const std::optional<uint64_t> reloaded = spills_.follow(each, values);
        advance_values({&each, 1}, values, granules_);
        if (reloaded) values[each.writes[0].reg.number()] = *reloaded;
      }
      at_ends_[block] = values;
    }
  }

  bool is_in_loop(int block, int loop) const {
    int around = forest_.loop_of_block[block];
    while (around > loop) around = forest_.loops[around].parent;
    return around == loop;
  }

  // Returns whether any were split.
  bool split_groups() {
    bool split = false;
    for (int loop = 0; loop < std::ssize(forest_.loops); ++loop) {
      if (!at_entries_[loop]) continue;
      GeneralValues steps = groups_[loop];
      for (const int from : graph_.blocks[forest_.loops[loop].header].predecessors) {
        if (!at_ends_[from] || !is_in_loop(from, loop)) continue;
        for (size_t number = 0; number < steps.size(); ++number) {
          add_difference(steps[number], from,
                         (*at_ends_[from])[number] - at_headers_[loop][number]);
        }
      }
      for (size_t number = 0; number < steps.size(); ++number) {
        if (steps[number] == 0) continue;
        const uint64_t group = 1 + (std::ranges::find(steps, steps[number]) - steps.begin());
        split |= std::exchange(groups_[loop][number], group) != group;
      }
    }
    return split;
  }

  void set_written_registers_apart() {
    const std::vector<GeneralSet> written = written_in_loops(graph_, forest_);
    for (size_t loop = 0; loop < written.size(); ++loop) {
      for (size_t number = 0; number < written[loop].size(); ++number) {
        groups_[loop][number] = written[loop][number] ? number + 1 : 0;
      }
    }
  }

  const FlowGraph& graph_;
  const LoopForest& forest_;
  int granules_;
  SpillSlots spills_;
  std::vector<int> order_;
  std::vector<std::optional<GeneralValues>> at_ends_;
  // By loop: in its first trip, and in any trip.
  std::vector<std::optional<GeneralValues>> at_entries_;
  std::vector<GeneralValues> at_headers_;
  // By loop and register: equal for those that move together, and 0 for those that stay put.
  std::vector<GeneralValues> groups_;
};

}  // namespace

void advance_values(std::span<const Instruction> code, GeneralValues& values, int granules) {
  const auto is_general = [](Register reg) { return reg.file() == RegisterFile::General; };
  const auto term = [&](Register reg) { return is_general(reg) ? values[reg.number()] : 0; };
  for (const Instruction& instruction : code) {
    const std::optional<LinearUpdate>& linear = instruction.linear;
    const bool follows = linear && !linear->second_is_memory && is_general(linear->destination);
    const uint64_t sum = follows ? term(linear->first) * linear->first_factor +
                                       term(linear->second) * linear->second_factor +
                                       linear->constant_with(granules)
                                 : 0;
    forget_values(generals_written(instruction), instruction.address, values);
    if (follows) values[linear->destination.number()] = sum + instruction.bytes_popped_by_callee();
  }
}

std::vector<std::optional<GeneralValues>> find_entry_values(const FlowGraph& graph,
                                                            const LoopForest& forest,
                                                            int granules) {
  if (forest.loops.empty()) return {};
  return EntryTracer(graph, forest, granules).run();
}

}  // namespace portent
