#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/benchmark.h"
#include "model/core.h"

namespace portent {

struct ExpectedCycles {
  std::string cpu;
  double cycles = 0;
  // Of one copy in a loop, if the core would rename its loads, but not those of all the copies.
  std::optional<double> as_short_loop;
  // Of extensions that the core lacks, and timings that are borrowed or guessed.
  std::vector<std::string> warnings;
};

// What a model predicts for each copy of a benchmark as it was run. Nothing if the code branches or
// cannot be decoded.
std::optional<ExpectedCycles> expected_cycles(const Core& core, const Benchmark& benchmark,
                                              const Measurement& measurement);

}  // namespace portent
