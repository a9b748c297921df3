#include "analysis/marked_loops.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/region_builder.h"
#include "base/text.h"
#include "isa/control.h"

namespace portent {
namespace {

int loop_at(const FunctionFlow& flow, uint64_t address) {
  const int block = flow.graph.block_at(address);
  return block < 0 ? -1 : flow.forest.loop_of_block[block];
}

// The start marker is in the body and the end marker behind the loop, whose test is at its top.
bool ends_behind_loop(const FunctionFlow& flow, const MarkedRegion& marked, int loop) {
  const Loop& shape = flow.forest.loops[loop];
  return shape.innermost() && marked.range.end >= flow.graph.range(shape.blocks.back()).end &&
         marked.range.end <= flow.function->range.end;
}

bool has_whole_loop(const FunctionFlow& flow, const MarkedRegion& marked, int loop) {
  return std::ranges::all_of(flow.forest.loops[loop].blocks, [&](int block) {
    const uint64_t last = flow.graph.code(block).back().address;
    return last >= marked.marker && last < marked.range.end;
  });
}

Region loop_without_exit_code(const Program& program, const FunctionFlow& flow,
                              const MarkedRegion& marked, int loop) {
  Region region = loop_region(program, flow, loop);
  const AddressRange behind = {flow.graph.range(flow.forest.loops[loop].blocks.back()).end,
                               marked.range.end};
  const auto count = std::ranges::count_if(flow.graph.instructions, [&](const Instruction& each) {
    return behind.contains(each.address);
  });
  if (count > 0) {
    region.notes.push_back(fmt::format("Left out as exit code: {} before the end marker.",
                                       counted(count, "instruction")));
  }
  return region;
}

bool branches_out(const FunctionFlow& flow, const MarkedRegion& marked, const Path& path) {
  return std::ranges::any_of(path.code, [&](const Instruction& each) {
    return is_direct_branch(each) &&
           (each.flow == Flow::ConditionalJump || flow.function->range.contains(each.target)) &&
           (each.target < marked.marker || each.target > marked.range.end);
  });
}

void warn_of_arms_outside(const FunctionFlow& flow, const MarkedRegion& marked, Region& region) {
  const auto leaves = [&](const Path& path) { return branches_out(flow, marked, path); };
  if (region.kind == RegionKind::Loop || std::ranges::none_of(region.paths, leaves)) return;
  region.warnings.emplace_back(
      "A branch leads out from between the markers, and the code there is left out. Without "
      "markers, every path is analysed.");
}

}  // namespace

// Markers in the body of a C loop leave out the step of its index, and a compiler may move one arm
// of a branch out from between them.
Region fit_to_loop(const Program& program, const FunctionFlow& flow, const MarkedRegion& marked,
                   Region region) {
  const int loop = loop_at(flow, region.range.begin);
  if (loop < 0) {
    warn_of_arms_outside(flow, marked, region);
    return region;
  }
  const bool is_byte_marker = marked.marker != marked.range.begin;
  if (region.kind != RegionKind::Loop && is_byte_marker && ends_behind_loop(flow, marked, loop))
    return loop_without_exit_code(program, flow, marked, loop);
  if (region.kind == RegionKind::Loop && has_whole_loop(flow, marked, loop)) return region;
  region.warnings.push_back(fmt::format(
      "{} `portent analyze --loop {}` takes the whole loop.",
      region.kind == RegionKind::Loop
          ? "The loop has a path outside the markers, which is left out."
          : "The region is only part of a loop. Addresses that are stepped outside it count as "
            "fixed, which can show a recurrence through memory that is not there.",
      flow.loop_id(loop)));
  return region;
}

}  // namespace portent
