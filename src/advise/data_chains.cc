#include <algorithm>

#include "advise/loop_facts.h"
#include "advise/reductions.h"
#include "backend/lane_inserts.h"

namespace portent {
namespace {

bool carries_a_value(const LoopFacts& facts, const DataChain& chain) {
  return std::ranges::none_of(chain.instructions,
                              [&](int i) { return inputs_from_chain(facts, chain, i).empty(); });
}

bool only_counts(const LoopFacts& facts, const DataChain& chain) {
  const auto steps_pointer = [&](int i) {
    return std::ranges::any_of(facts.code[i].writes,
                               [](const Write& write) { return write.role != WriteRole::Result; });
  };
  const auto starts_vector = [&](int i) {
    return overwritten_vector_read(facts.code, i).has_value();
  };
  if (std::ranges::any_of(chain.instructions, starts_vector)) return false;
  return std::ranges::all_of(chain.instructions, [&](int i) { return facts.of[i].predictable; }) ||
         (std::ranges::any_of(chain.instructions, steps_pointer) && !carries_a_value(facts, chain));
}

bool chases_pointer(const LoopFacts& facts, const DataChain& chain, int i) {
  return facts.code[i].loads() &&
         std::ranges::any_of(inputs_from_chain(facts, chain, i), [&](const Use& use) {
           return use.read >= 0 && facts.code[i].reads[use.read].role == ReadRole::Address;
         });
}

ChainKind kind_of_chain(const LoopFacts& facts, const DataChain& chain) {
  if (!carries_a_value(facts, chain)) return ChainKind::False;
  if (std::ranges::any_of(chain.instructions,
                          [&](int i) { return chases_pointer(facts, chain, i); })) {
    return ChainKind::PointerChase;
  }
  return is_reduction(facts, chain) ? ChainKind::Reduction : ChainKind::Serial;
}

// The recurrences that a prediction lists leave out short cuts beside them, as round a sum's term.
DataChain with_short_cuts(const LoopFacts& facts, DataChain chain) {
  const auto after = reachable_from(chain.instructions, facts.size(), [&](int i, auto visit) {
    for (const Use& use : facts.of[i].outputs) visit(use.consumer);
  });
  const auto before = reachable_from(chain.instructions, facts.size(), [&](int i, auto visit) {
    for (const Use& use : facts.of[i].inputs) visit(use.producer);
  });
  chain.instructions = facts.where([&](int i) { return after[i] && before[i]; });
  return chain;
}

void classify(const LoopFacts& facts, DataChain& chain) {
  chain.kind = kind_of_chain(facts, chain);
  if (chain.kind != ChainKind::Serial) return;
  DataChain whole = with_short_cuts(facts, chain);
  whole.kind = kind_of_chain(facts, whole);
  if (whole.kind == ChainKind::Reduction) chain = std::move(whole);
}

void merge_into_chains(DataChain chain, std::vector<DataChain>& chains) {
  const auto known = std::ranges::find_if(chains, [&](const DataChain& other) {
    return std::ranges::any_of(chain.instructions, [&](int i) { return other.holds(i); });
  });
  if (known == chains.end()) return chains.push_back(std::move(chain));
  std::vector<int> both;
  std::ranges::set_union(known->instructions, chain.instructions, std::back_inserter(both));
  known->instructions = std::move(both);
  known->through_memory |= chain.through_memory;
}

}  // namespace

int data_position(const Instruction& instruction, int read) {
  const auto end = read < 0 ? instruction.reads.end() : instruction.reads.begin() + read;
  return static_cast<int>(
      std::ranges::count(instruction.reads.begin(), end, ReadRole::Data, &Read::role));
}

std::vector<Use> inputs_from_chain(const LoopFacts& facts, const DataChain& chain, int i) {
  std::vector<Use> uses = facts.of[i].inputs;
  std::erase_if(uses, [&](const Use& use) { return !chain.holds(use.producer); });
  return uses;
}

bool DataChain::holds(int instruction) const {
  return std::ranges::binary_search(instructions, instruction);
}

std::vector<DataChain> find_data_chains(const LoopFacts& facts) {
  std::vector<DataChain> chains;
  std::vector<DataChain> false_chains;
  for (const Recurrence& recurrence : facts.prediction.recurrences) {
    DataChain chain{.cycles = recurrence.cycles,
                    .through_memory = recurrence.through_memory,
                    .instructions = recurrence.instructions};
    if (only_counts(facts, chain)) continue;
    auto& group = carries_a_value(facts, chain) ? chains : false_chains;
    merge_into_chains(std::move(chain), group);
  }
  chains.insert(chains.end(), false_chains.begin(), false_chains.end());
  for (DataChain& chain : chains) classify(facts, chain);
  std::ranges::stable_sort(chains, std::greater(), &DataChain::cycles);
  return chains;
}

}  // namespace portent
