#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/image.h"
#include "isa/instruction.h"

namespace portent {

struct BasicBlock {
  // Positions in FlowGraph::instructions.
  int first = 0;
  int count = 0;
  // Positions in FlowGraph::blocks, each once.
  std::vector<int> successors;
  std::vector<int> predecessors;
  // Control can leave the code from here: by a return, a branch to elsewhere, or off its end.
  bool exits = false;
  // Nops and traps that nothing leads to.
  bool padding = false;
};

// The control flow of one function or region. Blocks and instructions are in address order, and
// block 0 is the entry.
struct FlowGraph {
  std::vector<Instruction> instructions;
  std::vector<BasicBlock> blocks;
  // Indirect jumps whose targets are not known: tail calls, or tables that were not recognised.
  // Each is taken to lead to the blocks after it that nothing else leads to.
  std::vector<uint64_t> unresolved_jumps;
  // Where control runs or jumps into bytes that are not an instruction. Sorted.
  std::vector<uint64_t> undecodable;

  std::span<const Instruction> code(int block) const {
    return std::span(instructions).subspan(blocks[block].first, blocks[block].count);
  }
  AddressRange range(int block) const { return {code(block)[0].address, code(block).back().end()}; }
  // The block that holds the address, or -1.
  int block_at(uint64_t address) const;
  void add_edge(int from, int to);
};

// The signature of backend/decoder.h's decode().
using DecodeFunction = std::optional<Instruction> (*)(Isa, std::span<const uint8_t>, uint64_t);

// Follows jump tables, and knows the usual library functions that never return.
FlowGraph build_flow_graph(const Image& image, AddressRange range, DecodeFunction decode);

// After it has changed where some of the graph's instructions lead.
void rebuild_blocks(const Image& image, FlowGraph& graph, DecodeFunction decode);

}  // namespace portent
