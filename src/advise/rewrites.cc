#include "advise/rewrites.h"

#include <algorithm>
#include <array>
#include <map>

#include "advise/draft.h"
#include "backend/lane_inserts.h"
#include "isa/vector_work.h"

namespace portent {
namespace {

// A scalar copy would merge, and so not be eliminated.
constexpr int kCopiedBits = 128;

// Keeps the other instructions, and leaves the chosen ones to `change`.
template <typename Change>
std::optional<WhatIf> rewrite_chosen(const LoopFacts& facts, std::span<const int> chosen,
                                     Change change) {
  if (chosen.empty()) return std::nullopt;
  Draft draft(facts);
  for (int i = 0; i < facts.size(); ++i) {
    if (std::ranges::binary_search(chosen, i)) {
      change(draft, i);
    } else {
      draft.keep(i);
    }
  }
  return draft.predict();
}

Work loading_work(const Instruction& instruction, Operation operation) {
  Work work = register_work(instruction);
  work.operation = operation;
  work.access = instruction.loads() ? WorkAccess::Load : WorkAccess::None;
  return work;
}

// One of the copies of an unrolled loop.
class UnrolledCopy {
 public:
  UnrolledCopy(const LoopFacts& facts, std::span<const int> accumulating, int copy, int copies)
      : facts_(facts), accumulating_(accumulating), copy_(copy), copies_(copies) {}

  void add_to(Draft& draft) {
    for (int i = 0; i < facts_.size(); ++i) {
      const InstructionFacts& known = facts_.of[i];
      const bool counts = known.job <= Job::Control && known.predictable;
      if (counts && !is_last() && !facts_.code[i].is_call()) continue;
      Instruction instruction = facts_.code[i];
      place(i, instruction);
      if (copy_ > 0) rename(i, instruction, draft);
      draft.add(i, instruction);
    }
  }

 private:
  bool is_last() const { return copy_ + 1 == copies_; }
  bool accumulates(int i) const { return std::ranges::binary_search(accumulating_, i); }

  void place(int i, Instruction& instruction) const {
    const int64_t stride = instruction.memory ? facts_.of[i].access->stride.value_or(0) : 0;
    if (stride != 0)
      instruction.memory->displace(scale_offset(stride, copy_), facts_.core.granules());
    const bool writes_back = instruction.has(Trait::WriteBack);
    if (writes_back && !is_last()) {
      instruction.writes.erase_if(
          [](const Write& write) { return write.role != WriteRole::Result; });
      instruction.linear.reset();
    } else if (instruction.linear && (writes_back || facts_.of[i].job == Job::Step)) {
      instruction.linear->constant = scale_offset(instruction.linear->constant, copies_);
    }
  }

  void rename(int i, Instruction& instruction, Draft& draft) {
    const auto to_own = [&](Register& reg) {
      if (reg.file() == RegisterFile::Flags) return;
      Register& own = own_[reg.id()];
      if (!own) own = draft.spare(reg.file());
      reg = own;
    };
    for (const Use& use : facts_.of[i].inputs) {
      if (use.read >= 0 && accumulates(use.producer)) to_own(instruction.reads[use.read].reg);
    }
    if (!accumulates(i)) return;
    for (Write& write : instruction.writes) {
      if (write.role == WriteRole::Result) to_own(write.reg);
    }
  }

  const LoopFacts& facts_;
  std::span<const int> accumulating_;
  int copy_;
  int copies_;
  std::array<Register, Register::kCount> own_;
};

// On a recurrence, a factor whose register is used again before the addition is copied to another.
// Elsewhere it does not matter which value the multiply-add waits for.
std::vector<Register> keep_factors(const LoopFacts& facts, int multiply, int addition,
                                   Draft& draft) {
  std::vector<Register> factors = operands_of(facts.code[multiply]).sources;
  if (!facts.prediction.instructions[multiply].on_recurrence) return factors;
  for (Register& factor : factors) {
    const auto overwrites = [&](const Instruction& each) {
      return std::ranges::count(each.writes, factor, &Write::reg) > 0;
    };
    if (std::ranges::none_of(facts.code.subspan(multiply + 1, addition - multiply - 1), overwrites))
      continue;
    const Register copy = draft.spare(RegisterFile::Vector);
    draft.add(multiply, {Operation::Move, true, 64, kCopiedBits}, {{factor}, {copy}});
    factor = copy;
  }
  return factors;
}

// The product's register stands for the factor that the multiplication would have loaded.
void add_multiply_add(const LoopFacts& facts, int multiply, int addition,
                      std::span<const Register> factors, Draft& draft) {
  const Instruction& product = facts.code[multiply];
  const Instruction& sum = facts.code[addition];
  Operands operands = operands_of(sum);
  std::erase(operands.sources, product.writes[0].reg);
  for (const Register factor : factors) operands.sources.push_back(factor);
  Work work = loading_work(sum, Operation::MultiplyAdd);
  if (product.loads() && sum.loads()) {
    const Register loaded = draft.spare(RegisterFile::Vector);
    draft.add(multiply, loading_work(product, Operation::Move), {{}, {loaded}, &product});
    operands.sources.push_back(loaded);
  } else if (product.loads()) {
    work.access = WorkAccess::Load;
    operands.access = &product;
  }
  draft.add(sum.loads() ? addition : multiply, work, operands);
}

// The word is shifted along, updated and stored, but not read back.
void update_in_register(const Instruction& update, int origin, Draft& draft) {
  const Register word = draft.spare(RegisterFile::General);
  Work work = register_work(update);
  std::vector<Register> sources = operands_of(update).sources;
  sources.insert(sources.begin(), word);
  draft.add(origin, {Operation::Shift, false, work.element_bits}, {{word}, {word}});
  draft.add(origin, work, {sources, {word}});
  work.operation = Operation::Move;
  work.access = WorkAccess::Store;
  draft.add(origin, work, {{word}, {}, &update});
}

void add_chain(Draft& draft, int origin, Work work, std::span<const Operation> operations,
               Operands operands) {
  for (const Operation operation : operations) {
    work.operation = operation;
    draft.add(origin, work, operands);
    work.access = WorkAccess::None;
    operands.sources = operands.results;
  }
}

bool uses_second_result(const LoopFacts& facts, int i) {
  const auto& writes = facts.code[i].writes;
  return writes.size() > 1 && writes[1].reg.file() == RegisterFile::General &&
         std::ranges::any_of(facts.of[i].outputs, [&](const Use& use) {
           return use.read >= 0 && facts.code[use.consumer].reads[use.read].reg == writes[1].reg;
         });
}

}  // namespace

std::optional<WhatIf> remove_instructions(const LoopFacts& facts, std::span<const int> removed) {
  const std::optional<WhatIf> outcome = rewrite_chosen(facts, removed, [](Draft&, int) {});
  // Without its arithmetic an address no longer meets the store that it met, but the data still
  // does.
  const auto is_removed = [&](int i) { return std::ranges::binary_search(removed, i); };
  double kept = 0;
  for (const Recurrence& recurrence : facts.prediction.recurrences) {
    if (recurrence.through_memory && std::ranges::none_of(recurrence.instructions, is_removed))
      kept = std::max(kept, recurrence.cycles);
  }
  return outcome && outcome->cycles < kept
             ? compare_with_original(facts, kept, Bottleneck::Dependencies)
             : outcome;
}

std::optional<WhatIf> replace_instructions(const LoopFacts& facts, std::span<const int> replaced,
                                           std::span<const Operation> operations) {
  return rewrite_chosen(facts, replaced, [&](Draft& draft, int i) {
    add_chain(draft, i, loading_work(facts.code[i], operations.front()), operations,
              operands_of(facts.code[i]));
  });
}

std::optional<WhatIf> run_whole_vectors(const LoopFacts& facts, std::span<const int> masks) {
  if (masks.empty()) return std::nullopt;
  const std::vector<int> changed = facts.where([&](int i) {
    const Instruction& each = facts.code[i];
    return std::ranges::binary_search(masks, i) ||
           (each.linear && each.linear->scalable && !each.memory);
  });
  return rewrite_chosen(facts, changed, [&](Draft& draft, int i) {
    Operands operands = operands_of(facts.code[i]);
    std::erase_if(operands.results,
                  [](Register reg) { return reg.file() == RegisterFile::Predicate; });
    const Instruction* sum = stand_in(facts.form(i), {Operation::Add, false, 64});
    Instruction plain = with_operands(*sum, operands);
    plain.linear = facts.code[i].linear;
    draft.add(i, plain);
  });
}

std::optional<WhatIf> keep_only_arithmetic(const LoopFacts& facts, const DataChain& chain) {
  Register total;
  return rewrite_chosen(facts, chain.instructions, [&](Draft& draft, int i) {
    if (!is_arithmetic(facts.form(i))) return;
    if (!total) total = draft.spare(RegisterFile::Vector);
    Instruction link = facts.code[i];
    for (const Use& use : inputs_from_chain(facts, chain, i)) link.reads[use.read].reg = total;
    link.writes[0].reg = total;
    draft.add(i, link);
  });
}

// An integer's takes a comparison and a conditional move, and a number's one maximum.
std::optional<WhatIf> keep_best_in_register(const LoopFacts& facts, std::span<const int> loads) {
  using enum Operation;
  Register best;
  return rewrite_chosen(facts, loads, [&](Draft& draft, int i) {
    const bool is_integer = is_scalar_integer(facts.code[i]);
    if (!best) best = draft.spare(is_integer ? RegisterFile::General : RegisterFile::Vector);
    Operands operands = operands_of(facts.code[i]);
    operands.sources.push_back(best);
    draft.add(i, register_work(facts.code[i]), operands);
    if (!is_integer) return draft.add(i, {Select, true, 32}, {{best}, {best}});
    add_chain(draft, i, {Add, false, 64}, std::array{Add, Add}, {{best}, {best}});
  });
}

// Granlund and Montgomery's method: the high half of a product, corrected and shifted. The
// remainder, x86's second result, is the dividend less that times the divisor.
std::optional<WhatIf> divide_by_multiplying(const LoopFacts& facts,
                                            std::span<const int> divisions) {
  using enum Operation;
  return rewrite_chosen(facts, divisions, [&](Draft& draft, int i) {
    const Operands operands = operands_of(facts.code[i]);
    Work work = loading_work(facts.code[i], Multiply);
    add_chain(draft, i, work, std::array{Multiply, Add, Shift, Add, Shift}, operands);
    if (!uses_second_result(facts, i)) return;
    work.access = WorkAccess::None;
    add_chain(draft, i, work, std::array{Multiply, Add},
              {.sources = {operands.results[0]}, .results = {operands.results[1]}});
  });
}

std::optional<WhatIf> split_accumulators(const LoopFacts& facts, std::span<const int> accumulating,
                                         int copies) {
  Draft draft(facts);
  for (int copy = 0; copy < copies; ++copy) {
    UnrolledCopy(facts, accumulating, copy, copies).add_to(draft);
  }
  return draft.predict(copies);
}

std::optional<WhatIf> reduce_in_vectors(const LoopFacts& facts,
                                        std::span<const DataChain* const> chains, int vector_bits) {
  std::vector<const DataChain*> chain_of(facts.size());
  for (const DataChain* chain : chains) {
    for (const int i : chain->instructions) chain_of[i] = chain;
  }
  std::vector<bool> serves_chain(facts.size());
  for (int i = facts.size() - 1; i >= 0; --i) {
    const Operation operation = facts.form(i).operation;
    const bool hands_over =
        (operation == Operation::Shuffle || operation == Operation::Move) && !facts.code[i].memory;
    serves_chain[i] = chain_of[i] != nullptr ||
                      (hands_over && std::ranges::all_of(facts.of[i].outputs, [&](const Use& use) {
                         return serves_chain[use.consumer];
                       }));
  }
  std::map<const DataChain*, std::pair<Register, int>> progress;
  return rewrite_chosen(facts, facts.where([&](int i) { return serves_chain[i]; }),
                        [&](Draft& draft, int i) {
                          if (!is_arithmetic(facts.form(i))) return;
                          auto& [total, bits_done] = progress[chain_of[i]];
                          bits_done += facts.data_bits(i);
                          if (bits_done % vector_bits != 0) return;
                          if (!total) total = draft.spare(RegisterFile::Vector);
                          Work work = loading_work(facts.code[i], facts.form(i).operation);
                          work.vector_bits = vector_bits;
                          draft.add(i, work, {{total}, {total}, &facts.code[i]});
                        });
}

int fusible_addition(const LoopFacts& facts, int multiply) {
  const Form& product = facts.form(multiply);
  const std::vector<Use>& uses = facts.of[multiply].outputs;
  if (product.operation != Operation::Multiply || !product.floating_point || uses.size() != 1) {
    return -1;
  }
  const int addition = uses[0].consumer;
  const Form& sum = facts.form(addition);
  const bool fits = sum.operation == Operation::Add && sum.floating_point &&
                    sum.data_bits == product.data_bits && !reduces_to_scalar(sum) &&
                    addition > multiply;
  return fits ? addition : -1;
}

std::optional<WhatIf> fuse_multiply_adds(const LoopFacts& facts, std::span<const int> multiplies) {
  // Of two products in one sum, the later is fused.
  std::map<int, int> multiply_of;
  for (const int multiply : multiplies) multiply_of[fusible_addition(facts, multiply)] = multiply;
  if (multiply_of.empty()) return std::nullopt;
  std::map<int, std::vector<Register>> factors_of;
  Draft draft(facts);
  for (int i = 0; i < facts.size(); ++i) {
    const auto partner = multiply_of.find(fusible_addition(facts, i));
    if (const auto fused = multiply_of.find(i); fused != multiply_of.end()) {
      add_multiply_add(facts, fused->second, i, factors_of[i], draft);
    } else if (partner != multiply_of.end() && partner->second == i) {
      factors_of[partner->first] = keep_factors(facts, i, partner->first, draft);
    } else {
      draft.keep(i);
    }
  }
  return draft.runs_on_core() ? draft.predict() : std::nullopt;
}

std::optional<WhatIf> match_loads_to_stores(const LoopFacts& facts, std::span<const int> loads) {
  return rewrite_chosen(facts, loads, [&](Draft& draft, int i) {
    if (facts.code[i].stores()) return update_in_register(facts.code[i], i, draft);
    const TracedAccess& load = facts.of[i].traced;
    const uint64_t stored_at = facts.of[load.store].traced.address_after(-load.distance);
    Instruction narrower = facts.code[i];
    MemoryAccess& memory = *narrower.memory;
    memory.displace(stored_at - load.address, facts.core.granules());
    if (const MemoryAccess& stored = *facts.code[load.store].memory;
        stored.bytes_with(facts.core.granules()) < memory.bytes_with(facts.core.granules())) {
      memory.bytes = stored.bytes;
      memory.scalable = stored.scalable;
    }
    draft.add(i, narrower);
  });
}

bool has_false_input(const LoopFacts& facts, int i) {
  const Instruction& instruction = facts.code[i];
  for (size_t read = 0; read < instruction.reads.size(); ++read) {
    if (is_only_passed_through(instruction, read)) return true;
  }
  return facts.core.timing(instruction).false_dependency || overwritten_vector_read(facts.code, i);
}

std::optional<WhatIf> break_false_inputs(const LoopFacts& facts, std::span<const int> waiting) {
  return rewrite_chosen(facts, waiting, [&](Draft& draft, int i) {
    Instruction freed = facts.code[i];
    if (const auto old = overwritten_vector_read(facts.code, i)) {
      const Read* unneeded = &freed.reads[*old];
      freed.reads.erase_if([&](const Read& read) { return &read == unneeded; });
    }
    const Operands operands = operands_of(freed);
    freed.reads.erase_if([&](const Read& read) {
      return read.role != ReadRole::Address && std::ranges::count(operands.sources, read.reg) == 0;
    });
    // A copy of a register that never changes costs what clearing the result does.
    if (!operands.results.empty() &&
        std::ranges::count(operands.sources, operands.results[0]) == 0) {
      const bool is_vector = operands.results[0].file() == RegisterFile::Vector;
      draft.add(i, {Operation::Move, is_vector, 64}, {{}, {operands.results[0]}});
    }
    draft.add(i, freed);
  });
}

}  // namespace portent
