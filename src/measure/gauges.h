#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "measure/power_cap.h"
#include "measure/sandbox.h"
#include "measure/statistics.h"
#include "model/core.h"

namespace portent {

// Instructions that take a dispatch slot and nothing else, the likeliest to fill the width first.
std::vector<Bytes> width_probes(const Core* host);

// One trip of the loop that shows whether the reorder buffer is whole. A chain starts it, and NOPs
// fill three quarters of the buffer. Half a buffer cannot reach the next chain before this one has
// ended, so a trip takes longer than a chain; in a whole one they overlap, and it takes less.
struct WindowProbe {
  explicit WindowProbe(int reorder_buffer);

  Bytes code;
  double chain_cycles = 0;
};

// The routines that run before and after each sample, and show the state of the machine.
class Gauges {
 public:
  static constexpr size_t kSteps = 7;
  // Of the chain of multiplications that serves as the clock.
  static constexpr double kClockCycles = 14'400;

  // `host` is the host's core if a model file describes it, or null.
  Gauges(Sandbox& sandbox, const Core* host);

  // Adds kSteps, for code with registers of that width...
  void append(std::vector<Step>& script, int register_bits) const;
  // ...and reads them once they have run.
  Gauge read(const Step* steps) const;

  Step empty_step() const { return {empty_routine_}; }
  // Which NOP a front end delivers at full width differs from core to core.
  void try_another_nop();
  void lift_power_cap_if(bool needed, Sandbox& sandbox);

 private:
  uint64_t empty_routine_ = 0;
  uint64_t clock_routine_ = 0;
  uint64_t addition_routine_ = 0;
  // The first is in use.
  std::vector<uint64_t> probe_routines_;
  uint64_t ymm_routine_ = 0;
  uint64_t zmm_routine_ = 0;
  uint64_t wake_routine_ = 0;
  // What that routine stays below while the sibling sleeps; 0 if this is not gauged.
  double most_wake_cycles_ = 0;
  std::optional<PowerCap> power_cap_;
};

}  // namespace portent
