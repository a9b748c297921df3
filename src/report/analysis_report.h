#pragma once

#include <string>

#include "analysis/assess.h"
#include "measure/loop/loop_timer.h"
#include "report/json.h"
#include "report/region_text.h"

namespace portent {

// All that `portent analyze` found.
struct AnalysisReport {
  Analysis analysis;
  // The text of the input, if that is the source file that the regions were compiled from.
  std::string source_text;
  // One for each region, whatever the number of cores; empty without --measure.
  std::vector<LoopMeasurement> measurements;
  // One for each of analysis.regions; empty for a summary in text.
  std::vector<CodeQuality> qualities;
};

struct AnalysisViews : RegionViews {
  // Only the table of regions.
  bool summary = false;
  // All the code metrics, what-ifs and advice.
  bool quality = false;
};

std::string analysis_text(const AnalysisReport& report, const AnalysisViews& views,
                          const TextStyle& style);
Json analysis_json(const AnalysisReport& report, const AnalysisViews& views);

}  // namespace portent
