#include "predict/uop_cache.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "predict/decoders.h"

namespace portent {
namespace {

// Calls `visit` for each run of steps that one lookup in the uop cache can deliver.
template <typename Visit>
void for_each_window(CodeRun steps, uint64_t window_bytes, Visit visit) {
  size_t first = 0;
  for (size_t end = 1; end <= steps.size(); ++end) {
    const bool continues =
        end < steps.size() && !steps[end - 1].taken &&
        (steps[end].fused_to_previous ||
         steps[end].address / window_bytes == steps[first].address / window_bytes);
    if (continues) continue;
    visit(steps.subspan(first, end - first));
    first = end;
  }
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

// The branch predictor knows a branch by its last byte, and steps through a window a cycle.
int windows_touched(CodeRun run, uint64_t window_bytes) {
  int windows = 1;
  for (size_t i = 0; i < run.size(); ++i) {
    const uint64_t last_byte = run[i].end() - 1;
    const uint64_t byte_before = i == 0 ? run[i].address : run[i].address - 1;
    windows += last_byte / window_bytes != byte_before / window_bytes;
  }
  return windows;
}

// The cycles of a run in which some window is too dense to be read at once, or else 0.
int dense_run_cycles(CodeRun run, const FrontEndParameters& front_end) {
  if (front_end.dense_window_cycles == 0 || front_end.uop_cache_width == 0) return 0;
  int reads = 0;
  int windows = 0;
  for_each_window(run, front_end.uop_cache_window_bytes, [&](CodeRun window) {
    const auto operations = std::ranges::count(window, false, &BodyStep::fused_to_previous);
    reads += 1 + static_cast<int>(operations - 1) / front_end.uop_cache_width;
    ++windows;
  });
  return reads > windows ? reads + front_end.dense_window_cycles : 0;
}

bool reads_by_line(const FrontEndParameters& front_end) {
  return front_end.uop_cache_shared_tail > 0 && front_end.uop_cache_line_uops > 0;
}

double reads_of_large_constants(CodeRun run, const FrontEndParameters& front_end) {
  if (front_end.uop_cache_line_large_constants == 0) return 0;
  const auto large = std::ranges::count_if(
      run, [&](const BodyStep& step) { return has_large_constants(step, front_end); });
  return std::ceil(static_cast<double>(large) / front_end.uop_cache_line_large_constants);
}

FrontEndBound bound_cached_run(CodeRun run, const FrontEndParameters& front_end) {
  int uops = 0;
  int microcode = 0;
  for (const BodyStep& step : run) {
    if (step.timing->microcoded) {
      microcode += microcode_cycles(step, front_end) + front_end.microcode_entry_cycles;
    } else {
      uops += step.decoded_uops();
    }
  }
  int lookups = 0;
  for_each_window(run, front_end.uop_cache_window_bytes, [&](CodeRun) { ++lookups; });
  if (front_end.fetches_to_end_of_branch) {
    lookups = windows_touched(run, front_end.uop_cache_window_bytes);
  }
  const double ways = front_end.uop_cache_windows_per_cycle;
  const double width = front_end.uop_cache_width / ways;
  double reads = std::max<double>(lookups, reads_of_large_constants(run, front_end));
  if (width > 0) {
    reads = std::max(reads, reads_by_line(front_end) ? uops / width : std::ceil(uops / width));
  }
  const double cycles = std::max<double>(reads / ways, dense_run_cycles(run, front_end));
  const double total =
      front_end.microcode_follows_queue ? std::max<double>(cycles, microcode) : cycles + microcode;
  return {total, "uop cache", microcode > cycles ? "microcode" : "the uop cache"};
}

}  // namespace

// Once the decoders have taken over, the uop cache is tried again only after a taken branch.
FrontEndBound bound_run(CodeRun run, const FrontEndParameters& front_end) {
  size_t cached = 0;
  std::string_view reason;
  for_each_window(run, front_end.uop_cache_window_bytes, [&](CodeRun window) {
    if (reason.empty()) reason = why_uncached(window, front_end);
    if (reason.empty()) cached += window.size();
  });
  if (reason.empty()) return bound_cached_run(run, front_end);
  constexpr uint64_t kLineBytes = 64;
  while (front_end.caches_whole_lines && cached > 0 &&
         run[cached - 1].address / kLineBytes == run[cached].address / kLineBytes) {
    --cached;
  }
  const CodeRun decoded = run.subspan(cached);
  const double before = cached > 0 ? bound_cached_run(run.first(cached), front_end).cycles + 1 : 0;
  // The predecoder works ahead while the uop cache is still delivering.
  return {std::max(before + decode_cycles(decoded, 0, front_end),
                   predecode_cycles(decoded, 0, front_end)),
          "decoders", reason};
}

double cycles_to_read_padded_steps(CodeRun loop, const FrontEndParameters& front_end) {
  const auto is_padded = [](const BodyStep& step) { return step.timing->uop_cache_padding > 0; };
  const size_t first = std::ranges::find_if(loop, is_padded) - loop.begin();
  if (first == loop.size() || front_end.uop_cache_width == 0) return 0;
  double cycles = 0;
  double entries = 0;
  for (size_t i = first; i < first + loop.size(); ++i) {
    const BodyStep& step = loop[i % loop.size()];
    entries += step.decoded_uops() + step.timing->uop_cache_padding;
    if (is_padded(loop[(i + 1) % loop.size()])) {
      cycles += std::ceil(std::exchange(entries, 0) / front_end.uop_cache_width);
    }
  }
  return cycles;
}

// A short line is read together with a neighbour, or else with the start of one.
double cycles_to_read_lines(CodeRun loop, const FrontEndParameters& front_end) {
  if (!reads_by_line(front_end)) return 0;
  std::vector<int> lines;
  int windows = 0;
  for_each_window(loop, front_end.uop_cache_window_bytes, [&](CodeRun window) {
    for_each_line(window, front_end, [&](int entries) { lines.push_back(entries); });
    ++windows;
  });
  const size_t count = lines.size();
  // Two in a cycle come from different banks, and the lines of a window take them in turn.
  if (windows == 1 && count % 2 == 1) return static_cast<double>(count);
  auto cycles = static_cast<double>(count);
  const int full = front_end.uop_cache_line_uops;
  for (size_t i = 0; i < count; ++i) {
    if (lines[i] > front_end.uop_cache_shared_tail) continue;
    int& next = lines[(i + 1) % count];
    int& neighbour = lines[i] + next <= full ? next : lines[(i + count - 1) % count];
    const bool joins = lines[i] + neighbour <= full;
    cycles -= joins ? 1 : 0.5;
    if (joins) lines[i] = neighbour = full + 1;
  }
  return cycles;
}

}  // namespace portent
