#include "measure/preemption.h"

#include <algorithm>
#include <ctime>

namespace portent {
namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

uint64_t time_stamp() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

}  // namespace

double run_and_find_preemption(Sandbox& sandbox, std::span<Step> script, double seconds) {
  clockid_t child_clock = CLOCK_MONOTONIC;
  clock_getcpuclockid(sandbox.process().id(), &child_clock);
  const double running_before = seconds_on(child_clock);
  const double start = seconds_on(CLOCK_MONOTONIC);
  const uint64_t first_tick = time_stamp();
  sandbox.run(script, seconds);
  const auto ticks = static_cast<double>(time_stamp() - first_tick);
  const double seconds_in_tick = (seconds_on(CLOCK_MONOTONIC) - start) / ticks;

  // The script's own stamps leave out how long it and its parent took to wake.
  const double elapsed =
      seconds_in_tick * static_cast<double>(script.back().ended - script.front().ended);
  return std::max(1 - (seconds_on(child_clock) - running_before) / elapsed, 0.0);
}

}  // namespace portent
