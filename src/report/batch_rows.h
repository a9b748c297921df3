#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "predict/prediction.h"

namespace portent {

struct BatchRow {
  std::string_view hex;
  std::string_view cpu;
  std::optional<Estimate> estimate;
  std::vector<std::string> warnings;
  std::optional<double> measured;
  // The interquartile range of the samples behind it.
  std::optional<double> measured_spread;
  // Why that may not be the figure on real data.
  std::vector<std::string> caveats;
  std::string error;
};

// The output of `portent batch`, a piece at a time.
struct BatchLayout {
  enum class Format : uint8_t { Csv, Json, Html };

  Format format = Format::Csv;
  bool with_measured = false;
  bool with_cpu = false;

  std::string opening() const;
  void append(std::string& text, const BatchRow& row, bool is_first) const;
  std::string closing() const;
};

}  // namespace portent
