#include <algorithm>

#include "advise/branching_state.h"
#include "advise/callees.h"
#include "advise/state_in_memory.h"
#include "advise/vectorize.h"

namespace portent {
namespace {

// It gives both halves of a 128-bit product.
bool multiplies_to_two_registers(const Instruction& instruction) {
  const Form& form = *instruction.form;
  return form.operation == Operation::Multiply && form.element_bits >= 64 &&
         std::ranges::count_if(instruction.writes, [](const Write& write) {
           return write.role == WriteRole::Result && write.reg.file() == RegisterFile::General;
         }) > 1;
}

bool has_no_packed_form(const Instruction& instruction) {
  return instruction.flow == Flow::IndirectJump || instruction.has(Trait::Locked) ||
         instruction.form->operation == Operation::System ||
         multiplies_to_two_registers(instruction);
}

// A vector loop does the work of every path in each iteration. An integer division that a branch
// guards may trap, so that cannot be done.
bool every_path_can_be_packed(const LoopFacts& facts) {
  const auto is_guarded_division = [&](const Instruction& each) {
    return each.form->operation == Operation::Divide && !each.form->floating_point &&
           std::ranges::count(facts.code, each.address, &Instruction::address) == 0;
  };
  return std::ranges::none_of(facts.loop.paths, [&](std::span<const Instruction> path) {
    return std::ranges::any_of(path, has_no_packed_form) ||
           std::ranges::any_of(path, is_guarded_division);
  });
}

// Vectors have no carry from one addition to the next.
bool adds_with_carry(const LoopFacts& facts, int i) {
  if (facts.of[i].job != Job::Data || facts.form(i).operation != Operation::Add) return false;
  return std::ranges::any_of(facts.of[i].inputs, [&](const Use& use) {
    return comes_by_flags(facts, use) && facts.form(use.producer).operation == Operation::Add;
  });
}

bool has_known_trip_count(const LoopFacts& facts) {
  bool branches = false;
  bool counted = false;
  for (int i = 0; i < facts.size(); ++i) {
    if (facts.code[i].flow != Flow::ConditionalJump) continue;
    if (facts.branches_on_data(i) && facts.loop.other_ways[i] == OtherWay::LeavesLoop) return false;
    branches = true;
    counted |= facts.of[i].predictable;
  }
  return branches == counted;
}

// Two lanes may then meet at one address, and the later must see what the earlier stored.
bool updates_through_data(const LoopFacts& facts) {
  bool loads = false;
  bool stores = false;
  for (int i = 0; i < facts.size(); ++i) {
    if (!facts.is_addressed_by_data(i)) continue;
    loads |= facts.code[i].loads();
    stores |= facts.code[i].stores();
  }
  return loads && stores;
}

// As a compiler carries o[i - 3] to o[i] in registers. Moves take no time, so this is no chain.
bool rotates_values(const LoopFacts& facts, int start) {
  constexpr int kFewestMoves = 3;
  constexpr int kMostMoves = 16;
  for (int i = start, moves = 1; moves <= kMostMoves; ++moves) {
    const bool copies = facts.form(i).operation == Operation::Move && !facts.code[i].memory &&
                        facts.of[i].inputs.size() == 1;
    if (!copies) return false;
    i = facts.of[i].inputs[0].producer;
    if (i == start) return moves >= kFewestMoves;
  }
  return false;
}

// As t += i does. With its partial results in use it is a running sum, though of no data.
bool sums_a_counter(const LoopFacts& facts, int i) {
  const InstructionFacts& known = facts.of[i];
  const auto is_other_counter = [&](const Use& use) {
    return use.producer != i && facts.of[use.producer].job == Job::Step;
  };
  return known.job == Job::Step && std::ranges::count(known.inputs, i, &Use::producer) > 0 &&
         std::ranges::any_of(known.inputs, is_other_counter) &&
         std::ranges::any_of(known.outputs, [&](const Use& use) { return use.consumer != i; });
}

// Only its last iteration leaves a result, so the store is there because each must be seen.
bool only_overwrites(const LoopFacts& facts) {
  const auto stores = facts.where([&](int i) { return facts.code[i].stores(); });
  return facts.chains.empty() && !stores.empty() &&
         std::ranges::all_of(stores, [&](int i) { return facts.of[i].walk == Walk::Fixed; }) &&
         facts.loop.paths.size() == 1;
}

}  // namespace

bool is_vectorizable(const LoopFacts& facts) {
  const bool calls = std::ranges::any_of(facts.code, &Instruction::is_call) ||
                     (!facts.loop.callees.empty() && !calls_only_for_errno(facts));
  return !calls && !facts.loop.holds_loops &&
         std::ranges::none_of(facts.code, has_no_packed_form) && every_path_can_be_packed(facts) &&
         facts.where([&](int i) { return adds_with_carry(facts, i); }).empty() &&
         facts.where([&](int i) { return rotates_values(facts, i); }).empty() &&
         facts.where([&](int i) { return sums_a_counter(facts, i); }).empty() &&
         has_known_trip_count(facts) && !updates_through_data(facts) &&
         !carries_state_through_branches(facts) && !only_overwrites(facts) &&
         std::ranges::all_of(facts.chains,
                             [](const DataChain& chain) {
                               return chain.kind == ChainKind::Reduction ||
                                      chain.kind == ChainKind::False;
                             }) &&
         !carries_state_through_memory(facts);
}

}  // namespace portent
