#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"

namespace portent {

struct CalibrationOptions {
  // The model file to write. Progress is kept beside it, in `path` + ".progress".
  std::string path;
  // The core to extend, as for find_core(); by default the host's.
  std::string base;
  // Mnemonics, with * and ? and separated by spaces; empty for all.
  std::string only;
  // Is told at once what the user may want to interrupt the run for.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

struct Disagreement {
  // A form, as in "vaddps ymm,ymm,ymm", or a part of the pipeline.
  std::string subject;
  // "latency", "throughput", "slots", "false dependency" (the cycles of that wait), or "" for a
  // parameter of the pipeline.
  std::string quantity;
  double measured = 0;
  double modelled = 0;
};

struct Calibration {
  // As the model file's `extends` names it.
  std::string base;
  size_t measured_forms = 0;
  // Of those, the ones that an earlier run had measured.
  size_t resumed_forms = 0;
  // Those that fault in user mode, or cannot be repeated on their own.
  size_t unrunnable_forms = 0;
  // Those for which the machine never went quiet. They keep the base's figures, and the progress
  // file stays, so that another run measures only them.
  size_t disturbed_forms = 0;
  // With the base.
  std::vector<Disagreement> disagreements;
  // With the model that was written: the latencies and throughputs that no rule could express.
  std::vector<Disagreement> remaining;
};

// Measures this machine's core and writes a model of it. Throws Error.
Calibration calibrate(const CalibrationOptions& options, const ProgressCallback& progress);

}  // namespace portent
