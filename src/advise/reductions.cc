#include "advise/reductions.h"

#include <algorithm>
#include <map>
#include <set>

#include "advise/folding.h"
#include "backend/folds.h"

namespace portent {
namespace {

// Of an `and` of the total, the origin of the other input, and whether that is complemented.
std::optional<std::pair<int, bool>> mask_of(const LoopFacts& facts, const DataChain& chain, int i) {
  const std::vector<Use>& inputs = facts.of[i].inputs;
  if (kind_of_fold(facts.code[i]) != "and" || inputs.size() != 2 ||
      inputs_from_chain(facts, chain, i).size() != 1)
    return std::nullopt;
  const Use& mask = inputs[chain.holds(inputs[0].producer) ? 1 : 0];
  return std::pair(origin_of(facts, mask.producer),
                   complements_input(facts.code[i], data_position(facts.code[i], mask.read)));
}

// Without SSE4.1, a choice is written as (mask & a) | (~mask & b). Returns those operations.
// Only a comparison's mask takes whole lanes.
std::set<int> find_bitwise_choices(const LoopFacts& facts, const DataChain& chain) {
  std::set<int> parts;
  for (const int i : chain.instructions) {
    const std::vector<Use> uses = inputs_from_chain(facts, chain, i);
    if (uses.size() != 2 || kind_of_fold(facts.code[i]) != "or") continue;
    const int left = origin_of(facts, uses[0].producer);
    const int right = origin_of(facts, uses[1].producer);
    const auto one = mask_of(facts, chain, left);
    const auto other = mask_of(facts, chain, right);
    if (one && other && one->first == other->first && one->second != other->second &&
        facts.form(one->first).operation == Operation::Compare)
      parts.insert({i, left, right});
  }
  return parts;
}

// A conditional sum chooses between the total with its term and without.
bool chooses_between_totals(const LoopFacts& facts, const DataChain& chain, int i) {
  std::vector<Use> uses = inputs_from_chain(facts, chain, i);
  const Operation operation = facts.form(i).operation;
  const bool is_masked_move = operation == Operation::Move && facts.code[i].has(Trait::Masked);
  // A scalar one reads its destination for the upper lanes too.
  if (is_masked_move) {
    std::ranges::sort(uses, {}, &Use::producer);
    uses.erase(std::ranges::unique(uses, {}, &Use::producer).begin(), uses.end());
  }
  return (operation == Operation::Select || is_masked_move) && uses.size() == 2 &&
         kind_of_fold(facts.code[i]) == "" && std::ranges::all_of(uses, [&](const Use& use) {
           return !comes_by_flags(facts, use) && fold_of(facts.code[i], use.read);
         });
}

// As `ccmp` and `setcc` do, it takes a test of the total further and chooses no other value.
bool only_tests(const Instruction& instruction) {
  return instruction.form->operation == Operation::Compare ||
         std::ranges::all_of(instruction.reads, [](const Read& read) {
           return read.reg.file() == RegisterFile::Flags;
         });
}

// The lanes that a mask leaves out keep the total as it was, which is no term of the operation.
std::vector<Use> terms_from_chain(const LoopFacts& facts, const DataChain& chain, int i) {
  std::vector<Use> uses = inputs_from_chain(facts, chain, i);
  const Instruction& instruction = facts.code[i];
  const bool has_one_total =
      std::ranges::all_of(uses, [&](const Use& use) { return use.producer == uses[0].producer; });
  if (is_arithmetic(*instruction.form) && instruction.has(Trait::Masked) && has_one_total) {
    std::erase_if(uses, [&](const Use& use) {
      return use.read >= 0 && instruction.reads[use.read].role == ReadRole::Merge;
    });
  }
  return uses;
}

std::optional<Fold> fold_of_link(const LoopFacts& facts, const DataChain& chain, int i) {
  std::vector<Use> uses = terms_from_chain(facts, chain, i);
  const bool tests_total =
      std::erase_if(uses, [&](const Use& use) { return comes_by_flags(facts, use); }) > 0;
  const Operation operation = facts.form(i).operation;
  const bool selects = operation == Operation::Select || operation == Operation::Compare;
  if (!selects && (tests_total || uses.size() != 1)) return std::nullopt;
  if (complements_choice(facts.code[i]) && uses.size() == 2 && !tests_total &&
      uses[0].producer == uses[1].producer)
    return Fold{Operation::Logic, "xor"};
  if (uses.empty())
    return only_tests(facts.code[i]) ? std::optional(Fold{Operation::Select}) : std::nullopt;
  std::optional<Fold> fold;
  for (const Use& use : uses) {
    if (increments_choice(facts.code[i], data_position(facts.code[i], use.read)))
      return std::nullopt;
    fold = fold_of(facts.code[i], use.read);
    if (!fold) break;
  }
  return fold;
}

// The registers that hold the chain's values just before the instruction at `place`.
std::vector<Register> carrying_registers(const LoopFacts& facts, const DataChain& chain,
                                         int place) {
  const auto from_place = [&](int i) { return (i - place + facts.size()) % facts.size(); };
  std::vector<Register> registers;
  for (const int i : chain.instructions) {
    for (const Use& use : inputs_from_chain(facts, chain, i)) {
      if (use.read < 0 || from_place(use.producer) < from_place(i) || comes_by_flags(facts, use))
        continue;
      const Register reg = facts.code[i].reads[use.read].reg;
      if (std::ranges::count(registers, reg) == 0) registers.push_back(reg);
    }
  }
  return registers;
}

// Paths need not start at the same instruction, so the total is followed from one that both have.
bool holds_on_path(const LoopFacts& facts, const DataChain& chain, Fold fold,
                   std::span<const Instruction> path) {
  std::map<uint64_t, size_t> places;
  for (size_t i = 0; i < path.size(); ++i) places.emplace(path[i].address, i);
  const auto shared = facts.where([&](int i) { return places.contains(facts.code[i].address); });
  if (shared.empty() || path.data() == facts.code.data()) return true;
  const std::vector<Register> totals = carrying_registers(facts, chain, shared.front());
  // The x87 stack renames its registers.
  if (totals.size() != 1 || totals[0].file() == RegisterFile::Other) return true;
  return keeps_total(path, places[facts.code[shared.front()].address], totals[0], fold);
}

// Storing the total over and over in one place needs only the last of the partial results.
bool shows_partial_results(const LoopFacts& facts, const DataChain& chain, int i) {
  if (facts.code[i].stores() && !facts.stays_in_place(i)) return true;
  return std::ranges::any_of(facts.of[i].outputs, [&](const Use& use) {
    return !chain.holds(use.consumer) &&
           !(facts.code[use.consumer].stores() && facts.stays_in_place(use.consumer));
  });
}

// As in s = x - s, which is no reduction however often it is unrolled. Only a compiler that is
// already reordering a sum turns its sign to and fro, to fit multiply-adds.
bool alternates_sign(const LoopFacts& facts, const DataChain& chain) {
  const auto negates = [&](int i) {
    const std::vector<Use> uses = terms_from_chain(facts, chain, i);
    return uses.size() == 1 &&
           negates_input(facts.code[i], data_position(facts.code[i], uses[0].read));
  };
  const auto subtracts_total = [&](int i) {
    return facts.form(i).operation != Operation::MultiplyAdd && negates(i);
  };
  return std::ranges::count_if(chain.instructions, negates) % 2 == 1 ||
         std::ranges::any_of(chain.instructions, subtracts_total);
}

// The addresses of the array elements that reach the chain by its comparisons, or by all else.
std::set<uint64_t> elements_entering(const LoopFacts& facts, const DataChain& chain,
                                     bool by_tests) {
  std::vector<int> entries;
  for (const int i : chain.instructions) {
    if ((facts.form(i).operation == Operation::Compare) == by_tests) entries.push_back(i);
  }
  const std::vector<bool> reached =
      reachable_from(entries, facts.size(), [&](int i, const auto& visit) {
        for (const Use& use : facts.of[i].inputs) {
          const bool is_address =
              use.read >= 0 && facts.code[i].reads[use.read].role == ReadRole::Address;
          if (!chain.holds(use.producer) && !is_address) visit(use.producer);
        }
      });
  std::set<uint64_t> elements;
  for (int i = 0; i < facts.size(); ++i) {
    if (reached[i] && facts.code[i].loads() && !facts.stays_in_place(i))
      elements.insert(facts.of[i].traced.address);
  }
  return elements;
}

// As in s = p[i] > s ? q[i] : s, where each choice depends on all before it.
bool takes_what_it_does_not_test(const LoopFacts& facts, const DataChain& chain) {
  const std::set<uint64_t> tested = elements_entering(facts, chain, true);
  const std::set<uint64_t> taken = elements_entering(facts, chain, false);
  return !tested.empty() && !taken.empty() &&
         std::ranges::none_of(taken, [&](uint64_t address) { return tested.contains(address); });
}

}  // namespace

bool is_reduction(const LoopFacts& facts, const DataChain& chain) {
  if (alternates_sign(facts, chain) || takes_what_it_does_not_test(facts, chain)) return false;
  const std::set<int> bitwise_choices = find_bitwise_choices(facts, chain);
  const std::vector<Register> totals = carrying_registers(facts, chain, 0);
  std::optional<Fold> fold = Fold();
  for (const int i : chain.instructions) {
    if (shows_partial_results(facts, chain, i)) return false;
    if (bitwise_choices.contains(i) || chooses_between_totals(facts, chain, i)) {
      // Between two totals, each choice would depend on all before it.
      if (totals.size() > 1) return false;
      continue;
    }
    const std::optional<Fold> link = fold_of_link(facts, chain, i);
    fold = link ? combined(*fold, *link) : std::nullopt;
    if (!fold) return false;
  }
  // An extreme may be replaced behind a branch.
  if (fold->operation == Operation::Select || chain.through_memory) return true;
  return std::ranges::all_of(facts.loop.paths, [&](std::span<const Instruction> path) {
    return holds_on_path(facts, chain, *fold, path);
  });
}

}  // namespace portent
