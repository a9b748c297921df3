#pragma once

#include "measure/calibration/calibrate.h"
#include "measure/calibration/nearest_design.h"

namespace portent {

struct UopCacheFindings {
  // Loops of each length from one to three cycles of dispatch, whose uops need no port.
  std::vector<TimedLoop> short_loops;
  // A loop of a few uops that ends with a cache line, and one whose last byte lies beyond.
  std::vector<TimedLoop> line_long_loops;
  // The most uops in a loop that ran at full speed, and how many of a longer one ran in a cycle.
  int held_uops = 0;
  double decoded_rate = 0;
};

UopCacheFindings survey_uop_cache(CoreClock& clock, int dispatch_width);

// Gives `draft` a uop cache if the short loops show that a taken branch ends a read of it.
std::vector<Disagreement> apply_uop_cache_findings(const UopCacheFindings& findings,
                                                   ModelDraft& draft);

}  // namespace portent
