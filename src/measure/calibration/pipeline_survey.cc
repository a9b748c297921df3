#include "measure/calibration/pipeline_survey.h"

#include <algorithm>
#include <cmath>

#include "backend/decoder.h"

namespace portent {

bool PipelineSurvey::differs(const std::string& name, double measured, double modelled) {
  if (std::abs(measured - modelled) <= 0.1 * measured) return false;
  disagreements.push_back({name, "", measured, modelled});
  return true;
}

void PipelineSurvey::set_parameter(const std::string& section, const std::string& key,
                                   double measured, int modelled) {
  const long rounded = std::lround(measured);
  if (std::abs(measured - modelled) > 0.6) {
    disagreements.push_back({key, "", static_cast<double>(rounded), 1.0 * modelled});
  }
  draft.set(section, key, std::to_string(std::abs(measured - modelled) > 0.6 ? rounded : modelled));
}

const Timing& PipelineSurvey::base_timing(const std::string& text) const {
  return base.timing(first_instruction_of(text));
}

PortMask ports_of_uop(const Core& core, const std::string& text, UopKind kind) {
  const std::vector<Uop>& uops = core.timing(first_instruction_of(text)).uops;
  const auto uop = std::ranges::find(uops, kind, &Uop::kind);
  return uop == uops.end() ? 0 : uop->ports;
}

Instruction first_instruction_of(const std::string& text) {
  return decode_all(Isa::X86, assemble_intel(text)).front();
}

}  // namespace portent
