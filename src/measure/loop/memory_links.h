#pragma once

#include <vector>

#include "measure/loop/trip_control.h"
#include "predict/prediction.h"

// A chain through memory is timed only if the made-up addresses of its load and store meet.
namespace portent {

// The loads that the prediction takes to read one of the loop's stores, and that move evenly.
std::vector<AccessPattern> find_links(const LoopBody& body,
                                      const std::optional<EntryValues>& entry_values);

// Moves pointers, offsets and strides, one at a time, until those of the body do.
void close_links(const LoopBody& body, LoopLayout& layout);

// Whether one of them is seen not to.
bool has_open_link(const LoopBody& body, const LoopLayout& layout,
                   const std::optional<TripControl>& control);

}  // namespace portent
