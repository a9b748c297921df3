#pragma once

#include <utility>

#include "predict/lent_read_port.h"
#include "predict/port_calendar.h"
#include "predict/simulation_plan.h"

namespace portent {

// Finds each uop the first cycle in which a port, its unit and its result bus are all free.
class ExecutionPorts {
 public:
  struct Booking {
    int64_t cycle = 0;
    // -1 where it takes none.
    int port = -1;
    int unit = -1;
    // The turns in which it was picked, and then found its read port taken.
    int turns_without_read_port = 0;
  };
  // The whole cycles of an operation's durations in this iteration.
  struct Durations {
    int port = 0;
    int unit = 0;
    int latency = 0;
  };

  ExecutionPorts(const SimulationPlan& plan, int ports, PortMask first_lent_port_users)
      : plan_(plan), busy_(ports), results_(ports), read_port_pair_(first_lent_port_users) {}

  // For a uop that needs only one cycle of one port.
  int64_t book(int port, int64_t ready) { return busy_.take(port, ready); }

  // In the cycle `bypassed`, it needs no read port that it shares.
  Booking book(const SimulationPlan::Operation& operation, PortMask ports, PortMask unit,
               int64_t ready, Durations durations, int64_t bypassed) {
    if (operation.read_port_role == ReadPortRole::Borrower && ready == bypassed &&
        std::has_single_bit(ports)) {
      const int port = std::countr_zero(ports);
      if (!busy_.is_free(port, ready) && read_port_pair_.reclaim_turn(port, ready))
        return {ready, port};
    }
    Booking booking{ready};
    for (;; ++booking.cycle) {
      if (ports != 0) booking.cycle = busy_.first_free(ports, booking.cycle);
      if (unit != 0) {
        const int64_t unit_free = busy_.first_free(unit, booking.cycle);
        if (std::exchange(booking.cycle, unit_free) != unit_free) {
          --booking.cycle;
          continue;
        }
      }
      const int64_t result = operation.shares_result_bus ? booking.cycle + durations.latency : -1;
      booking.port = least_wanted(ports, booking.cycle, result);
      if (ports != 0 && booking.port < 0) continue;
      if (!take_read_port(operation.read_port_role, booking, durations, bypassed)) {
        ++booking.turns_without_read_port;
        occupy(booking.port, booking.cycle, 1);
        if (operation.read_port_role == ReadPortRole::Borrower)
          read_port_pair_.lose_turn(booking.port, booking.cycle);
        occupy(least_wanted(unit, booking.cycle, -1), booking.cycle, 1);
        continue;
      }
      if (result >= 0) results_.take(booking.port, result);
      break;
    }
    booking.unit = least_wanted(unit, booking.cycle, -1);
    occupy(booking.port, booking.cycle, durations.port);
    occupy(booking.unit, booking.cycle, durations.unit);
    return booking;
  }

  // Takes the first cycle from `cycle` on in which one of the ports is free.
  void take_turn(PortMask ports, int64_t cycle) {
    cycle = busy_.first_free(ports, cycle);
    busy_.take(least_wanted(ports, cycle, -1), cycle);
  }

  // Takes one of the ports in each of these cycles in which one is free. Returns how many it took.
  int take_turns(PortMask ports, int64_t from, int64_t until) {
    if (ports == 0) return 0;
    int turns = 0;
    for (; from < until && (from = busy_.first_free(ports, from)) < until; ++from, ++turns) {
      take_turn(ports, from);
    }
    return turns;
  }

  void forget_before(int64_t cycle) {
    busy_.forget_before(cycle);
    results_.forget_before(cycle);
    read_port_.forget_before(cycle);
    read_port_pair_.forget_before(cycle);
  }

 private:
  bool take_read_port(ReadPortRole role, const Booking& booking, Durations durations,
                      int64_t bypassed) {
    if (role == ReadPortRole::None) return true;
    const bool is_bypassed = booking.cycle == bypassed;
    if (!read_port_pair_.is_used()) return read_port_.take(role, booking.cycle, is_bypassed);
    // A 512-bit store reads its value in two halves.
    const int reads = role == ReadPortRole::Lender ? std::max(durations.unit, 1) : 1;
    return is_bypassed || read_port_pair_.take(booking.port, booking.cycle, reads);
  }

  // A scheduler with a choice leaves the ports that other uops need to them.
  int least_wanted(PortMask ports, int64_t cycle, int64_t result) {
    if (result < 0 && (ports & (ports - 1)) == 0) return std::bit_width(ports) - 1;
    int best = -1;
    for (; ports != 0; ports &= ports - 1) {
      const int port = std::countr_zero(ports);
      if (best >= 0 && plan_.port_demand[port] >= plan_.port_demand[best]) continue;
      if (busy_.is_free(port, cycle) && (result < 0 || results_.is_free(port, result))) best = port;
    }
    return best;
  }

  void occupy(int port, int64_t cycle, int cycles) {
    for (int i = 0; port >= 0 && i < cycles; ++i) cycle = busy_.take(port, cycle);
  }

  const SimulationPlan& plan_;
  PortCalendar busy_;
  PortCalendar results_;
  LentReadPort read_port_;
  LentReadPortPair read_port_pair_;
};

}  // namespace portent
