#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/output.h"
#include "measure/benchmark.h"
#include "measure/memory_map.h"
#include "measure/nanobench_input.h"
#include "measure/user_code.h"
#include "report/drop_in/nanobench_view.h"
#include "report/measurement_view.h"

namespace portent {
namespace {

// One of the four pieces of code, given as text or as a file of machine code.
struct NanobenchCode {
  std::string suffix;
  std::string_view role;
  std::string assembly;
  std::string file;

  Bytes bytes() const {
    if (file.empty())
      return runnable_assembly(expand_nanobench_shorthands(assembly), Syntax::Intel);
    if (!assembly.empty()) fail_usage("give either -asm{0} or -code{0}", suffix);
    const std::string contents = read_file(file, memory_map::kCodeBytes);
    return {contents.begin(), contents.end()};
  }
};

class NanobenchCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.accept_single_dash();
    for (NanobenchCode* piece : {&code_, &init_, &late_init_, &one_time_init_}) {
      flags.value("--asm" + piece->suffix, "TEXT", piece->assembly, piece->role);
      flags.value("--code" + piece->suffix, "FILE", piece->file, "The same, as machine code");
    }
    flags.value("--config", "FILE", config_, "The events to count");
    flags.toggle("-f,--fixed_counters", fixed_counters_, "Show cycles and instructions too");
    flags.integer("--n_measurements", measurements_, {1, 100'000}, "Samples (default: 10)");
    flags.integer("--unroll_count", unroll_, {1, 10'000'000}, "Copies (default: 1000)");
    flags.integer("--loop_count", loop_count_, {}, "Trips through the copies, counted in r15");
    flags.integer("--warm_up_count", warm_up_, {0, 8000}, "Untimed runs (default: 5)");
    flags.integer("--initial_warm_up_count", initial_warm_up_, {0, 8000}, "More untimed runs");
    flags.integer("--alignment_offset", alignment_, {}, "Bytes past a 64-byte boundary");
    flags.toggle("--avg", average_, "The mean without the top and bottom 20% (the default)");
    flags.toggle("--median", median_, "The median");
    flags.toggle("--min", minimum_, "The minimum");
    flags.toggle("--max", maximum_, "The maximum");
    flags.toggle("--range", style_.range, "Add the extremes");
    flags.toggle("--basic_mode", basic_mode_, "Subtract a run of no copies, not one of half");
    flags.toggle("--no_normalization", no_normalization_, "Do not divide by the copies");
    flags.toggle("--remove_empty_events", style_.remove_empty_events, "Leave out what is zero");
    flags.toggle("--df", drain_front_end_, "Drain the front end around the code");
    flags.integer("--cpu", processor_, {}, "Run on this processor");
    flags.integer("--usr", user_mode_, {0, 1}, "Count events in user mode (default: 1)");
    flags.integer("--os", kernel_mode_, {0, 1}, "Count events in the kernel (default: 0)");
    flags.toggle("--verbose", style_.verbose, "Show every sample");
    flags.integer("--timeout", timeout_, {1, 3600}, "Seconds that one run may take (default: 5)");
  }

  int run() override {
    require_measurable_host();
    const Benchmark benchmark = make_benchmark();
    const std::vector<Event> events = make_events();
    choose_style();
    if (const auto warning = placement_warning(expand_nanobench_shorthands(code_.assembly),
                                               Syntax::Intel, benchmark, PaddedBy::Code))
      print_warning(*warning);
    Stopwatch stopwatch;
    if (processor_) stopwatch.placement().pin(*processor_);
    constexpr size_t kSpareSamples = 3;
    const Effort effort = {.samples = static_cast<size_t>(measurements_) + kSpareSamples,
                           .patience = 4,
                           .time_limit = 1.0 * timeout_,
                           .warm_up_runs = warm_up_ + initial_warm_up_,
                           .waits_for_each = true};
    Measurement measurement = measure_with_retry(stopwatch, benchmark, events, effort);
    write_output("", nanobench_text(make_lines(measurement, events), style_));
    if (measurement.clock == Clock::Tsc) {
      print_warning("core cycles come from the calibrated time-stamp counter");
    }
    for (const std::string& note : measurement_notes(measurement)) print_warning(note);
    if (!measurement.cycles.quiet) {
      print_warning(disturbance_warning(measurement.cycles));
    } else if (std::cmp_less(measurement.cycles.kept, measurements_)) {
      print_warning(fmt::format("only {} of the {} measurements were undisturbed",
                                measurement.cycles.kept, measurements_));
    }
    return kExitDone;
  }

 private:
  static constexpr size_t kFixedEvents = 3;

  Benchmark make_benchmark() const {
    return {.code = code_.bytes(),
            .one_time_init = one_time_init_.bytes(),
            .init = init_.bytes(),
            .late_init = late_init_.bytes(),
            .unroll = unroll_,
            .loop_count = loop_count_,
            .baseline = basic_mode_ ? Baseline::NoCopies : Baseline::FewerCopies,
            .first_trip_counts = true,
            .loop_counter = Register::general(15),
            .alignment = alignment_ % 64,
            .drain_front_end = drain_front_end_};
  }

  std::vector<Event> make_events() const {
    std::vector<Event> events = {instructions_event(), core_cycles_event(),
                                 reference_cycles_event()};
    events[0].name = "Instructions retired";
    events[1].name = "Core cycles";
    events[2].name = "Reference cycles";
    if (!config_.empty()) {
      for (Event& event : parse_nanobench_config(read_file(config_), config_)) {
        events.push_back(std::move(event));
      }
    }
    for (Event& event : events) {
      event.in_user_mode = user_mode_ != 0;
      event.in_kernel_mode = kernel_mode_ != 0;
    }
    return events;
  }

  void choose_style() {
    using Aggregate = NanobenchStyle::Aggregate;
    if (average_ + median_ + minimum_ + maximum_ > 1) {
      fail_usage("give only one of -avg, -median, -min and -max");
    }
    if (median_) style_.aggregate = Aggregate::Median;
    if (minimum_) style_.aggregate = Aggregate::Minimum;
    if (maximum_) style_.aggregate = Aggregate::Maximum;
    if (no_normalization_) style_.total_copies = 1.0 * unroll_ * std::max(loop_count_, 1);
  }

  // Leaves in `measurement.events` only those that were asked for.
  std::vector<NanobenchLine> make_lines(Measurement& measurement,
                                        const std::vector<Event>& events) const {
    std::vector<EventCount>& counts = measurement.events;
    const bool from_tsc = measurement.clock == Clock::Tsc;
    std::vector<double>& cycles_taken = measurement.cycles.figures.front().samples;
    cycles_taken = without_outliers(std::move(cycles_taken));
    for (size_t index = 1; index < events.size() && from_tsc; ++index) {
      if (index == 1 || is_raw_cycles_event(events[index]))
        counts[index].readings = measurement.cycles;
    }
    std::vector<NanobenchLine> lines;
    if (fixed_counters_ || config_.empty()) {
      lines.push_back({"RDTSC", measurement.figure().samples});
      for (double& ticks : lines[0].samples) ticks *= measurement.cycles.ticks_per_cycle;
    } else {
      // With no counters, the cycles are all there is to show.
      const EventCount cycles = counts[1];
      counts.erase(counts.begin(), counts.begin() + kFixedEvents);
      if (from_tsc) counts.insert(counts.begin(), cycles);
    }
    for (const EventCount& count : counts) {
      if (count.readings) lines.push_back({count.name, count.readings->figures.front().samples});
    }
    for (NanobenchLine& line : lines) {
      line.samples.resize(std::min<size_t>(line.samples.size(), measurements_));
    }
    return lines;
  }

  NanobenchCode code_ = {"", "The code, in Intel syntax; |n is a NOP and n*|x| repeats x"};
  NanobenchCode init_ = {"_init", "Code to run before each run"};
  NanobenchCode late_init_ = {"_late_init", "Code to run after counting has started"};
  NanobenchCode one_time_init_ = {"_one_time_init", "Code to run once"};
  std::string config_;
  int measurements_ = 10;
  int unroll_ = 1000;
  int loop_count_ = 0;
  int warm_up_ = 5;
  int initial_warm_up_ = 0;
  int alignment_ = 0;
  int timeout_ = 5;
  int user_mode_ = 1;
  int kernel_mode_ = 0;
  std::optional<int> processor_;
  bool fixed_counters_ = false;
  bool average_ = false;
  bool median_ = false;
  bool minimum_ = false;
  bool maximum_ = false;
  bool basic_mode_ = false;
  bool no_normalization_ = false;
  bool drain_front_end_ = false;
  NanobenchStyle style_;
};

const RegisterCommand<NanobenchCommand> kNanobenchCommand(
    {.name = "nanobench",
     .summary = "Take nanoBench's flags and print its lines, without root",
     .example = "portent nanobench -asm 'ADD RAX, RBX; ADD RBX, RAX' -fixed_counters",
     .link_prefixes = "nanobench,kernel-nanobench",
     .usage_status = kExitFailed});

}  // namespace
}  // namespace portent
