#pragma once

#include "analysis/region.h"
#include "flow/graph.h"

// A marked loop's figure is for the build without its markers.
namespace portent {

// IACA's older header has a `ud2` before its start marker and behind its end marker. Makes the
// graph run through those.
void pass_traps_of_markers(const Image& image, FlowGraph& graph);

// Where a start marker begins, less a `ud2` that the function's graph shows to be the program's.
uint64_t behind_own_trap(const FlowGraph& graph, AddressRange marker);

// Takes their instructions out of the loop's paths, and closes the gaps.
void leave_out_byte_markers(const Image& image, Region& region);

// For a loop whose paths start behind `marker`: closes that gap too, if they branch back into it.
void close_gap_of_start_marker(AddressRange marker, Region& region);

}  // namespace portent
