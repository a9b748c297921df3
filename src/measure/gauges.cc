#include "measure/gauges.h"

#include <algorithm>

#include "backend/decoder.h"
#include "backend/host_features.h"
#include "measure/host_kinds.h"
#include "measure/memory_map.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// A dependent 64-bit imul takes 3 cycles on every big x86 core since Nehalem and Zen.
constexpr int kMultiplyCycles = 3;
constexpr int kChainLength = 40;
constexpr int kClockTrips = 120;
static_assert(Gauges::kClockCycles == kMultiplyCycles * kChainLength * kClockTrips);
// With dec and jnz, fused or not, the loop fills a whole number of cycles at every dispatch width.
constexpr int kProbeSlots = 120;
constexpr int kProbeTrips = 480;
constexpr int kAdditionChainTrips = 60;
constexpr int kVectorChainTrips = 12;
constexpr int kWindowTrips = 24;
// An empty loop takes a cycle a trip on Zen, and from 1.5 once two threads share the front end.
constexpr int kEmptyTrips = 3000;
constexpr double kMostCyclesOfEmptyTrip = 1.25;

enum GaugeStep { VectorStep, EmptyStep, ClockStep, ProbeStep, AdditionStep, WakeStep, DenseStep };

uint64_t add_routine(MachineCode& code, const Bytes& instruction, int copies, int trips) {
  const uint64_t entry = code.here();
  code.set_register(kRcx, trips);
  code.start_clock();
  const uint64_t top = code.here();
  code.append(instruction, copies);
  code.append("dec ecx");
  code.jump_if(kNotZero, top);
  code.stop_clock();
  return entry;
}

// On AMD the chain would not fit its scheduler, and NOPs share entries of the reorder buffer.
bool window_can_be_gauged() { return !host_has_feature("sse4a"); }

}  // namespace

// Zen 4 takes two NOPs in a slot, so with half of its width they would still seem to fill it.
// Zen 5's uop cache keeps up with dispatch only if a line has at most twelve instructions.
std::vector<Bytes> width_probes(const Core* host) {
  const Instruction nop = decode_all(Isa::X86, long_nop(3)).front();
  if (host != nullptr && host->fuses(nop, nop)) return {assemble_intel("xor r8d, r8d")};
  if (is_like_zen5(host)) return {long_nop(6)};
  return {long_nop(3), long_nop(4), long_nop(1), long_nop(6)};
}

WindowProbe::WindowProbe(int reorder_buffer) {
  const int links = reorder_buffer / 10;
  MachineCode trip(0);
  trip.append("mov eax, 1");
  trip.append(assemble_intel("imul rax, rax"), links);
  trip.append(long_nop(3), 3 * reorder_buffer / 4 - links);
  code = trip.bytes();
  chain_cycles = kMultiplyCycles * links;
}

Gauges::Gauges(Sandbox& sandbox, const Core* host) {
  MachineCode code(memory_map::kGauges);
  const auto add_chain = [&](const std::string& link, int trips) {
    return add_routine(code, assemble_intel(link), kChainLength, trips);
  };
  empty_routine_ = wake_routine_ = add_routine(code, {}, 0, 1);
  clock_routine_ = add_chain("imul rax, rax", kClockTrips);
  addition_routine_ = add_chain("add rax, rdx", kAdditionChainTrips);
  for (const Bytes& probe : width_probes(host)) {
    probe_routines_.push_back(add_routine(code, probe, kProbeSlots - 2, kProbeTrips));
  }
  ymm_routine_ = add_chain("vorps ymm0, ymm0, ymm0", kVectorChainTrips);
  zmm_routine_ = add_chain("vpord zmm0, zmm0, zmm0", kVectorChainTrips);
  if (host != nullptr && window_can_be_gauged()) {
    const WindowProbe probe(host->pipeline().back_end.reorder_buffer);
    wake_routine_ = add_routine(code, probe.code, 1, kWindowTrips);
    most_wake_cycles_ = probe.chain_cycles * kWindowTrips;
  } else if (host != nullptr) {
    wake_routine_ = add_routine(code, {}, 0, kEmptyTrips);
    most_wake_cycles_ = kMostCyclesOfEmptyTrip * kEmptyTrips;
  }
  if (PowerCap::may_apply()) power_cap_.emplace(code);
  sandbox.load(code);
}

void Gauges::append(std::vector<Step>& script, int register_bits) const {
  // No wider than the code itself, so that it does not change the core's frequency.
  const uint64_t vector_routine = register_bits == 512   ? zmm_routine_
                                  : register_bits == 256 ? ymm_routine_
                                                         : empty_routine_;
  script.insert(script.end(), {{vector_routine},
                               empty_step(),
                               {clock_routine_},
                               {probe_routines_.front()},
                               {addition_routine_},
                               {wake_routine_},
                               power_cap_ ? power_cap_->gauge() : empty_step()});
}

Gauge Gauges::read(const Step* steps) const {
  const auto ticks_of = [&](GaugeStep step) {
    return std::max(steps[step].ticks() - steps[EmptyStep].ticks(), 1.0);
  };
  return {.ticks_per_cycle =
              cycle_from_chains(ticks_of(ClockStep) / kClockCycles,
                                ticks_of(AdditionStep) / (kChainLength * kAdditionChainTrips)),
          .probe_ticks = ticks_of(ProbeStep) / (kProbeSlots * kProbeTrips),
          .vector_ticks = ticks_of(VectorStep) / (kChainLength * kVectorChainTrips),
          .dense_ticks = power_cap_ ? PowerCap::ticks_per_group(ticks_of(DenseStep)) : 0,
          .wake_ticks = most_wake_cycles_ > 0 ? ticks_of(WakeStep) / most_wake_cycles_ : 0,
          .empty_ticks = steps[EmptyStep].ticks()};
}

void Gauges::try_another_nop() {
  std::ranges::rotate(probe_routines_, probe_routines_.begin() + 1);
}

void Gauges::lift_power_cap_if(bool needed, Sandbox& sandbox) {
  if (power_cap_) power_cap_->lift_if(needed, sandbox);
}

}  // namespace portent
