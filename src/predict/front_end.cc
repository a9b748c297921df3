#include "predict/front_end.h"

#include <algorithm>
#include <cmath>

#include "predict/decoders.h"
#include "predict/uop_cache.h"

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

int count_decoded_uops(Steps steps) {
  int uops = 0;
  for (const BodyStep& step : steps) uops += step.decoded_uops();
  return uops;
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
  total.cycles = std::max({total.cycles, cycles_to_read_lines(steps, front_end),
                           cycles_to_read_padded_steps(steps, front_end)});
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
