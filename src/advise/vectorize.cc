#include "advise/vectorize.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "advise/draft.h"
#include "advise/lane_bits.h"

namespace portent {
namespace {

constexpr int kNarrowestVector = 128;

// Scalar code also copies, clears and masks whole registers.
bool sets_width(const LoopFacts& facts, int i) {
  const Form& form = facts.form(i);
  if (facts.of[i].job != Job::Data) return false;
  if (facts.moves_data(i) && !facts.stays_in_place(i)) return true;
  return is_arithmetic(form) || (!form.packed && form.operation != Operation::Move);
}

int widest_data(const LoopFacts& facts) {
  const std::vector<int> lanes = find_lane_bits(facts);
  int bits = 0;
  for (int i = 0; i < facts.size(); ++i) {
    if (sets_width(facts, i)) bits = std::max(bits, lanes[i]);
  }
  return bits;
}

// Every displacement and step grows by the factor, so the accesses keep their places in relation
// to one another.
class Vectorizer {
 public:
  Vectorizer(const LoopFacts& facts, Widening widening, int factor, int vector_bits)
      : facts_(facts),
        widening_(widening),
        factor_(factor),
        vector_bits_(vector_bits),
        old_vector_bits_(packed_width(facts)),
        draft_(facts),
        loaded_(draft_.spare(RegisterFile::Vector)),
        piece_(draft_.spare(RegisterFile::Vector)) {
    for (origin_ = 0; origin_ < facts.size(); ++origin_) rewrite();
  }

  const Draft& draft() const { return draft_; }

 private:
  void rewrite() {
    current_ = facts_.code[origin_];
    if (current_.memory) {
      current_.memory->displacement = scale_offset(current_.memory->displacement, factor_);
    }
    if (current_.linear)
      current_.linear->constant = scale_offset(current_.linear->constant, factor_);
    const Job job = facts_.of[origin_].job;
    if (compares_for_extreme()) return;
    if (job == Job::Index && widening_ == Widening::ContiguousData) return;
    if (job == Job::Index || (job == Job::Data && stays_scalar())) return repeat_for_each_lane();
    if (job != Job::Data || facts_.core.timing(current_).breaks_dependency) {
      return draft_.add(origin_, current_);
    }
    if (const DataChain* chain = chain_of_single_lanes()) return reduce_whole_vectors(*chain);
    widen();
  }

  // The reduction that this instruction is part of, if that takes a vector loop's elements one by
  // one to keep the order of rounding.
  const DataChain* chain_of_single_lanes() const {
    const auto takes_one_lane = [&](int i) {
      const Form& form = facts_.form(i);
      return form.floating_point && !form.packed && is_arithmetic(form) && !facts_.code[i].memory;
    };
    if (old_vector_bits_ == 0 || !takes_one_lane(origin_)) return nullptr;
    const auto chain = std::ranges::find_if(facts_.chains, [&](const DataChain& each) {
      return each.kind == ChainKind::Reduction && each.holds(origin_);
    });
    if (chain == facts_.chains.end()) return nullptr;
    const auto lanes = std::ranges::count_if(chain->instructions, takes_one_lane);
    return lanes * facts_.data_bits(origin_) % old_vector_bits_ == 0 ? &*chain : nullptr;
  }

  void reduce_whole_vectors(const DataChain& chain) {
    auto& [total, bits] = reductions_[&chain];
    bits += facts_.data_bits(origin_);
    if (bits % old_vector_bits_ != 0) return;
    if (!total) total = draft_.spare(RegisterFile::Vector);
    Work work = register_work(current_);
    work.vector_bits = vector_bits_;
    draft_.add(origin_, work, {{total}, {total}});
  }

  // A packed minimum or maximum needs no comparison of its own.
  bool compares_for_extreme() const {
    return current_.form->operation == Operation::Compare && !current_.memory && !stays_scalar() &&
           std::ranges::any_of(facts_.chains,
                               [&](const DataChain& chain) { return chain.holds(origin_); });
  }

  bool stays_scalar() const {
    return widening_ == Widening::FpArithmetic && is_scalar_integer(current_);
  }

  bool access_is_whole() const {
    const Walk walk = facts_.of[origin_].walk;
    if (facts_.stays_in_place(origin_) || widening_ == Widening::ContiguousData) return true;
    return walk == Walk::Contiguous && widening_ == Widening::Everything;
  }

  // It walks down an array while another access walks up one, so its elements change places.
  bool needs_reversal() const {
    const auto step = [&](int i) {
      const bool streams = facts_.moves_data(i) && facts_.of[i].walk == Walk::Contiguous;
      return streams ? facts_.of[i].access->stride.value_or(0) : 0;
    };
    return step(origin_) < 0 && !facts_.form(origin_).packed &&
           !facts_.where([&](int i) { return step(i) > 0; }).empty();
  }

  // A vector of one field is drawn from as many vectors of whole records, or spread over them.
  int shuffles_of_access() const {
    constexpr int kMostShuffles = 3;
    if (widening_ == Widening::ContiguousData) return needs_reversal();
    return std::min(facts_.of[origin_].fields - 1, kMostShuffles) + needs_reversal();
  }

  // Only the last lane steps a pointer.
  Instruction lane_of(Instruction instruction, int lane) const {
    if (!instruction.memory) return instruction;
    const int64_t stride = facts_.of[origin_].access->stride.value_or(0);
    instruction.memory->displacement = scale_offset(stride, lane, instruction.memory->displacement);
    if (lane + 1 < factor_ && instruction.has(Trait::WriteBack)) instruction.linear.reset();
    if (lane + 1 < factor_) {
      instruction.writes.erase_if(
          [](const Write& write) { return write.role != WriteRole::Result; });
    }
    return instruction;
  }

  void repeat_for_each_lane() {
    for (int lane = 0; lane < factor_; ++lane) draft_.add(origin_, lane_of(current_, lane));
  }

  Work packed_work() const {
    Work work = register_work(current_);
    const int bits = static_cast<int>(std::bit_ceil<unsigned>(facts_.data_bits(origin_) * factor_));
    work.vector_bits = std::clamp(bits, kNarrowestVector, vector_bits_);
    work.has_narrow_integers =
        converts_narrow_integers(facts_, origin_) || multiplies_narrow_integers(facts_, origin_);
    return work;
  }

  Work move_work(WorkAccess access) const {
    return {Operation::Move, true, 64, packed_work().vector_bits, access};
  }

  // Integer data moves to vector registers, which frees the others for addresses.
  Register in_vector_file(Register reg) {
    if (reg.file() != RegisterFile::General) return reg;
    Register& home = homes_[reg.number()];
    if (!home) home = draft_.spare(RegisterFile::Vector);
    return home;
  }

  void widen() {
    Operands operands = operands_of(current_);
    if (widening_ != Widening::FpArithmetic) {
      for (Register& reg : operands.sources) reg = in_vector_file(reg);
      for (Register& reg : operands.results) reg = in_vector_file(reg);
    }
    if (current_.memory) widen_access();
    if (interleaved_vectors(*current_.form) > 0 && widening_ == Widening::Everything &&
        access_is_whole()) {
      return add_interleaving(operands);
    }
    if (current_.memory && current_.form->operation == Operation::Move) return add_moves(operands);

    Work work = packed_work();
    work.access = current_.loads() ? WorkAccess::Load : WorkAccess::None;
    const bool folds_load = current_.loads() && !current_.stores() && access_is_whole() &&
                            shuffles_of_access() == 0 && !adds_neighbouring_lanes(*current_.form) &&
                            stand_in(*current_.form, work);
    if (current_.loads() && !folds_load) {
      add_load(loaded_);
      operands.sources.push_back(loaded_);
      work.access = WorkAccess::None;
    }
    if (adds_neighbouring_lanes(*current_.form)) {
      for (const Register part : {piece_, loaded_})
        draft_.add(origin_, shuffle_work(), {operands.sources, {part}});
      operands.sources = {loaded_, piece_};
    }
    if (current_.stores()) operands.results.insert(operands.results.begin(), loaded_);
    draft_.add(origin_, work, operands);
    if (current_.stores()) add_store(loaded_);
  }

  void widen_access() {
    MemoryAccess& memory = *current_.memory;
    if (!access_is_whole()) return;
    memory.bytes = std::min(memory.bytes * factor_, packed_work().vector_bits / 8);
    if (widening_ != Widening::ContiguousData || facts_.of[origin_].walk <= Walk::Contiguous)
      return;
    // Its new array starts on a cache line, and has nothing to do with the old addresses.
    constexpr int64_t kArraySpacing = 1 << 28;
    memory = {.displacement = (origin_ + 1) * kArraySpacing,
              .loads = memory.loads,
              .stores = memory.stores,
              .bytes = memory.bytes};
  }

  void add_interleaving(const Operands& operands) {
    Work work = packed_work();
    work.operation = Operation::Shuffle;
    work.access = current_.stores() ? WorkAccess::Store : WorkAccess::Load;
    current_.memory->bytes *= interleaved_vectors(*current_.form);
    draft_.add(origin_, work, operands);
  }

  // Any other load or store of several registers becomes one of each.
  void add_moves(const Operands& operands) {
    std::vector<Register> moved = current_.stores() ? operands.sources : operands.results;
    std::erase_if(moved, [](Register reg) { return reg.file() == RegisterFile::Predicate; });
    if (moved.empty()) moved.push_back(loaded_);
    if (current_.memory->scattered) moved.resize(1);
    for (const Register reg : moved) {
      current_.stores() ? add_store(reg) : add_load(reg);
      current_.memory->displacement =
          scale_offset(current_.memory->displacement, 1, current_.memory->bytes);
      current_.linear.reset();
      current_.writes.clear();
    }
  }

  Work piece_work(WorkAccess access) const {
    const Form& form = *current_.form;
    return {Operation::Move, true, std::clamp<int>(form.element_bits, 32, 64),
            form.packed ? form.data_bits : 0, access};
  }

  static Work shuffle_work() { return {Operation::Shuffle, true, 32, kNarrowestVector}; }

  void add_load(Register result) {
    if (access_is_whole()) {
      draft_.add(origin_, move_work(WorkAccess::Load), {{}, {result}, &current_});
      for (int i = 0; i < shuffles_of_access(); ++i)
        draft_.add(origin_, shuffle_work(), {{result}, {result}});
      return;
    }
    for (int lane = 0; lane < factor_; ++lane) {
      Instruction piece = lane_of(current_, lane);
      if (current_.memory->scattered) {
        draft_.add(origin_, piece);
      } else {
        draft_.add(origin_, piece_work(WorkAccess::Load), {{}, {lane ? piece_ : result}, &piece});
      }
      if (lane > 0) draft_.add(origin_, shuffle_work(), {{result, piece_}, {result}});
    }
  }

  void add_store(Register source) {
    if (access_is_whole()) {
      Register stored = source;
      for (int i = 0; i < shuffles_of_access(); ++i)
        draft_.add(origin_, shuffle_work(), {{std::exchange(stored, piece_)}, {piece_}});
      return draft_.add(origin_, move_work(WorkAccess::Store), {{stored}, {}, &current_});
    }
    for (int lane = 0; lane < factor_; ++lane) {
      if (lane > 0) draft_.add(origin_, shuffle_work(), {{source}, {piece_}});
      Instruction piece = lane_of(current_, lane);
      if (current_.memory->scattered) {
        draft_.add(origin_, piece);
      } else {
        draft_.add(origin_, piece_work(WorkAccess::Store), {{lane ? piece_ : source}, {}, &piece});
      }
    }
  }

  const LoopFacts& facts_;
  Widening widening_;
  int factor_;
  int vector_bits_;
  int old_vector_bits_;
  Draft draft_;
  Register loaded_;
  Register piece_;
  std::array<Register, 32> homes_;
  // The register of each, and the bits that it has taken in.
  std::map<const DataChain*, std::pair<Register, int>> reductions_;
  int origin_ = 0;
  Instruction current_;
};

}  // namespace

int packed_width(const LoopFacts& facts) {
  int bits = 0;
  for (int i = 0; i < facts.size(); ++i) {
    if (sets_width(facts, i) && facts.form(i).packed) bits = std::max(bits, facts.data_bits(i));
  }
  return bits;
}

std::optional<Vectorized> vectorize(const LoopFacts& facts, Widening widening) {
  const int widest = widest_data(facts);
  if (widest == 0 || !is_vectorizable(facts)) return std::nullopt;
  const int least_factor = widening == Widening::ContiguousData ? 1 : 2;
  // A core may have its widest vectors for some kinds of work only.
  for (int bits = facts.core.peak_rates().vector_bits;
       bits >= kNarrowestVector && bits / widest >= least_factor; bits /= 2) {
    const int factor = bits / widest;
    const Vectorizer vectorizer(facts, widening, factor, bits);
    if (!vectorizer.draft().runs_on_core()) continue;
    const std::optional<WhatIf> outcome = vectorizer.draft().predict(factor);
    return outcome ? std::optional(Vectorized{*outcome, factor, bits}) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace portent
