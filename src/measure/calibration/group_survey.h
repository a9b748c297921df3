#pragma once

#include "measure/calibration/calibrate.h"
#include "measure/calibration/core_clock.h"
#include "measure/calibration/model_draft.h"

namespace portent {

// How dispatch fills its cycles. Each figure is the time of a repeated pattern over what its slots
// need at the full width.
struct GroupFindings {
  // A load, or a lea, among NOPs, in a pattern that is one slot short of a cycle.
  double load_among_nops = 0;
  double lea_among_nops = 0;
  // Vector idioms for all but two slots of a cycle, or all but one, and then three NOPs.
  double shorter_vector_run = 0;
  double longer_vector_run = 0;
};

GroupFindings survey_groups(CoreClock& clock, int dispatch_width);

std::vector<Disagreement> apply_group_findings(const GroupFindings& findings, ModelDraft& draft);

}  // namespace portent
