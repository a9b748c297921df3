#pragma once

#include <algorithm>
#include <cstdint>

#include "model/pipeline.h"
#include "predict/cycle_history.h"

namespace portent {

// A load that starts before an older store has its address must be checked against it later. Zen 3
// has room for only so many of those, which a store through a loaded pointer soon fills.
class UncheckedLoads {
 public:
  UncheckedLoads(const MemoryParameters& memory, int64_t long_ago)
      : room_(memory.loads_past_unknown_stores),
        check_cycles_(memory.load_check_cycles),
        long_ago_(long_ago),
        checked_(room_, long_ago) {}

  bool is_used() const { return room_ > 0; }
  int64_t cycle_with_room() const { return checked_.back(room_); }

  // Of each load, and each store's address, in program order.
  void record(bool is_load, int64_t start) {
    if (is_load) {
      checked_.push(start < stores_known_ ? stores_known_ + check_cycles_ : long_ago_);
    } else {
      stores_known_ = std::max(stores_known_, start);
    }
  }

  // The read by which the latest store completes its word.
  void record_merge() { checked_.push(stores_known_ + check_cycles_); }

 private:
  const int room_;
  const int check_cycles_;
  const int64_t long_ago_;
  CycleHistory checked_;
  int64_t stores_known_ = 0;
};

}  // namespace portent
