#pragma once

#include <array>
#include <bit>
#include <climits>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

#include "predict/cycle_history.h"
#include "predict/port_binder.h"
#include "predict/schedulers.h"
#include "predict/simulation_plan.h"

namespace portent {

// Zen's vector uops wait in an in-order queue, so that dispatch goes on while their schedulers are
// full. Those schedulers therefore have a clock of their own.
class StagingQueue {
  using Operation = SimulationPlan::Operation;

 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a prediction must repeat.
  StagingQueue(const Pipeline& pipeline, const SimulationPlan& plan)
      : plan_(plan),
        size_(pipeline.back_end.staging_queue),
        width_(pipeline.rename.dispatch_width),
        counts_waiting_(!plan.macro_ops.empty() || (pipeline.back_end.emptiest_first_ports &
                                                    pipeline.back_end.staged_ports) != 0),
        swaps_sides_(pipeline.back_end.staging_queue_swaps_sides),
        imbalance_(pipeline.back_end.staged_imbalance),
        schedulers_(pipeline.back_end, pipeline.back_end.staged_release_cycles),
        left_(size_, 0) {
    for (const PortLimit& scheduler : pipeline.back_end.schedulers) {
      if (is_within(scheduler.ports, pipeline.back_end.staged_ports))
        sides_.push_back(scheduler.ports);
    }
  }

  bool is_full(int64_t cycle) const { return cycle < left_.back(size_); }
  // When the latest uop entered its scheduler.
  int64_t cycle() const { return schedulers_.cycle(); }

  // Takes a uop from that cycle and slot of dispatch to a scheduler. Returns the ports it may use.
  PortMask pass(const Operation& operation, int64_t dispatched, int slot) {
    while (cycle() < dispatched || schedulers_.entered() >= width_ ||
           is_within(operation.ports, schedulers_.full_ports())) {
      const PortMask left = schedulers_.next_cycle();
      if (counts_waiting_) for_each_port(left, [&](int port) { --waiting_[port]; });
    }
    left_.push(cycle());
    PortMask open = operation.ports & ~schedulers_.full_ports();
    if (operation.binding == SimulationPlan::Binding::BySlot) {
      if (cycle() > dispatched) slot = schedulers_.entered() + (swaps_sides_ && cycle() % 2 == 1);
      return choose_by_slot(open, slot);
    }
    if (operation.binding == SimulationPlan::Binding::Emptiest) {
      return choose_among(operation.kind, least_awaited(open));
    }
    if (operation.binding != SimulationPlan::Binding::Rotating) return open;
    const PortMask fed = schedulers_.fed_ports();
    if (!is_within(open, fed)) open &= ~fed;
    return rotation_.choose(plan_, operation, open, fed, width_ - schedulers_.entered() - 1);
  }

  void enter(int port, int64_t start) {
    schedulers_.enter(port, start);
    ++waiting_[port];
  }

 private:
  PortMask least_awaited(PortMask ports) const {
    int least = INT_MAX;
    for_each_port(ports, [&](int port) { least = std::min(least, waiting_[port]); });
    PortMask best = 0;
    for_each_port(ports, [&](int port) {
      if (waiting_[port] - least <= imbalance_) best |= port_bit(port);
    });
    return best;
  }

  // On Zen 5 the uops of a kind that enter together take turns. Where the first goes follows no
  // known rule, so it is drawn.
  PortMask choose_among(int kind, PortMask ports) {
    if (imbalance_ > 0 && std::exchange(last_entry_[kind], cycle()) != cycle()) {
      for (auto skipped = random_() % std::popcount(ports); skipped > 0; --skipped)
        ports &= ports - 1;
      ports = port_bit(std::countr_zero(ports));
    }
    return port_bit(rotation_.next(kind, ports));
  }

  // The slots go to the schedulers in turn, but one that is nearly full passes its uops on, however
  // full the next is.
  PortMask side_of(int slot) const {
    constexpr int kCrowded = 5;
    const PortMask side = sides_[slot % sides_.size()];
    return schedulers_.room_for(side) > kCrowded ? side : sides_[(slot + 1) % sides_.size()];
  }

  // A scheduler's two pipes take turns, unless far more uops wait for one.
  PortMask choose_by_slot(PortMask open, int slot) {
    constexpr int kTooBusy = 5;
    if (const PortMask side = sides_.empty() ? 0 : side_of(slot); (open & side) != 0) open &= side;
    if (std::has_single_bit(open)) return open;
    const int low = std::countr_zero(open);
    const int high = std::bit_width(open) - 1;
    turns_ ^= port_bit(low);
    const int excess = waiting_[low] - waiting_[high];
    const bool takes_high = std::abs(excess) >= kTooBusy ? excess > 0 : (turns_ >> low & 1) != 0;
    return port_bit(takes_high ? high : low);
  }

  const SimulationPlan& plan_;
  const int size_;
  const int width_;
  const bool counts_waiting_;
  const bool swaps_sides_;
  const int imbalance_;
  Schedulers schedulers_;
  CycleHistory left_;
  PortRotation rotation_;
  std::vector<PortMask> sides_;
  std::array<int, 64> waiting_{};
  PortMask turns_ = 0;
  // By kind of uop.
  std::array<int64_t, 64> last_entry_{};
  std::minstd_rand random_;
};

}  // namespace portent
