#pragma once

#include <cstdint>
#include <optional>

#include "analysis/analyze.h"

namespace portent {

// A load that replicates what it reads moves as much at any vector length.
bool moves_scalable_vectors(const Instruction& access);

// The strides of a loop's accesses on its core, whose SVE vectors may be longer than the 128 bits
// with which addresses are followed.
class CoreStrides {
 public:
  explicit CoreStrides(const RegionAnalysis& analysis);

  // In bytes, if it is a constant.
  std::optional<int64_t> of(const AccessPattern& access) const;

 private:
  const RegionAnalysis& analysis_;
  bool steps_by_vectors_;
};

}  // namespace portent
