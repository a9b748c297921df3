#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/instruction/latency.h"

namespace portent {

// The `key = value` pairs of a rule in a model file.
using RuleKeys = std::vector<std::string>;

// Real code divides numbers that have digits.
Values typical_values(const Subject& subject);
// Whether a latency of zero may be due to the registers or the constant that were timed.
bool renamer_may_fold(const Subject& subject);
bool is_trusted(const Timing& timing);
bool latencies_agree(double measured, double modelled);

// Measures the latencies of a form, and holds them against a core's.
class LatencySurvey {
 public:
  LatencySurvey(Laboratory& laboratory, const Core& core)
      : core_(core), latency_meter_(laboratory, &core) {}

  // From the slowest register input to the result; or, where memory is the only input, from the
  // address, less the latency of a plain load. For a store, the work done before it. Adds the keys
  // that make the model agree.
  std::optional<double> measure(const Subject& subject, RuleKeys& keys);

 private:
  std::optional<double> latency_between(const Subject& subject, const Operand& from,
                                        const Operand& to);
  std::optional<double> measure_gather(const Subject& subject, const Operand& result);
  std::optional<double> measure_result(const Subject& subject, RuleKeys& keys);
  std::optional<double> measure_store(const Subject& subject, RuleKeys& keys);

  const Core& core_;
  LatencyMeter latency_meter_;
};

}  // namespace portent
