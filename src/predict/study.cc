#include "predict/study.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "predict/cycle_ratio.h"
#include "predict/port_mask.h"

namespace portent {

// A merge that is dispatched alone also ends the group before it.
double cycles_for_slots(const Body& body) {
  const double width = body.pipeline.rename.dispatch_width;
  const auto first = std::ranges::find(body.steps, true, &BodyStep::merges_alone);
  if (first == body.steps.end()) return body.slots / width;
  double cycles = 0;
  int slots = 0;
  for (int count = 0; count < body.size(); ++count) {
    const BodyStep& step = body.steps[(first - body.steps.begin() + count) % body.size()];
    if (step.merges_alone) cycles += std::ceil(std::exchange(slots, -1) / width) + 1;
    slots += step.slots;
  }
  return cycles + std::ceil(slots / width);
}

// In a cycle in which loads return, they take their slots of the vector side whether they are one
// or two. Unless they have to, they do not return together.
double cycles_for_vector_slots(const Body& body) {
  const RenameParameters& rename = body.pipeline.rename;
  const double width = rename.vector_dispatch_width;
  if (width == 0) return 0;
  int slots = 0;
  int loads = 0;
  for (const BodyStep& step : body.steps) {
    slots += step.vector_slots();
    loads += step.vector_slots() > 0 && step.instruction->loads();
  }
  const int others = slots - loads;
  const double with_loads_apart = (others + loads * rename.vector_load_slots) / width;
  const double with_loads_in_each = others / std::max(width - rename.vector_load_slots, 1.0);
  return std::max(slots / width, std::min(with_loads_apart, with_loads_in_each));
}

double bound_dispatch(const Body& body, const UopGraph& graph) {
  const RenameParameters& rename = body.pipeline.rename;
  const auto cycles_for = [&](PortMask ports, int width) {
    const auto uops = std::ranges::count_if(graph.nodes, [&](const Node& node) {
      return node.ports != 0 && is_within(node.ports, ports);
    });
    return static_cast<double>(uops) / width;
  };
  double cycles = std::max(cycles_for_slots(body), cycles_for_vector_slots(body));
  if (rename.uop_dispatch_width > 0) {
    cycles = std::max(cycles, cycles_for(~PortMask{0}, rename.uop_dispatch_width));
  }
  for (const PortLimit& limit : body.pipeline.back_end.dispatch_limits) {
    cycles = std::max(cycles, cycles_for(limit.ports, limit.count));
  }
  return cycles;
}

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
      plan(plan_simulation(body, memory, graph)) {
  for_each_port_demand(body, memory, graph,
                       [&](int, PortMask choices, double cycles) { ports.add(choices, cycles); });
  const Bounds bounds{.ports = ports.bound().cycles,
                      .dependencies = find_slowest_cycle(graph.edges, graph.size()).ratio(),
                      .dispatch = bound_dispatch(body, graph),
                      .front_end = front_end.cycles};
  steady_state = find_steady_state(body, plan, front_end.cycles, bounds.largest());
  estimate = make_estimate(bounds, steady_state.cycles);
}

}  // namespace portent
