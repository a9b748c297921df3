#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "measure/loop/loop_body.h"
#include "measure/loop/loop_layout.h"

namespace portent {

// A general register, or else some bytes of memory.
struct Place {
  Register reg;
  uint64_t address = 0;
  int bytes = 8;
};

// The number whose passing through zero changes a branch's outcome.
struct Gap {
  uint64_t value = 0;
  // It wraps at this width.
  int bits = 64;

  int64_t less(uint64_t other) const;
};

struct TracedTrip {
  struct Access {
    const Instruction* instruction = nullptr;
    std::optional<uint64_t> address;
    int bytes = 0;
    bool stores = false;

    bool operator==(const Access&) const = default;
  };

  std::vector<Access> accesses;
  // For each branch.
  std::vector<std::optional<Gap>> gaps;
};

// Runs a loop's integer arithmetic on paper. It follows copies, sums, products, masks and plain
// loads and stores. Any other result is unknown.
class Tracer {
 public:
  using Value = std::optional<uint64_t>;

  Tracer(const LoopBody& body, const LoopLayout& layout);

  Value get(const Place& place) const;
  void set(const Place& place, Value value);
  TracedTrip run_trip();

 private:
  Value value_of(Register reg) const;
  std::optional<Gap> gap_at(const LoopBody::Branch& branch) const;
  std::vector<Value> operands_of(const Instruction& instruction, Value loaded) const;
  Value result_of(const Instruction& instruction, Value loaded) const;
  void run(const Instruction& instruction, TracedTrip& trip);

  const LoopBody& body_;
  const LoopLayout& layout_;
  std::array<Value, 16> registers_;
  std::unordered_map<uint64_t, Value> stored_;
  std::optional<Gap> gap_;
};

using FirstTrips = std::array<TracedTrip, 3>;
FirstTrips trace_first_trips(Tracer tracer);

// Those to variables, of so many bytes to eight, that stay where they are.
std::vector<TracedTrip::Access> fixed_accesses(const FirstTrips& trips, int least_bytes = 4);
// The registers, and the last few dozen of those words.
std::vector<Place> find_places(const FirstTrips& trips, int least_bytes = 4);

}  // namespace portent
