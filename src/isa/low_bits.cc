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

// "add x0, x1, w2, uxth 2". Bits 13 and 14 are 0 for a byte and 1 for a short.
std::optional<LowBits> extended_operand_of(const Instruction& instruction) {
  const std::string_view opcode = instruction.form->opcode_name;
  const int size = instruction.encoded[1] >> 5 & 3;
  if ((opcode != "ADDXrx" && opcode != "ADDWrx") || size > 1 || instruction.reads.size() != 2)
    return std::nullopt;
  return LowBits{instruction.reads[1].reg, size == 0 ? 0xffU : 0xffffU,
                 instruction.encoded[1] >> 2 & 7, instruction.reads[0].reg};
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

std::optional<BitField> bit_field_of(const Instruction& instruction) {
  const std::string& name = instruction.form->mnemonic;
  if (name != "ubfm" && name != "sbfm") return std::nullopt;
  return BitField{instruction.encoded[2] & 63, instruction.encoded[1] >> 2};
}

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
  if (!works_on_one_register(instruction)) return extended_operand_of(instruction);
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

}  // namespace portent
