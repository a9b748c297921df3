#include "predict/uop_cache_lines.h"

#include <utility>

namespace portent {
namespace {

// Calls `visit` with the entries used in each line that the window takes; 0 for microcode's.
template <typename Visit>
void for_each_line(CodeRun window, const FrontEndParameters& front_end, Visit visit) {
  const auto is_full = [](int count, int most) { return most > 0 && count == most; };
  struct {
    int entries = 0;
    int large = 0;
    int branches = 0;
  } line;
  for (const BodyStep& step : window) {
    if (step.fused_to_previous) continue;
    const bool is_large = has_large_constants(step, front_end);
    const bool branches = (&step + (step.fuses_with_next ? 1 : 0))->instruction->flow != Flow::Next;
    const int needed = step.decoded_uops() + is_large;
    const bool fits =
        !step.timing->microcoded && line.entries + needed <= front_end.uop_cache_line_uops &&
        !(is_large && is_full(line.large, front_end.uop_cache_line_large_constants)) &&
        !(branches && is_full(line.branches, front_end.uop_cache_line_branches));
    if (!fits && line.entries > 0) visit(std::exchange(line, {}).entries);
    if (step.timing->microcoded) {
      visit(0);
    } else {
      line = {line.entries + needed, line.large + is_large, line.branches + branches};
    }
  }
  if (line.entries > 0) visit(line.entries);
}

int count_lines(CodeRun window, const FrontEndParameters& front_end) {
  int lines = 0;
  for_each_line(window, front_end, [&](int) { ++lines; });
  return lines;
}

bool has_branch_on_boundary(CodeRun window) {
  constexpr uint64_t kBoundary = 32;
  for (size_t i = 0; i < window.size(); ++i) {
    if (window[i].instruction->flow == Flow::Next) continue;
    const uint64_t start = window[i > 0 && window[i].fused_to_previous ? i - 1 : i].address;
    if (start / kBoundary != window[i].end() / kBoundary) return true;
  }
  return false;
}

// Why the uop cache cannot hold a window, or "".
std::string_view why_uncached(CodeRun window, const FrontEndParameters& front_end) {
  if (front_end.jcc_erratum && has_branch_on_boundary(window)) {
    return "decoding, because a branch touches a 32-byte boundary (the JCC erratum),";
  }
  if (front_end.uop_cache_window_lines > 0 && front_end.uop_cache_line_uops > 0 &&
      count_lines(window, front_end) > front_end.uop_cache_window_lines) {
    return "decoding, because the code is too dense for the uop cache,";
  }
  return {};
}

}  // namespace

void append_lines(CodeRun steps, const FrontEndParameters& front_end,
                  std::vector<UopCacheLine>& lines) {
  for_each_window(steps, front_end.uop_cache_window_bytes, [&](CodeRun window) {
    const uint64_t index = window.front().address / front_end.uop_cache_window_bytes;
    for_each_line(window, front_end, [&](int entries) { lines.push_back({entries, index}); });
  });
}

// An entry has 32 bits for constants. An immediate shares them with a memory operand, even one
// without a displacement.
bool has_large_constants(const BodyStep& step, const FrontEndParameters& front_end) {
  const Instruction& instruction = *step.instruction;
  if (instruction.has(Trait::WideImmediate)) return true;
  return front_end.uop_cache_line_large_constants > 0 && instruction.memory &&
         instruction.immediate && !instruction.has(Trait::PcRelative) &&
         !(std::in_range<int16_t>(instruction.memory->displacement) &&
           std::in_range<int16_t>(*instruction.immediate));
}

SplitRun split_run(CodeRun run, const FrontEndParameters& front_end) {
  size_t cached = 0;
  std::string_view reason;
  for_each_window(run, front_end.uop_cache_window_bytes, [&](CodeRun window) {
    if (reason.empty()) reason = why_uncached(window, front_end);
    if (reason.empty()) cached += window.size();
  });
  if (reason.empty()) return {.cached = run};
  constexpr uint64_t kLineBytes = 64;
  while (front_end.caches_whole_lines && cached > 0 &&
         run[cached - 1].address / kLineBytes == run[cached].address / kLineBytes) {
    --cached;
  }
  return {run.first(cached), run.subspan(cached), reason};
}

}  // namespace portent
