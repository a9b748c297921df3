#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <tuple>

#include "model/pipeline.h"

namespace portent {

// Zen 5 renames vector instructions behind a queue, fewer in a cycle than it dispatches. It packs
// them into full cycles only while they follow one another closely.
class VectorRenamer {
 public:
  explicit VectorRenamer(const RenameParameters& rename)
      : width_(rename.vector_dispatch_width),
        window_(rename.vector_packing_slots),
        x87_slots_(rename.x87_slots) {}

  bool is_used() const { return width_ > 0; }
  // When the latest vector slot is renamed.
  int64_t cycle() const { return cycle_; }
  // All that decides how later slots are packed.
  auto state() const { return std::tuple(taken_, slots_in_run_, recent_, began_with_x87_); }

  // For each instruction in turn. MMX counts as x87, whose registers it uses.
  void pass(int slots, int vector_slots, bool is_x87, int64_t dispatched) {
    for (int slot = 0; slot < slots; ++slot) {
      if (slot < vector_slots) take(is_x87 && x87_slots_ > 0, dispatched);
      recent_ = (recent_ << 1 | (slot < vector_slots ? 1 : 0)) & ((uint64_t{1} << window_) - 1);
      slots_in_run_ = std::min(slots_in_run_ + 1, window_);
    }
  }

 private:
  void take(bool is_x87, int64_t dispatched) {
    const bool starts_run =
        window_ > 0 && slots_in_run_ == window_ && std::popcount(recent_) < width_;
    if (starts_run) slots_in_run_ = 0;
    const bool finds_no_slot = is_x87 && (!began_with_x87_ || taken_ >= x87_slots_);
    if (dispatched > cycle_ || taken_ == width_ || ((starts_run || finds_no_slot) && taken_ > 0)) {
      cycle_ = std::max(cycle_ + 1, dispatched);
      taken_ = 0;
    }
    if (taken_++ == 0) began_with_x87_ = is_x87;
  }

  const int width_;
  const int window_;
  const int x87_slots_;
  int64_t cycle_ = 0;
  int taken_ = 0;
  bool began_with_x87_ = false;
  int slots_in_run_ = 0;
  // A bit for each of the latest slots, set if it was the vector side's.
  uint64_t recent_ = 0;
};

}  // namespace portent
