#include "flow/loop_detours.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>

#include "isa/register_steps.h"

namespace portent {
namespace {

// Clang copies a switch's jump in front of its loop, which is then entered at every case. With one
// case as the header, the others would make an inner loop without it.
Detours find_switches_entered_at_cases(const FlowGraph& graph, const LoopForest& forest) {
  Detours detours;
  for (int number = 0; number < std::ssize(forest.loops); ++number) {
    const Loop& loop = forest.loops[number];
    if (!loop.irreducible || loop.innermost()) continue;
    auto jumps =
        graph.blocks[loop.header].predecessors | std::views::filter([&](int block) {
          return graph.code(block).back().flow == Flow::IndirectJump && forest.holds(number, block);
        });
    if (!jumps.empty() && std::next(jumps.begin()) == jumps.end())
      detours[loop.header] = jumps.front();
  }
  return detours;
}

// The exit test of a counted loop.
struct Count {
  Register counter;
  int64_t step = 0;
  // The other registers of the test that the loop leaves alone.
  std::vector<Register> bounds;
  std::optional<MemoryAccess> bound_in_memory;
};

// Nothing unless the last flags come from a stepped register.
std::optional<Count> find_count(std::span<const Instruction> code) {
  const auto sets_flags = [](const Instruction& each) {
    return std::ranges::any_of(
        each.writes, [](const Write& write) { return write.reg.file() == RegisterFile::Flags; });
  };
  const auto test = std::ranges::find_if(code.rbegin(), code.rend(), sets_flags);
  if (test == code.rend() || test->form->is_bitwise()) return std::nullopt;
  const RegisterSteps steps = register_steps(code);
  Count count;
  for (const Read& read : test->reads) {
    const std::optional<int64_t> step = steps[read.reg.id()];
    if (step == 0) {
      count.bounds.push_back(read.reg);
    } else if (step && read.role == ReadRole::Data && !count.counter) {
      count.counter = read.reg;
      count.step = *step;
    }
  }
  const auto moves = [&](Register reg) { return reg && steps[reg.id()] != 0; };
  if (test->memory && (moves(test->memory->base) || moves(test->memory->index))) {
    count.bounds.clear();
  } else {
    count.bound_in_memory = test->memory;
  }
  return count.counter ? std::optional(count) : std::nullopt;
}

// The last block of a loop without branches that starts at `header`, or -1.
int end_of_straight_loop(const FlowGraph& graph, int header) {
  constexpr int kMostEntries = 16;
  int last = header;
  while (last - header < kMostEntries && graph.code(last).back().flow == Flow::Next &&
         graph.blocks[last].successors == std::vector{last + 1}) {
    ++last;
  }
  const Instruction& branch = graph.code(last).back();
  const bool closes = branch.flow == Flow::ConditionalJump &&
                      branch.target == graph.range(header).begin &&
                      graph.blocks[last].successors.size() == 2;
  return closes ? last : -1;
}

// By a new bound, or by any change of the counter but a further step.
bool restarts(std::span<const Instruction> code, const Count& count) {
  const RegisterSteps steps = register_steps(code);
  const std::optional<int64_t> step = steps[count.counter.id()];
  if (!step || (*step != 0 && (*step < 0) != (count.step < 0))) return true;
  const auto place = [](const MemoryAccess& at) {
    return std::tuple(at.base, at.index, at.displacement);
  };
  const auto stores_bound = [&](const Instruction& each) {
    return each.stores() && place(*each.memory) == place(*count.bound_in_memory);
  };
  return std::ranges::any_of(count.bounds,
                             [&](Register bound) { return steps[bound.id()] != 0; }) ||
         (count.bound_in_memory && std::ranges::any_of(code, stores_bound));
}

bool only_decides_on_another_trip(std::span<const Instruction> code) {
  const Instruction& branch = code.back();
  return code.size() <= 2 && branch.flow == Flow::ConditionalJump && branch.target < branch.address;
}

// Further loops without branches lie beside the first, and so cannot head the one around it.
int first_block_behind_loops(const FlowGraph& graph, const LoopForest& forest, int loop,
                             int block) {
  for (int last = 0;
       (last = end_of_straight_loop(graph, block)) >= 0 && forest.holds(loop, last + 1);)
    block = last + 1;
  return block;
}

// What follows a counted loop may jump back into it, for the next row or the last elements. That
// would pass for one of its paths, or for a loop within it, though it is the one around it. What a
// `continue` skips leaves the count running.
void find_tails_that_jump_back(const FlowGraph& graph, const LoopForest& forest, Detours& detours) {
  for (int number = 0; number < std::ssize(forest.loops); ++number) {
    const int header = forest.loops[number].header;
    const int last = end_of_straight_loop(graph, header);
    if (last < 0 || !forest.holds(number, last + 1)) continue;
    const std::optional<Count> count =
        find_count({graph.code(header).data(), &graph.code(last).back() + 1});
    if (!count) continue;
    const auto restarts_count = [&](int block) {
      return (block < header || block > last) && restarts(graph.code(block), *count);
    };
    if (!only_decides_on_another_trip(graph.code(last + 1)) &&
        std::ranges::none_of(forest.all_blocks(number), restarts_count))
      continue;
    detours.emplace(header, first_block_behind_loops(graph, forest, number, last + 1));
    for (int block = header + 1; block <= last; ++block) detours.emplace(block, header);
  }
}

}  // namespace

Detours find_detours(const FlowGraph& graph, const LoopForest& forest) {
  Detours detours = find_switches_entered_at_cases(graph, forest);
  find_tails_that_jump_back(graph, forest, detours);
  return detours;
}

}  // namespace portent
