#include "measure/power_cap.h"

#include "backend/host_features.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

// Every Zen loads at most two vectors a cycle. The one vector that is written is put back.
constexpr const char* kDenseGroup =
    "vpmaddwd ymm0, ymm1, [rdx]; vpmaddwd ymm0, ymm1, [rdx + 32]; vmovdqu [rdx + 64], ymm1;"
    "vpaddw ymm0, ymm1, ymm1; vpaddw ymm0, ymm1, ymm1; lea eax, [rdx + 1]";
constexpr int kGroupsInLoop = 30;
constexpr int kTripsInGauge = 100;
// Some 4 ms: the cap rises in steps, once a millisecond.
constexpr int kTripsToLift = 400'000;
constexpr double kSecondsToLift = 5;
constexpr std::chrono::milliseconds kLongestWithoutLifting(250);

}  // namespace

bool PowerCap::may_apply() { return host_has_feature("sse4a") && host_has_feature("avx2"); }

PowerCap::PowerCap(MachineCode& gauges) : routine_(gauges.here()) {
  using namespace memory_map;
  const char* whole = host_has_feature("avx512f") ? "zmm0" : "ymm0";
  gauges.append(fmt::format("vmovups [{}], {}; mov rcx, [{}]; mov edx, {}", kSavedVector, whole,
                            kArgument, kGaugeData));
  gauges.start_clock();
  const uint64_t top = gauges.here();
  gauges.append(assemble_intel(kDenseGroup), kGroupsInLoop);
  gauges.append("dec ecx");
  gauges.jump_if(kNotZero, top);
  gauges.append(fmt::format("vmovups {}, [{}]", whole, kSavedVector));
  gauges.stop_clock();
}

Step PowerCap::gauge() const { return {routine_, kTripsInGauge}; }

double PowerCap::ticks_per_group(double ticks) { return ticks / (kGroupsInLoop * kTripsInGauge); }

void PowerCap::lift_if(bool needed, Sandbox& sandbox) {
  if (!needed && std::chrono::steady_clock::now() - last_lifted_ < kLongestWithoutLifting) return;
  Step step = {routine_, kTripsToLift};
  sandbox.run({&step, 1}, kSecondsToLift);
  last_lifted_ = std::chrono::steady_clock::now();
}

}  // namespace portent
