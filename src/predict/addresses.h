#pragma once

#include <cstdint>
#include <vector>

#include "predict/body.h"
#include "predict/prediction.h"

namespace portent {

// Where one instruction's access goes in the steady state.
struct TracedAccess {
  uint64_t address = 0;
  // On this core, whose SVE vectors may be long.
  int bytes = 0;
  // The step to the next iteration, if it is the same each time.
  uint64_t stride = 0;
  bool is_regular = false;
  // The youngest store that a load overlaps, and how many iterations before it ran.
  int store = -1;
  int distance = 0;
  // A callee has had the address since the last store to it.
  bool follows_callee = false;
  // How far past that store's address it starts, and whether all its bytes come from there.
  int offset_in_store = 0;
  bool within_store = false;
  // If they do not: the stores that wrote the others.
  EarlierStores other_stores;
  // The core can take its bytes from the store buffer.
  bool forwards = false;

  uint64_t address_after(int iterations) const {
    return address + (is_regular ? stride * iterations : 0);
  }
  // A stride that involves an unknown register is some huge number.
  bool has_constant_stride() const { return is_regular && stride + (1ULL << 31) < (1ULL << 32); }
};

// How far back a load is matched with stores: while they delay it, or as far as a vector has lanes.
// The latter takes any test of a counter that is met for the end of the loop.
enum class Reach : uint8_t { InFlight, Far };

// Follows addresses through copies, constant steps and spills, by running the body's integer
// arithmetic on stand-ins. One entry a step.
std::vector<TracedAccess> trace_addresses(const Body& body);
// With addresses as far apart as the code before the loop makes them, and of no known alignment.
std::vector<TracedAccess> trace_from_entry(const Body& body, Reach reach = Reach::InFlight);

}  // namespace portent
