#include "compare/loop_origin.h"

#include <algorithm>
#include <optional>
#include <ranges>

namespace portent {
namespace {

std::optional<size_t> closing_branch_in(const Path& path, const std::string& file) {
  for (const size_t i : std::views::iota(size_t{0}, path.code.size()) | std::views::reverse) {
    const SourceLocation& location = path.listing[i].source;
    if (path.code[i].flow == Flow::ConditionalJump && location.line > 0 && location.file == file)
      return i;
  }
  return std::nullopt;
}

bool is_on_one_line(const Program& program, const Region& region) {
  const Function* function = program.image.function_at(region.paths.front().code.front().address);
  const int line = region.source.first_line;
  return function && region.source.last_line == line &&
         program.debug_info->location(function->range.begin).line == line &&
         program.debug_info->location(function->range.end - 1).line == line;
}

}  // namespace

std::string name_in_source(const std::string& function) {
  return function.substr(
      0, std::min({function.find_first_of(".@"), function.find(" (."), function.find(" [clone ")}));
}

std::vector<int> LoopOrigin::position() const {
  std::vector<int> lines = calls;
  lines.push_back(line);
  return lines;
}

LoopOrigin loop_origin(const Program& program, const Region& region) {
  const SourceSpan& source = region.source;
  if (!program.debug_info || source.first_line == 0) return {};
  const Path& path = region.paths.front();
  const std::optional<size_t> branch = closing_branch_in(path, source.file);
  LoopOrigin origin{source.file.substr(source.file.find_last_of("/\\") + 1),
                    branch ? path.listing[*branch].source.line : source.first_line};
  origin.is_line_of_all = is_on_one_line(program, region);
  const std::vector<InlinedFrame> frames =
      program.debug_info->frames(path.code[branch.value_or(path.code.size() - 1)].address);
  const auto own = std::ranges::find_if(
      frames, [&](const InlinedFrame& frame) { return frame.location.file == source.file; });
  if (own == frames.end()) return origin;
  origin.function = name_in_source(own->function);
  for (auto call = frames.end() - 1; call != own; --call)
    origin.calls.push_back(call->location.line);
  return origin;
}

bool same_place(const LoopOrigin& first, const LoopOrigin& second) {
  // One version's branch may be put down to a function that the loop's condition calls.
  const auto [one, other] = std::ranges::mismatch(first.calls, second.calls);
  return first.line == second.line && first.file == second.file &&
         (one == first.calls.end() || other == second.calls.end());
}

bool same_definition(const LoopOrigin& before, const LoopOrigin& after) {
  if (before.line == 0 || before.file != after.file) return false;
  if (before.function.empty() || after.function.empty()) return before.line == after.line;
  return before.function == after.function;
}

}  // namespace portent
