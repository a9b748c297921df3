#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "report/comparison_view.h"

namespace portent {
namespace {

double parse_threshold(const std::string& text) {
  const std::string_view number =
      trim(std::string_view(text).substr(0, text.size() - text.ends_with('%')));
  double percent = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), percent);
  if (error != std::errc() || end != number.data() + number.size() || !std::isfinite(percent) ||
      percent < 0) {
    fail_usage("--fail-above takes a percentage such as 5%, not '{}'", text);
  }
  return percent;
}

class DiffCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.positional("OLD", old_file_, "The earlier build: any input of `portent analyze`");
    flags.positional("NEW", new_file_, "The later build");
    declare_core_flags(flags, options_);
    flags.value(
        "--fail-above", "PERCENT",
        [this](const std::string& text) { threshold_ = parse_threshold(text); },
        "Exit with 3 if a loop slowed by more than this");
    declare_function_flag(flags, options_.selection.function);
    flags.toggle("--bounds", by_bounds_,
                 "Compare each loop's largest bound, without what scheduling adds");
    flags.toggle("--all", list_all_, "List the unchanged loops too");
    declare_run_flags(flags, options_.run);
    declare_load_flags(flags, options_.load);
    output_.declare(flags);
  }

  int run() override {
    if (old_file_ == "-" && new_file_ == "-")
      fail_usage("only one build can come from standard input");
    const Comparison comparison = compare_files();
    if (threshold_ && !comparison.mismatch.empty()) fail("{}", comparison.mismatch);
    if (!output_.to_terminal() || output_.json()) {
      for (const std::string& warning : comparison.warnings) print_warning(warning);
    }
    output_.write_view(
        [&](const TextStyle& style) {
          return comparison_text(comparison, threshold_, list_all_, style);
        },
        [&] { return comparison_json(comparison, threshold_); });
    if (!threshold_ || comparison.count_slower_than(*threshold_) == 0) return kExitDone;
    if (output_.replaces_file()) print_note(gate_verdict(comparison, *threshold_));
    return kExitThresholdPassed;
  }

 private:
  Comparison compare_files() const {
    const Program before = load_program(old_file_, load_options(options_));
    const Program after = load_program(new_file_, load_options(options_));
    ProgressBar progress("Comparing loops");
    return compare_builds(before, after, options_,
                          by_bounds_ ? Yardstick::LargestBound : Yardstick::Cycles,
                          progress.callback());
  }

  std::string old_file_;
  std::string new_file_;
  AnalysisOptions options_;
  std::optional<double> threshold_;
  bool by_bounds_ = false;
  bool list_all_ = false;
  OutputFlags output_;
};

const RegisterCommand<DiffCommand> kDiffCommand(
    {.name = "diff",
     .summary = "Compare two builds loop by loop",
     .example = "portent diff old/libfoo.so new/libfoo.so --cpu znver4 --fail-above 5%"});

}  // namespace
}  // namespace portent
