#include "predict/chains.h"

#include <algorithm>
#include <numeric>

#include "predict/cycle_ratio.h"

namespace portent {
namespace {

// A register's latency is its producer's doing; the wait for a store is the load's.
int step_charged_for(const UopGraph& graph, const Edge& edge) {
  return graph.nodes[edge.carrier == Edge::Carrier::Memory ? edge.to : edge.from].step;
}

void mark_critical_path(const UopGraph& graph, Prediction& prediction) {
  std::vector<double> start(graph.nodes.size());
  std::vector<const Edge*> reached_by(graph.nodes.size());
  int last = -1;
  for (int node = 0; node < graph.size(); ++node) {
    for (const Edge& edge : graph.inputs(node)) {
      const double ready = start[edge.from] + edge.latency;
      if (edge.distance > 0 || ready < start[node] || (reached_by[node] && ready == start[node]))
        continue;
      start[node] = ready;
      reached_by[node] = &edge;
    }
    if (start[node] + graph.nodes[node].latency > prediction.critical_path) {
      prediction.critical_path = start[node] + graph.nodes[node].latency;
      last = node;
    }
  }
  if (last < 0) return;
  auto& costs = prediction.instructions;
  costs[graph.nodes[last].step].on_critical_path = true;
  costs[graph.nodes[last].step].critical_path_cycles = graph.nodes[last].latency;
  for (const Edge* edge = reached_by[last]; edge; edge = reached_by[edge->from]) {
    costs[graph.nodes[edge->from].step].on_critical_path = true;
    costs[step_charged_for(graph, *edge)].critical_path_cycles += edge->latency;
  }
}

// Tarjan's algorithm, without recursion. Gives each node the root of its component.
std::vector<int> find_strong_components(const UopGraph& graph) {
  std::vector<int> component(graph.nodes.size(), -1), order(graph.nodes.size(), 0);
  std::vector<int> low(graph.nodes.size()), next_edge = graph.first_edge, open, path;
  int visited = 0;
  const auto enter = [&](int node) {
    order[node] = low[node] = ++visited;
    open.push_back(node);
    path.push_back(node);
  };
  for (int root = 0; root < graph.size(); ++root) {
    if (order[root] == 0) enter(root);
    while (!path.empty()) {
      const int node = path.back();
      if (next_edge[node] < graph.first_edge[node + 1]) {
        const int source = graph.edges[next_edge[node]++].from;
        if (order[source] == 0) {
          enter(source);
        } else if (component[source] < 0) {
          low[node] = std::min(low[node], order[source]);
        }
        continue;
      }
      path.pop_back();
      if (!path.empty()) low[path.back()] = std::min(low[path.back()], low[node]);
      while (low[node] == order[node] && component[node] < 0) {
        component[open.back()] = node;
        open.pop_back();
      }
    }
  }
  return component;
}

// The edges of a recurrence, in the graph's own node numbers.
using Chain = std::vector<Edge>;

// Cutting the slowest cycle where it leaves the iteration uncovers the next.
void add_chains_of_component(std::span<const Edge> edges, std::vector<int>& local_number,
                             std::vector<Chain>& chains) {
  constexpr int kMostChains = 8;
  std::vector<int> nodes;
  for (const Edge& edge : edges) {
    if (!nodes.empty() && nodes.back() == edge.to) continue;
    local_number[edge.to] = static_cast<int>(nodes.size());
    nodes.push_back(edge.to);
  }
  std::vector<Edge> local(edges.begin(), edges.end());
  for (Edge& edge : local) {
    edge.from = local_number[edge.from];
    edge.to = local_number[edge.to];
  }
  for (int found = 0; found < kMostChains; ++found) {
    const Cycle cycle = find_slowest_cycle(local, static_cast<int>(nodes.size()));
    if (cycle.edges.empty()) return;
    Chain& chain = chains.emplace_back();
    for (const int index : cycle.edges) {
      Edge& edge = chain.emplace_back(local[index]);
      edge.from = nodes[edge.from];
      edge.to = nodes[edge.to];
      if (edge.distance > 0) local[index].from = -1;
    }
    std::erase_if(local, [](const Edge& edge) { return edge.from < 0; });
  }
}

std::vector<Chain> find_chains(const UopGraph& graph) {
  const std::vector<int> component = find_strong_components(graph);
  std::vector<Edge> inner;
  std::ranges::copy_if(graph.edges, std::back_inserter(inner), [&](const Edge& edge) {
    return component[edge.from] == component[edge.to];
  });
  const auto component_of = [&](const Edge& edge) { return component[edge.to]; };
  std::ranges::stable_sort(inner, {}, component_of);

  std::vector<Chain> chains;
  std::vector<int> local_number(graph.nodes.size());
  for (auto first = inner.begin(); first != inner.end();) {
    const auto end =
        std::ranges::upper_bound(first, inner.end(), component_of(*first), {}, component_of);
    add_chains_of_component({first, end}, local_number, chains);
    first = end;
  }
  return chains;
}

Recurrence summarise_chain(const UopGraph& graph, const Chain& chain) {
  Recurrence recurrence{.iterations = 0};
  for (const Edge& edge : chain) {
    recurrence.latency += edge.latency;
    recurrence.iterations += edge.distance;
    recurrence.delays += edge.delay;
    recurrence.through_memory |= edge.carrier == Edge::Carrier::Memory;
    recurrence.instructions.push_back(graph.nodes[edge.to].step);
  }
  recurrence.cycles = recurrence.latency / recurrence.iterations;
  auto& steps = recurrence.instructions;
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  return recurrence;
}

void mark_recurrences(const UopGraph& graph, Prediction& prediction) {
  const std::vector<Chain> chains = find_chains(graph);
  if (chains.empty()) return;
  auto& recurrences = prediction.recurrences;
  for (const Chain& chain : chains) recurrences.push_back(summarise_chain(graph, chain));
  const auto slower = [](const Recurrence& a, const Recurrence& b) {
    return a.cycles != b.cycles ? a.cycles > b.cycles : a.instructions < b.instructions;
  };
  const auto slowest = std::ranges::min_element(recurrences, slower);
  for (const Edge& edge : chains[slowest - recurrences.begin()]) {
    prediction.instructions[step_charged_for(graph, edge)].recurrence_cycles +=
        static_cast<double>(edge.latency) / slowest->iterations;
  }
  std::ranges::sort(recurrences, slower);
  const auto repeated = std::ranges::unique(recurrences, {}, &Recurrence::instructions);
  recurrences.erase(repeated.begin(), repeated.end());
  for (const Recurrence& recurrence : recurrences) {
    for (const int step : recurrence.instructions)
      prediction.instructions[step].on_recurrence = true;
  }
}

void list_dependencies(const UopGraph& graph, Prediction& prediction) {
  // From each node's start to its instruction's result.
  std::vector<float> remaining(graph.nodes.size());
  for (int node = graph.size() - 1; node >= 0; --node) {
    remaining[node] = std::max(remaining[node], graph.nodes[node].latency);
    for (const Edge& edge : graph.inputs(node)) {
      if (edge.carrier != Edge::Carrier::Internal) continue;
      remaining[edge.from] = std::max(remaining[edge.from], edge.latency + remaining[node]);
    }
  }
  for (const Edge& edge : graph.edges) {
    const Node& from = graph.nodes[edge.from];
    const int to = graph.nodes[edge.to].step;
    if (edge.carrier == Edge::Carrier::Internal || (from.step == to && edge.distance == 0))
      continue;
    const float produced = edge.carrier == Edge::Carrier::Memory ? 0 : from.latency;
    const Dependency dependency{from.step, to,
                                std::max(edge.latency - produced + remaining[edge.to], 0.0F),
                                edge.distance, edge.reg};
    auto& listed = prediction.dependencies;
    bool repeats = false;
    for (auto known = listed.rbegin(); known != listed.rend() && known->to == to; ++known) {
      repeats |=
          known->from == from.step && known->distance == edge.distance && known->reg == edge.reg;
    }
    if (!repeats) listed.push_back(dependency);
  }
}

}  // namespace

void describe_chains(const UopGraph& graph, Prediction& prediction) {
  mark_critical_path(graph, prediction);
  mark_recurrences(graph, prediction);
  list_dependencies(graph, prediction);
}

}  // namespace portent
