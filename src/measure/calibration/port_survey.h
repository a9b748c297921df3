#pragma once

#include "measure/calibration/pipeline_survey.h"

namespace portent {

// How many ports there are of each kind.
void survey_ports(PipelineSurvey& survey);

}  // namespace portent
