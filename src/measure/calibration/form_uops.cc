#include "measure/calibration/form_uops.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "measure/calibration/model_draft.h"
#include "measure/instruction/port_inference.h"

namespace portent {
namespace {

float in_hundredths(double cycles) {
  return static_cast<float>(std::max(std::round(100 * cycles), 1.0) / 100);
}

}  // namespace

FormUops::FormUops(const Core& core, const Timing& timing) : core_(&core) {
  std::vector<Uop>* part = &operation_;
  for (const Uop& uop : timing.uops) {
    // A unit, such as Zen's path from the cache to the vector registers, goes with the uop before.
    if (uop.kind == UopKind::Compute) part = &operation_;
    if (uop.kind == UopKind::Load) part = &accesses_[0].uops;
    if (uop.kind == UopKind::StoreAddress) part = &accesses_[1].uops;
    if (uop.kind == UopKind::StoreData) part = &accesses_[2].uops;
    part->push_back(uop);
  }
}

std::vector<Uop> FormUops::access_uops() const {
  std::vector<Uop> uops;
  for (const Access& access : accesses_) std::ranges::copy(access.uops, std::back_inserter(uops));
  return uops;
}

double FormUops::bound() const {
  return std::max(port_bound(operation_), port_bound(access_uops()));
}

void FormUops::limit_operation(int slots) {
  if (std::ranges::count(operation_, UopKind::Compute, &Uop::kind) <= 2 * slots) return;
  std::ranges::stable_sort(operation_, std::greater(), [](const Uop& uop) {
    return std::pair(uop.kind == UopKind::Unit, std::popcount(uop.ports));
  });
  operation_.resize(std::ranges::count(operation_, UopKind::Unit, &Uop::kind) + slots);
  std::ranges::reverse(operation_);
  pipeline_operation();
}

void FormUops::pipeline_operation() {
  for (Uop& uop : operation_) {
    if (uop.kind == UopKind::Compute) uop.cycles = std::min(uop.cycles, 1.0F);
  }
}

// No set of ports can be held for longer than a copy takes.
void FormUops::shorten_accesses(double cycles) {
  const std::vector<Uop> before = access_uops();
  for (Access& access : accesses_) {
    for (Uop& uop : access.uops) {
      std::vector<Uop> rivals;
      std::ranges::copy_if(before, std::back_inserter(rivals),
                           [&](const Uop& other) { return (other.ports & uop.ports) != 0; });
      if (throughputs_agree(cycles, port_bound(rivals)) || port_bound(rivals) < cycles) continue;
      uop.cycles = in_hundredths(uop.cycles * cycles / port_bound(rivals));
      access.changed = true;
    }
  }
}

// A divider's time is set, and uops that are too slow are shortened.
void FormUops::fit_operation(double cycles) {
  const auto units = std::ranges::stable_partition(
      operation_, [](const Uop& uop) { return uop.kind != UopKind::Unit; });
  const std::span<Uop> uops(operation_.begin(), units.begin());
  const double on_ports = std::max(port_bound(uops), cycles);
  for (Uop& uop : uops) uop.cycles = in_hundredths(uop.cycles * cycles / on_ports);
  const double on_units = port_bound(units);
  for (Uop& unit : units) unit.cycles = in_hundredths(unit.cycles * cycles / on_units);
}

void FormUops::fit_to_throughput(double cycles) {
  shorten_accesses(cycles);
  fit_operation(cycles);
  if (bound() > cycles || throughputs_agree(cycles, bound())) return;
  const std::vector<Port>& ports = core_->ports();
  const auto slow = std::ranges::find(ports, kSlowUnit, &Port::name) - ports.begin();
  operation_.push_back({PortMask{1} << slow, in_hundredths(std::min(cycles, 1e5)), UopKind::Unit});
}

std::string FormUops::rule_keys() const {
  std::string keys = fmt::format("uops = \"{}\"", core_->describe_uops({.uops = operation_}));
  for (const Access& access : accesses_) {
    if (!access.changed) continue;
    keys += fmt::format(", {} = \"{}\"", access.key, core_->describe_uops({.uops = access.uops}));
  }
  return keys;
}

bool throughputs_agree(double measured, double modelled) {
  // A divider is held for whole or half cycles. Microcode that takes longer repeats less well.
  constexpr double kLongestDivision = 20;
  const double most = measured < kLongestDivision ? 0.4 : measured;
  return std::abs(measured - modelled) <= std::min(0.1 * measured + 0.015, most);
}

}  // namespace portent
