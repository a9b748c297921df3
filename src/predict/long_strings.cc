#include "predict/long_strings.h"

#include <algorithm>

namespace portent {

void lengthen_strings(Body& body, std::span<const int64_t> lengths) {
  const double bytes_per_cycle = body.core.peak_rates().store_bytes;
  for (size_t index = 0; index < lengths.size(); ++index) {
    BodyStep& step = body.steps[index];
    if (lengths[index] == 0 || bytes_per_cycle == 0) continue;
    const auto count = static_cast<double>(lengths[index]);
    const double bytes = count * step.instruction->memory->bytes;
    if (bytes < step.timing->short_string_bytes) continue;
    // With no quick way, microcode stores a short string an element at a time, not in whole lines.
    double start = step.timing->bulk_start_cycles;
    if (step.timing->short_string_bytes == 0) start = std::min(start, count);
    auto timing = std::make_shared<Timing>(*step.timing);
    if (timing->uops.empty()) timing->uops.push_back({.ports = 1});
    Uop& longest = *std::ranges::max_element(timing->uops, {}, &Uop::cycles);
    // Two strings do not run side by side.
    longest.ports &= -longest.ports;
    longest.cycles += static_cast<float>(start + bytes / bytes_per_cycle);
    step.timing = timing.get();
    body.own_timings.push_back(std::move(timing));
  }
}

}  // namespace portent
