#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "predict/macro_ops.h"

namespace portent {

constexpr int kWidestGroup = 16;

// How the queues in use look to dispatch.
struct QueueRanking {
  // The emptiest first.
  std::array<uint8_t, kMostDealtQueues> queues{};
  uint8_t count = 0;
  // A bit for each that is too full to take a second operation in a cycle.
  uint8_t crowded = 0;
};

// The queue of each macro-op that needs one.
using Placement = std::array<uint8_t, kWidestGroup>;

// Gives a dispatch group its queues, all at once, as Zen 4 does: the emptiest that can take it, in
// the order of the queues' numbers. Returns false if it does not fit.
bool place_group(std::span<const MacroOp> group, const QueueRanking& ranking, Placement& placement);

}  // namespace portent
