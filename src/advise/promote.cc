#include <algorithm>
#include <map>
#include <utility>

#include "advise/draft.h"
#include "advise/rewrites.h"

namespace portent {
namespace {

// Gives each place in memory a register. A load from it disappears, and whatever read the load's
// result reads that register instead.
class Promoter {
 public:
  Promoter(const LoopFacts& facts, std::span<const int> accesses)
      : facts_(facts), accesses_(accesses), draft_(facts) {
    for (const int access : accesses) {
      if (const int maker = maker_of_stored_value(access); maker >= 0)
        store_of_.emplace(maker, access);
    }
    for (int i = 0; i < facts.size(); ++i) rewrite(i);
  }

  std::optional<WhatIf> predict() const { return draft_.predict(); }

 private:
  bool is_promoted(int i) const { return i >= 0 && std::ranges::binary_search(accesses_, i); }
  bool is_dropped_load(int i) const {
    return is_promoted(i) && facts_.form(i).operation == Operation::Move &&
           !facts_.code[i].stores();
  }

  // The floating-point or vector arithmetic whose result a plain store writes, or -1. A compiler
  // makes that result in the variable's own register, and not every core eliminates such a move.
  int maker_of_stored_value(int i) const {
    const Instruction& store = facts_.code[i];
    if (!store.stores() || store.loads() || store.form->operation != Operation::Move) return -1;
    for (const Use& use : facts_.of[i].inputs) {
      if (use.read < 0 || store.reads[use.read].role != ReadRole::StoreData) continue;
      const Instruction& maker = facts_.code[use.producer];
      const bool fits = use.producer < i && is_arithmetic(*maker.form) &&
                        maker.writes.size() == 1 && !is_scalar_integer(maker) &&
                        store.reads[use.read].reg.file() == RegisterFile::Vector;
      return fits ? use.producer : -1;
    }
    return -1;
  }

  Register home_of(int i) {
    const TracedAccess& traced = facts_.of[i].traced;
    const bool follows_store = !facts_.stays_in_place(i) && !facts_.code[i].stores();
    Register& home = homes_[(follows_store ? facts_.of[traced.store].traced : traced).address];
    if (!home) {
      const bool is_integer = is_scalar_integer(facts_.code[i]);
      home = draft_.spare(is_integer ? RegisterFile::General : RegisterFile::Vector);
    }
    return home;
  }

  Instruction without_dropped_loads(int i) {
    Instruction instruction = facts_.code[i];
    for (const Use& use : facts_.of[i].inputs) {
      const auto store = store_of_.find(use.producer);
      if (use.read < 0 || (!is_dropped_load(use.producer) && store == store_of_.end())) continue;
      const Register old = instruction.reads[use.read].reg;
      const Register home = home_of(store == store_of_.end() ? use.producer : store->second);
      const auto swap = [&](Register& reg) { reg = reg == old ? home : reg; };
      swap(instruction.reads[use.read].reg);
      if (instruction.memory) swap(instruction.memory->base), swap(instruction.memory->index);
      if (instruction.linear) swap(instruction.linear->first), swap(instruction.linear->second);
    }
    if (const auto store = store_of_.find(i); store != store_of_.end())
      instruction.writes[0].reg = home_of(store->second);
    return instruction;
  }

  void rewrite(int i) {
    if (is_dropped_load(i)) return;
    const Instruction instruction = without_dropped_loads(i);
    const bool must_store = instruction.stores() && !facts_.stays_in_place(i);
    if (!is_promoted(i) || must_store) draft_.add(i, instruction);
    const auto made = is_promoted(i) ? store_of_.find(maker_of_stored_value(i)) : store_of_.end();
    const bool is_at_home = made != store_of_.end() && made->second == i;
    if (is_promoted(i) && !is_at_home) add_register_form(i, instruction);
  }

  void add_register_form(int i, const Instruction& instruction) {
    const Register home = home_of(i);
    Operands operands = operands_of(instruction);
    if (instruction.loads()) operands.sources.push_back(home);
    if (instruction.stores()) operands.results.insert(operands.results.begin(), home);
    const Instruction* pattern = stand_in(*instruction.form, register_work(instruction));
    // A store of a constant has no register form that matters.
    if (operands.sources.empty()) return;
    if (!pattern) return draft_.add(i, instruction);
    Instruction made = with_operands(*pattern, operands);
    made.linear = instruction.linear;
    if (made.linear) {
      if (std::exchange(made.linear->second_is_memory, false)) made.linear->second = home;
      if (!made.linear->destination) made.linear->destination = home;
    } else if (instruction.form->operation == Operation::Move) {
      made.linear = LinearUpdate{.destination = home, .first = operands.sources[0]};
    }
    draft_.add(i, made);
  }

  const LoopFacts& facts_;
  std::span<const int> accesses_;
  Draft draft_;
  std::map<uint64_t, Register> homes_;
  // The store that each such result goes to.
  std::map<int, int> store_of_;
};

}  // namespace

std::optional<WhatIf> keep_in_registers(const LoopFacts& facts, std::span<const int> accesses) {
  return accesses.empty() ? std::nullopt : Promoter(facts, accesses).predict();
}

}  // namespace portent
