#pragma once

#include <vector>

#include "predict/addresses.h"

namespace portent {

// Such a store has to read the rest of that word from the cache.
bool covers_part_of_word(const TracedAccess& access);

// For each step, whether it is such a store, and the stores next to it do not fill that word.
std::vector<bool> find_stores_leaving_gaps(const Body& body,
                                           const std::vector<TracedAccess>& accesses);

// The mean cycles for which each step's store holds the cache's write port.
std::vector<float> commit_stores(const Body& body, const std::vector<TracedAccess>& accesses);

// The same on a core that takes one store a cycle while none goes to a recent line; else empty.
std::vector<float> commit_scattered_stores(const Body& body,
                                           const std::vector<TracedAccess>& accesses);

}  // namespace portent
