#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/analyze.h"

namespace portent {

class Stopwatch;

struct LoopMeasurement {
  // Per iteration; absent if the code could not be run.
  std::optional<double> cycles;
  // The interquartile range of the kept samples.
  double spread = 0;
  // False if the machine never went quiet, so that `cycles` may be too high.
  bool quiet = true;
  // Why there is no figure, or why it is not to be trusted; otherwise empty.
  std::string problem;
  // Whether the trip count was set through the loop's own exit test.
  bool own_exit_test = false;
  // Sentences on where the run differed from the code as it was given.
  std::vector<std::string> notes;
  // Those of them that say why the figure may not be the one that was predicted.
  std::vector<std::string> caveats;

  // Whether undisturbed samples scatter too widely for one figure.
  bool is_unsteady() const;
  // `cycles`, unless it is in doubt.
  std::optional<double> trusted_cycles() const { return quiet ? cycles : std::nullopt; }
};

// Runs code taken from real programs on this machine, with no set-up from the user. Use one for all
// loops, from one thread, while the program's other threads rest.
class LoopTimer {
 public:
  // Throws Error on a host that cannot measure.
  LoopTimer();
  ~LoopTimer();

  // Code that cannot be run gives a `problem`; none of these throws for it.

  // `code` is one path, as for predict().
  LoopMeasurement measure(std::span<const Instruction> code, const PredictOptions& options);
  // The path that the headline prediction is for.
  LoopMeasurement measure(const RegionAnalysis& analysis);
  // The code that estimate_hex() predicts.
  LoopMeasurement measure_hex(std::string_view hex, const Core& core, const RunOptions& options);

 private:
  LoopMeasurement measure(const RegionAnalysis& analysis, const Path& path);

  std::unique_ptr<Stopwatch> stopwatch_;
};

}  // namespace portent
