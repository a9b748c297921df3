#pragma once

#include "predict/uop_graph.h"

namespace portent {

// The cycles that an iteration needs under each limit of dispatch and renaming.
struct DispatchBound {
  // For its slots, with those that the rules for forming groups leave empty.
  double groups = 0;
  // For the vector side's slots, and the same with those that its loads take as they return.
  double vector_slots = 0;
  double vector_slots_and_loads = 0;
  // For uops of a kind of which a cycle takes only so many.
  double kinds = 0;

  double cycles() const { return std::max({groups, vector_slots, vector_slots_and_loads, kinds}); }
};

DispatchBound bound_dispatch(const Body& body, const UopGraph& graph, double front_end_cycles);

}  // namespace portent
