#include "flow/call_slots.h"

#include <algorithm>
#include <set>
#include <utility>

#include "isa/calling_convention.h"

namespace portent {
namespace {

// The searches of one function together look at no more instructions than this many for each of its
// own, so that their time grows only with its size.
constexpr int64_t kStepsForInstruction = 256;

class SlotFinder {
 public:
  explicit SlotFinder(const FlowGraph& graph)
      : graph_(graph), steps_left_(kStepsForInstruction * std::ssize(graph.instructions)) {}

  // 0 if the register may hold anything else after `before`, which is the start of that block.
  uint64_t slot_in(Register reg, int block, std::span<const Instruction> before) {
    uint64_t slot = 0;
    std::set<int> seen;
    std::vector pending = {std::pair(block, before)};
    while (!pending.empty()) {
      if (steps_left_ <= 0) return 0;
      const auto [at, code] = pending.back();
      pending.pop_back();
      if (const auto load = up_to_writer(reg, code); !load.empty()) {
        const uint64_t loaded = slot_loaded_at_end(load);
        if (loaded == 0 || (slot != 0 && slot != loaded)) return 0;
        slot = loaded;
        continue;
      }
      const std::vector<int>& predecessors = graph_.blocks[at].predecessors;
      if (at == 0 || predecessors.empty()) return 0;
      steps_left_ -= std::ssize(predecessors);
      for (const int earlier : predecessors) {
        if (seen.insert(earlier).second) pending.emplace_back(earlier, graph_.code(earlier));
      }
    }
    return slot;
  }

 private:
  // The code that ends with the last instruction to change the register; empty if none does.
  std::span<const Instruction> up_to_writer(Register reg, std::span<const Instruction> code) {
    const auto writer = std::find_if(code.rbegin(), code.rend(), [&](const Instruction& each) {
      return std::ranges::count(each.writes, reg, &Write::reg) > 0 ||
             (each.is_call() && std::ranges::count(results_of_call(each), reg) > 0);
    });
    steps_left_ -= writer - code.rbegin();
    return code.first(code.rend() - writer);
  }

  // AArch64 takes the slot's page from an `adrp`.
  uint64_t slot_loaded_at_end(std::span<const Instruction> code) {
    const Instruction& load = code.back();
    if (load.form->operation != Operation::Move || !load.loads()) return 0;
    const MemoryAccess& slot = *load.memory;
    if (load.has(Trait::PcRelative)) return slot.displacement;
    if (load.isa() != Isa::AArch64 || slot.index || load.writes.size() != 1) return 0;
    const auto page = up_to_writer(slot.base, code.first(code.size() - 1));
    if (page.empty() || page.back().form->mnemonic != "adrp" || !page.back().linear) return 0;
    return page.back().linear->constant + slot.displacement;
  }

  const FlowGraph& graph_;
  int64_t steps_left_;
};

}  // namespace

void find_slots_of_calls(FlowGraph& graph) {
  SlotFinder finder(graph);
  for (int block = 0; block < std::ssize(graph.blocks); ++block) {
    const std::span<const Instruction> code = graph.code(block);
    for (size_t i = 0; i < code.size(); ++i) {
      const Instruction& call = code[i];
      if (call.flow != Flow::IndirectCall || call.loads()) continue;
      const auto callee = std::ranges::find(call.reads, false, &Read::implicit);
      if (callee == call.reads.end()) continue;
      graph.instructions[graph.blocks[block].first + i].target =
          finder.slot_in(callee->reg, block, code.first(i));
    }
  }
}

}  // namespace portent
