#include "advise/draft.h"

#include <algorithm>

namespace portent {
namespace {

// Drafts are given up beyond this, to keep the time of an analysis in proportion.
constexpr size_t kLongestDraft = 8192;

void move_addend_to_front(const Form& form, std::vector<Register>& sources) {
  if (form.operation != Operation::MultiplyAdd) return;
  const int addend = addend_position(form);
  if (addend >= std::ssize(sources)) return;
  std::rotate(sources.begin(), sources.begin() + addend, sources.begin() + addend + 1);
}

void add_draft_sources(const Instruction& pattern, std::vector<Register> sources,
                       Instruction& made) {
  if (pattern.form->operation == Operation::MultiplyAdd && !sources.empty()) {
    const int addend = std::min<int>(addend_position(*pattern.form), sources.size() - 1);
    std::rotate(sources.begin(), sources.begin() + 1, sources.begin() + addend + 1);
  }
  std::vector<Read> slots;
  for (const Read& read : pattern.reads) {
    if (read.role == ReadRole::Data || read.role == ReadRole::StoreData) slots.push_back(read);
  }
  for (size_t i = 0; i < sources.size() && !made.reads.full(); ++i) {
    Read read = i < slots.size() ? slots[i] : Read{.bits = pattern.form->register_bits};
    read.reg = sources[i];
    made.reads.push_back(read);
  }
}

void take_over_access(const Instruction& from, Instruction& made) {
  const bool loads = made.loads();
  made.memory = from.memory;
  made.memory->loads = loads;
  made.memory->stores = !loads;
  made.memory->scattered = false;
  for (const Read& read : from.reads) {
    if (read.role == ReadRole::Address && !made.reads.full()) made.reads.push_back(read);
  }
  for (const Trait trait : {Trait::Indexed, Trait::ScaledIndex, Trait::WriteBack}) {
    made.traits.set(trait, from.has(trait));
  }
  for (const Write& write : from.writes) {
    if (write.role == WriteRole::Result || made.writes.full()) continue;
    made.writes.push_back({.reg = write.reg, .role = write.role, .bits = write.bits});
    made.linear = from.linear;
  }
}

Register register_with_id(int id) { return Register::general(id); }

}  // namespace

int64_t scale_offset(int64_t offset, int64_t factor, int64_t plus) {
  return static_cast<int64_t>(static_cast<uint64_t>(offset) * factor + plus);
}

Operands operands_of(const Instruction& instruction) {
  Operands operands{.access = instruction.memory ? &instruction : nullptr};
  for (size_t i = 0; i < instruction.reads.size(); ++i) {
    const Read& read = instruction.reads[i];
    const bool is_data = read.role != ReadRole::Address && read.role != ReadRole::Mask;
    if (is_data && !is_only_passed_through(instruction, i)) operands.sources.push_back(read.reg);
  }
  move_addend_to_front(*instruction.form, operands.sources);
  for (const Write& write : instruction.writes) {
    if (write.role == WriteRole::Result) operands.results.push_back(write.reg);
  }
  return operands;
}

Work register_work(const Instruction& instruction) {
  const Form& form = *instruction.form;
  const bool moves_vector = form.operation == Operation::Move && !is_scalar_integer(instruction);
  return {form.operation, form.floating_point || moves_vector, form.element_bits,
          form.packed ? form.data_bits : 0};
}

Instruction with_operands(const Instruction& pattern, const Operands& operands) {
  Instruction made = pattern;
  made.reads.clear();
  made.writes.clear();
  made.linear.reset();
  add_draft_sources(pattern, operands.sources, made);
  for (const Register result : operands.results) {
    if (made.writes.full()) break;
    Write write = pattern.writes.empty() ? Write{} : pattern.writes[0];
    write.reg = result;
    made.writes.push_back(write);
  }
  if (operands.access && pattern.memory) take_over_access(*operands.access, made);
  return made;
}

Draft::Draft(const LoopFacts& facts) : facts_(facts), next_address_(facts.code.front().address) {
  used_.set(Register().id());
  used_.set(stack_pointer(facts.core.isa()).id());
  for (const Instruction& instruction : facts.code) {
    for (const Read& read : instruction.reads) used_.set(read.reg.id());
    for (const Write& write : instruction.writes) used_.set(write.reg.id());
  }
}

void Draft::add(int origin, Instruction instruction) {
  failed_ |= code_.size() == kLongestDraft;
  if (failed_) return;
  // A draft's addresses are approximate, so a load that met no store is kept away from all of them.
  const AccessPattern* access = facts_.of[origin].access;
  if (access && access->store < 0 && instruction.loads() && !instruction.stores()) {
    constexpr int64_t kFarAway = int64_t{1} << 40;
    instruction.memory->displacement = scale_offset(instruction.memory->displacement, 1, kFarAway);
  }
  instruction.address = next_address_;
  next_address_ = instruction.end();
  // A taken branch keeps its distance.
  if (instruction.flow != Flow::Next && origin + 1 < facts_.size()) {
    next_address_ += facts_.code[origin + 1].address - facts_.code[origin].end();
  }
  code_.push_back(instruction);
}

void Draft::add(int origin, const Work& work, const Operands& operands) {
  const Instruction* pattern = stand_in(facts_.form(origin), work);
  failed_ |= pattern == nullptr;
  runs_on_core_ &= pattern && facts_.core.missing_extension(*pattern).empty();
  if (failed_) return;
  Operands complete = operands;
  // The renamer expects a copy to have a source, even where the original loads a constant.
  if (work.operation == Operation::Move && !pattern->memory && operands.sources.empty()) {
    complete.sources.push_back(stack_pointer(facts_.core.isa()));
  }
  add(origin, with_operands(*pattern, complete));
}

Register Draft::spare(RegisterFile file) {
  // The first of the Other file are the x87 stack, which turns.
  constexpr int kFirstIdle = 16;
  for (const bool any_file : {false, true}) {
    for (int id = 0; id < Register::kCount; ++id) {
      const Register reg = register_with_id(id);
      const bool fits = any_file ? id >= Register::other(kFirstIdle).id() : reg.file() == file;
      if (used_[id] || !fits) continue;
      used_.set(id);
      return reg;
    }
  }
  failed_ = true;
  return register_with_id(0);
}

std::optional<WhatIf> Draft::predict(int iterations) const {
  if (failed_ || code_.empty()) return std::nullopt;
  const Estimate rewritten = estimate(facts_.core, code_, facts_.aligned_options);
  return compare_aligned(facts_, facts_.clear_of_branch_erratum(code_, rewritten), iterations);
}

WhatIf compare_aligned(const LoopFacts& facts, const Estimate& rewritten, int iterations) {
  const double cost_of_place =
      facts.well_placed.cycles > 0
          ? std::max(facts.prediction.cycles / facts.well_placed.cycles, 1.0)
          : 1;
  return compare_with_original(facts, rewritten.cycles / iterations * cost_of_place,
                               rewritten.bottleneck);
}

WhatIf compare_with_original(const LoopFacts& facts, double cycles, Bottleneck bottleneck) {
  const Prediction& original = facts.prediction;
  if (cycles <= 0 || cycles >= original.cycles) return {original.cycles, 1, original.bottleneck};
  return {cycles, original.cycles / cycles, bottleneck};
}

}  // namespace portent
