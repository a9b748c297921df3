#include "compare/loop_origin.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>

namespace portent {
namespace {

// In a rotated loop, the last branch may stay within it.
std::optional<size_t> closing_branch_of(const Region& region) {
  std::set<uint64_t> inside;
  for (const Path& each : region.paths) {
    for (const Instruction& instruction : each.code) inside.insert(instruction.address);
  }
  const Path& path = region.paths.front();
  std::optional<size_t> last;
  for (const size_t i : std::views::iota(size_t{0}, path.code.size()) | std::views::reverse) {
    const Instruction& branch = path.code[i];
    const SourceLocation& location = path.listing[i].source;
    if (branch.flow != Flow::ConditionalJump || location.line == 0 ||
        location.file != region.source.file)
      continue;
    if (!inside.contains(branch.target) || !inside.contains(branch.end())) return i;
    last = last.value_or(i);
  }
  return last;
}

int line_of_first_element(const Path& path, const std::string& file) {
  for (size_t i = 0; i < path.code.size(); ++i) {
    const Instruction& each = path.code[i];
    if (each.loads() && each.memory->base && each.memory->base != stack_pointer(each.isa()))
      return path.listing[i].source.file == file ? path.listing[i].source.line : 0;
  }
  return 0;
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
  const std::optional<size_t> branch = closing_branch_of(region);
  LoopOrigin origin{source.file.substr(source.file.find_last_of("/\\") + 1),
                    branch ? path.listing[*branch].source.line : source.first_line};
  origin.has_one_line = source.first_line == source.last_line;
  origin.line_of_element = line_of_first_element(path, source.file);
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
  // LLVM puts all of a vector loop that looks out for NaNs down to the line of the body.
  const auto is_body_of = [](const LoopOrigin& vector, const LoopOrigin& whole) {
    return vector.has_one_line && vector.line == whole.line_of_element;
  };
  return (first.line == second.line || is_body_of(first, second) || is_body_of(second, first)) &&
         first.file == second.file && (one == first.calls.end() || other == second.calls.end());
}

bool same_definition(const LoopOrigin& before, const LoopOrigin& after) {
  if (before.line == 0 || before.file != after.file) return false;
  if (before.function.empty() || after.function.empty()) return before.line == after.line;
  return before.function == after.function;
}

}  // namespace portent
