#pragma once

#include <optional>

#include "measure/calibration/latency_survey.h"
#include "model/pipeline.h"

// Keeps the rule for a slow form from charging its time twice, in its slots and in the front end.
namespace portent {

double microcode_time(const FrontEndParameters& front_end, double uops);

// For a form that takes `cycles` for each copy.
double most_slots(const Pipeline& pipeline, double cycles);
void add_microcode_keys(const Core& core, const Instruction& instruction, double slots,
                        std::optional<double> latency, double cycles, RuleKeys& keys);

}  // namespace portent
