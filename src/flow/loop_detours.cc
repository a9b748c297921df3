#include "flow/loop_detours.h"

#include <algorithm>
#include <ranges>

#include "isa/control.h"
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

// The stepped register that the last flags come from, if any.
Register tested_counter(std::span<const Instruction> code) {
  const auto sets_flags = [](const Instruction& each) {
    return std::ranges::any_of(
        each.writes, [](const Write& write) { return write.reg.file() == RegisterFile::Flags; });
  };
  const auto test = std::ranges::find_if(code.rbegin(), code.rend(), sets_flags);
  if (test == code.rend() || test->form->is_bitwise()) return {};
  const RegisterSteps steps = register_steps(code);
  for (const Read& read : test->reads) {
    if (read.role == ReadRole::Data && steps[read.reg.id()].value_or(0) != 0) return read.reg;
  }
  return {};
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

// It starts the count anew or only decides on another trip, unlike what a `continue` skips.
bool is_tail(const FlowGraph& graph, int first, Register counter) {
  constexpr int kMostBlocks = 4;
  const auto restarts = [&](const Instruction& each) {
    return std::ranges::count(each.writes, counter, &Write::reg) > 0 &&
           (each.cancels_inputs() || std::ranges::count(each.reads, counter, &Read::reg) == 0);
  };
  const Instruction& branch = graph.code(first).back();
  if (graph.code(first).size() <= 2 && is_direct_branch(branch) && branch.target < branch.address)
    return true;
  for (int block = first; block < std::min<int>(first + kMostBlocks, graph.blocks.size());
       ++block) {
    if (std::ranges::any_of(graph.code(block), restarts)) return true;
    if (!falls_through(graph.code(block).back()) ||
        (is_direct_branch(graph.code(block).back()) &&
         graph.code(block).back().target < graph.range(first).begin))
      break;
  }
  return false;
}

// What follows a counted loop may jump back into it, for the next row or the last elements. That
// would pass for one of its paths, or for a loop within it, though it is the one around it.
void find_tails_that_jump_back(const FlowGraph& graph, const LoopForest& forest, Detours& detours) {
  for (int number = 0; number < std::ssize(forest.loops); ++number) {
    const int header = forest.loops[number].header;
    const int last = end_of_straight_loop(graph, header);
    if (last < 0 || !forest.holds(number, last + 1)) continue;
    const Register counter =
        tested_counter({graph.code(header).data(), &graph.code(last).back() + 1});
    if (!counter || !is_tail(graph, last + 1, counter)) continue;
    detours.emplace(header, last + 1);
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
