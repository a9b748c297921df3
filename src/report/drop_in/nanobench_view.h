#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace portent {

struct NanobenchLine {
  std::string name;
  // For each copy of the code.
  std::vector<double> samples;
};

struct NanobenchStyle {
  enum class Aggregate : uint8_t { Average, Median, Minimum, Maximum };

  Aggregate aggregate = Aggregate::Average;
  bool range = false;
  bool remove_empty_events = false;
  bool verbose = false;
  // If not 0, the lines give whole totals for this many copies.
  double total_copies = 0;
};

// "Core cycles: 3.00", a line for each.
std::string nanobench_text(const std::vector<NanobenchLine>& lines, const NanobenchStyle& style);

}  // namespace portent
