#pragma once

#include "measure/calibration/pipeline_survey.h"

namespace portent {

// The dispatch width, and which branches and memory operands share a slot with an operation.
void survey_dispatch(PipelineSurvey& survey);

}  // namespace portent
