#pragma once

#include "measure/calibration/pipeline_survey.h"

namespace portent {

// Whether code whose branch touches a 32-byte boundary is kept out of the uop cache. That depends
// on the microcode, and not on the core alone.
bool has_jcc_erratum(CoreClock& clock);

// The JCC erratum and, for a bare table, the decoders that it exposes.
void survey_front_end(PipelineSurvey& survey);

}  // namespace portent
