#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compare/loop_traits.h"

namespace portent {

// One loop of the source, in either build or in both.
struct LoopPair {
  std::optional<LoopTraits> before;
  std::optional<LoopTraits> after;
  // A removed loop whose work `after` does too.
  std::optional<LoopTraits> fused;

  bool matched() const { return before && after; }
};

struct LoopMatches {
  // By function, then in the order of the source.
  std::vector<LoopPair> pairs;
  // Narrower versions of a loop, which only finish its last elements or stand in for it.
  size_t remainder_loops = 0;
};

// Pairs the loops of each function by their source lines and their work, keeping their order, so
// that lines may shift and debug information may be missing.
LoopMatches match_loops(std::vector<LoopTraits> before, std::vector<LoopTraits> after,
                        const std::set<std::string>& functions_in_both);

}  // namespace portent
