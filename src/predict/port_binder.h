#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <vector>

#include "predict/port_mask.h"
#include "predict/simulation_plan.h"

// Cores give a uop its port at rename, long before anyone knows when it will be ready. That is why
// real loops miss the ideal balance.
namespace portent {

// Deals each kind of uop out to its ports in turn.
class PortRotation {
 public:
  int next(int kind, PortMask ports) {
    const PortMask later = ports & (~PortMask{1} << last_[kind]);
    return last_[kind] = static_cast<uint8_t>(std::countr_zero(later != 0 ? later : ports));
  }

  // One of the `open` ports, leaving room for the uops in the cycle's `free_slots`.
  PortMask choose(const SimulationPlan& plan, const SimulationPlan::Operation& operation,
                  PortMask open, PortMask fed, int free_slots) {
    const PortMask kept = reserved(plan.rivals_of(operation), free_slots, fed);
    return port_bit(next(operation.kind, (open & ~kept) != 0 ? open & ~kept : open));
  }

 private:
  // The ports to leave to the uops with fewer choices that are dispatched in the same cycle.
  static PortMask reserved(std::span<const SimulationPlan::Rival> rivals, int free_slots,
                           PortMask fed) {
    PortMask kept = 0;
    for (const SimulationPlan::Rival& rival : rivals) {
      if (rival.slots_ahead > free_slots) break;
      kept |= std::bit_floor(rival.ports & ~kept & ~fed);
    }
    return kept;
  }

  std::array<uint8_t, 64> last_{};
};

// Counts the uops that wait for each port, and picks among the least busy.
class PortCounters {
 public:
  explicit PortCounters(PortChoice choice) : choice_(choice) {}

  int choose(PortMask ports, int slot) {
    if (choice_ == PortChoice::RankedSlots) return choose_by_rank(ports, slot);
    int best = INT_MAX;
    int second = INT_MAX;
    for_each_port(ports, [&](int port) {
      const int load = load_of(port);
      second = std::min(second, std::max(best, load));
      best = std::min(best, load);
    });
    constexpr int kTooBusy = 3;
    const bool takes_second = choice_ == PortChoice::AlternatingSlots && slot % 2 == 1 &&
                              waiting_in(second) - waiting_in(best) < kTooBusy;
    return port_in(takes_second ? second : best);
  }

  void enter(int port) {
    if (choice_ == PortChoice::LeastLoaded) {
      ++waiting_[port];
    } else {
      entered_.push_back(static_cast<uint8_t>(port));
    }
  }

  // The slots of a cycle all choose from the same counts, which lag by a cycle more if they rank.
  void next_cycle(PortMask left) {
    if (choice_ == PortChoice::RankedSlots) std::swap(entered_, entered_before_);
    for (const int port : entered_) ++waiting_[port];
    entered_.clear();
    for_each_port(left, [&](int port) { --waiting_[port]; });
    next_group();
  }

  void next_group() { neighbours_ = {}; }

 private:
  struct Neighbour {
    PortMask ports = 0;
    int slot = 0;
  };

  // Orders the ports by their uops; ties go to the higher port.
  int load_of(int port) const { return waiting_[port] * 64 + (63 - port); }
  static int waiting_in(int load) { return load >> 6; }
  static int port_in(int load) { return 63 - (load & 63); }

  // A slot looks at the two before it, and skips a port for each that wants the same ones. It takes
  // for granted that any earlier slot does.
  int choose_by_rank(PortMask ports, int slot) {
    constexpr int kSlotsSeen = 2;
    constexpr int kTooBusy = 5;
    int rank = std::max(slot - kSlotsSeen, 0);
    for (const Neighbour& before : neighbours_) {
      rank += before.ports == ports && slot - before.slot <= kSlotsSeen;
    }
    neighbours_ = {neighbours_.back(), {ports, slot}};

    int least = INT_MAX;
    for_each_port(ports, [&](int port) { least = std::min(least, waiting_[port]); });
    loads_.clear();
    for_each_port(ports, [&](int port) {
      if (waiting_[port] - least < kTooBusy) loads_.push_back(load_of(port));
    });
    std::ranges::sort(loads_);
    return port_in(loads_[static_cast<size_t>(rank) % loads_.size()]);
  }

  PortChoice choice_;
  std::array<int, 64> waiting_{};
  std::vector<uint8_t> entered_;
  std::vector<uint8_t> entered_before_;
  std::array<Neighbour, 2> neighbours_{};
  std::vector<int> loads_;
};

}  // namespace portent
