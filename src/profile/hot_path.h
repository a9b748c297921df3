#pragma once

#include <cstdint>
#include <map>

#include "analysis/function.h"
#include "model/core.h"
#include "profile/merge.h"

namespace portent {

// One loop's sampled instructions, by address.
using LoopSamples = std::map<uint64_t, const PlaceSamples*>;
// The samples in the brief functions that one function calls, by an address within the call.
using CalleeSamples = std::map<uint64_t, uint64_t>;

// What the samples of a function say about one of its loops.
struct LoopEvidence {
  LoopSamples samples;
  const CalleeSamples* callees = nullptr;
  // The loops directly inside it that drew samples.
  std::vector<int> sampled_children;
};

// The way round a loop that the samples show it to take, as a region of one path. It runs inner
// loops once, and avoids those that drew no samples where it can.
Region hot_path_region(const Program& program, const FunctionFlow& flow, int loop,
                       const LoopEvidence& evidence, const Core& core);

bool enters_inner_loop(const FunctionFlow& flow, int loop, const Path& path);

}  // namespace portent
