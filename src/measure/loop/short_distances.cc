#include "measure/loop/short_distances.h"

#include <algorithm>
#include <cstdlib>

#include "measure/loop/streams.h"

namespace portent {
namespace {

// Dozens of strides, so that no load meets a recent store, and half a page from its aliases.
constexpr int64_t kFirstOffset = 45 * kStride;
constexpr int64_t kBetweenOffsets = 18 * kStride;

// The least number of bytes, if any, by which one more in a variable moves a faulty stream.
struct Effects {
  std::optional<int64_t> on_stride;
  std::optional<int64_t> on_address;
};

void keep_least(std::optional<int64_t>& least, uint64_t change) {
  const int64_t bytes = std::abs(static_cast<int64_t>(change) / LayoutTrial::kNudge);
  if (bytes != 0) least = std::min(least.value_or(bytes), bytes);
}

Effects effects_of(const Place& variable, const LayoutTrial& trial) {
  const Streams nudged = trial.nudged_streams(variable);
  Effects effects;
  for (size_t position = 0; position < nudged.size(); ++position) {
    const std::optional<Stream>& before = trial.streams()[position];
    const std::optional<Stream>& after = nudged[position];
    if (!before || !after) continue;
    if (before->leaps()) keep_least(effects.on_stride, after->stride - before->stride);
    if (!before->can_be_mapped() && static_cast<int64_t>(after->address - before->address) < 0)
      keep_least(effects.on_address, after->address - before->address);
  }
  return effects;
}

// Returns whether that helps, and so was done.
bool shorten(const Place& variable, int64_t distance, int64_t bytes_for_each, LayoutTrial& trial) {
  const uint64_t value = distance % bytes_for_each == 0 ? distance / bytes_for_each : 1;
  const Streams& before = trial.streams();
  if (count_faults(trial.streams_with(variable, value), before) >= count_faults(before, before))
    return false;
  trial.set(variable, value);
  return true;
}

bool is_sound(const LayoutTrial& trial) {
  return count_faults(trial.streams(), trial.streams()) == StreamFaults();
}

}  // namespace

void shorten_distances(const LoopBody& body, LoopLayout& layout) {
  LayoutTrial trial(body, layout);
  for (const Place& variable : trial.variables()) {
    if (is_sound(trial)) return;
    if (const auto bytes = effects_of(variable, trial).on_stride)
      shorten(variable, kStride, *bytes, trial);
  }
  int64_t offset = kFirstOffset;
  for (const Place& variable : trial.variables()) {
    if (is_sound(trial)) return;
    const auto bytes = effects_of(variable, trial).on_address;
    if (bytes && shorten(variable, offset, *bytes, trial)) offset += kBetweenOffsets;
  }
}

}  // namespace portent
