#include "predict/front_end.h"

#include <algorithm>
#include <cmath>

#include "predict/decoders.h"

namespace portent {
namespace {

using Steps = std::span<const BodyStep>;

FrontEndBound bound_decoders(Steps steps, uint64_t copy_bytes,
                             const FrontEndParameters& front_end) {
  const double predecoding = predecode_cycles(steps, copy_bytes, front_end);
  const double decoding = decode_cycles(steps, copy_bytes, front_end);
  const std::string_view source = front_end.decoders > 0 ? "decoders" : "";
  if (decoding >= predecoding) return {decoding, source, "decoding"};
  if (front_end.predecode_width == 0) return {predecoding, source, "instruction fetch"};
  const bool length_changes = std::ranges::any_of(steps, [](const BodyStep& step) {
    return step.instruction->has(Trait::LengthChangingPrefix);
  });
  return {predecoding, source,
          length_changes ? "predecoding, stalled by length-changing prefixes," : "predecoding"};
}

// Calls `visit` for each run of steps that one lookup in the uop cache can deliver.
template <typename Visit>
void for_each_window(Steps steps, uint64_t window_bytes, Visit visit) {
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

int uop_cache_lines(Steps window, const FrontEndParameters& front_end) {
  int lines = 0;
  int room = 0;
  for (const BodyStep& step : window) {
    const int needed = step.timing->microcoded
                           ? front_end.uop_cache_line_uops
                           : step.decoded_uops() + step.instruction->has(Trait::WideImmediate);
    if (needed > room) {
      ++lines;
      room = front_end.uop_cache_line_uops;
    }
    room -= needed;
  }
  return lines;
}

bool has_branch_on_boundary(Steps window) {
  constexpr uint64_t kBoundary = 32;
  for (size_t i = 0; i < window.size(); ++i) {
    if (window[i].instruction->flow == Flow::Next) continue;
    const uint64_t start = window[i > 0 && window[i].fused_to_previous ? i - 1 : i].address;
    if (start / kBoundary != window[i].end() / kBoundary) return true;
  }
  return false;
}

// Why the uop cache cannot hold a window, or "".
std::string_view why_uncached(Steps window, const FrontEndParameters& front_end) {
  if (front_end.jcc_erratum && has_branch_on_boundary(window)) {
    return "decoding, because a branch touches a 32-byte boundary (the JCC erratum),";
  }
  if (front_end.uop_cache_window_lines > 0 && front_end.uop_cache_line_uops > 0 &&
      uop_cache_lines(window, front_end) > front_end.uop_cache_window_lines) {
    return "decoding, because the code is too dense for the uop cache,";
  }
  return {};
}

int count_decoded_uops(Steps steps) {
  int uops = 0;
  for (const BodyStep& step : steps) uops += step.decoded_uops();
  return uops;
}

// The branch predictor knows a branch by its last byte, and steps through a window a cycle.
int windows_touched(Steps run, uint64_t window_bytes) {
  int windows = 1;
  for (size_t i = 0; i < run.size(); ++i) {
    const uint64_t last_byte = run[i].end() - 1;
    const uint64_t byte_before = i == 0 ? run[i].address : run[i].address - 1;
    windows += last_byte / window_bytes != byte_before / window_bytes;
  }
  return windows;
}

// The cycles of a run in which some window is too dense to be read at once, or else 0.
int dense_run_cycles(Steps run, const FrontEndParameters& front_end) {
  if (front_end.dense_window_cycles == 0 || front_end.uop_cache_width == 0) return 0;
  int reads = 0;
  int windows = 0;
  for_each_window(run, front_end.uop_cache_window_bytes, [&](Steps window) {
    const auto operations = std::ranges::count(window, false, &BodyStep::fused_to_previous);
    reads += 1 + static_cast<int>(operations - 1) / front_end.uop_cache_width;
    ++windows;
  });
  return reads > windows ? reads + front_end.dense_window_cycles : 0;
}

// A run of steps that ends in a taken branch, or the loop.
FrontEndBound bound_cached_run(Steps run, const FrontEndParameters& front_end) {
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
  for_each_window(run, front_end.uop_cache_window_bytes, [&](Steps) { ++lookups; });
  if (front_end.fetches_to_end_of_branch) {
    lookups = windows_touched(run, front_end.uop_cache_window_bytes);
  }
  const double ways = front_end.uop_cache_windows_per_cycle;
  const double width = front_end.uop_cache_width / ways;
  const double reads = std::max<double>(width > 0 ? std::ceil(uops / width) : 0, lookups);
  const double cycles = std::max<double>(reads / ways, dense_run_cycles(run, front_end));
  const double total =
      front_end.microcode_follows_queue ? std::max<double>(cycles, microcode) : cycles + microcode;
  return {total, "uop cache", microcode > cycles ? "microcode" : "the uop cache"};
}

// Once the decoders have taken over, the uop cache is tried again only after a taken branch.
FrontEndBound bound_run(Steps run, const FrontEndParameters& front_end) {
  size_t cached = 0;
  std::string_view reason;
  for_each_window(run, front_end.uop_cache_window_bytes, [&](Steps window) {
    if (reason.empty()) reason = why_uncached(window, front_end);
    if (reason.empty()) cached += window.size();
  });
  if (reason.empty()) return bound_cached_run(run, front_end);
  constexpr uint64_t kLineBytes = 64;
  while (front_end.caches_whole_lines && cached > 0 &&
         run[cached - 1].address / kLineBytes == run[cached].address / kLineBytes) {
    --cached;
  }
  const Steps decoded = run.subspan(cached);
  const double before = cached > 0 ? bound_cached_run(run.first(cached), front_end).cycles + 1 : 0;
  // The predecoder works ahead while the uop cache is still delivering.
  return {std::max(before + decode_cycles(decoded, 0, front_end),
                   predecode_cycles(decoded, 0, front_end)),
          "decoders", reason};
}

bool fits_loop_buffer(const Body& body) {
  return body.slots <= body.pipeline.front_end.loop_buffer_uops &&
         std::ranges::none_of(body.steps, [](const BodyStep& step) {
           const Instruction& instruction = *step.instruction;
           return step.timing->microcoded || step.stack_sync ||
                  std::ranges::any_of(instruction.writes, [](const Write& write) {
                    return write.role == WriteRole::StackPointer || write.high_byte;
                  });
         });
}

// A dispatch group cannot span the point where the replay starts over; unrolling makes that rarer.
FrontEndBound bound_loop_buffer(const Body& body) {
  constexpr int kMostCopies = 8;
  const int room = body.pipeline.front_end.loop_buffer_unroll_uops;
  const int slots = std::max(body.slots, 1);
  const int copies = slots > room ? 1 : std::min((room + slots) / slots, kMostCopies);
  const double groups =
      std::ceil(static_cast<double>(copies) * slots / body.pipeline.rename.dispatch_width);
  return {groups / copies, "loop buffer", "the loop buffer"};
}

FrontEndBound bound_loop(const Body& body) {
  const FrontEndParameters& front_end = body.pipeline.front_end;
  const Steps steps = body.steps;
  if (count_decoded_uops(steps) > front_end.uop_cache_uops)
    return bound_decoders(steps, 0, front_end);
  FrontEndBound total{.source = "uop cache"};
  double slowest = 0;
  size_t first = 0;
  for (size_t end = 1; end <= steps.size(); ++end) {
    if (end < steps.size() && !steps[end - 1].taken) continue;
    const FrontEndBound run = bound_run(steps.subspan(first, end - first), front_end);
    total.cycles += run.cycles;
    if (run.source == "decoders") total.source = run.source;
    if (run.cycles > slowest && run.source == total.source) total.limit = run.limit;
    slowest = std::max(slowest, run.source == total.source ? run.cycles : 0);
    first = end;
  }
  if (total.limit.empty()) total.limit = "decoding";
  return total.source == "uop cache" && fits_loop_buffer(body) ? bound_loop_buffer(body) : total;
}

}  // namespace

FrontEndBound bound_front_end(const Body& body) {
  const FrontEndParameters& front_end = body.pipeline.front_end;
  uint64_t bytes = 0;
  int taken = 0;
  for (const BodyStep& step : body.steps) {
    bytes += step.instruction->length;
    taken += step.taken;
  }
  FrontEndBound bound =
      body.mode == Mode::Loop ? bound_loop(body) : bound_decoders(body.steps, bytes, front_end);
  const double branching = static_cast<double>(taken) / front_end.taken_branches;
  if (branching >= bound.cycles && taken > 0) bound = {branching, bound.source, "taking branches"};
  return bound;
}

}  // namespace portent
