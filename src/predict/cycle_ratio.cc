#include "predict/cycle_ratio.h"

#include <algorithm>

// Newton's method for the maximum cycle ratio. Charge every iteration that an edge spans the best
// ratio so far, and look for longest paths: a cycle among them gains more than it is charged, so
// it is slower. Each sweep follows all the edges within an iteration, so few are needed.
namespace portent {
namespace {

struct PathEnd {
  double length = 0;
  int edge = -1;
  int visited_from = -1;
};

bool lengthen_paths(std::span<const Edge> edges, double ratio, std::vector<PathEnd>& ends) {
  constexpr double kTolerance = 1e-6;
  bool changed = false;
  for (int i = 0; i < std::ssize(edges); ++i) {
    const Edge& edge = edges[i];
    const double length = ends[edge.from].length + edge.latency - ratio * edge.distance;
    if (length > ends[edge.to].length + kTolerance) {
      ends[edge.to].length = length;
      ends[edge.to].edge = i;
      changed = true;
    }
  }
  return changed;
}

template <typename Visit>
void walk_cycle(std::span<const Edge> edges, const std::vector<PathEnd>& ends, int start,
                Visit visit) {
  int node = start;
  do {
    visit(ends[node].edge);
    node = edges[ends[node].edge].from;
  } while (node != start);
}

bool adopt_slower_cycle(std::span<const Edge> edges, std::vector<PathEnd>& ends, Cycle& slowest) {
  for (PathEnd& end : ends) end.visited_from = -1;
  int best = -1;
  for (int start = 0; start < std::ssize(ends); ++start) {
    int node = start;
    for (; ends[node].visited_from < 0 && ends[node].edge >= 0;
         node = edges[ends[node].edge].from) {
      ends[node].visited_from = start;
    }
    if (ends[node].visited_from != start) continue;
    double latency = 0;
    int distance = 0;
    walk_cycle(edges, ends, node, [&](int edge) {
      latency += edges[edge].latency;
      distance += edges[edge].distance;
    });
    if (latency / distance <= slowest.ratio()) continue;
    slowest.latency = latency;
    slowest.distance = distance;
    best = node;
  }
  if (best < 0) return false;
  slowest.edges.clear();
  walk_cycle(edges, ends, best, [&](int edge) { slowest.edges.push_back(edge); });
  return true;
}

// A sweep crosses only one edge that leads back through the body, and a path may have thousands.
// This carries the lengths along the edges chosen so far, in the order of their paths.
void follow_chosen_edges(std::span<const Edge> edges, double ratio, std::vector<PathEnd>& ends) {
  std::vector<bool> done(ends.size());
  std::vector<int> path;
  for (int start = 0; start < std::ssize(ends); ++start) {
    for (int node = start; !done[node] && ends[node].edge >= 0;
         node = edges[ends[node].edge].from) {
      done[node] = true;
      path.push_back(node);
    }
    for (; !path.empty(); path.pop_back()) {
      PathEnd& end = ends[path.back()];
      const Edge& edge = edges[end.edge];
      end.length =
          std::max(end.length, ends[edge.from].length + edge.latency - ratio * edge.distance);
    }
  }
}

}  // namespace

Cycle find_slowest_cycle(std::span<const Edge> edges, int node_count) {
  Cycle slowest;
  std::vector<PathEnd> ends(node_count);
  constexpr int kUsualSweeps = 8;
  for (int sweeps = 1; lengthen_paths(edges, slowest.ratio(), ends); ++sweeps) {
    if (adopt_slower_cycle(edges, ends, slowest)) {
      std::ranges::fill(ends, PathEnd{});
    } else if (sweeps > kUsualSweeps) {
      follow_chosen_edges(edges, slowest.ratio(), ends);
    }
  }
  return slowest;
}

}  // namespace portent
