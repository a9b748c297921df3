#pragma once

#include <optional>

#include "measure/instruction/experiment.h"
#include "measure/instruction/subject.h"

namespace portent {

// Whether an instruction waits for the old value of a destination that it only writes. Nothing if
// its latency and throughput, as given, or a true chain through it would hide that.
std::optional<bool> has_false_dependency(Laboratory& laboratory, const Subject& subject,
                                         Values values, double latency, double throughput);

}  // namespace portent
