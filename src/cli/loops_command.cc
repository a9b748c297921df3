#include "analysis/survey_query.h"
#include "base/file_writer.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/decimal_flag.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "report/html_report.h"
#include "report/survey_view.h"

namespace portent {
namespace {

void declare_loop_query(Flags& flags, LoopQuery& query) {
  constexpr IntegerRange kVectorBits{0, 2048};
  flags.choice(
      "--sort", {"address", "cycles", "bottleneck", "width", "instructions"},
      [&query](size_t chosen) { query.order = static_cast<LoopOrder>(chosen); },
      "List the innermost loops in this order, largest first");
  flags.integer("--top", query.top, {1, 1'000'000'000},
                "Only the first N innermost loops; without --sort, the slowest");
  declare_decimal_flag(flags, "--min-cycles", "CYCLES", query.min_cycles,
                       "Only loops at least this slow");
  declare_decimal_flag(flags, "--max-cycles", "CYCLES", query.max_cycles,
                       "Only loops at most this slow");
  flags.choice(
      "--bottleneck", {"ports", "dependencies", "dispatch", "front_end", "scheduling"},
      [&query](size_t chosen) { query.bottleneck = static_cast<Bottleneck>(chosen); },
      "Only loops with this bottleneck");
  flags.integer("--min-width", query.min_width, kVectorBits,
                "Only loops with vectors of at least N bits");
  flags.integer("--max-width", query.max_width, kVectorBits,
                "Only loops with vectors of at most N bits; 0 is scalar code");
}

class LoopsCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.positional("FILE", file_,
                     "A program, a library, an object or assembly; - is standard input");
    declare_one_core_flags(flags, options_);
    declare_function_flag(flags, options_.selection.function);
    declare_loop_query(flags, query_);
    flags.toggle("--all", all_functions_, "Also show the functions that have no loop");
    flags.integer("-j,--jobs", jobs_, {1, 1024}, "Threads (default: one for each processor)");
    declare_run_flags(flags, options_.run);
    declare_load_flags(flags, options_.load);
    output_.declare(flags);
  }

  int run() override {
    const Survey survey = survey_file();
    if (!output_.to_terminal() || output_.json()) {
      for (const std::string& warning : survey.warnings) print_warning(warning);
    }
    if (output_.json()) {
      refuse_overwriting_what_was_read(output_.path());
      FileWriter stream(output_.path());
      write_survey_json(survey, query_, [&](std::string_view text) { stream.write(text); });
      stream.commit();
    } else {
      const bool all = all_functions_ || survey.functions.size() <= kFewFunctions;
      output_.write_view(
          [&](const TextStyle& style) { return survey_text(survey, query_, all, style); }, {},
          [&] { return survey_html(survey, query_, all_functions_); });
    }
    return kExitDone;
  }

 private:
  // Up to this many, functions with no loop do not crowd out the others.
  static constexpr size_t kFewFunctions = 4;

  Survey survey_file() const {
    const LoadOptions load = load_options(options_);
    ProgressBar progress("Finding loops");
    return survey_loops(std::make_shared<const Program>(load_program(file_, load)), options_, jobs_,
                        progress.callback());
  }

  std::string file_;
  AnalysisOptions options_;
  LoopQuery query_;
  bool all_functions_ = false;
  int jobs_ = 0;
  OutputFlags output_;
};

const RegisterCommand<LoopsCommand> kLoopsCommand(
    {.name = "loops",
     .summary = "List every function's loops, with a prediction for each innermost one",
     .example = "portent loops libfoo.so --max-width 0 --sort cycles --top 20"});

}  // namespace
}  // namespace portent
