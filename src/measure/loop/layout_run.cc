#include "measure/loop/layout_run.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "backend/decoder.h"
#include "measure/benchmark.h"
#include "measure/code_habits.h"
#include "measure/loop/branch_steering.h"
#include "measure/loop/footprint.h"
#include "measure/loop/loop_routine.h"
#include "measure/loop/memory_links.h"
#include "measure/loop/pinned_stores.h"
#include "measure/loop/register_roles.h"
#include "measure/loop/run_lengths.h"
#include "measure/memory_map.h"
#include "measure/x87_values.h"
#include "model/catalog.h"

namespace portent {
namespace {

using namespace memory_map;

constexpr int kFewestTrips = 6;
constexpr int kMostTrips = 1000;
// A trial run is cut off this far past the trips that it should take.
constexpr int kSpareTrips = 3;
constexpr size_t kInstructionsInLongRun = 16'000;
constexpr size_t kPagesOnTouch = 512;
constexpr Effort kLoopEffort = {.samples = 20, .patience = 20, .time_limit = 1};

// A trap leaves the gauges cold, and no wait helps against that.
Effort effort_for(const LoopBody& body) {
  constexpr double kSecondsForSomeSamples = 0.5;
  Effort effort = kLoopEffort;
  if (std::ranges::any_of(body.code, may_trap)) effort.patience = kSecondsForSomeSamples;
  return effort;
}

// Takes one loop with one layout from its first trial run to its timing. Throws CodeFault.
class LayoutRun {
 public:
  LayoutRun(Stopwatch& stopwatch, const LoopBody& body, const LoopLayout& layout,
            bool may_stop_short)
      : stopwatch_(stopwatch),
        sandbox_(stopwatch.sandbox()),
        plan_{.body = &body,
              .layout = layout,
              .conditions = std::vector<std::optional<Condition>>(body.branches.size())},
        may_stop_short_(may_stop_short) {}

  TimedLayout time() {
    choose_exit_test();
    stop_short_of_x87_microcode();
    const Steering steering = steer_branches();
    const AddressLog log = log_irregular_accesses();
    stop_short_of_conflicts(log);

    // A loop whose addresses come from its own stores may start elsewhere in each run.
    constexpr int kMostTimings = 3;
    TimedLayout timed = {.own_exit_test = plan_.control.has_value(),
                         .fits_in_cache = fits_in_cache_,
                         .barely_fits_in_cache = barely_fits_in_cache_,
                         .skipped_pages_are_mapped = skipped_pages_are_mapped_,
                         .pins_store = has_pinned_store(log),
                         .has_open_link = has_open_link(*plan_.body, plan_.layout, plan_.control),
                         .steering = steering,
                         .trips_before_fault = stopped_short_ ? trips_ : 0};
    for (int timings = 0; timings == 0 || (timed.took_page_faults && timings < kMostTimings);
         ++timings) {
      const size_t pages = sandbox_.touched_pages().size();
      x87_status() = 0;
      timed.readings = stopwatch_.time(load_workload(), effort_for(*plan_.body));
      timed.took_page_faults = sandbox_.touched_pages().size() > pages;
    }
    timed.took_x87_assists = needed_x87_microcode(x87_status());
    return timed;
  }

 private:
  Workload load_workload() {
    const auto [shorter, longer, jitter, denies_head_start] =
        choose_run_lengths(trips_, plan_.body->code.size(), host_core(Isa::X86));
    plan_.denies_head_start = denies_head_start;
    MachineCode code(sandbox_.fresh_code_address());
    const uint64_t routine = add_timed_loop(code, plan_);
    const Workload workload = {
        .shorter = {routine, shorter},
        .longer = {routine, longer},
        .iterations = static_cast<double>((longer - shorter) * plan_.body->copies),
        .jitter = jitter,
        .prepare = add_page_restorer(code, sandbox_.written_pages()),
        .register_bits = widest_register_bits(plan_.body->code)};
    sandbox_.load(code);
    return workload;
  }

  uint8_t& x87_status() { return sandbox_.memory(kX87Status, 1).front(); }

  // A product that grows with each trip overflows only in a long run.
  void stop_short_of_x87_microcode() {
    if (std::ranges::none_of(plan_.body->code, is_x87)) return;
    for (; trips_ / 2 >= kFewestTrips; trips_ /= 2) {
      x87_status() = 0;
      run_trial(trips_);
      if (!needed_x87_microcode(x87_status())) break;
    }
  }

  void choose_exit_test() {
    plan_.control = find_trip_control(*plan_.body, plan_.layout);
    if (own_exit_test_works(kMostTrips)) return;
    const LoopLayout first = plan_.layout;
    if (own_exit_test_works_from_zero()) return;
    plan_.layout = first;
    plan_.control.reset();
    choose_trips(kMostTrips);
  }

  bool own_exit_test_works_from_zero() {
    std::vector<int> limits = {kMostTrips};
    // What a counter of one byte reaches, without and with a sign. Runs of a short loop would be
    // too brief for their ends to cancel.
    if (plan_.body->code.size() > kShortLoopInstructions)
      limits.insert(limits.end(), {UINT8_MAX - kSpareTrips, INT8_MAX - kSpareTrips});
    const std::optional<LoopLayout> layout = with_counter_at_zero(*plan_.body, plan_.layout);
    if (!layout) return false;
    const bool had_open_link = has_open_link(*plan_.body, plan_.layout, std::nullopt);
    plan_.layout = *layout;
    plan_.control = find_trip_control(*plan_.body, plan_.layout, 1);
    try {
      return std::ranges::any_of(limits, [&](int most) { return own_exit_test_works(most); }) &&
             (had_open_link || !has_open_link(*plan_.body, plan_.layout, plan_.control));
    } catch (const CodeFault&) {
      // The counter may be a divisor.
      return false;
    }
  }

  bool own_exit_test_works(int most_trips) {
    if (!plan_.control) return false;
    try {
      choose_trips(most_trips);
      const int64_t extra = run_trial(trips_) - trips_;
      return std::abs(extra) <= 1 && run_trial(2) - 2 == extra;
    } catch (const CodeFault& fault) {
      if (fault.stop().signal != SIGSEGV || fault.stop().code != SEGV_MAPERR) throw;
      return false;
    }
  }

  void choose_trips(int most_trips) {
    const int most = std::clamp(static_cast<int>(kInstructionsInLongRun / plan_.body->code.size()),
                                2 * kFewestTrips, most_trips);
    Footprint footprint = find_footprint(*plan_.body, plan_.layout, plan_.control, most);
    fits_in_cache_ = footprint.trips >= kFewestTrips;
    barely_fits_in_cache_ = footprint.trips < 2 * kFewestTrips;
    trips_ = std::max(footprint.trips, kFewestTrips);
    // Where the trip count moves an index, it moves the data too.
    if (trips_ < most) footprint = find_footprint(*plan_.body, plan_.layout, plan_.control, trips_);
    plan_.variables = footprint.variables;

    uint8_t* pattern = sandbox_.memory(kPagePattern, kPageBytes).data();
    for (uint64_t offset = 0; offset < kPageBytes; offset += sizeof(uint64_t)) {
      const uint64_t word = plan_.layout.word_at(offset);
      std::memcpy(pattern + offset, &word, sizeof word);
    }
    sandbox_.map_on_touch(kPagesOnTouch);
    // A prefetch or a masked access never faults, but is slow without its page.
    for (const uint64_t page : footprint.pages) sandbox_.touch(page);
    // A variable that cannot be mapped is left for the loop's own instruction to fault on.
    std::erase_if(plan_.variables, [&](uint64_t address) {
      return std::ranges::count(sandbox_.touched_pages(), address / kPageBytes * kPageBytes) == 0;
    });

    const bool skips_faults = std::ranges::any_of(plan_.body->code, may_skip_fault);
    if (skips_faults) skipped_pages_are_mapped_ = map_skipped_pages(footprint);
    load_trial(add_trial_loop);
    if (may_stop_short_) stop_short_of_fault();
    if (!footprint.complete && !(skips_faults && skipped_pages_are_mapped_)) limit_trips_by_pages();
  }

  // Euclid's algorithm or a binary search comes to its end by itself, and faults if it goes on.
  void stop_short_of_fault() {
    stopped_short_ = false;
    try {
      run_trial(trips_);
    } catch (const CodeFault&) {
      const int completed = static_cast<int>(trips_begun(trips_)) - 1;
      if (completed <= kFewestTrips) throw;
      trips_ = std::min(completed, trips_);
      stopped_short_ = true;
    }
  }

  void load_trial(uint64_t (*add_loop)(MachineCode&, const LoopPlan&)) {
    MachineCode code(kRoutines);
    trial_ = add_loop(code, plan_);
    sandbox_.load(code);
  }

  bool map_skipped_pages(const Footprint& footprint) {
    load_trial(add_faulting_trial_loop);
    try {
      if (footprint.complete) {
        run_trial(trips_);
      } else {
        limit_trips_by_pages();
      }
      return true;
    } catch (const CodeFault&) {
      // Those may name any address. Any other fault comes again in the plain trial.
      return false;
    }
  }

  // Data that could not be followed on paper shows in the pages that it touches.
  void limit_trips_by_pages() {
    constexpr size_t kMostPages = 64;
    // After this many trips, tables have been seen and new pages belong to streams.
    constexpr int kSettledTrips = 48;
    constexpr size_t kMostStreamedPages = 3;
    size_t allowed = kMostPages;
    int fitting = kFewestTrips;
    for (int trips = kFewestTrips; fitting < trips_; trips = std::min(2 * trips, trips_)) {
      run_trial(trips);
      const size_t pages = sandbox_.touched_pages().size();
      if (pages > allowed) {
        fits_in_cache_ &= trips > kFewestTrips;
        break;
      }
      if (trips == kSettledTrips) allowed = std::min(allowed, pages + kMostStreamedPages);
      fitting = trips;
    }
    barely_fits_in_cache_ |= fitting < std::min(trips_, 2 * kFewestTrips);
    trips_ = fitting;
  }

  // Returns the trips that it began.
  int64_t run_trial(int trips) {
    const int64_t budget = trips + kSpareTrips;
    std::memcpy(sandbox_.memory(kTripsLeft, sizeof budget).data(), &budget, sizeof budget);
    Step step = {trial_, static_cast<uint64_t>(trips)};
    sandbox_.run({&step, 1}, kLoopEffort.time_limit);
    return trips_begun(trips);
  }

  // In the last trial, which was asked for `trips`.
  int64_t trips_begun(int trips) {
    const int64_t budget = trips + kSpareTrips;
    int64_t left = 0;
    std::memcpy(&left, sandbox_.memory(kTripsLeft, sizeof left).data(), sizeof left);
    return budget - std::clamp<int64_t>(left, 0, budget);
  }

  // A sample makes many passes over the same pages, so a loop that works in place meets its own
  // results, and its branches may go otherwise than on the first values.
  void run_trials_as_in_a_sample() {
    constexpr int kPasses = 12;
    const LoopBody& body = *plan_.body;
    run_trial(trips_);
    if (body.branches.size() < 2 || std::ranges::none_of(body.code, &Instruction::stores)) return;
    MachineCode code(sandbox_.fresh_code_address());
    Step restore = {add_page_restorer(code, sandbox_.written_pages())};
    sandbox_.load(code);
    sandbox_.run({&restore, 1}, kLoopEffort.time_limit);
    for (int pass = 0; pass < kPasses; ++pass) run_trial(trips_);
  }

  Steering steer_branches() {
    static_assert(kScript + Sandbox::kLongestScript * sizeof(Step) <= kAddressLogEnd);
    const LoopBody& body = *plan_.body;
    const std::span<uint8_t> seen =
        sandbox_.memory(kBranchOutcomes, body.branches.size() * kConditions);
    std::ranges::fill(seen, 0);
    run_trials_as_in_a_sample();
    Steering steering = Steering::OwnConditions;
    const size_t replaced = body.closes_itself && !plan_.control ? 1 : 0;
    for (size_t index = 0; index < body.branches.size() - replaced; ++index) {
      const LoopBody::Branch& branch = body.branches[index];
      const bool is_exit = plan_.control && plan_.control->branch == index;
      if (is_exit || body.code[branch.position].flow != Flow::ConditionalJump) continue;
      const ConditionsSeen held = seen.subspan(index * kConditions).first<kConditions>();
      const std::optional<Condition> steady =
          branch.condition ? steady_condition(held, *branch.condition, branch.taken_on_path)
                           : std::nullopt;
      plan_.conditions[index] = steady;
      if (!steady) {
        steering = Steering::Impossible;
      } else if (steady != branch.condition && opposite_of(*steady) != branch.condition) {
        steering = std::max(steering, Steering::OtherConditions);
      }
    }
    return steering;
  }

  AddressLog log_irregular_accesses() {
    static_assert(kMostTrips + kSpareTrips <= kLoggedTrips);
    plan_.logged = accesses_to_log(*plan_.body);
    if (plan_.logged.empty()) return {};
    load_trial(add_trial_loop);
    uint64_t end = kAddressLog;
    uint8_t* stored_end = sandbox_.memory(kAddressLogEnd, sizeof end).data();
    std::memcpy(stored_end, &end, sizeof end);
    run_trial(trips_);
    std::memcpy(&end, stored_end, sizeof end);
    AddressLog log;
    log.addresses.resize(
        std::min((end - kAddressLog) / sizeof end, kLoggedAccesses * kLoggedTrips));
    std::ranges::copy(sandbox_.memory(kAddressLog, log.addresses.size() * sizeof end),
                      reinterpret_cast<uint8_t*>(log.addresses.data()));
    for (const size_t position : std::exchange(plan_.logged, {}))
      log.accesses.push_back(*plan_.body->code[position].memory);
    return log;
  }

  // An index that is halved in each trip takes few pages, but most of its lines share a set.
  void stop_short_of_conflicts(const AddressLog& log) {
    const size_t fitting = count_accesses_that_fit(log.addresses);
    if (fitting == log.addresses.size()) return;
    const auto trips = static_cast<int>(fitting / log.accesses.size());
    barely_fits_in_cache_ |= trips < 2 * kFewestTrips;
    trips_ = std::clamp(trips, kFewestTrips, trips_);
  }

  Stopwatch& stopwatch_;
  Sandbox& sandbox_;
  LoopPlan plan_;
  bool may_stop_short_;
  bool stopped_short_ = false;
  uint64_t trial_ = 0;
  int trips_ = 0;
  bool fits_in_cache_ = true;
  bool barely_fits_in_cache_ = false;
  bool skipped_pages_are_mapped_ = true;
};

// After a fault on a misaligned vector, moves its base register. Returns false for any other fault.
bool realign(const LoopBody& body, LoopLayout& layout, const Stop& stop, Sandbox& sandbox) {
  constexpr Register kStackPointer = Register::general(4);
  constexpr Register kFramePointer = Register::general(5);
  constexpr size_t kLongestInstruction = 15;
  if (stop.code != SI_KERNEL || stop.program_counter - kCode >= kCodeBytes) return false;
  const auto culprit =
      decode(Isa::X86, sandbox.memory(stop.program_counter, kLongestInstruction), 0);
  if (!culprit || !culprit->memory) return false;
  const MemoryAccess& memory = *culprit->memory;
  if (!memory.base || memory.scattered || memory.bytes < 16) return false;
  const uint64_t index = memory.index ? stop.registers[memory.index.number()] : 0;
  const uint64_t excess =
      (stop.registers[memory.base.number()] + index * memory.scale + memory.displacement) %
      memory.bytes;
  layout.registers[memory.base.number()] -= excess;
  // A function makes its frame pointer from rsp.
  if (memory.base == kFramePointer && find_roles(body.code).written[kFramePointer.id()])
    layout.registers[kStackPointer.number()] -= excess;
  return excess != 0;
}

}  // namespace

TimedLayout time_layout(Stopwatch& stopwatch, const LoopBody& body, LoopLayout layout,
                        bool may_stop_short) {
  constexpr int kMostRealignments = 8;
  for (int realignments = 0;; ++realignments) {
    try {
      return LayoutRun(stopwatch, body, layout, may_stop_short).time();
    } catch (const CodeFault& fault) {
      if (realignments == kMostRealignments ||
          !realign(body, layout, fault.stop(), stopwatch.sandbox())) {
        throw;
      }
    }
  }
}

}  // namespace portent
