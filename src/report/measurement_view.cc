#include "report/measurement_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/catalog.h"
#include "report/text_table.h"

namespace portent {
namespace {

std::string describe_measured_setup(const Measurement& measurement) {
  const std::string copies =
      fmt::format("{} {}", measurement.unroll, measurement.unroll == 1 ? "copy" : "copies");
  if (measurement.loop_count == 0) return copies + ", no loop";
  return fmt::format("{} in a loop of {}", copies, count_of(measurement.loop_count, "trip"));
}

std::string note_on_copies(const ExpectedCycles& expected) {
  return fmt::format(
      "this core passes stores straight to only so many loads, and the copies are too many; with "
      "--loop, one copy is predicted to take {} cycles",
      format_cycles(expected.as_short_loop.value_or(0)));
}

}  // namespace

std::string disturbance_warning() {
  return "too few samples were undisturbed: the machine never went quiet (another hardware thread "
         "shares the core, or its frequency or power limit keeps changing), so the figure may be "
         "too high";
}

std::string disturbance_warning(const Readings& readings) {
  if (!readings.ran_out_of_time) return disturbance_warning();
  return fmt::format(
      "there was time for only {}, too few to tell disturbed ones apart; shorten the run, or set "
      "PORTENT_PATIENCE to more seconds",
      count_of(readings.kept, "sample"));
}

std::vector<std::string> measurement_notes(const Measurement& measurement) {
  std::map<std::string, std::vector<std::string>> names_by_problem;
  for (const EventCount& event : measurement.events) {
    if (!event.readings) names_by_problem[event.problem].push_back(event.name);
  }
  std::vector<std::string> notes;
  notes.reserve(names_by_problem.size());
  for (const auto& [problem, names] : names_by_problem) {
    notes.push_back(fmt::format("could not count {}: {}", join_as_prose(names), problem));
  }
  if (measurement.hazards.bytes_beyond_cache > 0) {
    notes.push_back(
        fmt::format("if its pointers keep their first strides, they move over {:.0f} KiB in a run, "
                    "and its data may not stay in the L1 cache",
                    measurement.hazards.bytes_beyond_cache / 1024));
  }
  if (measurement.staggered_cycles) {
    notes.push_back(
        fmt::format("its pointers share their offset in a page; it takes {} cycles with each {} "
                    "bytes further on than the last (r14, rdi, rsi, rbp, rsp)",
                    format_cycles(*measurement.staggered_cycles), Benchmark::kStaggerBytes));
  }
  if (measurement.hazards.repeats_branch_history) {
    notes.push_back(
        fmt::format("if its branches go the same ways in every run, the predictor can learn them; "
                    "for ones that are meant to be random, give --loop {}",
                    Hazards::kTripsBeyondPredictors));
  }
  if (measurement.hazards.shifts_by_zero) {
    notes.emplace_back(
        "it reads the flags after a shift by cl, which is zero; on Zen that takes 30 cycles or "
        "more, "
        "so give a count, as with --init 'mov ecx, 1'");
  }
  if (measurement.hazards.writes_loop_counter) {
    notes.emplace_back("the code writes r15, which counts the loop's trips, and must restore it");
  }
  constexpr double kCyclesThatHideACounter = 12;
  if (measurement.hazards.counts_in_memory &&
      measurement.figure().value * measurement.unroll < kCyclesThatHideACounter) {
    notes.emplace_back(
        "the code leaves no register to count trips in, and a counter in memory may be what was "
        "timed: use more copies");
  }
  // Not every exception takes an assist, and the init code may have raised it.
  constexpr double kCyclesOfAnAssist = 100;
  if (measurement.hazards.x87_assists && measurement.figure().value > kCyclesOfAnAssist) {
    notes.emplace_back(
        "the x87 unit met an empty or overfull stack, or an infinite or denormal value, which "
        "microcode takes hundreds of cycles for; it starts empty, so load it in the init code");
  }
  constexpr double kMispredictedExit = 20;
  constexpr double kCyclesThatHideAnExit = 25 * kMispredictedExit;
  const double copies = measurement.copies();
  const bool reversed = measurement.is_reversed();
  if (!reversed &&
      copies * std::max(measurement.figure().value, 0.25) < Measurement::kFewestCycles) {
    notes.push_back(fmt::format("the timed runs differ by too few cycles for an exact figure: {}",
                                measurement.hazards.shortened_for_cache
                                    ? "with such strides a longer run would leave the cache, "
                                      "so wrap the offset around in the code and give --loop"
                                    : "use more copies or a loop"));
  } else if (measurement.cycles.quiet && reversed) {
    notes.emplace_back(
        "the longer run was the quicker, so the figure is no time at all: the code has more than "
        "one steady state; try other numbers of copies and trips");
  } else if (measurement.cycles.quiet &&
             !is_steady(measurement.figure().value, measurement.figure().spread)) {
    notes.emplace_back(
        "the code has more than one steady state, so no one figure holds: try other numbers of "
        "copies and trips");
  } else if (measurement.hazards.trips_differ &&
             copies * measurement.figure().value < kCyclesThatHideAnExit) {
    notes.push_back(fmt::format(
        "if only the longer run's exit is mispredicted, the figure is about {:.2f} too high: use "
        "more trips",
        kMispredictedExit / copies));
  }
  return notes;
}

std::string readings_text(const Measurement& measurement, const std::string& prediction,
                          const TextStyle& style) {
  const Readings& cycles = measurement.cycles;
  TextTable table({{.gap = 0}, {}});
  table.add_row(
      {"Measured",
       {fmt::format("{} cycles per iteration, spread {:.3f}{}",
                    format_cycles(measurement.figure().value), measurement.figure().spread,
                    cycles.quiet ? "" : " (DISTURBED: do not rely on it)"),
        cycles.quiet ? Tone::Strong : Tone::Bad}});
  if (!prediction.empty()) table.add_row({"Predicted", prediction});
  table.add_row(
      {"Clock", measurement.clock == Clock::Counter
                    ? "the core's cycle counter"
                    : fmt::format("time-stamp counter, calibrated to {:.3f} ticks a cycle",
                                  cycles.ticks_per_cycle)});
  table.add_row({"Samples", fmt::format("{} kept, {} dropped", cycles.kept, cycles.dropped)});
  table.add_row({"Set-up", describe_measured_setup(measurement)});
  for (const EventCount& event : measurement.events) {
    if (!event.readings) continue;
    table.add_row(
        {event.name, fmt::format("{:.2f} per iteration{}", event.readings->figures.front().value,
                                 event.readings->quiet ? "" : " (disturbed)")});
  }
  std::string text = table.render(style);
  for (const std::string& note : measurement_notes(measurement)) {
    text += wrap(note + ".", "Note: ");
  }
  return text;
}

std::string measurement_text(const Measurement& measurement,
                             const std::optional<ExpectedCycles>& expected,
                             const TextStyle& style) {
  const char* why_not = host_core(Isa::X86) == nullptr
                            ? "nothing: this core is not known"
                            : "nothing: the code branches, is very long or cannot be decoded";
  std::string text =
      readings_text(measurement,
                    expected ? fmt::format("{} on {}, assuming L1 hits and predicted branches",
                                           format_cycles(expected->cycles), expected->cpu)
                             : why_not,
                    style);
  if (expected && expected->as_short_loop) text += wrap(note_on_copies(*expected) + ".", "Note: ");
  return text;
}

Json measurement_json(const Measurement& measurement,
                      const std::optional<ExpectedCycles>& expected) {
  Json events = Json::object();
  Json not_counted = Json::object();
  for (const EventCount& event : measurement.events) {
    if (event.readings) {
      events.set(event.name, event.readings->figures.front().value);
    } else {
      not_counted.set(event.name, event.problem);
    }
  }
  std::vector<std::string> notes = measurement_notes(measurement);
  if (expected && expected->as_short_loop) notes.push_back(note_on_copies(*expected));
  return Json::document({{"cycles", measurement.figure().value},
                         {"spread", measurement.figure().spread},
                         {"clock", measurement.clock == Clock::Counter ? "counter" : "tsc"},
                         {"quiet", measurement.cycles.quiet},
                         {"samples_kept", measurement.cycles.kept},
                         {"samples_dropped", measurement.cycles.dropped},
                         {"unroll", measurement.unroll},
                         {"loop", measurement.loop_count},
                         {"predicted", expected ? Json(expected->cycles) : Json()},
                         {"cpu", expected ? Json(expected->cpu) : Json()},
                         {"events", std::move(events)},
                         {"not_counted", std::move(not_counted)},
                         {"notes", notes}});
}

}  // namespace portent
