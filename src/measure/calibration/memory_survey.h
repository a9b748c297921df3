#pragma once

#include "measure/calibration/pipeline_survey.h"

namespace portent {

// The latencies of loads, of moves between the register files, and of forwarding.
void survey_memory(PipelineSurvey& survey);

}  // namespace portent
