#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "advise/advisor.h"
#include "advise/rewrites.h"
#include "backend/widen.h"

namespace portent {
namespace {

bool accumulates_atomically(const LoopFacts& facts, int i) {
  // One whose result is used takes a ticket or a lock, and must be seen by other threads at once.
  const bool is_used =
      std::ranges::any_of(facts.of[i].outputs, [](const Use& use) { return use.read >= 0; });
  return facts.code[i].has(Trait::Locked) && facts.form(i).operation == Operation::Add &&
         facts.of[i].walk != Walk::Stack && !is_used;
}

bool is_negated(const LoopFacts& facts, int i) {
  const std::optional<LinearUpdate>& linear = facts.code[i].linear;
  return linear &&
         (linear->first_factor < 0 || (!linear->first && !linear->second && linear->constant < 0));
}

// The same for the copies in an unrolled loop, and not for an update and its opposite.
std::vector<int64_t> kind_of_update(const LoopFacts& facts, int i) {
  const Instruction& update = facts.code[i];
  std::vector<int64_t> kind = {update.form->opcode, update.immediate.value_or(0) < 0};
  for (int read = 0; read < std::ssize(update.reads); ++read) {
    if (update.reads[read].role == ReadRole::Address) continue;
    const int producer = facts.producer(i, read);
    kind.push_back(producer < 0                  ? update.reads[read].reg.id()
                   : is_negated(facts, producer) ? -1
                                                 : -2);
  }
  return kind;
}

// A count that the loop takes back or looks at must be up to date too.
std::vector<int> atomic_accumulations(const LoopFacts& facts) {
  std::map<uint64_t, std::vector<int>> by_address;
  for (const int i : facts.where([&](int each) { return facts.stays_in_place(each); }))
    by_address[facts.of[i].traced.address].push_back(i);
  const std::vector<int> fixed_stores = facts.where([&](int i) {
    return facts.code[i].stores() && facts.of[i].walk == Walk::Fixed &&
           !facts.code[i].has(Trait::Locked);
  });
  std::vector<int> found;
  for (const auto& entry : by_address) {
    const std::vector<int>& accesses = entry.second;
    const auto accumulates = [&](int i) {
      return accumulates_atomically(facts, i) &&
             kind_of_update(facts, i) == kind_of_update(facts, accesses.front());
    };
    // Updates around a store to one place are a sequence lock.
    const auto guards = std::ranges::upper_bound(fixed_stores, accesses.front());
    const bool is_lock = guards != fixed_stores.end() && *guards < accesses.back();
    if (!is_lock && std::ranges::all_of(accesses, accumulates))
      found.insert(found.end(), accesses.begin(), accesses.end());
  }
  std::ranges::sort(found);
  return found;
}

// The loop goes nowhere, ends when the update succeeds, and, unlike a lock, stores what it makes of
// the old value.
bool only_retries(const LoopFacts& facts, int update) {
  const auto following = [&](std::vector<int> start) {
    return reachable_from(std::move(start), facts.size(), [&](int i, const auto& visit) {
      for (const Use& use : facts.of[i].outputs) {
        if (use.read >= 0) visit(use.consumer);
      }
    });
  };
  const std::vector<int> accesses = facts.where([&](int i) { return facts.moves_data(i); });
  const std::vector<bool> from_memory = following(accesses);
  const std::vector<bool> from_update = following({update});
  const auto ends_on_outcome = [&](int i) {
    return facts.code[i].flow == Flow::ConditionalJump && from_update[i];
  };
  const auto is_new_value = [&](const Use& use) {
    return use.read >= 0 && use.producer != update && from_memory[use.producer];
  };
  return std::ranges::all_of(accesses, [&](int i) { return facts.stays_in_place(i); }) &&
         !facts.where(ends_on_outcome).empty() &&
         std::ranges::any_of(facts.of[update].inputs, is_new_value);
}

}  // namespace

std::optional<Advice> advise_on_retry(const LoopFacts& facts) {
  const std::vector<int> updates = facts.where([&](int i) { return may_lose_race(facts.form(i)); });
  if (updates.size() != 1 || facts.options.mode != Mode::Loop || !only_retries(facts, updates[0]))
    return std::nullopt;
  return Advice{"retry",
                AdviceLevel::Hint,
                "Share fewer updates between threads",
                "This loop tries an atomic update again when another thread has come first. It "
                "mostly runs once, and a failed try costs far more than predicted.",
                "If a profile shows time here, let each thread update a copy of its own, as an "
                "OpenMP reduction does, and merge the copies at the end.",
                updates};
}

std::optional<Advice> advise_on_atomics(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const std::vector<int> found = atomic_accumulations(facts);
  const std::optional<WhatIf> outcome = remove_instructions(facts, found);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{
      "atomic",
      AdviceLevel::Potential,
      "Update the shared variable once",
      fmt::format("{} the same address in every iteration. With other threads at it, that costs "
                  "far more than predicted.",
                  several(found.size(), "atomic operation updates", "atomic operations update")),
      "Accumulate in a local variable, and add that to the shared one after the loop.",
      found,
      outcome};
}

}  // namespace portent
