#pragma once

#include <span>

#include "analysis/analyze.h"

namespace portent {

// What a loop does with the data that it loads. Vector code for an array of records loads them
// whole and shuffles the unused fields away, so its loads say little about how many it handles.
struct DataUse {
  // The loaded values that reach arithmetic, a lane counting as one; 0 if that is not known.
  int values = 0;
  // The lanes of all the arithmetic that depends on them; a fused multiply-add counts twice.
  int results = 0;
  // The same in a later iteration, which also has the values that earlier ones loaded.
  int steady_results = 0;
  // Whether vectors are taken apart or put together on the way there.
  bool rearranges = false;
};

// `loads` are positions in the analysed path, in order.
DataUse trace_data_use(const RegionAnalysis& analysis, std::span<const int> loads);

}  // namespace portent
