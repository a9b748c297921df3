#pragma once

#include "predict/body.h"
#include "predict/uop_graph.h"

namespace portent {

// Zen 5's adders announce a sum to one another a cycle early. While a vector scheduler is full, any
// other result that is due in that cycle reaches its readers a cycle late. The simulator lets no
// uop wait for a younger one, so this gives the mean: the cycles of an iteration that would
// otherwise take `cycles`, or 0 if no recurrence is delayed so.
double cycles_with_stolen_wakeups(const Body& body, const UopGraph& graph, double cycles);

}  // namespace portent
