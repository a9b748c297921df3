#include "base/error.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/dependency_dot.h"
#include "report/drop_in/iaca_layout.h"

namespace portent {
namespace {

class IacaCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.accept_single_dash(Prefixes::Refused);
    flags.optional_positional(
        "FILE", file_, "Any input of `portent analyze`, usually an object with IACA markers");
    flags.value("--arch", "NAME", architecture_,
                "HSW, BDW, SKL (the default), SKX or any other x86-64 core");
    flags.warn_if_repeated();
    flags.toggle("--reduceout", reduced_, "Leave out the header, the legend and the notes");
    flags.output_file("--trace", trace_, "Write the timeline as text");
    flags.integer("--trace-cycle-count", trace_cycles_, {1, kMaxTimelineIterations},
                  "The cycles in that trace (default: 150)");
    flags.output_file("--graph", graph_, "Write the dependency graph as DOT");
    flags.choice("--analysis", analysis_, {"THROUGHPUT"}, "The only kind");
    flags.toggle("--64", is_64_bit_, "The code is 64-bit, as it must be");
    flags.output_file("-o", output_, "Write to this file instead of standard output");
    flags.toggle("-v,--version", version_, "Show the version");
  }

  int run() override {
    if (version_) return print_and_finish(iaca_version_line());
    if (file_.empty()) fail_usage("name a FILE to analyse");
    if (!is_64_bit_) fail_usage("-64=false is not supported");
    AnalysisOptions options{.cpus = {architecture_}};
    options.load.isa = Isa::X86;
    // No iteration takes less than a cycle.
    if (!trace_.empty()) options.run.timeline_iterations = trace_cycles_;
    const Analysis analysis = analyze_within_limits(load_program(file_, options.load), options);

    print_warnings_and_paths(analysis);
    std::vector<FileContents> outputs;
    if (!trace_.empty()) outputs.push_back({trace_, iaca_trace(analysis, trace_cycles_)});
    if (!graph_.empty()) outputs.push_back({graph_, dependency_dot(analysis.regions)});
    outputs.push_back({output_, iaca_report(analysis, architecture_, reduced_)});
    write_outputs(std::move(outputs));
    return kExitDone;
  }

 private:
  std::string file_;
  std::string architecture_ = "SKL";
  bool reduced_ = false;
  std::string trace_;
  int trace_cycles_ = 150;
  std::string graph_;
  std::string analysis_;
  bool is_64_bit_ = true;
  std::string output_ = "-";
  bool version_ = false;
};

const RegisterCommand<IacaCommand> kIacaCommand(
    {.name = "iaca",
     .summary = "Take IACA's flags and print its layout",
     .example = "portent iaca -arch SKX kernel.o",
     .link_prefixes = "iaca",
     .usage_status = kExitFailed});

}  // namespace
}  // namespace portent
