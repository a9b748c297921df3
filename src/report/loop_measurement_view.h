#pragma once

#include <string>

#include "measure/loop/loop_timer.h"
#include "report/json.h"
#include "report/text_style.h"

namespace portent {

// One sentence: the measured cycles beside the predicted ones, or why there are none.
std::string loop_measurement_sentence(const LoopMeasurement& measurement,
                                      const RegionAnalysis& analysis);

// That sentence and the notes, wrapped, to follow a region's headline.
std::string loop_measurement_text(const LoopMeasurement& measurement,
                                  const RegionAnalysis& analysis, const TextStyle& style);

// Members to merge into a region's object: "measured" (null unless it can be trusted) and
// "measurement" with the details.
Json loop_measurement_json(const LoopMeasurement& measurement);

}  // namespace portent
