#pragma once

#include <array>
#include <bit>
#include <cstdlib>

#include "model/pipeline.h"
#include "predict/execution_ports.h"
#include "predict/port_mask.h"

namespace portent {

// Zen 5's ALUs share one scheduler, and so do its address units, but each half of them has a picker
// of its own. Dispatch gives a uop to one picker, which starts its oldest ready uops on any of its
// ports.
class Pickers {
 public:
  explicit Pickers(const Pipeline& pipeline)
      : sides_{pipeline.back_end.first_picker_ports,
               pipeline.back_end.second_picker_ports & ~pipeline.back_end.first_picker_ports},
        alus_(pipeline.rename.integer_ports),
        half_group_(pipeline.rename.dispatch_width / 2),
        imbalance_(pipeline.back_end.picker_imbalance) {}

  // An address goes to the picker that did not get the one before. The ALUs' pickers take half a
  // dispatch group each, and swap halves in every cycle, unless far more uops wait for one.
  PortMask choose(PortMask ports, int64_t cycle, int slot) const {
    const bool in_turn = (cycle % 2 == 1) != (slot >= half_group_);
    const bool takes_second = (ports & alus_) == 0           ? !second_got_address_
                              : std::abs(seen_) > imbalance_ ? seen_ > 0
                                                             : in_turn;
    const PortMask chosen = ports & sides_[takes_second];
    return chosen != 0 ? chosen : ports;
  }

  void enter(int port) {
    const PortMask bit = port_bit(port);
    excess_ += excess_in(bit);
    if ((bit & (sides_[0] | sides_[1]) & ~alus_) != 0) second_got_address_ = (bit & sides_[1]) != 0;
  }

  void next_cycle(PortMask left) {
    excess_ -= excess_in(left);
    seen_ = excess_;
  }

  // The ALUs of the picker that serves `ports`; none for an address.
  PortMask alus_beside(PortMask ports) const {
    return (ports & alus_) == 0 ? 0 : sides_[(ports & sides_[0]) == 0] & alus_;
  }

  // Of the long operations that the first picker starts in a cycle, one writes its result in a turn
  // of the second. Returns whether this one does.
  bool write_long_result(ExecutionPorts& ports, ExecutionPorts::Booking start, int latency) {
    const bool crosses = latency > kLongestLocalResult && start.cycle != last_long_start_ &&
                         (port_bit(start.port) & sides_[0] & alus_) != 0;
    if (!crosses || (sides_[1] & alus_) == 0) return false;
    last_long_start_ = start.cycle;
    ports.take_turn(sides_[1] & alus_, start.cycle + latency - 1);
    return true;
  }

 private:
  static constexpr int kLongestLocalResult = 2;

  int excess_in(PortMask ports) const {
    return std::popcount(ports & alus_ & sides_[0]) - std::popcount(ports & alus_ & sides_[1]);
  }

  const std::array<PortMask, 2> sides_;
  const PortMask alus_;
  const int half_group_;
  const int imbalance_;
  // How many more uops wait for the first picker's ALUs: now, and as the cycle began.
  int excess_ = 0;
  int seen_ = 0;
  bool second_got_address_ = false;
  int64_t last_long_start_ = -1;
};

}  // namespace portent
