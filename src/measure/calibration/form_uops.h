#pragma once

#include <string>
#include <vector>

#include "model/core.h"

namespace portent {

bool throughputs_agree(double measured, double modelled);

// An instruction's uops in the parts that a rule names, each with the units that it holds.
class FormUops {
 public:
  FormUops(const Core& core, const Timing& timing);

  // The cycles that the ports allow for each copy.
  double bound() const;

  void set_operation(std::vector<Uop> uops) { operation_ = std::move(uops); }
  // Of far more uops than `slots`, as a table may keep from an older core's microcode, leaves that
  // many.
  void limit_operation(int slots);
  // Lets each uop of the operation hold its port for a cycle at most.
  void pipeline_operation();
  // Makes bound() equal `cycles`. Needs the unit kSlowUnit.
  void fit_to_throughput(double cycles);

  // `uops`, and the keys of the accesses if they were changed.
  std::string rule_keys() const;

 private:
  struct Access {
    const char* key;
    std::vector<Uop> uops;
    bool changed = false;
  };

  std::vector<Uop> access_uops() const;
  void shorten_accesses(double cycles);
  void fit_operation(double cycles);

  const Core* core_;
  std::vector<Uop> operation_;
  Access accesses_[3] = {{"load"}, {"store_address"}, {"store_data"}};
};

}  // namespace portent
