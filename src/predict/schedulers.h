#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdint>
#include <vector>

#include "model/pipeline.h"
#include "predict/port_mask.h"

namespace portent {

// The schedulers that one stage of the pipeline fills in program order, and that stage's clock.
class Schedulers {
 public:
  Schedulers(const BackEndParameters& back_end, int release_delay)
      : release_delay_(release_delay), count_(back_end.schedulers.size()) {
    scheduler_of_.fill(kNone);
    for (size_t i = 0; i < back_end.schedulers.size(); ++i) {
      room_[i] = static_cast<int16_t>(back_end.schedulers[i].count);
      entries_[i] = back_end.schedulers[i].count;
      for_each_port(back_end.schedulers[i].ports,
                    [&](int port) { scheduler_of_[port] = static_cast<uint8_t>(i); });
      ports_of_[i] = back_end.schedulers[i].ports;
    }
  }

  int64_t cycle() const { return cycle_; }
  // The ports whose scheduler has no free entry.
  PortMask full_ports() const { return full_; }
  // The ports that were given a uop in this cycle, and how many uops entered.
  PortMask fed_ports() const { return fed_; }
  int entered() const { return entered_; }
  // Both by the scheduler's place in the model's list.
  PortMask ports_of(int scheduler) const { return ports_of_[scheduler]; }
  const std::array<int16_t, kMostPortLimits>& rooms() const { return room_; }

  // The free entries of the one that has these ports.
  int room_for(PortMask ports) const { return room_[scheduler_of_.at(std::countr_zero(ports))]; }

  // Whether one that is in use could not take as many more uops.
  bool lacks_room_for(int uops) const {
    for (size_t i = 0; i < count_; ++i) {
      if (room_[i] < std::min(uops, entries_[i])) return true;
    }
    return false;
  }

  // Those of `ports` whose scheduler has the most room.
  PortMask emptiest(PortMask ports) const {
    PortMask best = 0;
    int most = INT_MIN;
    for_each_port(ports, [&](int port) {
      const int room = scheduler_of_[port] == kNone ? 0 : room_[scheduler_of_[port]];
      best = (room > most ? 0 : best) | (room >= most ? port_bit(port) : 0);
      most = std::max(most, room);
    });
    return best;
  }

  // Returns the ports on which a uop left.
  PortMask next_cycle() {
    Departures& due = departures_[++cycle_ & (departures_.size() - 1)];
    const PortMask left = due.ports;
    fed_ = 0;
    entered_ = 0;
    if (left == 0) return 0;
    for (size_t i = 0; i < room_.size(); ++i) room_[i] += due.entries[i];
    due = {};
    for (PortMask full = full_; full != 0;) {
      const int scheduler = scheduler_of_[std::countr_zero(full)];
      full &= ~ports_of_[scheduler];
      if (room_[scheduler] > 0) full_ &= ~ports_of_[scheduler];
    }
    return left;
  }

  // A uop takes an entry of the port's scheduler now, and starts in cycle `start`.
  void enter(int port, int64_t start) {
    fed_ |= port_bit(port);
    ++entered_;
    hold(port, start);
  }

  void hold(int port, int64_t start) {
    const int64_t release = start + release_delay_;
    if (static_cast<uint64_t>(release - cycle_) >= departures_.size()) [[unlikely]] {
      extend(release);
    }
    Departures& due = departures_[release & (departures_.size() - 1)];
    due.ports |= port_bit(port);
    const int scheduler = scheduler_of_[port];
    if (scheduler == kNone) return;
    ++due.entries[scheduler];
    if (--room_[scheduler] <= 0) full_ |= ports_of_[scheduler];
  }

 private:
  static constexpr uint8_t kNone = kMostPortLimits;

  struct Departures {
    std::array<uint8_t, kMostPortLimits> entries{};
    PortMask ports = 0;
  };

  [[gnu::noinline]] void extend(int64_t cycle) {
    std::vector<Departures> longer(std::bit_ceil(2 * static_cast<uint64_t>(cycle - cycle_)));
    for (int64_t due = cycle_; due < cycle_ + std::ssize(departures_); ++due) {
      longer[due & (longer.size() - 1)] = departures_[due & (departures_.size() - 1)];
    }
    departures_ = std::move(longer);
  }

  const int release_delay_;
  const size_t count_;
  int64_t cycle_ = 0;
  PortMask full_ = 0;
  PortMask fed_ = 0;
  int entered_ = 0;
  std::array<int16_t, kMostPortLimits> room_{};
  std::array<int, kMostPortLimits> entries_{};
  std::array<PortMask, kMostPortLimits> ports_of_{};
  std::array<uint8_t, 64> scheduler_of_{};
  // A ring, by cycle.
  std::vector<Departures> departures_ = std::vector<Departures>(128);
};

}  // namespace portent
