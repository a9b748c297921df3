#pragma once

#include "measure/calibration/survey.h"

namespace portent {

// How many ports there are of each kind.
void survey_ports(Survey& survey);

}  // namespace portent
