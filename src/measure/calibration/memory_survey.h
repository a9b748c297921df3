#pragma once

#include "measure/calibration/survey.h"

namespace portent {

// The latencies of loads, of moves between the register files, and of forwarding.
void survey_memory(Survey& survey);

}  // namespace portent
