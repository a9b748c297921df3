#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/instruction/copies.h"
#include "measure/instruction/experiment.h"
#include "measure/instruction/subject.h"
#include "model/core.h"

namespace portent {

// An instruction that runs as one uop on a known set of ports, and depends on nothing.
struct Blocker {
  std::string text;
  bool on_vector_side = false;
  UopKind kind = UopKind::Compute;
  PortMask ports = 0;
  // How many the host runs in a cycle.
  double rate = 0;
  // Intel closes a vector port while 512-bit uops are in flight, so some blockers suit only
  // instructions of that width, and some only narrower ones.
  std::optional<bool> for_512_bits;
  // An idiom that goes before each, takes a slot but no port, and cuts its chain.
  std::optional<std::string> reset;
};

// Blockers for the usual kinds of port, with no ports filled in.
std::vector<Blocker> blocker_candidates();
// The candidates and a few more, with their ports on `core`, and a 512-bit twin for each whose
// ports depend on the width.
std::vector<Blocker> modelled_blockers(const Core& core);
// Those whose rate on the host is what `core` gives them, with a set of ports each; narrowest
// first.
std::vector<Blocker> find_blockers(Laboratory& laboratory, const Core& core);

// The uops of one copy, from how much it slows code that saturates each blocker's ports: only uops
// that have nowhere else to go add to its time. Nothing for instructions that are too slow.
std::optional<std::vector<Uop>> infer_uops(Laboratory& laboratory, const Subject& subject,
                                           const Copies& copies, double throughput, double slots,
                                           double width, std::span<const Blocker> blockers);

// How many of an instruction's uops seemed confined to the ports of `uop`.
struct Pressure {
  Uop uop;
  double uops = 0;
};
std::vector<Uop> explain_pressures(std::vector<Pressure> pressures, double throughput,
                                   double slots);

// The cycles that the busiest set of ports needs for these uops.
double port_bound(std::span<const Uop> uops);

}  // namespace portent
