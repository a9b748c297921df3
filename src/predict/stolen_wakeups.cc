#include "predict/stolen_wakeups.h"

#include <algorithm>
#include <vector>

#include "predict/cycle_ratio.h"
#include "predict/port_mask.h"

namespace portent {
namespace {

bool is_staged(const Body& body, const Node& node) {
  return (node.ports & body.pipeline.back_end.staged_ports) != 0;
}

bool makes_sum(const Body& body, const Node& node) {
  const Form& form = *body.steps[node.step].instruction->form;
  return node.kind == UopKind::Compute && is_staged(body, node) && form.floating_point &&
         form.operation == Operation::Add;
}

// Whether the uops that wait for chains of vectors fill a scheduler before the reorder buffer is
// full.
bool fills_scheduler(const Body& body, const UopGraph& graph) {
  const BackEndParameters& back_end = body.pipeline.back_end;
  std::vector<bool> waits(graph.size());
  int64_t waiting = 0;
  for (int node = 0; node < graph.size(); ++node) {
    for (const Edge& edge : graph.inputs(node)) {
      const bool is_carried = edge.distance > 0 && edge.reg.file() == RegisterFile::Vector;
      waits[node] = waits[node] || is_carried || waits[edge.from];
    }
    waiting += waits[node] && is_staged(body, graph.nodes[node]) ? 1 : 0;
  }
  return std::ranges::any_of(back_end.schedulers, [&](const PortLimit& scheduler) {
    return is_within(scheduler.ports, back_end.staged_ports) &&
           waiting * back_end.reorder_buffer >= int64_t{scheduler.count} * body.slots;
  });
}

// That one of the two adders finishes a sum in a given cycle.
double chance_of_sum(double sums, double cycles) {
  const double idle = 1 - std::min(sums / (2 * cycles), 1.0);
  return 1 - idle * idle;
}

}  // namespace

double cycles_with_stolen_wakeups(const Body& body, const UopGraph& graph, double cycles) {
  const auto is_sum = [&](const Node& node) { return makes_sum(body, node); };
  double sums = static_cast<double>(std::ranges::count_if(graph.nodes, is_sum));
  if (sums == 0) return 0;
  const auto can_be_late = [&](const Edge& edge) {
    const Node& from = graph.nodes[edge.from];
    return from.kind == UopKind::Compute && is_staged(body, from) && !is_sum(from);
  };
  std::vector<Edge> edges = graph.edges;
  for (Edge& edge : edges)
    edge.latency += can_be_late(edge) ? static_cast<float>(chance_of_sum(sums, cycles)) : 0;
  const Cycle chain = find_slowest_cycle(edges, graph.size());
  double latency = 0;
  int late_links = 0;
  for (const int index : chain.edges) {
    const Edge& edge = graph.edges[index];
    latency += edge.latency;
    late_links += can_be_late(edge) ? 1 : 0;
    // A chain's own sums come between its other links.
    sums -= is_sum(graph.nodes[edge.from]) ? 1.0 / chain.distance : 0;
  }
  if (late_links == 0 || !fills_scheduler(body, graph)) return 0;
  // The slower the loop, the rarer the sums.
  constexpr int kRounds = 8;
  const double least = cycles;
  for (int round = 0; round < kRounds; ++round)
    cycles = std::max(
        least,
        (cycles + (latency + late_links * chance_of_sum(sums, cycles)) / chain.distance) / 2);
  return cycles;
}

}  // namespace portent
