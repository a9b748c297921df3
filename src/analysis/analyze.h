#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/region.h"
#include "analysis/select.h"
#include "input/program.h"
#include "model/core.h"
#include "predict/predict.h"

namespace portent {

struct RunOptions {
  // By default a loop runs as a loop, and any other region counts as unrolled.
  std::optional<Mode> mode;
  // As in PredictOptions.
  std::optional<int> alignment;
  int iterations = 0;
  int timeline_iterations = 0;
};

struct AnalysisOptions {
  // Names for find_core(). With neither these nor a model file, default_core() is used.
  std::vector<std::string> cpus;
  // The path of a user's model file. Its core comes first.
  std::string model;
  LoadOptions load;
  Selection selection;
  RunOptions run;
};

// One region on one core.
struct RegionAnalysis {
  // Shared by all cores.
  std::shared_ptr<const Region> region;
  const Core* core = nullptr;
  // What the slowest path's prediction was made with.
  PredictOptions options;
  // One for each of region->paths.
  std::vector<Prediction> predictions;
  size_t slowest = 0;
  size_t fastest = 0;
  // The region's warnings, then those about this core: extensions that it lacks, borrowed or
  // guessed timings, and its model's caveat.
  std::vector<std::string> warnings;

  // The headline: the slowest path.
  const Path& path() const { return region->paths[slowest]; }
  const Prediction& prediction() const { return predictions[slowest]; }
  PredictOptions options_for(const Path& other) const;
  double cycles() const { return prediction().cycles; }
  double fastest_cycles() const { return predictions[fastest].cycles; }
};

struct Analysis {
  std::shared_ptr<const Program> program;
  std::vector<const Core*> cores;
  // By region, then by core.
  std::vector<RegionAnalysis> regions;
  // About the input as a whole.
  std::vector<std::string> warnings;
  // Says which core was chosen if the user named none; otherwise empty.
  std::string default_core_note;
};

// The whole road: load, choose cores, select regions, predict.
Analysis analyze(const std::string& path, const AnalysisOptions& options);
Analysis analyze(std::shared_ptr<const Program> program, const AnalysisOptions& options);

// AnalysisOptions::load, with the ISA of the chosen core for input that does not settle it.
LoadOptions load_options(const AnalysisOptions& options);

// Throws UsageError for a name that is unknown or, if `isa` is given, of another ISA.
std::vector<const Core*> choose_cores(const AnalysisOptions& options, std::optional<Isa> isa);

// For Analysis::default_core_note.
std::string default_core_note(const AnalysisOptions& options, const Core& core);

RegionAnalysis analyze_region(std::shared_ptr<const Region> region, const Core& core,
                              const RunOptions& options);

// The headline of analyze_region() alone, quickly.
struct RegionEstimate : Estimate {
  size_t slowest = 0;
  double fastest_cycles = 0;
};
RegionEstimate estimate_region(const Region& region, const Core& core, const RunOptions& options);

// The headline that `analyze --hex` gives for these bytes; the slowest if they hold several loops.
// Throws Error. May be called from any thread.
struct HexEstimate : Estimate {
  // One that the code needs and the core lacks, if any.
  std::string_view missing_extension;
  // Those of all its regions, without the model's caveat.
  std::vector<std::string> warnings;
};
HexEstimate estimate_hex(std::string_view hex, const Core& core, const RunOptions& options);

// The warnings about running `code` on `core`, without the model's caveat.
std::vector<std::string> core_warnings(const Core& core, std::span<const Instruction> code);
std::vector<std::string> core_warnings(const Core& core, std::span<const Path> paths);

}  // namespace portent
