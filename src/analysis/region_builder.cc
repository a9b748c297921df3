#include "analysis/region_builder.h"

#include <algorithm>
#include <numeric>

#include "analysis/byte_markers.h"
#include "analysis/region_warnings.h"
#include "backend/decoder.h"
#include "base/error.h"
#include "flow/conditional_steps.h"
#include "flow/kept_registers.h"
#include "isa/control.h"

namespace portent {
namespace {

constexpr uint64_t kMaxInstructionBytes = 15;

[[noreturn]] void fail_undecodable(const Program& program, uint64_t address) {
  fail("{}: these bytes are not an {} instruction", program.describe_place(address),
       isa_name(program.image.isa));
}

// In a fragment, what stands after a return or a jump away is still meant to be counted.
void join_loose_ends(FlowGraph& graph) {
  for (int i = 0; i + 1 < std::ssize(graph.blocks); ++i) {
    if (graph.blocks[i].successors.empty() && graph.blocks[i + 1].predecessors.empty()) {
      graph.add_edge(i, i + 1);
    }
  }
}

struct ClosingBranches {
  std::vector<int> blocks;
  int start = 0;
};

ClosingBranches find_closing_branches(const FlowGraph& graph, uint64_t marker) {
  const auto work = std::ranges::find_if_not(graph.instructions, is_filler);
  ClosingBranches closing;
  if (work == graph.instructions.end()) return closing;
  uint64_t top = work->address;
  for (int i = 0; i < std::ssize(graph.blocks); ++i) {
    const Instruction& last = graph.code(i).back();
    if (!is_direct_branch(last) || last.target < marker || last.target > work->address) continue;
    closing.blocks.push_back(i);
    top = std::min(top, last.target);
  }
  if (!closing.blocks.empty()) closing.start = std::max(0, graph.block_at(top));
  return closing;
}

// The blocks after which a single run through the code is over.
std::vector<int> final_blocks(const FlowGraph& graph) {
  std::vector<int> ends;
  for (int i = 0; i < std::ssize(graph.blocks); ++i) {
    const auto goes_back = [i](int to) { return to <= i; };
    const bool last = i + 1 == std::ssize(graph.blocks);
    const std::vector<int>& successors = graph.blocks[i].successors;
    if (successors.empty() || (last && std::ranges::all_of(successors, goes_back)))
      ends.push_back(i);
  }
  return ends;
}

void note_exit_code(const FlowGraph& graph, int last_closing_block, Region& region) {
  const BasicBlock& last = graph.blocks[last_closing_block];
  const auto after = static_cast<size_t>(std::ranges::count_if(
      std::span(graph.instructions).subspan(last.first + last.count),
      [&](const Instruction& each) { return each.address >= region.range.end; }));
  if (after == 0) return;
  region.notes.push_back(fmt::format("Left out as exit code: {} after the branch back.",
                                     counted(after, "instruction")));
}

void warn_of_inner_loops(const FlowGraph& graph, int start, Region& region) {
  const LoopForest forest = find_loops(graph);
  const auto is_inside = [&](const Loop& loop) {
    const bool is_exit_code = graph.range(loop.entry).begin >= region.range.end;
    return region.kind == RegionKind::Block || (loop.entry != start && !is_exit_code);
  };
  if (!std::ranges::any_of(forest.loops, is_inside)) return;
  region.warnings.emplace_back(
      "The region holds a loop that does not begin at its start, which is counted as running once. "
      "Mark that loop alone, or choose it with `portent analyze --loop`.");
}

}  // namespace

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_by_place(const Program& program, AddressRange range) {
  const Statement* first = program.statement_at(range.begin);
  const Statement* last = program.statement_at(range.end - 1);
  if (!program.is_text || !first || !last)
    return fmt::format("bytes {:#x}-{:#x}", range.begin, range.end - 1);
  if (first->line == last->line) return fmt::format("line {}", first->line);
  return fmt::format("lines {}-{}", first->line, last->line);
}

FlowGraph trace_code(const Program& program, AddressRange range) {
  try {
    FlowGraph graph = build_flow_graph(program.image, range, decode);
    pass_traps_of_markers(program.image, graph);
    return graph;
  } catch (const Error& error) {
    fail("{}: {}", program.describe_place(range.begin), error.what());
  }
}

void reject_faults(const Program& program, AddressRange range) {
  const std::span<const Fault> faults = program.faults_in(range);
  if (!faults.empty()) fail("{}", faults[0].message);
}

void check_region_size(const Program& program, uint64_t address, size_t instructions) {
  if (instructions <= kMaxRegionInstructions) return;
  fail("{}: the region has more than the limit of {} instructions", program.describe_place(address),
       kMaxRegionInstructions);
}

void check_blocks(const Program& program, const FlowGraph& graph, std::span<const int> blocks) {
  size_t instructions = 0;
  for (const int block : blocks) {
    const AddressRange range = graph.range(block);
    reject_faults(program, range);
    if (std::ranges::binary_search(graph.undecodable, range.end))
      fail_undecodable(program, range.end);
    // That would have been a loop.
    const Instruction& last = graph.code(block).back();
    if (is_direct_branch(last) && last.target < last.address &&
        std::ranges::binary_search(graph.undecodable, last.target))
      fail_undecodable(program, last.target);
    instructions += graph.blocks[block].count;
    check_region_size(program, graph.range(blocks[0]).begin, instructions);
  }
}

void set_paths(const Program& program, const FlowGraph& graph, const PathSet& paths,
               Region& region) {
  for (const BlockPath& blocks : paths.paths) {
    region.paths.push_back({instructions_on(graph, blocks)});
    mark_kept_registers(program.image, region.paths.back().code, decode);
    mark_conditional_steps(region.paths.back().code);
  }
  region.paths_left_out = paths.left_out;
  describe_paths(program, region);
}

void describe_paths(const Program& program, Region& region) {
  region.range = {UINT64_MAX, 0};
  for (const Path& path : region.paths) {
    for (const Instruction& each : path.code) {
      region.range = {std::min(region.range.begin, each.address),
                      std::max(region.range.end, each.end())};
    }
  }
  warn_of_paths(program, region);
}

Region fragment_region(const Program& program, Fragment fragment) {
  reject_faults(program, fragment.range);
  check_region_size(program, fragment.range.begin, fragment.range.size() / kMaxInstructionBytes);
  FlowGraph graph = trace_code(program, fragment.range);
  if (!graph.undecodable.empty()) fail_undecodable(program, graph.undecodable[0]);
  check_region_size(program, fragment.range.begin, graph.instructions.size());

  Region region;
  const ClosingBranches closing = find_closing_branches(graph, fragment.marker);
  const PathSet rounds = paths_between(graph, closing.start, closing.blocks);
  if (!rounds.paths.empty()) {
    region.kind = RegionKind::Loop;
    set_paths(program, graph, rounds, region);
    note_exit_code(graph, closing.blocks.back(), region);
    close_gap_of_start_marker({fragment.marker, fragment.range.begin}, region);
  } else {
    join_loose_ends(graph);
    PathSet runs = paths_between(graph, 0, final_blocks(graph));
    if (runs.paths.empty()) {
      std::vector<int> anywhere(graph.blocks.size());
      std::iota(anywhere.begin(), anywhere.end(), 0);
      runs = {paths_between(graph, 0, anywhere, 1).paths};
    }
    set_paths(program, graph, runs, region);
  }
  warn_of_inner_loops(graph, closing.start, region);
  return region;
}

Region straight_region(const Program& program, std::span<const AddressRange> ranges) {
  Region region;
  std::vector<Instruction>& code = region.paths.emplace_back().code;
  for (const AddressRange range : ranges) {
    reject_faults(program, range);
    for (uint64_t address = range.begin; address < range.end; address = code.back().end()) {
      const auto next =
          decode(program.image.isa, program.image.bytes({address, range.end}), address);
      if (!next) fail_undecodable(program, address);
      code.push_back(*next);
      check_region_size(program, ranges[0].begin, code.size());
    }
  }
  if (is_direct_branch(code.back()) && code.back().target == code[0].address) {
    region.kind = RegionKind::Loop;
  }
  mark_kept_registers(program.image, code, decode);
  mark_conditional_steps(code);
  describe_paths(program, region);
  return region;
}

}  // namespace portent
