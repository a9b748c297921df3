#pragma once

#include <vector>

#include "predict/uop_graph.h"

namespace portent {

// Which of a step's nodes plays which part; -1 where none does.
struct StepNodes {
  int stack_sync = -1;
  int byte_merge = -1;
  int microcode_turn = -1;
  int first_load = -1;
  // Delivers the loaded value: the last load uop, or the renamer.
  int loaded = -1;
  int first_operation = -1;
  int last_operation = -1;
  // How long after the first operation uop the last one starts.
  float operation_offset = 0;
  int write_back = -1;
  int store_address = -1;
  int store_data = -1;
  // The stored value, where the renamer hands it to a load.
  int renamed_value = -1;
};

// Fills in graph.nodes and graph.first_node.
std::vector<StepNodes> lay_out_uops(const Body& body, const MemoryBehaviour& memory,
                                    UopGraph& graph);

}  // namespace portent
