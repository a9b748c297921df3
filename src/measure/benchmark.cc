#include "measure/benchmark.h"

#include <algorithm>
#include <array>

#include "backend/decoder.h"
#include "measure/code_habits.h"
#include "measure/host_kinds.h"
#include "measure/memory_map.h"
#include "measure/x87_values.h"
#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

using namespace memory_map;

// A multiple of every dispatch width, of which three times fit the smallest uop cache.
constexpr int kInstructionsInLoop = 240;
// Longer instructions hold immediates and displacements, which take room there too.
constexpr int kLongInstructionBytes = 6;
// A mispredicted exit in only one of the two runs costs them some 30 cycles, which must not show.
constexpr int kInstructionsInRun = 48'000;
constexpr double kTicksInRun = 8000;
constexpr int kFewestCopies = 16;
constexpr int kFewestChosenTrips = 2;
// Code that moves its pointers runs so few times that twice this distance stays in L1.
constexpr int kBytesThatPointersMove = 12 << 10;
constexpr int kSmallestCacheBytes = 32 << 10;

// How the trips through the copies are counted.
class TripCounter {
 public:
  TripCounter(const Benchmark& benchmark, const CodeHabits& habits)
      : register_(benchmark.loop_counter ? benchmark.loop_counter : habits.unused),
        keeps_flags_(!benchmark.loop_counter && habits.carries_flags) {}

  bool is_in_memory() const { return !register_; }

  void start(MachineCode& code, int trips) const {
    if (register_) {
      code.set_register(register_, trips);
    } else {
      code.append(fmt::format("mov qword ptr [{}], {}", kTripsLeft, trips));
    }
  }

  void close_loop(MachineCode& code, uint64_t top) const {
    if (!register_) return code.count_down_and_jump(top);
    if (keeps_flags_) return code.count_down_and_jump(register_, top);
    code.append("dec " + register_name(Isa::X86, register_));
    code.jump_if(kNotZero, top);
  }

 private:
  Register register_;
  bool keeps_flags_;
};

void set_up_registers(MachineCode& code, bool staggered = false) {
  const uint64_t stagger = staggered ? Benchmark::kStaggerBytes : 0;
  for (int number = 0; number < 16; ++number) {
    const Register reg = Register::general(number);
    const size_t area = std::ranges::find(kScratchRegisters, reg) - kScratchRegisters.begin();
    code.set_register(reg,
                      area < kScratchRegisters.size() ? scratch_middle(area) + area * stagger : 0);
  }
}

// Instructions that wait in the queues behind an lfence would otherwise start with a lead.
Bytes front_end_drain() {
  constexpr int kQueuedNops = 192;
  constexpr int kSlowNops = 64;
  MachineCode drain(0);
  drain.append("lfence");
  drain.append(long_nop(1), kQueuedNops);
  drain.append(long_nop(15), kSlowNops);
  return drain.bytes();
}

// What Zen 5 fetches behind the set-up's microcode comes from the decoders, up to the next taken
// branch.
bool needs_fresh_fetch(const Benchmark& benchmark) {
  return benchmark.first_trip_counts && !benchmark.drain_front_end &&
         is_like_zen5(host_core(Isa::X86));
}

Step add_run(MachineCode& code, const Benchmark& benchmark, const CodeHabits& habits, int copies,
             int trips) {
  const TripCounter counter(benchmark, habits);
  const Step step = {code.here()};
  // Whatever a one-time init leaves in the vector registers is meant to stay.
  if (benchmark.one_time_init.empty()) {
    code.reset_vector_state(benchmark.flush_denormals);
    code.load_vector_inputs(habits.code);
  }
  set_up_registers(code, benchmark.staggers_pointers);
  code.append(benchmark.init);

  MachineCode lead_in(0);
  lead_in.append(benchmark.late_init);
  if (trips > 0) counter.start(lead_in, trips);
  if (benchmark.drain_front_end) lead_in.append(front_end_drain());
  if (needs_fresh_fetch(benchmark)) {
    code.start_clock_before_fetch(benchmark.alignment, lead_in.bytes().size());
  } else {
    code.start_clock(benchmark.alignment, lead_in.bytes().size());
  }
  code.append(lead_in.bytes());

  MachineCode copy(0);
  copy.append(benchmark.code);
  copy.pad(benchmark.padding);
  const uint64_t top = code.here();
  code.append(copy.bytes(), copies);
  if (trips > 0) counter.close_loop(code, top);
  if (benchmark.drain_front_end) code.append(front_end_drain());
  code.stop_clock();
  return step;
}

void run_once(Sandbox& sandbox, const Bytes& once, const CodeHabits& habits, double time_limit) {
  // Out of the way of later code, which may call what this defines.
  constexpr uint64_t kRoomForSetUp = 2 * kPageBytes;
  const uint64_t room = std::min(once.size() + kRoomForSetUp, kCode + kCodeBytes - kRoutines);
  MachineCode code((kCode + kCodeBytes - room) / kPageBytes * kPageBytes);
  code.reset_vector_state(false);
  code.load_vector_inputs(habits.code);
  set_up_registers(code);
  code.append(once);
  code.stop_clock();
  sandbox.load(code);
  Step step = {code.address()};
  sandbox.run({&step, 1}, time_limit);
}

// How far a copy moves its pointers, if a trial run shows that.
Travel find_travel(Sandbox& sandbox, Benchmark benchmark, const CodeHabits& habits,
                   double time_limit) {
  if (habits.pointers.empty()) return {};
  const auto run_copy = [&] {
    MachineCode code(kRoutines);
    Step step = add_run(code, benchmark, habits, 1, 0);
    sandbox.load(code);
    sandbox.run({&step, 1}, time_limit);
    return step.ticks();
  };
  if (run_copy() > kTicksTooLongToRepeat) return {};
  benchmark.code = with_pointers_logged(benchmark.code, habits);
  try {
    run_copy();
  } catch (const CodeFault&) {
    // The user may have asked for fewer copies than the trial runs.
    return {};
  }
  return logged_travel(sandbox, habits);
}

int most_copies_in_cache(const CodeHabits& habits) {
  if (habits.moved_bytes == 0) return kInstructionsInRun;
  return std::max(kBytesThatPointersMove / habits.moved_bytes, 1);
}

// A rough figure, from one copy and then from more, for as long as they are quick. Zen's time-stamp
// counter moves in steps of 10 ns, so a few quick copies would seem many times too slow.
double ticks_per_copy(Sandbox& sandbox, const Benchmark& benchmark, const CodeHabits& habits,
                      double time_limit) {
  constexpr int kMostTrialCopies = 192;
  double ticks = 0;
  for (const int wanted : {1, kFewestCopies, kMostTrialCopies}) {
    if (wanted > kFewestCopies && wanted * ticks > kTicksInRun) break;
    const int copies = std::min(wanted, most_copies_in_cache(habits));
    MachineCode code(kRoutines);
    const Step none = add_run(code, benchmark, habits, 0, 0);
    const Step some = add_run(code, benchmark, habits, copies, 0);
    sandbox.load(code);
    if (copies == 1) {
      Step first = some;
      sandbox.run({&first, 1}, time_limit);
      if (first.ticks() > kTicksTooLongToRepeat) return first.ticks();
    }
    Step steps[] = {none, some, none, some, none, some};
    sandbox.run(steps, time_limit);
    ticks = (std::min(steps[3].ticks(), steps[5].ticks()) -
             std::min(steps[2].ticks(), steps[4].ticks())) /
            copies;
    if (ticks > kTicksInRun) break;
  }
  return std::max(ticks, 0.1);
}

// A cache this small, shared with the gauges, drops some lines of the two loops, and Skylake then
// stays with its decoders for the rest of each trip.
bool host_has_small_uop_cache() {
  constexpr int kSmallUopCache = 1536;
  const Core* host = host_core(Isa::X86);
  const int uops = host != nullptr ? host->pipeline().front_end.uop_cache_uops : 0;
  return uops > 0 && uops <= kSmallUopCache;
}

LoadedBenchmark choose_counts(const Benchmark& benchmark, const CodeHabits& habits, double ticks) {
  // Slow code needs few copies, and must leave time for many samples.
  double copies = ticks > kTicksInRun ? 1 : std::max<double>(kTicksInRun / ticks, kFewestCopies);
  copies = std::min<double>(copies, std::max(kInstructionsInRun / habits.instructions, 1));
  copies = std::min<double>(copies, most_copies_in_cache(habits));
  const bool are_long =
      std::ssize(benchmark.code) + benchmark.padding > kLongInstructionBytes * habits.instructions;
  const bool is_cramped = benchmark.loop_count != 0 && host_has_small_uop_cache();
  const int in_loop = kInstructionsInLoop / (are_long ? 2 : 1) / (is_cramped ? 2 : 1);
  // Long code has room for one NOP after each copy.
  const int in_copy = habits.instructions + std::max(benchmark.padding - 1, 0) / kLongestFastNop;
  // Zen fetches from its uop cache only after a taken branch, so even a short run is a loop.
  const int unroll =
      std::clamp(static_cast<int>(copies / kFewestChosenTrips), 1, std::max(in_loop / in_copy, 1));
  if (benchmark.loop_count == 0) return {.unroll = std::min(static_cast<int>(copies), 2 * unroll)};
  const int trips = static_cast<int>(copies / unroll);
  return {.unroll = unroll, .loop_count = benchmark.loop_count.value_or(trips > 1 ? trips : 0)};
}

// Bytes that end in the middle of an instruction take in what follows them, which then faults.
void blame_broken_code(const Bytes& code, const CodeFault& fault) {
  try {
    decode_all(Isa::X86, code);
  } catch (const Error& error) {
    fail("{}; running them gave: {}", error.what(), fault.what());
  }
}

}  // namespace

LoadedBenchmark load_benchmark(Sandbox& sandbox, const Benchmark& benchmark, double time_limit) {
  sandbox.map_on_touch(0);
  CodeHabits habits = find_habits(benchmark.code);
  spare_registers_of_callees(habits, {&benchmark.init, &benchmark.one_time_init});
  if (!benchmark.one_time_init.empty())
    run_once(sandbox, benchmark.one_time_init, habits, time_limit);
  const Travel travel = find_travel(sandbox, benchmark, habits, time_limit);
  habits.moved_bytes = std::max(habits.moved_bytes, static_cast<int>(travel.cache_room));

  LoadedBenchmark loaded =
      benchmark.unroll ? LoadedBenchmark{.unroll = *benchmark.unroll,
                                         .loop_count = benchmark.loop_count.value_or(0)}
                       : choose_counts(benchmark, habits,
                                       ticks_per_copy(sandbox, benchmark, habits, time_limit));
  const int copies = loaded.unroll;
  const int trips = loaded.loop_count;
  const Baseline baseline = trips == 0 && benchmark.baseline == Baseline::FewerTrips
                                ? Baseline::FewerCopies
                                : benchmark.baseline;

  MachineCode code(sandbox.fresh_code_address());
  const int fewer_copies = baseline == Baseline::NoCopies ? 0 : copies;
  const int more_copies = baseline == Baseline::FewerCopies ? 2 * copies : copies;
  loaded.workload.shorter =
      add_run(code, benchmark, habits, fewer_copies, baseline == Baseline::NoCopies ? 0 : trips);
  loaded.workload.longer = add_run(code, benchmark, habits, more_copies,
                                   baseline == Baseline::FewerTrips ? 2 * trips : trips);
  loaded.workload.iterations = static_cast<double>(copies) * std::max(trips, 1);
  const double longest = loaded.workload.iterations * (baseline == Baseline::NoCopies ? 1 : 2);
  if (static_cast<double>(travel.cache_room) * longest > kSmallestCacheBytes) {
    loaded.hazards.bytes_beyond_cache = static_cast<double>(travel.bytes) * longest;
  }
  loaded.hazards.shortened_for_cache = !benchmark.unroll && longest >= most_copies_in_cache(habits);
  loaded.hazards.trips_differ = baseline == Baseline::FewerTrips;
  loaded.hazards.counts_in_memory = trips > 0 && TripCounter(benchmark, habits).is_in_memory();
  loaded.hazards.repeats_branch_history =
      chooses_its_way(habits) && loaded.workload.iterations < Hazards::kTripsBeyondPredictors;
  loaded.hazards.has_several_bases = has_several_bases(habits);
  loaded.hazards.shifts_by_zero =
      reads_flags_of_idle_shift(habits, {&benchmark.init, &benchmark.one_time_init});
  loaded.hazards.writes_loop_counter =
      trips > 0 && std::ranges::any_of(habits.code, [&](const Instruction& instruction) {
        return std::ranges::count(instruction.writes, benchmark.loop_counter, &Write::reg) > 0;
      });
  if (std::ranges::any_of(habits.code, is_x87)) {
    loaded.x87_check = Step{code.here()};
    code.append(fmt::format("fnstsw [{}]", kX87Status));
    code.stop_clock();
  }
  loaded.workload.rehearses = needs_fresh_fetch(benchmark);
  loaded.workload.register_bits = widest_register_bits(habits.code);
  sandbox.load(code);
  return loaded;
}

Measurement measure(Stopwatch& stopwatch, const Benchmark& benchmark, std::span<const Event> events,
                    const Effort& effort) {
  const LoadedBenchmark loaded = load_benchmark(stopwatch.sandbox(), benchmark, effort.time_limit);
  Measurement result = {.unroll = loaded.unroll,
                        .loop_count = loaded.loop_count,
                        .hazards = loaded.hazards,
                        .events = stopwatch.count(loaded.workload, events, effort)};
  if (loaded.x87_check) {
    Step steps[] = {loaded.workload.longer, *loaded.x87_check};
    stopwatch.sandbox().run(steps, effort.time_limit);
    result.hazards.x87_assists =
        needed_x87_microcode(stopwatch.sandbox().memory(kX87Status, 1).front());
  }
  const Event cycles = core_cycles_event();
  for (size_t index = 0; index < events.size(); ++index) {
    const std::optional<Readings>& readings = result.events[index].readings;
    // Some hypervisors accept the event and count nothing.
    if (events[index].type == cycles.type && events[index].config == cycles.config && readings &&
        readings->figures.front().value != 0) {
      result.cycles = *readings;
      result.clock = Clock::Counter;
      return result;
    }
  }
  result.cycles = stopwatch.time(loaded.workload, effort);
  return result;
}

// Now and then one of the two runs stays in a slow state for as long as it keeps its address.
Measurement measure_with_retry(Stopwatch& stopwatch, const Benchmark& benchmark,
                               std::span<const Event> events, const Effort& effort) {
  constexpr double kCyclesOfQuickRun = 100'000;
  const auto again = [&] {
    try {
      return measure(stopwatch, benchmark, events, effort);
    } catch (const CodeFault& fault) {
      blame_broken_code(benchmark.code, fault);
      throw;
    }
  };
  Measurement first = again();
  if (!benchmark.one_time_init.empty()) return first;
  const bool is_quick =
      first.cycles.quiet && first.figure().value * first.copies() < kCyclesOfQuickRun;
  if (!is_quick || !needs_fresh_fetch(benchmark)) return first.is_reversed() ? again() : first;
  std::array all = {first, again(), again()};
  std::ranges::sort(all, {}, [](const Measurement& each) { return each.figure().value; });
  return all[1];
}

std::optional<double> time_staggered(Stopwatch& stopwatch, Benchmark benchmark,
                                     const Measurement& measured) {
  constexpr double kClearlyQuicker = 0.9;
  constexpr double kMostTicks = 1e6;
  constexpr Effort kSecondLook = {.samples = 30, .patience = 0.5};
  const double cycles = measured.figure().value;
  const double ticks = cycles * measured.copies() * measured.cycles.ticks_per_cycle;
  if (!measured.hazards.has_several_bases || !measured.cycles.quiet || ticks > kMostTicks)
    return std::nullopt;
  benchmark.staggers_pointers = true;
  benchmark.unroll = measured.unroll;
  benchmark.loop_count = measured.loop_count;
  try {
    const Measurement other = measure(stopwatch, benchmark, {}, kSecondLook);
    const Figure& figure = other.figure();
    const bool is_quicker = other.cycles.quiet && figure.value > 0 &&
                            figure.value + figure.spread < kClearlyQuicker * cycles;
    return is_quicker ? std::optional(figure.value) : std::nullopt;
  } catch (const CodeFault&) {
    // The code relies on where its pointers start.
    return std::nullopt;
  }
}

}  // namespace portent
