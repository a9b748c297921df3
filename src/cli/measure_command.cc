#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/output.h"
#include "measure/expectation.h"
#include "measure/user_code.h"
#include "model/catalog.h"
#include "report/measurement_view.h"

namespace portent {
namespace {

class MeasureCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.optional_positional("FILE", file_, "The code to time, or its marked region; - for stdin");
    flags.value("--asm", "TEXT", assembly_, "The code to time, with ; between instructions");
    flags.warn_if_repeated("put ; between instructions");
    flags.value("--hex", "BYTES", hex_, "The code to time, as machine code");
    flags.toggle("--raw", raw_, "FILE is machine code with no header");
    flags.value("--init", "TEXT", init_, "Code to run before each timed run");
    flags.warn_if_repeated("put ; between instructions");
    flags.choice("--syntax", syntax_, {"att", "intel"}, "The syntax (default: recognised)");
    flags.integer("--unroll", benchmark_.unroll, {1, 1'000'000},
                  "Copies of the code in a row; with no loop unless --loop is given");
    flags.integer("--loop", benchmark_.loop_count, {0, 1'000'000'000},
                  "Trips through the copies (default: 1 copy); the loop's branch is timed too");
    flags.integer("--align", benchmark_.alignment, {0, 63},
                  "Start this many bytes past a 64-byte boundary");
    flags.integer("--pad", benchmark_.padding, {0, 4096}, "Bytes of NOP after each copy");
    flags.repeated("-e,--event", "NAME[,NAME...]", events_,
                   "Also count these events: libpfm4 names, or raw codes such as r01a1");
    flags.choice("--clock", clock_, {"auto", "tsc"}, "tsc: do not use the core's cycle counter");
    flags.integer("--samples", samples_, {1, 100'000},
                  "Undisturbed samples to take (default: 200)");
    flags.integer("--timeout", timeout_, {1, 3600}, "Seconds that one run may take (default: 3)");
    declare_one_core_flags(flags, options_);
    output_.declare(flags);
  }

  int run() override {
    read_code();
    const Core* core = core_to_predict_for();
    Stopwatch stopwatch;
    const Effort effort = {.samples = static_cast<size_t>(samples_),
                           .patience = 2.0 * timeout_,
                           .time_limit = 1.0 * timeout_};
    Measurement measurement = run_benchmark(stopwatch, effort);
    measurement.staggered_cycles = time_staggered(stopwatch, benchmark_, measurement);
    const std::optional<ExpectedCycles> expected =
        core ? expected_cycles(*core, benchmark_, measurement) : std::nullopt;
    if (!measurement.cycles.quiet) print_warning(disturbance_warning(measurement.cycles));
    if (expected) std::ranges::for_each(expected->warnings, print_warning);
    output_.write_view(
        [&](const TextStyle& style) { return measurement_text(measurement, expected, style); },
        [&] { return measurement_json(measurement, expected); });
    return kExitDone;
  }

 private:
  // Null on a host with no model, unless one is named.
  const Core* core_to_predict_for() const {
    if (options_.cpus.empty() && options_.model.empty()) return host_core(Isa::X86);
    const std::vector<const Core*> cores = choose_cores(options_, Isa::X86);
    if (cores.size() > 1) fail_usage("measure predicts for one core");
    return cores.front();
  }

  void require_sound_init(Stopwatch& stopwatch, const Effort& effort) const {
    try {
      load_benchmark(stopwatch.sandbox(), {.init = benchmark_.init}, effort.time_limit);
    } catch (const CodeFault& fault) {
      fail("--init: {}", fault.what());
    }
  }

  Measurement run_benchmark(Stopwatch& stopwatch, const Effort& effort) const {
    try {
      return measure_with_retry(stopwatch, benchmark_, wanted_events(), effort);
    } catch (const CodeFault& fault) {
      if (fault.stop().kind != Stop::Kind::Timeout) require_sound_init(stopwatch, effort);
      if (file_.empty()) throw;
      fail(
          "{}. The file ran exactly as written; `portent analyze --measure` sets up a loop's "
          "registers, memory and trip count",
          fault.what());
    }
  }

  void read_code() {
    if (!file_.empty() + !assembly_.empty() + !hex_.empty() != 1) {
      fail_usage("give the code to time in one way: as FILE, with --asm or with --hex");
    }
    if (raw_ && file_.empty()) fail_usage("--raw needs a FILE");
    require_measurable_host();
    std::optional<Syntax> syntax;
    if (!syntax_.empty()) syntax = syntax_ == "att" ? Syntax::Att : Syntax::Intel;
    if (benchmark_.loop_count.value_or(0) > 0) {
      benchmark_.baseline = Baseline::FewerTrips;
      benchmark_.unroll = benchmark_.unroll.value_or(1);
      constexpr int kFewTrips = 8;
      benchmark_.first_trip_counts = benchmark_.loop_count <= kFewTrips;
    } else {
      benchmark_.first_trip_counts = benchmark_.unroll || benchmark_.loop_count;
    }
    std::vector<std::string> warnings;
    benchmark_.code =
        !file_.empty() ? runnable_file(file_, {.syntax = syntax, .raw = raw_}, benchmark_, warnings)
        : !hex_.empty() ? runnable_hex(hex_)
                        : runnable_assembly(assembly_, syntax);
    if (benchmark_.code.empty()) fail("there is no instruction to time");
    try {
      benchmark_.init = runnable_assembly(init_, syntax);
    } catch (const Error& error) {
      fail("--init: {}", error.what());
    }
    for (const std::string& warning : warnings) print_warning(warning);
    if (const auto warning = placement_warning(assembly_, syntax, benchmark_, PaddedBy::Flags))
      print_warning(*warning);
  }

  std::vector<Event> wanted_events() const {
    std::vector<Event> events;
    if (clock_ != "tsc") {
      events = {core_cycles_event(), reference_cycles_event(), instructions_event()};
    }
    for (const std::string& list : events_) {
      for (const std::string_view name : split(list, ", ")) {
        std::erase_if(events, [&](const Event& event) { return event.name == name; });
        events.push_back(find_event(std::string(name)));
      }
    }
    return events;
  }

  std::string file_;
  bool raw_ = false;
  std::string assembly_;
  std::string hex_;
  std::string init_;
  std::string syntax_;
  std::string clock_;
  std::vector<std::string> events_;
  int samples_ = 200;
  int timeout_ = 3;
  AnalysisOptions options_;
  Benchmark benchmark_;
  OutputFlags output_;
};

const RegisterCommand<MeasureCommand> kMeasureCommand(
    {.name = "measure",
     .summary = "Time a snippet on this machine",
     .example = "portent measure --asm 'imul rax, rax'"});

}  // namespace
}  // namespace portent
