#pragma once

#include <vector>

#include "predict/addresses.h"

namespace portent {

// Bases are taken to start a cache line, but an access that would then fault, such as
// `movaps [rsp+8]`, shows that its base does not. Moves it and its neighbours to where it is legal,
// and returns whether there was any.
bool align_as_required(const Body& body, std::vector<TracedAccess>& accesses);

}  // namespace portent
