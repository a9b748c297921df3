#pragma once

#include "measure/calibration/calibrate.h"
#include "measure/calibration/core_clock.h"
#include "measure/calibration/model_draft.h"

namespace portent {

// What the execution units do that no form shows on its own. All in cycles.
struct UnitFindings {
  // For each comparison and branch that is not taken.
  double untaken_branch = 0;
  // Of an operation for each ALU, and a store or a NOP.
  double alus_and_store = 0;
  double alus_and_nop = 0;
  // What a chain of an addition and a multiplication takes beyond the two on their own.
  double from_adder_to_multiplier = 0;
};

UnitFindings survey_units(CoreClock& clock, int alus);

std::vector<Disagreement> apply_unit_findings(const UnitFindings& findings, ModelDraft& draft);

}  // namespace portent
