#pragma once

#include <functional>
#include <string>
#include <vector>

#include "measure/calibration/journal.h"
#include "measure/instruction/experiment.h"

namespace portent {

// Times the experiments that every form's rule rests on: with care, and once in a journal's life.
// All throw Error if the machine never goes quiet, and give 0 if the host cannot run the code.
class CoreClock {
 public:
  CoreClock(Laboratory& laboratory, Journal& journal)
      : laboratory_(laboratory), journal_(journal) {}

  double remembered(const std::string& key, const std::function<double()>& measure);
  // For one pass through the code.
  double cycles(const std::string& key, const Recipe& code, const std::vector<std::string>& init);
  double cycles(const std::string& statements, const std::vector<std::string>& init = {});
  // For one trip through the code, `dec r15` and `jnz`.
  double loop_cycles(const std::string& key, const Recipe& body);
  double loop_cycles(const std::string& statements);
  // `nop`, or an eliminated move on a host where that would share another instruction's slot.
  std::string slot_filler(const std::string& nop);

 private:
  Laboratory& laboratory_;
  Journal& journal_;
};

}  // namespace portent
