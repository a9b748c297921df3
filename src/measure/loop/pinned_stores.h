#pragma once

#include <span>
#include <vector>

#include "measure/loop/loop_body.h"

// Made-up values can hold an index still, as an aligned mask does in `i = (i + 1) & mask`. A store
// and a load then form a chain that real data lacks. A trial run shows this by logging addresses.
namespace portent {

// The positions of the accesses whose addresses move by no constant, if a store and a load are
// among them.
std::vector<size_t> accesses_to_log(const LoopBody& body);

// Leaves every register and flag as it was.
void log_address(MachineCode& code, const MemoryAccess& memory);

// Whether, in most trips, a store keeps to the address that a load reads. `log` has the addresses
// of `accesses`, trip by trip.
bool has_pinned_store(std::span<const MemoryAccess> accesses, std::span<const uint64_t> log);

}  // namespace portent
