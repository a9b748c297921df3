#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/calibration/latency_survey.h"
#include "measure/instruction/copies.h"
#include "measure/instruction/dispatch_slots.h"
#include "measure/instruction/port_inference.h"

namespace portent {

struct FormFindings {
  // As LatencySurvey gives it.
  std::optional<double> latency;
  // Absent where only an upper bound could be measured.
  std::optional<double> throughput;
  // The keys of a rule that makes the model agree; empty if none is needed.
  std::string correction;
  bool has_new_false_dependency = false;
};

// A spell that no gauge shows can last through all the runs of a form. So what contradicts a
// measured figure, or would chain the form to its destination, is measured again later.
bool needs_confirming(const FormFindings& findings, const Timing& timing);
const FormFindings& less_disturbed(const FormFindings& first, const FormFindings& second);

// The cycles that dispatch and the ports allow for each copy of an instruction.
double modelled_throughput(const Core& core, const Timing& timing);
// As it stands in a correction, if the model has the opposite.
std::string false_dependency_key(bool waits);
std::string slots_key(int slots);

// Measures one form after another, and holds each against a core whose pipeline is the host's.
class FormSurvey {
 public:
  FormSurvey(Laboratory& laboratory, const Core& core)
      : laboratory_(laboratory), core_(core), latency_survey_(laboratory, core) {}

  // Throws Error for a form that cannot be run.
  FormFindings measure(const Instruction& instruction);

 private:
  void find_yardsticks();
  std::optional<FormFindings> survey_trap(const Subject& subject);
  double quickest_run(const Copies& copies, double modelled);
  std::optional<int> confirmed_slots(const Subject& subject, double throughput);
  std::optional<double> survey_throughput(const Subject& subject, std::optional<double> latency,
                                          RuleKeys& keys);

  Laboratory& laboratory_;
  const Core& core_;
  LatencySurvey latency_survey_;
  bool has_yardsticks_ = false;
  Dispatch dispatch_;
  std::vector<Blocker> blockers_;
};

}  // namespace portent
