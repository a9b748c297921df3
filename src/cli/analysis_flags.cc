#include "cli/analysis_flags.h"

#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/output.h"
#include "report/phrases.h"

namespace portent {

namespace {

void declare_cpu_and_model(Flags& flags, AnalysisOptions& options, std::string_view placeholder,
                           const std::string& help) {
  const auto store = [&options](const std::string& list) {
    for (const std::string_view name : split(list, ", ")) options.cpus.emplace_back(name);
    if (options.cpus.empty())
      fail_usage("--cpu needs the name of a core; `portent cpus` lists them");
  };
  flags.value("--cpu", placeholder, store, help);
  flags.warn_if_repeated(placeholder.ends_with("...]") ? "put commas between cores" : "");
  flags.input_file("--model", options.model, "A core's model file of your own");
  flags.warn_if_repeated();
}

}  // namespace

void declare_core_flags(Flags& flags, AnalysisOptions& options, std::string_view default_cores) {
  declare_cpu_and_model(flags, options, "NAME[,NAME...]",
                        fmt::format("The cores, from `portent cpus` (default: {})", default_cores));
}

void declare_one_core_flags(Flags& flags, AnalysisOptions& options, std::string_view default_core) {
  declare_cpu_and_model(flags, options, "NAME",
                        fmt::format("The core, from `portent cpus` (default: {})", default_core));
}

void declare_function_flag(Flags& flags, std::string& pattern) {
  flags.value("--function", "NAME", pattern, "Only this function; * and ? match any text");
  flags.warn_if_repeated("a pattern with * chooses several");
}

void declare_syntax_flag(Flags& flags, LoadOptions& options, std::string_view name) {
  flags.choice(
      name, {"att", "intel"},
      [&options](size_t chosen) { options.syntax = chosen == 0 ? Syntax::Att : Syntax::Intel; },
      "The x86 syntax to read and to disassemble in (default: recognised)");
}

void declare_load_flags(Flags& flags, LoadOptions& options) {
  flags.choice(
      "--isa", {"x86-64", "aarch64"},
      [&options](size_t chosen) { options.isa = chosen == 0 ? Isa::X86 : Isa::AArch64; },
      "The instruction set (default: recognised)");
  declare_syntax_flag(flags, options);
  flags.repeated("-I", "DIR", options.include_dirs,
                 "Let .include and .incbin read from this folder");
  flags.trailing("FLAG", options.compiler_arguments,
                 "For the compiler, if the input is C, C++ or Fortran");
}

void declare_run_flags(Flags& flags, RunOptions& options) {
  flags.choice(
      "--mode", {"loop", "unrolled"},
      [&options](size_t chosen) { options.mode = chosen == 0 ? Mode::Loop : Mode::Unrolled; },
      "Run the code again from the same addresses, or as copies that follow one another (default: "
      "loop if it branches back)");
  flags.integer("--align", options.alignment, {0, 63},
                "Start the code N bytes past a 64-byte boundary (default: its own address)");
}

Analysis analyze_within_limits(Program program, const AnalysisOptions& options) {
  constexpr size_t kMaxSimulatedInstructions = 100'000'000;
  constexpr size_t kMaxTimelineEntries = 2'000'000;
  if (options.run.iterations > 0 || options.run.timeline_iterations > 0) {
    size_t instructions = 0;
    std::vector<std::string> unused_warnings;
    for (const Region& region : select_regions(program, options.selection, unused_warnings)) {
      for (const Path& path : region.paths) instructions += path.code.size();
    }
    if (instructions * options.run.iterations > kMaxSimulatedInstructions) {
      fail("{} iterations of {} instructions pass the limit of {} simulated instructions",
           options.run.iterations, instructions, kMaxSimulatedInstructions);
    }
    if (instructions * options.run.timeline_iterations > kMaxTimelineEntries) {
      fail("a timeline of {} iterations of {} instructions passes the limit of {} rows",
           options.run.timeline_iterations, instructions, kMaxTimelineEntries);
    }
  }
  return analyze(std::make_shared<const Program>(std::move(program)), options);
}

void print_analysis_warnings(const Analysis& analysis) {
  for (const std::string& warning : analysis.warnings) print_warning(warning);
  std::map<std::string_view, std::set<const Region*>> pending;
  for (const RegionAnalysis& region : analysis.regions) {
    for (const std::string& warning : region.warnings) pending[warning].insert(region.region.get());
  }
  for (const RegionAnalysis& region : analysis.regions) {
    for (const std::string& warning : region.warnings) {
      const size_t regions = std::exchange(pending[warning], {}).size();
      if (regions == 0) continue;
      std::string place = region_label(*region.region);
      if (regions > 1) place += fmt::format(" and {} more", regions - 1);
      const bool needs_place = analysis.regions.size() > analysis.cores.size() &&
                               warning != region.core->identity().caveat;
      print_warning(needs_place ? fmt::format("{}: {}", place, warning) : warning);
    }
  }
}

void print_warnings_and_paths(const Analysis& analysis) {
  print_analysis_warnings(analysis);
  for (const RegionAnalysis& each : analysis.regions) {
    for (const std::string& note : each.region->notes)
      print_note(fmt::format("{}: {}", region_label(*each.region), note));
    const size_t paths = each.region->paths.size();
    if (paths < 2) continue;
    print_note(fmt::format("{}: the slowest of {} paths is shown; `portent analyze` lists them",
                           region_label(*each.region), paths));
  }
}

}  // namespace portent
