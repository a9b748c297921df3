#include "predict/steady_state.h"

#include <cmath>
#include <numeric>
#include <span>

#include "predict/simulator.h"

namespace portent {
namespace {

// Cycles an iteration, if the retirement times repeat a pattern at least twice over; otherwise 0.
double periodic_rate(std::span<const double> times) {
  const size_t last = times.size() - 1;
  for (size_t period = 1; 2 * period <= last; ++period) {
    const double span = times[last] - times[last - period];
    size_t checked = period;
    while (checked < last && std::abs(times[checked] - times[checked - period] - span) < 1e-6)
      ++checked;
    if (checked == last) return span / static_cast<double>(period);
  }
  return 0;
}

// The second half's mean time less the first's, which single late iterations hardly move.
double mean_rate(std::span<const double> times) {
  const size_t half = times.size() / 2;
  const auto sum = [](std::span<const double> part) {
    return std::reduce(part.begin(), part.end());
  };
  return (sum(times.last(half)) - sum(times.first(half))) /
         static_cast<double>(half * (times.size() - half));
}

}  // namespace

SteadyState find_steady_state(const Body& body, const SimulationPlan& plan, double front_end_cycles,
                              double largest_bound) {
  // The buffers take about a window of instructions to fill.
  const int window = static_cast<int>(plan.widest_window) / body.size();
  const int round = std::max(window, body.size() > 4096 ? 1 : 3);
  // Queues that are dealt whole groups take longer to settle, and if dispatch is busy they can
  // drift away from a good start.
  constexpr double kBusyShare = 0.7;
  const int most_rounds = plan.macro_ops.empty() ? 4 : 6;
  const bool drifts =
      !plan.macro_ops.empty() &&
      body.slots >= kBusyShare * largest_bound * body.pipeline.rename.dispatch_width;
  // Below this, a difference is the rounding of a short run to whole cycles.
  constexpr double kResolution = 0.005;

  SimulationListener nobody;
  Simulator simulator(body, plan, front_end_cycles, nobody);
  // Ranked ports can keep chains apart for ever from an idle start, but never find back to that
  // after a delay, such as for a load before the loop.
  constexpr int kWaitForLoad = 4;
  if (body.pipeline.back_end.port_choice == PortChoice::RankedSlots)
    simulator.delay_inputs(kWaitForLoad);
  std::vector<double> times;
  times.reserve(most_rounds * round + 1);
  const auto run_until = [&](int iterations) {
    while (std::ssize(times) <= iterations) times.push_back(simulator.run_iteration());
  };
  const auto result = [&](double rate) {
    return SteadyState{rate <= largest_bound * (1 + kResolution) ? largest_bound : rate,
                       static_cast<int>(times.size())};
  };

  // Code that repeats at its bound from the start has nothing to settle into.
  if (const int glance = std::max(round / 2, 4); glance <= 2 * round && !drifts) {
    run_until(glance);
    const double rate = periodic_rate(std::span(times).last(glance / 2 + 1));
    if (rate > 0 && std::abs(rate - largest_bound) <= largest_bound * kResolution)
      return result(rate);
  }
  for (int rounds = 2;; ++rounds) {
    run_until(rounds * round);
    const auto settled = std::span(times).subspan(round);
    if (const double rate = periodic_rate(settled.last(round + 1)); rate > 0) return result(rate);
    const double rate = mean_rate(settled);
    if (rounds == most_rounds || rate <= largest_bound * (1 + kResolution)) return result(rate);
  }
}

}  // namespace portent
