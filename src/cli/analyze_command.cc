#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "report/analysis_report.h"
#include "report/chrome_trace.h"
#include "report/dependency_dot.h"
#include "report/html_report.h"
#include "report/phrases.h"

namespace portent {
namespace {

constexpr int kDefaultTimelineIterations = 4;

std::vector<LoopMeasurement> measure_regions(const Analysis& analysis) {
  LoopTimer timer;
  ProgressBar progress("Measuring");
  const size_t regions = analysis.regions.size() / analysis.cores.size();
  std::vector<LoopMeasurement> measurements;
  for (size_t i = 0; i < regions; ++i) {
    measurements.push_back(timer.measure(analysis.regions[i * analysis.cores.size()]));
    progress.update(i + 1, regions);
  }
  return measurements;
}

std::vector<CodeQuality> assess_regions(const Analysis& analysis) {
  std::vector<CodeQuality> qualities;
  qualities.reserve(analysis.regions.size());
  for (const RegionAnalysis& region : analysis.regions) {
    qualities.push_back(assess_region(*analysis.program, region));
  }
  return qualities;
}

class AnalyzeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.optional_positional(
        "FILE", file_,
        "Assembly, a listing, an object, a program, or C, C++ or Fortran; - is standard input");
    declare_core_flags(flags, options_);
    declare_function_flag(flags, options_.selection.function);
    flags.value("--loop", "ID", options_.selection.loop,
                "Only this loop: its id, number, label or address");
    flags.warn_if_repeated();
    flags.value("--lines", "LIST", options_.selection.lines,
                "Only these lines of the input, as in 3,8-18");
    flags.warn_if_repeated("put commas between ranges");
    declare_run_flags(flags, options_.run);
    flags.toggle("--measure", measure_, "Also run each region on this machine and time it");
    declare_views(flags);
    flags.toggle("--hex", options_.load.hex,
                 "FILE holds machine code in hexadecimal, or is that code itself");
    flags.toggle("--raw", options_.load.raw, "FILE is machine code with no header");
    declare_load_flags(flags, options_.load);
    output_.declare(flags);
  }

  int run() override {
    if (file_.empty()) fail_usage("name a FILE to analyse, or - for standard input");
    if (views_.timeline || !trace_.empty() || output_.html())
      options_.run.timeline_iterations = timeline_iterations_.value_or(kDefaultTimelineIterations);
    warn_of_idle_flags();
    AnalysisReport report{analyze_input()};
    report.source_text = source_text(report.analysis);

    if (!views_.summary || output_.format() != "text")
      report.qualities = assess_regions(report.analysis);
    if (measure_) report.measurements = measure_regions(report.analysis);

    // A text report holds its warnings, and a terminal need not show them twice.
    if (!output_.to_terminal() || output_.json() || views_.summary)
      print_analysis_warnings(report.analysis);
    std::vector<FileContents> outputs;
    if (!trace_.empty()) outputs.push_back({trace_, chrome_trace(report.analysis.regions)});
    if (!graph_.empty()) outputs.push_back({graph_, dependency_dot(report.analysis.regions)});
    outputs.push_back({output_.path(), output_.make_view(
                                           [&](const TextStyle& style) {
                                             return analysis_text(report, views_, style);
                                           },
                                           [&] { return analysis_json(report, views_); },
                                           [&] { return analysis_html(report); })});
    write_outputs(std::move(outputs));
    return kExitDone;
  }

 private:
  void declare_views(Flags& flags) {
    flags.toggle("--summary", views_.summary, "Show only a line for each region");
    flags.toggle("--all-paths", views_.all_paths, "Show every path in full, not only the slowest");
    flags.toggle("--quality", views_.quality,
                 "Show all the advice, what-if speedups, strides and vectorization ratios");
    flags.toggle("--simulation", views_.simulation,
                 "Show the simulated run: its summary, stall causes, instruction info and resource "
                 "pressure");
    flags.integer("--iterations", options_.run.iterations, {1, kMaxSimulatedIterations},
                  "The length of that run (default: until it is steady)");
    flags.toggle("--timeline", views_.timeline, "Show each instruction's way through the pipeline");
    flags.integer("--timeline-iterations", timeline_iterations_, {1, kMaxTimelineIterations},
                  "The iterations in --timeline and --trace (default: 4)");
    flags.output_file("--trace", trace_, "Write the timeline as a Chrome trace, for Perfetto");
    flags.output_file("--graph", graph_, "Write the dependency graph as DOT, for Graphviz");
  }

  void warn_of_idle_flags() const {
    if (timeline_iterations_ && options_.run.timeline_iterations == 0)
      print_warning("--timeline-iterations has no effect without --timeline or --trace");
    if (!views_.summary) return;
    if (output_.format() != "text") {
      print_warning("--summary shortens only the text format");
    } else if (views_.timeline || views_.simulation || views_.quality || views_.all_paths) {
      print_warning(
          "--summary leaves out what --timeline, --simulation, --quality and --all-paths add");
    }
  }

  Analysis analyze_input() const {
    const bool is_code = options_.load.hex && !is_regular_file(file_) && file_ != "-" &&
                         file_.find_first_of("./") == std::string::npos;

    LoadOptions load = load_options(options_);
    if (load.hex && !load.isa) load.isa = choose_cores(options_, std::nullopt).front()->isa();
    return analyze_within_limits(
        is_code ? load_program("<hex>", Buffer(file_), load) : load_program(file_, load), options_);
  }

  // No file is read but the one that the user named, whatever its debug information says.
  std::string source_text(const Analysis& analysis) const {
    const bool is_source = std::ranges::any_of(analysis.regions, [&](const RegionAnalysis& region) {
      return file_name_of(region.region->source.file) == file_name_of(file_);
    });
    return is_source && is_regular_file(file_) ? read_file(file_) : "";
  }

  std::string file_;
  AnalysisOptions options_;
  bool measure_ = false;
  AnalysisViews views_;
  std::optional<int> timeline_iterations_;
  std::string trace_;
  std::string graph_;
  OutputFlags output_;
};

const RegisterCommand<AnalyzeCommand> kAnalyzeCommand(
    {.name = "analyze",
     .summary = "Predict the cycles of each inner loop, and say why",
     .example = "gcc -O2 -g -S -o - kernel.c | portent - --cpu skylake,znver4"});

}  // namespace
}  // namespace portent
