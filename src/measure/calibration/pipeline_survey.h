#pragma once

#include <string>
#include <vector>

#include "measure/calibration/calibrate.h"
#include "measure/calibration/core_clock.h"
#include "measure/calibration/model_draft.h"

namespace portent {

// What the surveys of the pipeline's parts share. Each corrects `draft` where the host disagrees
// with `base`, and throws Error if the machine never goes quiet.
struct PipelineSurvey {
  Laboratory& laboratory;
  CoreClock& clock;
  const Core& base;
  ModelDraft& draft;
  std::vector<Disagreement> disagreements;

  // Notes a disagreement, and says whether there is one.
  bool differs(const std::string& name, double measured, double modelled);
  // Gives a key of the draft the measured whole number, or the modelled one if that is near.
  void set_parameter(const std::string& section, const std::string& key, double measured,
                     int modelled);
  // Of the one instruction in `text`.
  const Timing& base_timing(const std::string& text) const;
};

Instruction first_instruction_of(const std::string& text);

// Those of that instruction's first uop of the kind, or none.
PortMask ports_of_uop(const Core& core, const std::string& text, UopKind kind);

}  // namespace portent
