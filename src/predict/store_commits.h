#pragma once

#include <vector>

#include "predict/addresses.h"

namespace portent {

// Such a store has to read the rest of that word from the cache.
bool covers_part_of_word(const TracedAccess& access);

// The mean cycles for which each step's store holds the cache's write port.
std::vector<float> commit_stores(const Body& body, const std::vector<TracedAccess>& accesses);

// The mean turns of the load ports that each step's commits take to read the rest of a word.
std::vector<float> count_merging_turns(const Body& body, const std::vector<TracedAccess>& accesses,
                                       const std::vector<float>& commit_cycles);

// As commit_stores(), on a core that takes one store a cycle while none goes to a recent line; else
// empty.
std::vector<float> commit_scattered_stores(const Body& body,
                                           const std::vector<TracedAccess>& accesses);

}  // namespace portent
