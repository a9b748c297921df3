#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "advise/metrics.h"
#include "predict/predict.h"

namespace portent {

enum class Scenario : uint8_t {
  NoScalarInteger,
  FpVectorized,
  FullyVectorized,
  NoDivision,
  NoRecurrences,
  NoSpills,
  NextBottleneck,
};

struct ScenarioName {
  std::string_view key;
  std::string_view label;
};
// By Scenario.
inline constexpr std::array<ScenarioName, 7> kScenarioNames = {{
    {"no_scalar_integer", "no scalar integer work"},
    {"fp_vectorized", "FP arithmetic vectorized"},
    {"fully_vectorized", "fully vectorized"},
    {"no_division", "no divisions or square roots"},
    {"no_recurrences", "recurrences broken"},
    {"no_spills", "no spills"},
    {"next_bottleneck", "next bottleneck"},
}};

// The prediction for a rewritten loop. It assumes L1 hits, so the speedup is an upper bound.
struct WhatIf {
  // For the work of one iteration of the original, and never more than the original takes.
  double cycles = 0;
  double speedup = 1;
  // What holds the rewritten loop back.
  Bottleneck bottleneck = Bottleneck::Ports;
};

enum class AdviceLevel : uint8_t {
  Gain,       // a definite change, with a predicted speedup
  Potential,  // pays if the algorithm or the data allow it
  Hint,       // worth knowing, with no gain predicted
  Expert,     // a matter of the machine code
};
// "gain", "potential", "hint" or "expert".
std::string_view advice_level_key(AdviceLevel level);

struct Advice {
  // Stable, for scripts: "accumulators". docs/advice.md lists them.
  std::string_view key;
  AdviceLevel level = AdviceLevel::Hint;
  // A few words in the imperative; then sentences on what the loop shows, and on what to do.
  std::string title;
  std::string evidence;
  std::string change;
  // Positions in the path. Never empty.
  std::vector<int> instructions;
  std::optional<WhatIf> outcome;
};

struct CodeQuality {
  CodeMetrics metrics;
  // By Scenario; absent where the loop has nothing to rewrite, or cannot be rewritten that way.
  std::array<std::optional<WhatIf>, kScenarioNames.size()> what_ifs;
  // By level, then by speedup.
  std::vector<Advice> advice;

  // 1 where the scenario does not apply.
  double speedup(Scenario scenario) const;
  // The first piece of advice that has a prediction, or else the first; null if there is none.
  const Advice* top_advice() const;
  // What that gives, or 1.
  double advised_speedup() const;
};

// Where a conditional branch goes when it does not follow the path.
enum class OtherWay : uint8_t { StaysInLoop, LeavesLoop, MakesCall };

// What one path does not show of its loop.
struct WholeLoop {
  // One for each instruction of the path.
  std::vector<OtherWay> other_ways;
  std::vector<std::span<const Instruction>> paths;
  // On any of them.
  std::vector<std::string> callees;
  bool holds_loops = false;
  bool has_wider_version = false;
  // The registers that come in with a constant of more than 32 bits.
  std::vector<Register> wide_constants;
  // Branches to those seem to leave the loop.
  bool has_paths_left_out = false;
  bool frame_pointer_holds_data = false;
  bool ends_in_tail_call = false;
  // One for each of `paths`.
  std::vector<PredictOptions> options;
};

// One path with its prediction.
struct PredictedPath {
  const Core& core;
  std::span<const Instruction> code;
  const PredictOptions& options;
  const Prediction& prediction;
  const WholeLoop& loop;
};

struct BuildFacts {
  // The compiler and its flags as DWARF records them, or "".
  std::string producer;
  // The code is at its final addresses.
  bool linked = false;
};

// Code that returns runs once, so it gets only metrics. May be called from any thread.
CodeQuality assess_path(const PredictedPath& path, const BuildFacts& build);

struct CoveredSpeedup {
  // Percent of the run.
  double coverage = 0;
  double speedup = 1;
};
// Amdahl's law: the speedup of a run whose parts, which do not overlap, each get faster.
double overall_speedup(std::span<const CoveredSpeedup> parts);

}  // namespace portent
