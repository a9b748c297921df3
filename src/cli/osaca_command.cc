#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <ctime>

#include "base/error.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/dependency_dot.h"
#include "report/drop_in/osaca_layout.h"

namespace portent {
namespace {

// OSACA warns above 100 lines. Several functions make no kernel however short they are.
bool is_long_unmarked_code(const Analysis& analysis) {
  constexpr int kMostLines = 100;
  const RegionAnalysis& whole = analysis.regions.front();
  if (whole.region->marked) return false;
  const auto is_named = [](const Function& function) { return !function.symbol.empty(); };
  return std::ranges::max(whole.path().listing, {}, &ListingLine::line).line > kMostLines ||
         std::ranges::count_if(analysis.program->image.functions, is_named) > 1;
}

class OsacaCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.accept_single_dash(Prefixes::Accepted);
    flags.optional_positional("FILE", file_, "Any input of `portent analyze`; - is standard input");
    flags.value("--arch", "NAME", header_.architecture, "The core (default: SPR or V2)");
    flags.warn_if_repeated();
    declare_syntax_flag(flags, options_.load);
    flags.value("--lines", "LIST", options_.selection.lines,
                "Only these lines, as in 1,2,8-18,20:24");
    flags.warn_if_repeated("put commas between ranges");
    flags.value(
        "--export-graph", "FILE",
        [this](const std::string& path) { graph_ = path == "." ? "osaca_dg.dot" : path; },
        "Write the dependency graph as DOT; . is osaca_dg.dot");
    flags.note_output("--export-graph", graph_);
    flags.output_file("--yaml-out", yaml_, "Also write the results as YAML");
    flags.output_file("-o,--out", output_, "Write to this file instead of standard output");
    flags.toggle("-f,--consider-flag-deps", always_on_,
                 "Follow dependencies through flags, as portent always does");
    flags.toggle("--ignore-unknown", always_on_,
                 "Give totals even where timings are guessed, as portent always does");
    flags.integer("--lcd-timeout", timeout_, {.least = -1},
                  "Never reached: recurrences are found without listing paths");
    flags.toggle("-V,--version", version_, "Show the version");
  }

  int run() override {
    if (version_) return print_and_finish("portent " PORTENT_VERSION "\n");
    if (file_.empty()) fail_usage("name a FILE to analyse, or - for standard input");
    Program program = load_program(file_, options_.load);
    complete_header(program.image.isa);
    options_.cpus = {header_.architecture};
    options_.selection.whole = true;
    const Analysis analysis = analyze_within_limits(std::move(program), options_);

    print_warnings_and_paths(analysis);
    header_.long_unmarked_code = is_long_unmarked_code(analysis);
    if (header_.long_unmarked_code) {
      print_warning(
          "there are no markers, so all the code is analysed as one block, across its loops and "
          "functions; mark a kernel, give --lines, or let `portent analyze` find the loops");
    }
    std::vector<FileContents> outputs;
    if (!graph_.empty()) outputs.push_back({graph_, dependency_dot(analysis.regions)});
    if (!yaml_.empty()) outputs.push_back({yaml_, osaca_yaml(analysis, header_)});
    outputs.push_back({output_, osaca_report(analysis, header_)});
    write_outputs(std::move(outputs));
    return kExitDone;
  }

 private:
  void complete_header(Isa isa) {
    std::string& name = header_.architecture;
    header_.default_architecture = name.empty();
    if (name.empty()) {
      name = isa == Isa::X86 ? "SPR" : "V2";
      print_warning(fmt::format("no --arch was given, so {} is used", name));
    }
    std::ranges::transform(name, name.begin(),
                           [](unsigned char letter) { return std::toupper(letter); });
    header_.timestamp = fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::gmtime(std::time(nullptr)));
  }

  std::string file_;
  AnalysisOptions options_;
  OsacaHeader header_;
  std::string graph_;
  std::string yaml_;
  std::string output_ = "-";
  bool always_on_ = true;
  int timeout_ = -1;
  bool version_ = false;
};

const RegisterCommand<OsacaCommand> kOsacaCommand(
    {.name = "osaca",
     .summary = "Take OSACA's flags and print its layout",
     .example = "portent osaca --arch ZEN3 kernel.s",
     .link_prefixes = "osaca"});

}  // namespace
}  // namespace portent
