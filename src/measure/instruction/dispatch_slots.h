#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "measure/instruction/copies.h"
#include "measure/instruction/experiment.h"
#include "measure/instruction/subject.h"

namespace portent {

struct Dispatch {
  // An instruction that takes a slot and no port, and how many of them the host runs in a cycle.
  std::string filler;
  double rate = 0;
  // As on Zen 4, a NOP shares the slot of an integer instruction before it.
  bool fuses_nops = false;

  // A front end seldom keeps every slot full.
  double width() const { return std::ceil(rate - 0.2); }
};
Dispatch measure_dispatch(Laboratory& laboratory);

// Whether the decoders stall at the subject's length-changing prefix, as Intel's do. Skylake then
// caches only some of the copies in a loop, which runs at neither the decoders' nor the ports'
// pace.
bool stalls_decoders(Laboratory& laboratory, const Subject& subject, const Copies& copies);

// The exact dispatch slots of an instruction that needs no microcode: the fewest with which it and
// some fillers make up whole cycles. Nothing for any other.
std::optional<int> count_slots(Laboratory& laboratory, const Subject& subject, Values values,
                               double throughput, const Dispatch& dispatch);

// The same to about a slot, from how much one copy slows code that is bound by dispatch. Nothing
// for instructions that are too slow for that, or that slow it in other ways.
std::optional<double> infer_slots(Laboratory& laboratory, const Subject& subject,
                                  const Copies& copies, double throughput,
                                  const Dispatch& dispatch);

}  // namespace portent
