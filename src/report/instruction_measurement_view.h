#pragma once

#include <string>

#include "measure/instruction/instruction_timer.h"
#include "report/json.h"
#include "report/text_style.h"

namespace portent {

// `verbose` adds each experiment's code, init and results.
std::string instruction_measurement_text(const InstructionMeasurement& measurement, bool verbose,
                                         const TextStyle& style);
Json instruction_measurement_json(const InstructionMeasurement& measurement, bool verbose);

}  // namespace portent
