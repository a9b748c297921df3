#include "measure/calibration/microcode_fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace portent {
namespace {

// The most uops that microcode delivers in that time.
double microcode_room(const FrontEndParameters& front_end, double cycles) {
  constexpr double kTolerance = 1.05;
  return std::floor(kTolerance * cycles - front_end.microcode_entry_cycles) *
         front_end.microcode_width;
}

}  // namespace

double microcode_time(const FrontEndParameters& front_end, double uops) {
  return std::ceil(uops / front_end.microcode_width) + front_end.microcode_entry_cycles;
}

// The time that microcode takes looks like more slots than it has.
double most_slots(const Pipeline& pipeline, double cycles) {
  // A model gives an instruction all its entries at once, so several must fit.
  const double in_buffer = std::floor(pipeline.back_end.reorder_buffer / 4.0);
  const double room = microcode_room(pipeline.front_end, cycles);
  const bool limits = pipeline.front_end.only_first_decoder_is_complex && room > kMostDecodedUops;
  return std::max(limits ? std::min(in_buffer, room) : in_buffer, 1.0);
}

void add_microcode_keys(const Core& core, const Instruction& instruction, double slots,
                        std::optional<double> latency, double cycles, RuleKeys& keys) {
  const Timing& timing = core.timing(instruction);
  const FrontEndParameters& front_end = core.pipeline().front_end;
  const bool would_be_microcoded =
      timing.microcoded || (front_end.only_first_decoder_is_complex && slots > kMostDecodedUops);
  if (would_be_microcoded && slots > microcode_room(front_end, cycles)) {
    keys.emplace_back("microcoded = false");
  }
  // With no result to wait for, a latency only holds up retirement. LLVM gives unknown microcode
  // 100.
  constexpr double kPlaceholderLatency = 90;
  const bool has_no_result = instruction.writes.empty() && !instruction.memory;
  const bool is_unknown = !is_trusted(timing) && timing.latency >= kPlaceholderLatency;
  if (!latency && (has_no_result || is_unknown) && timing.latency > std::ceil(cycles)) {
    keys.push_back(fmt::format("latency = {}", std::lround(cycles)));
  }
}

}  // namespace portent
