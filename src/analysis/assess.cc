#include "analysis/assess.h"

#include <algorithm>

namespace portent {
namespace {

// An address on none of the paths counts as outside, even if some were left out: a loop with that
// many is not vectorized either.
OtherWay where_address_leads(uint64_t address, const Region& loop) {
  if (std::ranges::count(loop.errno_calls, address) > 0) return OtherWay::MakesCall;
  for (const Path& path : loop.paths) {
    const auto start = std::ranges::find(path.code, address, &Instruction::address);
    if (start == path.code.end()) continue;
    const auto turn = std::find_if(start, path.code.end(), [](const Instruction& each) {
      return each.is_call() || each.flow == Flow::ConditionalJump;
    });
    return turn != path.code.end() && turn->is_call() ? OtherWay::MakesCall : OtherWay::StaysInLoop;
  }
  return OtherWay::LeavesLoop;
}

std::vector<OtherWay> other_ways_along(std::span<const Instruction> code, const Region& loop) {
  std::vector<OtherWay> ways(code.size(), OtherWay::StaysInLoop);
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i].flow != Flow::ConditionalJump) continue;
    const bool taken = code[i].target == code[(i + 1) % code.size()].address;
    ways[i] = where_address_leads(taken ? code[i].end() : code[i].target, loop);
  }
  return ways;
}

bool is_tail_call(const Image& image, const Instruction& last) {
  const Function* own = image.function_at(last.address);
  return last.flow == Flow::Jump && own && !own->symbol.empty() &&
         !own->range.contains(last.target) && !is_generated_label(image.symbol_at(last.target));
}

}  // namespace

CodeQuality assess_region(const Program& program, const RegionAnalysis& analysis) {
  return assess_path_of_loop(program, analysis, *analysis.region, false);
}

CodeQuality assess_path_of_loop(const Program& program, const RegionAnalysis& analysis,
                                const Region& loop, bool holds_loops) {
  const std::vector<Instruction>& code = analysis.path().code;
  std::string producer =
      program.debug_info ? program.debug_info->producer(code.front().address) : "";
  // Clang does not record them unasked.
  if (!program.compiler_flags.empty() && producer.find(" -") == std::string::npos)
    producer += " " + program.compiler_flags;
  WholeLoop whole{other_ways_along(code, loop),
                  {},
                  loop.calls,
                  holds_loops,
                  loop.has_wider_version,
                  loop.wide_constants,
                  loop.paths_left_out > 0,
                  loop.frame_pointer_holds_data,
                  analysis.options.mode != Mode::Loop && is_tail_call(program.image, code.back())};
  for (const Path& path : loop.paths) {
    whole.paths.emplace_back(path.code);
    whole.options.push_back(analysis.options_for(path));
  }
  return assess_path({*analysis.core, code, analysis.options, analysis.prediction(), whole},
                     {producer, program.image.linked});
}

}  // namespace portent
