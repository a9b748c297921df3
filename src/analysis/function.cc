#include "analysis/function.h"

#include <algorithm>

#include "analysis/byte_markers.h"
#include "analysis/errno_calls.h"
#include "analysis/loop_versions.h"
#include "analysis/region_builder.h"
#include "backend/demangle.h"
#include "base/error.h"
#include "flow/advance_values.h"
#include "flow/entry_values.h"
#include "flow/frame_slots.h"
#include "flow/no_return.h"
#include "isa/control.h"
#include "isa/upper_half.h"

namespace portent {
namespace {

std::string loop_name(const Program& program, const FunctionFlow& flow, int loop) {
  const Loop& shape = flow.forest.loops[loop];
  for (const int block : {shape.blocks[0], shape.header}) {
    const std::string_view label = program.image.symbol_at(flow.graph.range(block).begin);
    if (!label.empty() && label != flow.function->symbol) return std::string(label);
  }
  return fmt::format("loop {}", loop + 1);
}

void warn_of_unresolved_jumps(const FlowGraph& graph, std::span<const int> blocks, Region& region) {
  const auto guesses = [&](int block) {
    return !graph.blocks[block].successors.empty() &&
           std::ranges::binary_search(graph.unresolved_jumps, graph.code(block).back().address);
  };
  if (!std::ranges::any_of(blocks, guesses)) return;
  region.warnings.emplace_back(
      "The table of an indirect jump was not found, so some paths may be missing.");
}

// Where each handler of an interpreter jumps straight to the next, every one is a loop by itself.
void warn_of_other_handlers(const FunctionFlow& flow, int loop, Region& region) {
  const Loop& shape = flow.forest.loops[loop];
  if (shape.parent < 0 || !flow.forest.loops[shape.parent].irreducible) return;
  for (const int block : shape.blocks) {
    const std::vector<int>& targets = flow.graph.blocks[block].successors;
    if (flow.graph.code(block).back().flow != Flow::IndirectJump ||
        std::ranges::count(targets, shape.header) == 0)
      continue;
    region.warnings.push_back(fmt::format(
        "This is one of {} handlers that its indirect jump leads to, run again and again. Choose "
        "another with --lines or markers.",
        targets.size()));
    return;
  }
}

// Compilers let calls that never return share their code, and put anything behind them.
void warn_of_calls_that_may_end(const Program& program, const FlowGraph& graph,
                                std::span<const int> blocks, Region& region) {
  for (const int block : blocks) {
    std::span<const Instruction> code = graph.code(block);
    while (code.size() > 1 && code.back().form->operation == Operation::Nop)
      code = code.first(code.size() - 1);
    if (!code.back().is_call() || graph.blocks[block].predecessors.size() < 2) continue;
    const std::string_view callee = callee_symbol(program.image, code.back());
    if (callee.empty()) continue;
    region.warnings.push_back(
        fmt::format("If {} never returns, this may be no loop.", demangle(callee)));
    return;
  }
}

// A branch to a label that is not there may be a misspelt end of a loop.
void note_undefined_targets(const Program& program, Region& region) {
  if (!program.is_text) return;
  for (const Instruction& each : region.paths[0].code) {
    if (each.flow != Flow::ConditionalJump || program.image.section_at(each.target)) continue;
    const std::string_view label = program.image.symbol_at(each.target);
    if (label.empty()) continue;
    region.notes.push_back(
        fmt::format("The label {} is not defined, so the branch to it counts as an exit.", label));
    return;
  }
}

void note_code_off_paths(const FlowGraph& graph, const PathSet& paths, Region& region) {
  if (paths.left_out > 0) return;
  std::vector<bool> on_path(graph.blocks.size());
  for (const BlockPath& path : paths.paths) {
    for (const int block : path) on_path[block] = true;
  }
  uint64_t count = 0;
  for (size_t i = 0; i < graph.blocks.size(); ++i) {
    if (!on_path[i] && !graph.blocks[i].padding) count += graph.blocks[i].count;
  }
  if (count == 0) return;
  region.notes.push_back(fmt::format("Left out: {} on no path from the entry to a return.",
                                     counted(count, "instruction")));
}

std::vector<int> returning_blocks(const FlowGraph& graph) {
  std::vector<int> ends;
  for (int i = 0; i < std::ssize(graph.blocks); ++i) {
    if (graph.blocks[i].exits && graph.blocks[i].successors.empty()) ends.push_back(i);
  }
  return ends;
}

bool uses_vector_length(const Instruction& instruction) {
  return instruction.linear && instruction.linear->scalable;
}

std::optional<EntryValues> values_at_top(const FlowGraph& graph, const BlockPath& path,
                                         std::optional<EntryValues> values, int granules) {
  const auto top = std::ranges::min_element(path);
  for (auto block = path.begin(); values && block != top; ++block) {
    advance_values(graph.code(*block), *values, granules);
  }
  return values;
}

}  // namespace

std::string FunctionFlow::loop_id(int loop) const {
  const std::string_view owner = function->symbol.empty() ? name : function->symbol;
  if (function->namesake != 0) return fmt::format("{}#{}:{}", owner, function->namesake, loop + 1);
  return fmt::format("{}{}{}", owner, owner.empty() ? "" : ":", loop + 1);
}

std::vector<Instruction> FunctionFlow::code_outside_loops() const {
  std::vector<int> blocks;
  for (int i = 0; i < std::ssize(graph.blocks); ++i) {
    if (forest.loop_of_block[i] < 0 && !graph.blocks[i].padding) blocks.push_back(i);
  }
  return instructions_on(graph, blocks);
}

FunctionFlow trace_function(const Program& program, const Function& function) {
  FunctionFlow flow{&function, program.function_name(function),
                    trace_code(program, function.range)};
  flow.forest = find_loops(flow.graph);
  flow.entry_values = find_entry_values(flow.graph, flow.forest);
  flow.frame_pointer_holds_data =
      !flow.forest.loops.empty() && uses_frame_pointer_for_data(flow.graph.instructions);
  if (std::ranges::any_of(flow.graph.instructions, uses_vector_length)) {
    flow.entry_values_at_256_bits = find_entry_values(flow.graph, flow.forest, 2);
  }
  for (const Instruction& each : flow.graph.instructions) {
    const int64_t value = each.immediate.value_or(0);
    if (value < INT32_MIN || value > UINT32_MAX)
      flow.wide_immediates.insert(stand_in_for_constant(value));
  }
  return flow;
}

// Compilers enter some loops in the middle. Starting at the top lists them as they are written.
void set_loop_paths(const Program& program, const FunctionFlow& flow, int loop, PathSet paths,
                    Region& region) {
  const PathSet from_header = paths;
  for (BlockPath& path : paths.paths) std::ranges::rotate(path, std::ranges::min_element(path));
  set_paths(program, flow.graph, paths, region);
  for (size_t i = 0; i < region.paths.size(); ++i) {
    const BlockPath& blocks = from_header.paths[i];
    region.paths[i].entry_values = values_at_top(flow.graph, blocks, flow.entry_values[loop], 1);
    if (flow.entry_values_at_256_bits.empty()) continue;
    region.paths[i].entry_values_at_256_bits =
        values_at_top(flow.graph, blocks, flow.entry_values_at_256_bits[loop], 2);
  }
  region.frame_pointer_holds_data = flow.frame_pointer_holds_data;
  const std::optional<EntryValues>& entry = region.paths.at(0).entry_values;
  for (int number = 0; entry && number < std::ssize(GeneralValues()); ++number) {
    if (flow.wide_immediates.contains(entry->registers[number]))
      region.wide_constants.push_back(Register::general(number));
  }
}

Region loop_region(const Program& program, const FunctionFlow& flow, int loop) {
  const std::vector<int> blocks = flow.forest.all_blocks(loop);
  check_blocks(program, flow.graph, blocks);
  Region region{loop_name(program, flow, loop), flow.name, flow.loop_id(loop), RegionKind::Loop};
  region.depth = flow.forest.loops[loop].depth;
  std::vector<int> errno_calls = find_errno_calls(program.image, flow.graph, blocks);
  PathSet paths = loop_paths_avoiding(flow.graph, flow.forest, loop, errno_calls);
  if (paths.paths.empty()) {
    errno_calls.clear();
    paths = loop_paths(flow.graph, flow.forest, loop);
  }
  set_loop_paths(program, flow, loop, std::move(paths), region);
  note_errno_calls(program.image, flow.graph, errno_calls, region);
  leave_out_byte_markers(program.image, region);
  region.has_wider_version = has_wider_version(program, flow, loop);
  if (flow.forest.loops[loop].irreducible) {
    region.notes.emplace_back("The loop is irreducible: it can be entered at more than one place.");
    warn_of_calls_that_may_end(program, flow.graph, blocks, region);
  }
  warn_of_unresolved_jumps(flow.graph, blocks, region);
  warn_of_other_handlers(flow, loop, region);
  return region;
}

Region function_region(const Program& program, const FunctionFlow& flow) {
  const AddressRange range = flow.function->range;
  PathSet paths;
  if (!flow.name.empty() && !flow.graph.blocks.empty()) {
    paths = paths_between(flow.graph, 0, returning_blocks(flow.graph));
  }
  Region region;
  if (paths.paths.empty()) {
    region = fragment_region(program, {range, range.begin});
  } else {
    reject_faults(program, range);
    check_region_size(program, range.begin, flow.graph.instructions.size());
    for (const BlockPath& path : paths.paths) check_blocks(program, flow.graph, path);
    set_paths(program, flow.graph, paths, region);
    warn_of_unresolved_jumps(flow.graph, paths.paths[0], region);
    note_code_off_paths(flow.graph, paths, region);
  }
  region.name = flow.name.empty() ? name_by_place(program, region.range) : flow.name;
  region.function = flow.name;
  note_undefined_targets(program, region);
  return region;
}

}  // namespace portent
