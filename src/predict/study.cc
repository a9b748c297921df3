#include "predict/study.h"

#include <algorithm>
#include <cmath>

#include "predict/cycle_ratio.h"
#include "predict/result_collisions.h"
#include "predict/stolen_wakeups.h"

namespace portent {

Estimate make_estimate(const Bounds& bounds, double cycles) {
  // A bound that explains all but this share of the cycles is the bottleneck.
  constexpr double kUnexplained = 0.15;
  const auto rounded = [](double value) { return std::round(value * 100) / 100; };
  Estimate estimate{.cycles = rounded(cycles),
                    .bounds = {rounded(bounds.ports), rounded(bounds.dependencies),
                               rounded(bounds.dispatch), rounded(bounds.front_end)}};
  const Bounds& shown = estimate.bounds;
  const double largest = shown.largest();
  if (largest < estimate.cycles * (1 - kUnexplained)) {
    estimate.bottleneck = Bottleneck::Scheduling;
  } else if (shown.dependencies == largest) {
    estimate.bottleneck = Bottleneck::Dependencies;
  } else if (shown.ports == largest) {
    estimate.bottleneck = Bottleneck::Ports;
  } else {
    estimate.bottleneck = shown.dispatch == largest ? Bottleneck::Dispatch : Bottleneck::FrontEnd;
  }
  return estimate;
}

Study::Study(const Core& core, std::span<const Instruction> code, const PredictOptions& options)
    : body(make_body(core, code, options)),
      memory(study_memory(body)),
      graph(build_uop_graph(body, memory, options.carried_dependencies)),
      front_end(bound_front_end(body)),
      dispatch(bound_dispatch(body, graph, front_end.cycles)),
      plan(plan_simulation(body, memory, graph)) {
  for_each_port_demand(body, memory, graph,
                       [&](int, PortMask choices, double cycles) { ports.add(choices, cycles); });
  const Bounds bounds{.ports = ports.bound().cycles,
                      .dependencies = find_slowest_cycle(graph.edges, graph.size()).ratio(),
                      .dispatch = dispatch.cycles(),
                      .front_end = front_end.cycles};
  steady_state = find_steady_state(body, plan, front_end.cycles, bounds.largest());
  if (body.pipeline.back_end.staged_results_collide && bounds.dependencies == bounds.largest())
    colliding_cycles = cycles_with_colliding_results(body, graph, bounds.dependencies);
  // A loop that the front end holds back leaves the schedulers empty.
  if (body.pipeline.back_end.sums_delay_results &&
      std::max(bounds.dependencies, bounds.ports) > std::max(bounds.dispatch, bounds.front_end))
    delayed_cycles = cycles_with_stolen_wakeups(body, graph, bounds.largest());
  estimate =
      make_estimate(bounds, std::max({steady_state.cycles, colliding_cycles, delayed_cycles}));
}

}  // namespace portent
