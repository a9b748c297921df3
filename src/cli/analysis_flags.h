#pragma once

#include <string>

#include "analysis/analyze.h"
#include "cli/flags.h"

// Groups of flags that several commands share.
namespace portent {

inline constexpr int kMaxSimulatedIterations = 1'000'000;
inline constexpr int kMaxTimelineIterations = 1'000;

// --cpu and --model.
void declare_core_flags(Flags& flags, AnalysisOptions& options,
                        std::string_view default_cores = "this machine's");
// The same, for a command that takes one core.
void declare_one_core_flags(Flags& flags, AnalysisOptions& options,
                            std::string_view default_core = "this machine's");
// --isa, --syntax, -I, and the compiler's arguments after "--".
void declare_load_flags(Flags& flags, LoadOptions& options);
void declare_function_flag(Flags& flags, std::string& pattern);
void declare_syntax_flag(Flags& flags, LoadOptions& options, std::string_view name = "--syntax");
// --mode and --align.
void declare_run_flags(Flags& flags, RunOptions& options);

// analyze(), after refusing iterations or a timeline that are too many for this much code.
Analysis analyze_within_limits(Program program, const AnalysisOptions& options);

// The warnings of the input and of every region, each once, on standard error.
void print_analysis_warnings(const Analysis& analysis);
// Those too, for another tool's layout, which has no place to say that a region has other paths.
void print_warnings_and_paths(const Analysis& analysis);

}  // namespace portent
