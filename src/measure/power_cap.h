#pragma once

#include <chrono>
#include <cstdint>

#include "measure/sandbox.h"

namespace portent {

// The firmware of EPYC Milan caps the work that a core may do in a cycle at little more than that
// of its busiest millisecond of the last fifty. After a sleep or a chain of multiplications, dense
// code runs up to three times slower, and NOPs show nothing. So the cap is gauged with code that is
// denser than any under test, and is lifted by running that for a while.
class PowerCap {
 public:
  // Only on AMD: on Intel, so dense a gauge would lower the frequency of the code under test.
  static bool may_apply();

  explicit PowerCap(MachineCode& gauges);

  Step gauge() const;
  // For one group of the gauge's instructions, which takes a cycle at best.
  static double ticks_per_group(double ticks);

  // Also does so now and then unasked, since the judge knows only the best rate that it has seen.
  void lift_if(bool needed, Sandbox& sandbox);

 private:
  uint64_t routine_;
  std::chrono::steady_clock::time_point last_lifted_;
};

}  // namespace portent
