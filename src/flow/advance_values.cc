#include "flow/advance_values.h"

#include <algorithm>
#include <utility>

#include "isa/calling_convention.h"
#include "isa/low_bits.h"
#include "isa/product.h"
#include "isa/upper_half.h"

namespace portent {
namespace {

bool is_general(Register reg) { return reg.file() == RegisterFile::General; }

// One instruction's effect.
class ValueStep {
 public:
  ValueStep(const Instruction& instruction, EntryValues& values, int granules)
      : instruction_(instruction), values_(values), granules_(granules) {
    const std::optional<MemoryAccess>& memory = instruction.memory;
    if (memory && !memory->index && !values.frame.empty() &&
        (memory->base == stack_pointer(instruction.isa()) ||
         memory->base == frame_pointer(instruction.isa()))) {
      address_ = values.address_of(*memory, granules);
    }
  }

  void run() {
    const std::optional<uint64_t> sum = linear_sum();
    const std::optional<uint64_t> index =
        is_other_integer_work(instruction_) ? index_made() : std::nullopt;
    const std::optional<FrameWord> moved = moved_word();
    if (address_ && instruction_.stores()) store(sum);
    if (instruction_.stores() || instruction_.is_call()) forget_recent_words();
    for (const Write& write : instruction_.writes) forget(write.reg);
    if (instruction_.is_call()) {
      for (const Register result : results_of_call(instruction_)) forget(result);
    }
    if (moved) remember(*moved);
    if (address_ && is_move() && !instruction_.stores()) load();
    if (index) values_.registers[instruction_.writes[0].reg.number()] = *index;
    if (sum && is_general(instruction_.linear->destination)) {
      values_.registers[instruction_.linear->destination.number()] =
          *sum + instruction_.bytes_popped_by_callee();
    }
  }

 private:
  bool is_move() const { return instruction_.form->operation == Operation::Move; }
  uint64_t term(Register reg) const { return values_.term(reg); }
  uint64_t unknown(uint64_t place) const {
    return unknown_value(combine_seeds(combine_seeds(instruction_.address, 0), place));
  }

  void forget(Register reg) {
    if (is_general(reg)) values_.registers[reg.number()] = unknown(reg.number());
  }

  // Of an access that is cut into equal parts.
  FrameWord* word(int part = 0, int parts = 1) {
    if (!address_) return nullptr;
    const int bytes = instruction_.memory->bytes / parts;
    const auto found =
        std::ranges::find(values_.frame, *address_ + int64_t{part} * bytes, &FrameWord::address);
    return found != values_.frame.end() ? &*found : nullptr;
  }

  std::optional<uint64_t> linear_sum() {
    const std::optional<LinearUpdate>& linear = instruction_.linear;
    if (!linear || (linear->second_is_memory && !word())) return std::nullopt;
    return term(linear->first) * linear->first_factor +
           stand_in_for_constant(linear->constant_with(granules_)) +
           (linear->second_is_memory ? word()->value : term(linear->second)) *
               linear->second_factor;
  }

  // What a plain load or store of one general register, outside the known frame, leaves in both.
  std::optional<FrameWord> moved_word() {
    const std::optional<MemoryAccess>& memory = instruction_.memory;
    if (!memory || !is_move() || instruction_.form->encoding != Encoding::Plain ||
        (memory->bytes != 4 && memory->bytes != 8) || memory->loads == memory->stores ||
        instruction_.writes.size() != (memory->loads ? 1U : 0U) ||
        instruction_.form->mnemonic == "movbe" || word())
      return std::nullopt;
    FrameWord moved{.address = values_.address_of(*memory, granules_), .bytes = memory->bytes};
    if (memory->loads) {
      if (!is_general(instruction_.writes[0].reg)) return std::nullopt;
      const auto known = std::ranges::find(values_.recent, moved.address, &FrameWord::address);
      moved.value = known != values_.recent.end() && known->bytes == moved.bytes
                        ? known->value
                        : unknown(instruction_.writes[0].reg.number());
      return moved;
    }
    const auto& reads = instruction_.reads;
    const auto stored = std::ranges::find(reads, ReadRole::StoreData, &Read::role);
    if (stored == reads.end() || !is_general(stored->reg) || stored->bits != 8 * moved.bytes)
      return std::nullopt;
    moved.value = term(stored->reg);
    return moved;
  }

  void remember(const FrameWord& moved) {
    if (instruction_.loads()) values_.registers[instruction_.writes[0].reg.number()] = moved.value;
    bool needs_room = values_.recent.full();
    values_.recent.erase_if([&](const FrameWord& each) {
      return std::exchange(needs_room, false) || each.address == moved.address;
    });
    values_.recent.push_back(moved);
  }

  // A callee may write anything, as may a `rep`, or another thread before an atomic operation. A
  // store with an index may be to any element of its size.
  void forget_recent_words() {
    if (instruction_.is_call() || instruction_.has(Trait::Repeated) ||
        instruction_.has(Trait::Locked))
      return values_.recent.clear();
    const MemoryAccess& memory = *instruction_.memory;
    const uint64_t address = values_.address_of(memory, granules_);
    values_.recent.erase_if([&](const FrameWord& each) {
      return each.overlaps(address, memory.bytes_with(granules_)) ||
             (memory.index && memory.bytes == each.bytes);
    });
  }

  std::optional<uint64_t> index_made() {
    if (const std::optional<HalfShift> shift = half_shift_of(instruction_); shift && shift->is_up)
      return term(shift->addend) + shift->on_stand_in(term(shift->source));
    if (const std::optional<LowBits> bits = low_bits_of(instruction_)) {
      const std::optional<uint64_t> index = bits->on_stand_in(term(bits->source));
      return index ? std::optional(term(bits->addend) + (*index << bits->shift)) : std::nullopt;
    }
    if (const std::optional<LowBitChange> change = low_bit_change_of(instruction_)) {
      // Before a loop, a shift by an element's size turns two pointers' distance into a count.
      const bool is_exact = change->kind == LowBitChange::Kind::Drop && change->bits >= 3;
      const uint64_t value = term(change->source);
      return is_exact || change->knows_bits_of(value) ? change->on_stand_in(value) : std::nullopt;
    }
    const std::optional<IntegerProduct> product = product_of(instruction_);
    if (!product || (!product->second && !word())) return std::nullopt;
    return product->on_stand_ins(term(product->first),
                                 product->second ? term(product->second) : word()->value,
                                 term(product->addend));
  }

  void load() {
    const auto is_loaded = [](const Write& write) { return write.role == WriteRole::Result; };
    const auto parts = static_cast<int>(std::ranges::count_if(instruction_.writes, is_loaded));
    int part = 0;
    for (const Write& write : instruction_.writes) {
      const FrameWord* source = is_loaded(write) ? word(part++, parts) : nullptr;
      if (source && is_general(write.reg) && instruction_.memory->bytes / parts >= 4)
        values_.registers[write.reg.number()] = source->value;
    }
  }

  void store(std::optional<uint64_t> sum) {
    const uint64_t bytes = instruction_.memory->bytes_with(granules_);
    for (FrameWord& each : values_.frame) {
      if (each.overlaps(*address_, bytes)) each.value = unknown(each.address);
    }
    if (sum && !instruction_.linear->destination && word()) word()->value = *sum;
    if (!is_move()) return;
    if (instruction_.immediate && instruction_.form->encoding == Encoding::Plain && word() &&
        bytes >= 4)
      word()->value = *instruction_.immediate;
    const auto is_stored = [](const Read& read) { return read.role == ReadRole::StoreData; };
    const auto parts = static_cast<int>(std::ranges::count_if(instruction_.reads, is_stored));
    int part = 0;
    for (const Read& read : instruction_.reads) {
      FrameWord* target = is_stored(read) ? word(part++, parts) : nullptr;
      if (target && is_general(read.reg) && bytes / parts >= 4) target->value = term(read.reg);
    }
  }

  const Instruction& instruction_;
  EntryValues& values_;
  int granules_;
  // Of an access that may be to the frame.
  std::optional<uint64_t> address_;
};

}  // namespace

void advance_values(std::span<const Instruction> code, EntryValues& values, int granules) {
  for (const Instruction& instruction : code) ValueStep(instruction, values, granules).run();
}

}  // namespace portent
