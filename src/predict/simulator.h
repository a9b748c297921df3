#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "predict/cycle_history.h"
#include "predict/execution_ports.h"
#include "predict/group_dealer.h"
#include "predict/pickers.h"
#include "predict/port_binder.h"
#include "predict/read_ports.h"
#include "predict/retirement.h"
#include "predict/schedulers.h"
#include "predict/simulation_plan.h"
#include "predict/speculative_wakeup.h"
#include "predict/staging_queue.h"
#include "predict/unchecked_loads.h"
#include "predict/vector_renamer.h"

namespace portent {

// The events that a view of the simulation receives. This one ignores them all.
struct SimulationListener {
  // Dispatch lost `slots` of its width.
  void on_stall(StallCause /*cause*/, int /*slots*/) {}
  // Execution stood still for a cycle. The cycles in later events do not count it.
  void on_frozen_cycle() {}
  // A uop was picked before its inputs were there, in so many cycles.
  void on_wasted_picks(int /*picks*/) {}
  // An ALU wrote the result of another in place of starting a uop.
  void on_turn_for_result() {}
  // A uop was picked and found its read port taken, in so many cycles.
  void on_turns_without_read_port(int /*turns*/) {}
  // A load waited, since too many before it had passed stores whose addresses were not known.
  void on_held_load() {}
  // A port or unit was taken for one of the step's uops.
  void on_port(int /*step*/, int /*port*/, int /*cycles*/) {}
  void on_uop(int64_t /*dispatched*/, int64_t /*ready*/, int64_t /*issued*/, int64_t /*done*/,
              bool /*uses_port*/) {}
  void on_retire(int /*step*/, int64_t /*cycle*/) {}
};

// Runs the body through dispatch, issue and retirement, cycle for cycle. A scheduler starts the
// oldest ready uop first, so no uop is ever delayed by a younger one. That lets each be given all
// its cycles at once, in program order, with no scheduler to scan in every cycle.
template <typename Listener>
class Simulator {
  using Operation = SimulationPlan::Operation;
  using Binding = SimulationPlan::Binding;

 public:
  Simulator(const Body& body, const SimulationPlan& plan, double front_end_cycles,
            Listener& listener)
      : back_end_(body.pipeline.back_end),
        plan_(plan),
        listener_(listener),
        ports_(plan, static_cast<int>(body.core.ports().size()),
               body.pipeline.back_end.first_lent_port_users),
        schedulers_(back_end_, back_end_.scheduler_release_cycles),
        staging_queue_(body.pipeline, plan),
        vector_renamer_(body.pipeline.rename),
        dealer_(plan.macro_ops, back_end_),
        counters_(back_end_.port_choice),
        pickers_(body.pipeline),
        wakeup_(back_end_, plan, kLongAgo),
        read_ports_(back_end_.general_read_ports),
        unchecked_loads_(body.pipeline.memory, kLongAgo),
        width_(body.pipeline.rename.dispatch_width),
        uop_width_(body.pipeline.rename.uop_dispatch_width),
        unlaminating_entries_(body.pipeline.rename.unlaminating_entries),
        slot_without_elimination_(body.pipeline.rename.slot_without_move_elimination),
        delivery_per_slot_(static_cast<int64_t>(front_end_cycles * (1 << kDeliveryBits) /
                                                std::max(body.slots, 1))),
        queue_lead_(delivery_per_slot_ * std::max(body.pipeline.front_end.uop_queue, 4 * width_)),
        starts_(plan.farthest_input, kLongAgo),
        retirement_(body.pipeline.rename, plan.widest_window) {
    // Full groups are dealt otherwise than those that the front end delivers one by one, and a loop
    // that is slower with them never works off the backlog with which it starts.
    if (dealer_.is_used() && back_end_.starts_with_backlog) delivery_ = -queue_lead_;
  }

  // The uops that wrote the first iteration's inputs start this much later than its own could.
  void delay_inputs(int cycles) {
    starts_ = CycleHistory(plan_.farthest_input, back_end_.dispatch_to_issue_cycles + cycles);
  }

  // Returns when the iteration retires, in cycles, with the slot as a fraction.
  [[gnu::flatten]] double run_iteration() {
    // Bit-reversed, so that halves alternate from one iteration to the next.
    constexpr int kRounding[] = {0, 4, 2, 6, 1, 5, 3, 7};
    rounding_ = kRounding[iteration_++ % 8];
    const Operation* operation = plan_.operations.data();
    step_ = 0;
    for (const SimulationPlan::Entry& entry : plan_.entries) {
      wait_to_dispatch(entry);
      int64_t done = entry.vector_slots > 0 ? vector_renamer_.cycle() : -1;
      for (int i = 0; i < entry.operations; ++i) done = std::max(done, execute(*operation++));
      retirement_.retire(entry, done);
      listener_.on_retire(step_++, retirement_.cycle());
    }
    ports_.forget_before(cycle());
    return static_cast<double>(retirement_.cycle() + frozen_cycles_) + retirement_.share_of_cycle();
  }

  int64_t last_retirement() const {
    return retirement_.cycle() + frozen_cycles_ + read_ports_.overflows_ahead();
  }

 private:
  static constexpr int kDeliveryBits = 16;
  static constexpr int64_t kLongAgo = -1'000'000;

  int64_t cycle() const { return schedulers_.cycle(); }
  int whole_cycles(int eighths) const {
    return (eighths + rounding_) >> SimulationPlan::kFractionBits;
  }

  // The back end's clock leaves out the cycles in which it is frozen, while dispatch goes on.
  void tick() {
    if (back_end_.general_read_ports > 0 && read_ports_.overflows(cycle())) {
      ++frozen_cycles_;
      listener_.on_frozen_cycle();
      counters_.next_group();
    } else {
      if (dealer_.is_used()) dealer_.end_cycle(schedulers_);
      const PortMask left = schedulers_.next_cycle();
      if (plan_.counts_waiting_uops) counters_.next_cycle(left);
      if (plan_.has_pickers) pickers_.next_cycle(left);
    }
  }

  void next_cycle() {
    tick();
    while (back_end_.schedulers_take_whole_groups && schedulers_.lacks_room_for(width_)) {
      listener_.on_stall(StallCause::Scheduler, width_);
      tick();
    }
    slots_ = uops_ = unlaminated_ = 0;
    limited_uops_ = {};
  }

  void stall(StallCause cause) {
    listener_.on_stall(cause, width_ - slots_);
    next_cycle();
  }

  // The uop in hand moves to the first slot of the next cycle.
  void stall_uop(StallCause cause) {
    slots_ = std::max(slots_ - 1, 0);
    stall(cause);
    slots_ = 1;
  }

  void wait_to_dispatch(const SimulationPlan::Entry& entry) {
    if (entry.slots == 0) return;
    if (slots_ == width_) next_cycle();
    // The front end runs ahead only as far as its queue allows.
    delivery_ = std::max(delivery_, ((cycle() + frozen_cycles_) << kDeliveryBits) - queue_lead_);
    while (cycle() + frozen_cycles_ < delivery_ >> kDeliveryBits) stall(StallCause::FrontEnd);
    delivery_ += entry.slots * delivery_per_slot_;
    for (const int64_t freed = retirement_.cycle_of_earlier(entry.window); cycle() <= freed;)
      stall(entry.shortage);
    if (slots_ + entry.room > width_ && slots_ > 0) stall(StallCause::DispatchGroup);
    if (entry.unlaminates) wait_to_unlaminate();
    if (vector_renamer_.is_used())
      vector_renamer_.pass(entry.slots, entry.vector_slots, entry.uses_x87_registers, cycle());
    slots_left_in_entry_ = entry.slots;
  }

  // Those of the instruction in hand, and of any that the front end has by now.
  int64_t slots_delivered() const {
    const int64_t ahead = ((cycle() + frozen_cycles_ + 1) << kDeliveryBits) - delivery_;
    if (ahead >= width_ * delivery_per_slot_) return width_;
    return slots_left_in_entry_ + (ahead <= 0 ? 0 : (ahead - 1) / delivery_per_slot_ + 1);
  }

  void wait_for_queue() {
    for (;; stall(dealer_.is_blocked() ? StallCause::Scheduler : StallCause::DispatchGroup)) {
      if (!dealer_.is_dealt()) {
        const auto most = std::min<int64_t>(slots_delivered(), width_ - slots_);
        dealer_.deal(static_cast<int>(most), slots_ == 0);
      }
      if (dealer_.take()) break;
    }
    --slots_left_in_entry_;
  }

  // Only the first few uops that leave the queue in a cycle can split, and both halves go in it.
  void wait_to_unlaminate() {
    if (slots_ - unlaminated_ >= unlaminating_entries_ || slots_ + 1 == width_) {
      stall(StallCause::DispatchGroup);
    }
    ++unlaminated_;
  }

  void obey_dispatch_limits(const Operation& operation) {
    bool exceeds = (uop_width_ > 0 && uops_ >= uop_width_) || (operation.is_alone && slots_ > 1);
    for_each_port(operation.dispatch_limits, [&](int limit) {
      exceeds |= limited_uops_[limit] >= back_end_.dispatch_limits[limit].count;
    });
    if (exceeds) stall_uop(StallCause::DispatchGroup);
    ++uops_;
    for_each_port(operation.dispatch_limits, [&](int limit) { ++limited_uops_[limit]; });
  }

  // Waits for a scheduler entry, and returns the ports that the uop may then use.
  PortMask enter_scheduler(const Operation& operation) {
    PortMask ports = operation.ports;
    if (operation.binding == Binding::Dealt) return ports & schedulers_.ports_of(dealer_.queue());
    if (dealer_.is_used()) return ports;
    if (operation.binding == Binding::Rotating) {
      // A scheduler takes one uop for each of its ports in a cycle.
      while ((ports & ~schedulers_.full_ports() & ~schedulers_.fed_ports()) == 0) {
        stall_uop(is_within(ports, schedulers_.fed_ports()) ? StallCause::DispatchGroup
                                                            : StallCause::Scheduler);
      }
      const PortMask fed = schedulers_.fed_ports();
      ports &= ~schedulers_.full_ports() & ~fed;
      if (is_within(ports, back_end_.emptiest_first_ports)) ports = schedulers_.emptiest(ports);
      return rotation_.choose(plan_, operation, ports, fed, width_ - slots_);
    }
    while (is_within(ports, schedulers_.full_ports())) stall_uop(StallCause::Scheduler);
    if (operation.binding == Binding::Picked) return pickers_.choose(ports, cycle(), slots_ - 1);
    if (operation.binding == Binding::InTurn)
      return port_bit(rotation_.next(operation.kind, ports));
    if (operation.binding == Binding::Counted) return port_bit(counters_.choose(ports, slots_ - 1));
    return ports;
  }

  PortMask enter_staged_scheduler(const Operation& operation) {
    while (staging_queue_.is_full(cycle())) stall_uop(StallCause::Scheduler);
    return staging_queue_.pass(operation, std::max(cycle(), vector_renamer_.cycle()),
                               std::max(slots_ - 1, 0));
  }

  int64_t issue(const Operation& operation, int64_t ready) {
    if (operation.is_limited) obey_dispatch_limits(operation);
    const PortMask ports = operation.ports == 0  ? 0
                           : operation.is_staged ? enter_staged_scheduler(operation)
                                                 : enter_scheduler(operation);
    const int64_t earliest = operation.is_staged
                                 ? staging_queue_.cycle() + back_end_.staged_issue_cycles
                                 : cycle() + back_end_.dispatch_to_issue_cycles;
    ready = std::max({ready, earliest, in_order_start_});
    if (wakeup_.is_used() && operation.binding == Binding::Picked) {
      listener_.on_wasted_picks(ports_.take_turns(pickers_.alus_beside(ports),
                                                  wakeup_.woken(operation, earliest), ready));
    }

    ExecutionPorts::Booking booking;
    if (operation.is_simple) {
      booking.port = std::countr_zero(ports);
      booking.cycle = ports_.book(booking.port, ready);
      listener_.on_port(step_, booking.port, 1);
    } else {
      const ExecutionPorts::Durations durations{whole_cycles(operation.cycles),
                                                whole_cycles(operation.unit_cycles),
                                                whole_cycles(operation.latency)};
      const PortMask unit = operation.tests_condition
                                ? operation.unit & schedulers_.ports_of(dealer_.queue())
                                : operation.unit;
      booking = ports_.book(operation, ports, unit, ready, durations, bypassed_cycle(operation));
      listener_.on_turns_without_read_port(booking.turns_without_read_port);
      if (booking.port >= 0) listener_.on_port(step_, booking.port, durations.port);
      if (booking.unit >= 0) listener_.on_port(step_, booking.unit, durations.unit);
      if (operation.binding == Binding::Picked &&
          pickers_.write_long_result(ports_, booking, durations.latency)) {
        listener_.on_turn_for_result();
      }
      if (durations.port == 0) booking.port = -1;
    }
    if (operation.shares_entry) {
      share_entry(operation, booking.cycle);
    } else if (booking.port >= 0 && (operation.is_staged || !dealer_.is_used())) {
      occupy_entry(operation, booking);
    }
    if (back_end_.in_order) in_order_start_ = booking.cycle;
    if (operation.is_alone) stall(StallCause::DispatchGroup);
    return booking.cycle;
  }

  // A macro-op's entry is free once all its uops have started.
  void share_entry(const Operation& operation, int64_t start) {
    latest_in_entry_ = std::max(latest_in_entry_, start);
    if (!operation.closes_entry) return;
    const int port = std::countr_zero(schedulers_.ports_of(dealer_.queue()));
    schedulers_.hold(port, std::max(std::exchange(latest_in_entry_, 0), cycle() + 1));
  }

  void occupy_entry(const Operation& operation, const ExecutionPorts::Booking& booking) {
    if (operation.is_staged) {
      staging_queue_.enter(booking.port, booking.cycle);
    } else if (operation.joins_address && address_port_ >= 0) {
      schedulers_.hold(address_port_, booking.cycle);
      return;
    } else {
      schedulers_.enter(booking.port, booking.cycle);
      if (plan_.counts_waiting_uops) counters_.enter(booking.port);
      if (plan_.has_pickers) pickers_.enter(booking.port);
    }
    if (operation.is_address) address_port_ = booking.port;
  }

  int64_t arrival(const SimulationPlan::Input& input) const {
    return starts_.back(input.back) + whole_cycles(input.latency);
  }

  // When the value that it would read through a lent port is on the bypass.
  int64_t bypassed_cycle(const Operation& operation) const {
    int64_t cycle = kLongAgo;
    if (operation.read_port_role == ReadPortRole::None) return cycle;
    for (const SimulationPlan::Input& input : plan_.inputs_of(operation)) {
      if (input.bypass_cycles > 0) cycle = std::max(cycle, arrival(input));
    }
    return cycle;
  }

  // A value that has only just arrived comes from the bypass, and needs no read port.
  void read_registers(const Operation& operation, int64_t start) {
    int reads = operation.general_reads;
    for (const SimulationPlan::Input& input : plan_.inputs_of(operation)) {
      reads -= start - arrival(input) < input.bypass_cycles;
    }
    read_ports_.book(start, std::max(reads, 0));
  }

  // Its readers count on a move that takes no time, so they are told when it is done.
  int64_t execute_move(const Operation& move, int64_t ready) {
    const int64_t start = issue(move, ready);
    const int64_t done = start + whole_cycles(move.latency);
    starts_.push(done);
    if (wakeup_.is_used()) wakeup_.record_known(done);
    listener_.on_uop(cycle(), std::max(ready, cycle()), start, done, true);
    return done;
  }

  int64_t wait_for_unchecked_loads(int64_t ready) {
    const int64_t room = unchecked_loads_.cycle_with_room();
    if (room > std::max(ready, cycle() + back_end_.dispatch_to_issue_cycles))
      listener_.on_held_load();
    return std::max(ready, room);
  }

  void record_address(const Operation& operation, int64_t ready, int64_t start) {
    unchecked_loads_.record(operation.is_load, start);
    const bool is_late = ready > cycle() + back_end_.dispatch_to_issue_cycles;
    if (is_late && whole_cycles(operation.merges) > 0) unchecked_loads_.record_merge();
  }

  // Returns the cycle in which the result is there.
  int64_t execute(const Operation& operation) {
    for (int i = 0; i < operation.slots; ++i, ++slots_) {
      if (slots_ == width_) next_cycle();
      if (dealer_.is_used()) wait_for_queue();
    }
    int64_t ready = kLongAgo;
    for (const SimulationPlan::Input& input : plan_.inputs_of(operation)) {
      ready = std::max(ready, arrival(input));
    }
    if (operation.executed_move != 0 && slots_ == slot_without_elimination_) {
      return execute_move((&operation)[operation.executed_move], ready);
    }
    const bool uses_port = (operation.ports | operation.unit) != 0;
    const bool is_checked = operation.is_address && unchecked_loads_.is_used();
    if (is_checked && operation.is_load) ready = wait_for_unchecked_loads(ready);
    const int64_t start = uses_port ? issue(operation, ready) : std::max(ready, cycle());
    if (is_checked) record_address(operation, ready, start);
    if (operation.general_reads > 0 && uses_port) read_registers(operation, start);
    starts_.push(start);
    if (wakeup_.is_used()) wakeup_.record(operation, cycle(), ready, start);
    const int64_t done = start + std::max<int>(whole_cycles(operation.latency), uses_port);
    listener_.on_uop(cycle(), std::max(ready, cycle()), start, done, uses_port);
    return done;
  }

  const BackEndParameters& back_end_;
  const SimulationPlan& plan_;
  Listener& listener_;
  ExecutionPorts ports_;
  Schedulers schedulers_;
  StagingQueue staging_queue_;
  VectorRenamer vector_renamer_;
  GroupDealer dealer_;
  PortRotation rotation_;
  PortCounters counters_;
  Pickers pickers_;
  SpeculativeWakeup wakeup_;
  ReadPorts read_ports_;
  UncheckedLoads unchecked_loads_;
  const int width_;
  const int uop_width_;
  const int unlaminating_entries_;
  const int slot_without_elimination_;
  const int64_t delivery_per_slot_;
  const int64_t queue_lead_;

  // What the cycle being dispatched has taken so far.
  int slots_ = 0;
  int uops_ = 0;
  int unlaminated_ = 0;
  std::array<uint8_t, kMostPortLimits> limited_uops_{};
  int64_t delivery_ = 0;
  int64_t in_order_start_ = 0;
  int64_t frozen_cycles_ = 0;
  int address_port_ = -1;
  int slots_left_in_entry_ = 0;
  int64_t latest_in_entry_ = 0;

  CycleHistory starts_;
  Retirement retirement_;

  unsigned iteration_ = 0;
  int step_ = 0;
  int rounding_ = 0;
};

}  // namespace portent
