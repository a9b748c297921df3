#include "predict/cycle_ratio.h"

#include <gtest/gtest.h>

#include <random>

namespace portent {
namespace {

// Follows every simple path from `start` through higher nodes.
double slowest_by_listing(const std::vector<Edge>& edges, int start, int node, unsigned visited,
                          double latency, int distance) {
  double slowest = 0;
  for (const Edge& edge : edges) {
    if (edge.from != node || edge.to < start) continue;
    if (edge.to == start) {
      slowest = std::max(slowest, (latency + edge.latency) / (distance + edge.distance));
    } else if ((visited >> edge.to & 1) == 0) {
      slowest =
          std::max(slowest, slowest_by_listing(edges, start, edge.to, visited | 1U << edge.to,
                                               latency + edge.latency, distance + edge.distance));
    }
  }
  return slowest;
}

TEST(CycleRatio, AgreesWithListingAllCycles) {
  constexpr int kNodes = 7;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  for (int round = 0; round < 500; ++round) {
    std::vector<Edge> edges;
    for (int to = 0; to < kNodes; ++to) {
      for (int count = below(4); count > 0; --count) {
        const int from = below(kNodes);
        edges.push_back({from, to, static_cast<float>(below(12) - 2), (from >= to) + below(4) / 2});
      }
    }
    double expected = 0;
    for (int start = 0; start < kNodes; ++start) {
      expected = std::max(expected, slowest_by_listing(edges, start, start, 0, 0, 0));
    }
    ASSERT_NEAR(find_slowest_cycle(edges, kNodes).ratio(), expected, 1e-6);
  }
}

TEST(CycleRatio, FollowsALongPathThatLeadsBackThroughTheBody) {
  // Each node waits 5 cycles for the next one of the last iteration, and the last for the first.
  constexpr int kNodes = 20'000;
  std::vector<Edge> edges = {{0, 0, 1, 1}};
  for (int to = 0; to + 1 < kNodes; ++to) edges.push_back({to + 1, to, 5, 1});
  EXPECT_EQ(find_slowest_cycle(edges, kNodes).ratio(), 1);
  edges.push_back({0, kNodes - 1, 5, 1});
  EXPECT_EQ(find_slowest_cycle(edges, kNodes).ratio(), 5);
}

}  // namespace
}  // namespace portent
