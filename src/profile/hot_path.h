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

// The way round a loop that the samples show it to take, as a region of one path. It avoids inner
// loops where it can, and otherwise runs them once.
Region hot_path_region(const Program& program, const FunctionFlow& flow, int loop,
                       const LoopSamples& samples, const CalleeSamples& callees, const Core& core);

bool enters_inner_loop(const FunctionFlow& flow, int loop, const Path& path);

}  // namespace portent
