#include <algorithm>
#include <iterator>
#include <set>

#include "analysis/errno_calls.h"
#include "analysis/survey.h"
#include "base/error.h"
#include "isa/vector_work.h"

namespace portent {
namespace {

// Finding inlined frames is slow, so one instruction stands for each line; text has none. In a loop
// that holds loops, the ends of the blocks are enough to span it.
std::vector<Instruction> one_instruction_per_line(const Program& program, const FlowGraph& graph,
                                                  std::span<const int> blocks, bool innermost) {
  std::set<std::pair<int, std::string>> seen;
  std::vector<Instruction> chosen;
  for (const int block : blocks) {
    for (const Instruction& each : innermost ? graph.code(block) : graph.code(block).last(1)) {
      SourceLocation place = program.debug_info->location(each.address);
      if (place.line > 0 &&
          (program.is_text || seen.emplace(place.line, std::move(place.file)).second)) {
        chosen.push_back(each);
      }
    }
  }
  return chosen;
}

std::vector<InlinedFrame> calls_leading_to(const SourceSpan& source,
                                           std::vector<InlinedFrame> frames) {
  const auto is_in_loop = [&](const InlinedFrame& frame) {
    return frame.location.file == source.file && frame.location.line >= source.first_line &&
           frame.location.line <= source.last_line;
  };
  frames.erase(frames.begin(), std::ranges::find_if(frames, is_in_loop));
  if (frames.size() == 1) frames.clear();
  return frames;
}

void add_loop_source(const Program& program, const FlowGraph& graph, std::span<const int> blocks,
                     SurveyedLoop& outline) {
  // The spills around such a call take whatever line came before them.
  std::vector<int> usual;
  std::ranges::set_difference(blocks, find_errno_calls(program.image, graph, blocks),
                              std::back_inserter(usual));
  const auto code = one_instruction_per_line(program, graph, usual, outline.innermost);
  if (code.empty()) return;
  outline.source = source_span(program, code);
  outline.inlined =
      calls_leading_to(outline.source, program.debug_info->frames(code.back().address));
}

int input_line_at(const Program& program, const Instruction& instruction) {
  const Statement* statement = program.statement_at(instruction.address);
  return statement ? statement->line : 0;
}

}  // namespace

SurveyedLoop outline_loop(const Program& program, const FunctionFlow& flow, int loop) {
  const FlowGraph& graph = flow.graph;
  const Loop& shape = flow.forest.loops[loop];
  SurveyedLoop outline{.id = flow.loop_id(loop),
                       .parent = shape.parent,
                       .depth = shape.depth,
                       .innermost = shape.innermost(),
                       .irreducible = shape.irreducible,
                       .address = graph.range(shape.entry).begin};
  for (const int block : shape.blocks) {
    outline.unresolved_jump |=
        std::ranges::binary_search(graph.unresolved_jumps, graph.code(block).back().address);
    for (const Instruction& each : graph.code(block)) {
      outline.calls |= each.is_call();
      if (!works_on_vectors(each)) continue;
      outline.vector_bits = std::max<int>(outline.vector_bits, each.form->data_bits);
    }
  }
  const std::vector<int> blocks = flow.forest.all_blocks(loop);
  for (const int block : blocks) outline.instructions += graph.blocks[block].count;
  if (program.debug_info) add_loop_source(program, graph, blocks, outline);
  if (program.is_text) {
    outline.first_input_line = input_line_at(program, graph.code(blocks.front()).front());
    outline.last_input_line = input_line_at(program, graph.code(blocks.back()).back());
  }
  return outline;
}

void estimate_loop(const Program& program, const FunctionFlow& flow, int loop, const Core& core,
                   const RunOptions& options, SurveyedLoop& outline) {
  try {
    const Region region = loop_region(program, flow, loop);
    outline.paths = region.paths.size() + region.paths_left_out;
    outline.estimate = estimate_region(region, core, options);
    for (const Instruction& each : region.paths[outline.estimate->slowest].code) {
      if (outline.missing_extension.empty())
        outline.missing_extension = core.missing_extension(each);
      if (each.form->encoding == Encoding::Sve && works_on_vectors(each)) {
        outline.vector_bits = std::max(outline.vector_bits, core.scalable_vector_bits());
      }
    }
  } catch (const Error& error) {
    outline.problem = error.what();
  }
}

}  // namespace portent
