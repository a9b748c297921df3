#pragma once

#include <span>
#include <string>

#include "measure/calibration/model_draft.h"

namespace portent {

// What makes a model agree with one measured form.
struct FormCorrection {
  const Instruction* instruction = nullptr;
  // Those of a rule, without its selectors.
  std::string keys;
  // As measured; 0 if it was not.
  double throughput = 0;
};

// Replaces the draft's rules for single forms. `core` is the one that the forms were held against.
void set_form_rules(ModelDraft& draft, const Core& core,
                    std::span<const FormCorrection> corrections);

// Quick copies also lose turns to one another in the schedulers, which the unit kSlowUnit would
// count again. So it is shortened or dropped where the draft's simulation then comes nearer.
void set_fitted_form_rules(ModelDraft& draft, const Core& core,
                           std::span<const FormCorrection> corrections);

// Whether such lost turns are why the form is slower than its ports allow.
bool schedulers_explain(const Core& core, const Instruction& instruction, double throughput);

}  // namespace portent
