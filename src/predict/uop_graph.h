#pragma once

#include <span>
#include <vector>

#include "predict/body.h"
#include "predict/lent_read_port.h"
#include "predict/memory_behaviour.h"

namespace portent {

// A uop of one iteration or, with no ports, a point through which a value passes for free.
struct Node {
  PortMask ports = 0;
  // A unit behind the port that must be free too.
  PortMask unit = 0;
  float cycles = 1;
  float unit_cycles = 0;
  // From its start until its result is there.
  float latency = 0;
  // For an eliminated move: what it adds in a dispatch slot that cannot eliminate it.
  float executed_move_latency = 0;
  int step = 0;
  UopKind kind = UopKind::Compute;
  // Its inputs in general registers, on a core that can read only so many.
  uint8_t general_reads = 0;
  ReadPortRole read_port_role = ReadPortRole::None;
  // What a borrower reads through the lent port; none for its loaded value.
  Register third_input;
};

// `to` starts at least `latency` cycles after `from` did, `distance` iterations earlier.
struct Edge {
  enum class Carrier : uint8_t { Internal, Register, Memory };

  int from = 0;
  int to = 0;
  float latency = 0;
  int distance = 0;
  Carrier carrier = Carrier::Internal;
  Register reg;
  // The part of the latency that the value spends on its way.
  float delay = 0;
};

// The uops of an iteration in program order, and what each waits for. The bounds and the
// simulator all work from this.
struct UopGraph {
  std::vector<Node> nodes;
  // Sorted by `to`. An edge of distance 0 comes from an earlier node.
  std::vector<Edge> edges;
  // Where each node's edges, and each step's nodes, start; one more entry marks the end.
  std::vector<int> first_edge;
  std::vector<int> first_node;

  int size() const { return static_cast<int>(nodes.size()); }
  std::span<const Edge> inputs(int node) const {
    return {edges.data() + first_edge[node], edges.data() + first_edge[node + 1]};
  }
  std::span<const Node> nodes_of(int step) const {
    return {nodes.data() + first_node[step], nodes.data() + first_node[step + 1]};
  }
};

UopGraph build_uop_graph(const Body& body, const MemoryBehaviour& memory,
                         bool carried_dependencies);

}  // namespace portent
