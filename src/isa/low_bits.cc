#include "isa/low_bits.h"

#include <bit>

#include "isa/stand_in.h"

namespace portent {
namespace {

std::optional<uint64_t> mask_of_extension(const Instruction& instruction) {
  const std::string& name = instruction.form->mnemonic;
  const Read& source = instruction.reads[0];
  if ((name != "movzx" && name != "movsx") || source.high_byte) return std::nullopt;
  return (uint64_t{1} << source.bits) - 1;
}

// The fields of AArch64's `ubfm` and `sbfm`, which stand for shifts, extensions and `ubfiz`.
struct BitField {
  int rotation = 0;
  int top_bit = 0;
};

std::optional<BitField> bit_field_of(const Instruction& instruction) {
  const std::string& name = instruction.form->mnemonic;
  if (name != "ubfm" && name != "sbfm") return std::nullopt;
  return BitField{instruction.encoded[2] & 63, instruction.encoded[1] >> 2};
}

bool works_on_one_register(const Instruction& instruction) {
  return !instruction.memory && instruction.reads.size() == 1 && is_other_integer_work(instruction);
}

// AArch64's `lsr` and `asr` are bit fields that reach the top bit.
bool shifts_right_by_constant(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (const auto field = bit_field_of(instruction)) return field->top_bit == form.register_bits - 1;
  return (form.mnemonic == "shr" || form.mnemonic == "sar") && form.operands.back() != "cl";
}

}  // namespace

std::optional<uint64_t> LowBits::on_stand_in(uint64_t value) const {
  // An unrolled loop's masks leave out the bits that its indices are known to lack.
  const uint64_t ring = (std::bit_floor(mask) << 1) - 1;
  if ((value & ring & ~mask) != 0) return std::nullopt;
  const uint64_t seed = combine_seeds(combine_seeds(neighbourhood_of(value), 0), ring);
  constexpr uint64_t kShortCounter = 0xffff;
  if (mask != kShortCounter) return unknown_value(combine_seeds(unknown_value(seed), value & mask));
  // Stand-ins are aligned, and a step back from there is not to wrap.
  constexpr uint64_t kHalfPage = 2048;
  return unknown_value(seed) - kHalfPage + ((value + kHalfPage) & mask);
}

std::optional<LowBits> low_bits_of(const Instruction& instruction) {
  if (!works_on_one_register(instruction)) return std::nullopt;
  constexpr int kWidestField = 31;
  if (const auto field = bit_field_of(instruction);
      field && field->top_bit < kWidestField &&
      (field->rotation == 0 || field->rotation > field->top_bit + 1)) {
    return LowBits{instruction.reads[0].reg, (uint64_t{2} << field->top_bit) - 1,
                   field->rotation == 0 ? 0 : instruction.form->register_bits - field->rotation};
  }
  std::optional<uint64_t> mask = instruction.short_mask();
  if (!mask) mask = mask_of_extension(instruction);
  if (!mask) return std::nullopt;
  return LowBits{instruction.reads[0].reg, *mask};
}

bool LowBitChange::knows_bits_of(uint64_t value) const {
  constexpr uint64_t kPageBytes = 4096;
  const uint64_t pages = (value + kPageBytes / 2) / kPageBytes;
  return neighbourhood_of(value) == 0 ||
         std::countr_zero(pages) >= static_cast<int>(std::bit_width(bits));
}

std::optional<uint64_t> LowBitChange::on_stand_in(uint64_t value) const {
  if (kind == Kind::Flip) return value ^ bits;
  if ((value & bits) != 0) return std::nullopt;
  if (kind == Kind::Set) return value | bits;
  return static_cast<int64_t>(value) >> std::bit_width(bits);
}

std::optional<uint64_t> LowBitChange::on_unknown_bits(uint64_t value) const {
  if (kind != Kind::Flip) return std::nullopt;
  // The lower bits stay, so they undo the change; neighbours go to unrelated places.
  constexpr int kKeptBits = 20;
  return value ^ (unknown_value(value % (uint64_t{1} << kKeptBits) + 1) << kKeptBits);
}

std::optional<LowBitChange> low_bit_change_of(const Instruction& instruction) {
  using Kind = LowBitChange::Kind;
  // Those of an element's size, or of the copies in an unrolled trip.
  constexpr int64_t kLongestShift = 4;
  constexpr int64_t kMostBitsSet = 63;
  const Operation operation = instruction.form->operation;
  const bool is_in_memory = instruction.loads() && instruction.stores() && instruction.immediate;
  if ((operation != Operation::Logic && operation != Operation::Shift) ||
      (!is_in_memory && !works_on_one_register(instruction)))
    return std::nullopt;
  const std::string& name = instruction.form->mnemonic;
  const Register source = is_in_memory ? Register() : instruction.reads[0].reg;
  const int64_t count = instruction.immediate.value_or(1);
  if (shifts_right_by_constant(instruction) && count > 0 && count <= kLongestShift)
    return LowBitChange{source, Kind::Drop, (uint64_t{1} << count) - 1};
  const int64_t bits = instruction.immediate.value_or(0);
  if ((name == "or" || name == "orr") && bits > 0 && bits <= kMostBitsSet)
    return LowBitChange{source, Kind::Set, static_cast<uint64_t>(bits)};
  if ((name == "xor" || name == "eor") && bits == 1) return LowBitChange{source, Kind::Flip, 1};
  return std::nullopt;
}

std::optional<uint64_t> HalfShift::on_stand_ins(uint64_t value, uint64_t addend_value) const {
  if (is_up) return addend_value + (value << count);
  if (value % (uint64_t{1} << count) != 0) return std::nullopt;
  uint64_t index = static_cast<int64_t>(value) >> count;
  // Without a new top, an unknown index would pass for a constant.
  if (const uint32_t near = neighbourhood_of_low_half(index); near != 0)
    index += unknown_value(near) << 32;
  return addend_value + index;
}

std::optional<HalfShift> half_shift_of(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (form.register_bits != 64 || instruction.memory || !is_other_integer_work(instruction) ||
      instruction.reads.empty())
    return std::nullopt;
  HalfShift shift{.source = instruction.reads[0].reg};
  if (const auto field = bit_field_of(instruction)) {
    shift.is_up = form.mnemonic == "ubfm" && field->rotation == field->top_bit + 1;
    if (!shift.is_up && (form.mnemonic != "sbfm" || field->top_bit != 63)) return std::nullopt;
    shift.count = shift.is_up ? 64 - field->rotation : field->rotation;
  } else if (form.isa == Isa::X86 && (form.mnemonic == "shl" || form.mnemonic == "sar")) {
    shift.is_up = form.mnemonic == "shl";
    shift.count = static_cast<int>(instruction.immediate.value_or(0));
  } else if (form.opcode_name == "ADDXrs" && instruction.reads.size() == 2) {
    // Bits 22 and 23 are 0 for lsl and 2 for asr.
    const int kind = instruction.encoded[2] >> 6;
    if (kind % 2 != 0) return std::nullopt;
    shift = {instruction.reads[1].reg, instruction.reads[0].reg, instruction.encoded[1] >> 2,
             kind == 0};
  }
  return shift.count >= 29 && shift.count <= 32 ? std::optional(shift) : std::nullopt;
}

bool takes_upper_half(const Instruction& instruction) {
  const std::optional<HalfShift> shift = half_shift_of(instruction);
  return shift && !shift->is_up;
}

}  // namespace portent
