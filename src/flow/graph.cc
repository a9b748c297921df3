#include "flow/graph.h"

#include <algorithm>
#include <map>
#include <queue>

#include "base/error.h"
#include "flow/call_slots.h"
#include "flow/jump_tables.h"
#include "flow/no_return.h"
#include "isa/control.h"

namespace portent {
namespace {

constexpr uint8_t kLockPrefix = 0xf0;

// Decodes in address order, stepping over data and finding its feet again at branch targets.
FlowGraph sweep(const Image& image, AddressRange range, DecodeFunction decode,
                std::vector<uint64_t> known_targets) {
  FlowGraph graph;
  const std::span<const uint8_t> bytes = image.bytes(range);
  const uint64_t end = range.begin + bytes.size();
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> targets_ahead(
      {}, std::move(known_targets));
  graph.instructions.reserve(std::min<size_t>(bytes.size() / 4 + 1, 1 << 16));
  bool reached = true;
  for (uint64_t address = range.begin; address < end;) {
    for (; !targets_ahead.empty() && targets_ahead.top() <= address; targets_ahead.pop()) {
      reached |= targets_ahead.top() == address;
    }
    const uint64_t next_target = targets_ahead.empty() ? end : targets_ahead.top();
    if (const AddressRange* data = reached ? nullptr : image.data_at(address)) {
      address = std::min(image.code_after(*data), next_target);
      continue;
    }
    const auto decoded = decode(image.isa, bytes.subspan(address - range.begin), address);
    // C libraries jump over a lock prefix when there is only one thread.
    if (!decoded || (decoded->end() > next_target && decoded->encoded[0] != kLockPrefix)) {
      if (reached) graph.undecodable.push_back(address);
      address += image.isa == Isa::X86 ? 1 : 4;
      reached = false;
      continue;
    }
    if (is_direct_branch(*decoded) && decoded->target > address && decoded->target < end) {
      targets_ahead.push(decoded->target);
    }
    reached = falls_through(*decoded) && (reached || !is_filler(*decoded));
    address = decoded->end();
    graph.instructions.push_back(*decoded);
    if (graph.instructions.size() > kMaxFunctionInstructions) {
      fail("the code runs on past the limit of {} instructions in a function",
           kMaxFunctionInstructions);
    }
  }
  return graph;
}

// The sweep steps over what nothing before it leads to, though a later branch may.
std::vector<uint64_t> skipped_targets(AddressRange range, const FlowGraph& graph) {
  const auto range_of = [](const Instruction& each) {
    return AddressRange{each.address, each.end()};
  };
  std::vector<uint64_t> targets;
  for (const Instruction& each : graph.instructions) {
    if (is_direct_branch(each) && each.target >= range.begin && each.target < each.address &&
        !find_by_address(graph.instructions, each.target, range_of))
      targets.push_back(each.target);
  }
  return targets;
}

// The loop behind a retpoline's call runs only in speculation.
bool closes_speculation_trap(std::span<const Instruction> code, size_t jump) {
  return jump >= 3 && code[jump].target == code[jump - 2].address && code[jump - 3].is_call() &&
         code[jump - 2].form->mnemonic == "pause" && code[jump - 1].form->mnemonic == "lfence";
}

class BlockBuilder {
 public:
  BlockBuilder(const Image& image, DecodeFunction decode, FlowGraph& graph)
      : image_(image),
        decode_(decode),
        graph_(graph),
        code_(graph.instructions),
        is_target_(code_.size()),
        continues_(code_.size()) {}

  void build() {
    addresses_.reserve(code_.size());
    for (const Instruction& instruction : code_) addresses_.push_back(instruction.address);
    find_branches();
    for (size_t i = 0; i < code_.size(); ++i) continues_[i] = continues(i);
    cut_blocks();
    add_edges();
    adopt_orphans();
    for (const auto& [table, jumps] : jumps_by_unread_table_) share_cases(jumps);
  }

 private:
  int index_of(uint64_t address) const {
    const auto index = std::ranges::upper_bound(addresses_, address) - addresses_.begin() - 1;
    if (index < 0) return -1;
    const bool skips_lock = address == addresses_[index] + 1 && code_[index].has(Trait::Locked);
    return address == addresses_[index] || skips_lock ? static_cast<int>(index) : -1;
  }

  void add_branch(size_t from, uint64_t target) {
    const int to = index_of(target);
    branches_.emplace_back(from, to);
    if (to >= 0) is_target_[to] = true;
  }

  void find_branches() {
    const auto jump_targets = find_jump_targets(image_, code_);
    for (size_t i = 0; i < code_.size(); ++i) {
      if (is_direct_branch(code_[i]) && !closes_speculation_trap(code_, i))
        add_branch(i, code_[i].target);
      if (code_[i].flow != Flow::IndirectJump) continue;
      const auto& [targets, table] = jump_targets.at(i);
      if (targets.empty()) graph_.unresolved_jumps.push_back(code_[i].address);
      if (targets.empty() && table != 0) jumps_by_unread_table_[table].push_back(i);
      for (const uint64_t target : targets) add_branch(i, target);
    }
  }

  bool continues(size_t i) const {
    if (!code_[i].is_call()) return falls_through(code_[i]);
    if (calls_known_no_return(image_, code_[i])) return false;
    // What follows a call that never returns is padding, or is reached some other way.
    const bool suspect = i + 1 == code_.size() || is_target_[i + 1] || is_filler(code_[i + 1]);
    return !suspect ||
           !(may_call_no_return(image_, code_[i]) || calls_dead_end(image_, code_[i], decode_));
  }

  bool runs_into_next(size_t i) const {
    return continues_[i] && i + 1 < code_.size() && code_[i].end() == code_[i + 1].address;
  }

  void cut_blocks() {
    block_of_.resize(code_.size());
    for (size_t i = 0; i < code_.size(); ++i) {
      const bool after_padding = i > 0 && graph_.blocks.back().padding;
      const bool reached = i == 0 || is_target_[i] || (runs_into_next(i - 1) && !after_padding);
      const bool padding = !reached && is_filler(code_[i]);
      const bool joins_previous =
          after_padding
              ? padding
              : i > 0 && !is_target_[i] && runs_into_next(i - 1) && !is_direct_branch(code_[i - 1]);
      if (!joins_previous)
        graph_.blocks.push_back({.first = static_cast<int>(i), .padding = padding});
      ++graph_.blocks.back().count;
      block_of_[i] = static_cast<int>(graph_.blocks.size()) - 1;
    }
  }

  void add_edges() {
    for (size_t i = 0; i < graph_.blocks.size(); ++i) {
      BasicBlock& block = graph_.blocks[i];
      if (block.padding) continue;
      const size_t last = block.first + block.count - 1;
      if (runs_into_next(last)) {
        graph_.add_edge(static_cast<int>(i), static_cast<int>(i) + 1);
      } else {
        block.exits = continues_[last] || code_[last].flow == Flow::Return;
      }
    }
    for (const auto& [from, to] : branches_) {
      if (to < 0) {
        graph_.blocks[block_of_[from]].exits = true;
      } else if (static_cast<size_t>(to) != from + 1 || !runs_into_next(from)) {
        graph_.add_edge(block_of_[from], block_of_[to]);
      }
    }
  }

  // Listings show no tables, yet the cases of a switch belong to the loop around it.
  void adopt_orphans() {
    int jump = -1;
    for (int i = 0; i < std::ssize(graph_.blocks); ++i) {
      BasicBlock& block = graph_.blocks[i];
      if (jump >= 0 && block.predecessors.empty() && !block.padding) graph_.add_edge(jump, i);
      const Instruction& last = graph_.code(i).back();
      if (!std::ranges::binary_search(graph_.unresolved_jumps, last.address)) continue;
      block.exits = true;
      // A jump through one fixed slot is a tail call.
      if (!last.memory || last.memory->index) jump = i;
    }
  }

  // Compilers copy a dispatch to the bottom of its loop, or to the end of each case.
  void share_cases(std::span<const size_t> jumps) {
    constexpr size_t kMostEdges = 1 << 20;
    std::vector<std::pair<int, int>> cases;
    for (const size_t jump : jumps) {
      for (const int each : graph_.blocks[block_of_[jump]].successors)
        cases.emplace_back(block_of_[jump], each);
    }
    if (jumps.size() * cases.size() > kMostEdges / jumps_by_unread_table_.size()) return;
    for (const size_t jump : jumps) {
      for (const auto& [owner, each] : cases) {
        if (owner != block_of_[jump]) graph_.add_edge(block_of_[jump], each);
      }
    }
  }

  const Image& image_;
  DecodeFunction decode_;
  FlowGraph& graph_;
  const std::vector<Instruction>& code_;
  std::vector<uint64_t> addresses_;
  // From one instruction to another, or to -1 for elsewhere.
  std::vector<std::pair<size_t, int>> branches_;
  std::map<uint64_t, std::vector<size_t>> jumps_by_unread_table_;
  std::vector<bool> is_target_;
  std::vector<bool> continues_;
  std::vector<int> block_of_;
};

}  // namespace

int FlowGraph::block_at(uint64_t address) const {
  const BasicBlock* block = find_by_address(blocks, address, [this](const BasicBlock& each) {
    return range(static_cast<int>(&each - blocks.data()));
  });
  return block ? static_cast<int>(block - blocks.data()) : -1;
}

void FlowGraph::add_edge(int from, int to) {
  blocks[from].successors.push_back(to);
  blocks[to].predecessors.push_back(from);
}

FlowGraph build_flow_graph(const Image& image, AddressRange range, DecodeFunction decode) {
  FlowGraph graph = sweep(image, range, decode, {});
  if (std::vector<uint64_t> targets = skipped_targets(range, graph); !targets.empty())
    graph = sweep(image, range, decode, std::move(targets));
  BlockBuilder(image, decode, graph).build();
  find_slots_of_calls(graph);
  const auto ends_path = [&](const Instruction& call) {
    return call.flow == Flow::IndirectCall && call.target != 0 &&
           calls_known_no_return(image, call);
  };
  if (std::ranges::any_of(graph.instructions, ends_path)) rebuild_blocks(image, graph, decode);
  return graph;
}

void rebuild_blocks(const Image& image, FlowGraph& graph, DecodeFunction decode) {
  graph.blocks.clear();
  graph.unresolved_jumps.clear();
  BlockBuilder(image, decode, graph).build();
}

}  // namespace portent
