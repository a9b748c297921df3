#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "measure/loop/tracer.h"

namespace portent {

// An access that moves by the same stride in every trip, or stays put.
struct Stream {
  // In the second trip, once copies have settled.
  uint64_t address = 0;
  uint64_t stride = 0;

  bool can_be_mapped() const;
  // As if a pointer had been taken for its stride.
  bool leaps() const;
};

// By position in the loop's code.
using Streams = std::vector<std::optional<Stream>>;

Streams trace_streams(const LoopBody& body, Tracer tracer);

// What makes a layout unfit to be run, worst first.
struct StreamFaults {
  int unmappable = 0;
  int leaping = 0;

  auto operator<=>(const StreamFaults&) const = default;
};

// Those that `before` has and `streams` lacks count as unmappable.
StreamFaults count_faults(const Streams& streams, const Streams& before);

// A layout whose variables can be changed, to see what that does to its streams.
class LayoutTrial {
 public:
  // What a variable is moved by to see its effect. It keeps the alignment that masks test.
  static constexpr int64_t kNudge = 4096;

  LayoutTrial(const LoopBody& body, LoopLayout& layout);

  // The registers and words that the loop may read, except for the pointers to those words.
  const std::vector<Place>& variables() const { return variables_; }
  const Streams& streams() const { return streams_; }
  uint64_t value_of(const Place& variable) const;
  Streams streams_with(const Place& variable, uint64_t value) const;
  Streams nudged_streams(const Place& variable) const;
  void set(const Place& variable, uint64_t value);

 private:
  const LoopBody& body_;
  LoopLayout& layout_;
  std::vector<Place> variables_;
  Streams streams_;
};

}  // namespace portent
