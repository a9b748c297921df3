#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "analysis/function.h"

namespace portent {

// Unroll and jam: the loop around is unrolled, and the copies of the inner loop are merged. Two of
// its accesses are then a row apart, and both start several rows further on each time.
struct LoopRows {
  int count = 1;
  // How much further on the accesses start, as stand-ins: those of several rows, and all.
  uint64_t step = 0;
  std::set<uint64_t> all_steps;
  // The least small constant that the loop around adds to a variable, or 0.
  uint64_t counter_step = 0;
  // The rows of a trip of the loop around, which has copies of this one if it is only unrolled.
  int in_outer_trip = 1;
  // The working opcodes of this loop, and of each other loop there.
  std::vector<uint32_t> work;
  std::multiset<std::vector<uint32_t>> work_beside;
};

LoopRows find_rows(const FunctionFlow& flow, int loop);

// Whether the loop around has a counter or a step that grew with the rows. The halves of a record
// look like two rows too, but its step stays as it was.
bool steps_further(const LoopRows& more, const LoopRows& fewer);

}  // namespace portent
