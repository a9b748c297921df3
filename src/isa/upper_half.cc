#include "isa/upper_half.h"

#include "isa/low_bits.h"
#include "isa/stand_in.h"

namespace portent {
namespace {

// Any that no hash multiplies by.
constexpr uint64_t kUpperUnit = 0x6c3b5a91d47e28f3;
constexpr uint64_t kInverseOfUpperUnit = 0xdf2502f0c385303b;
static_assert(kUpperUnit * kInverseOfUpperUnit == 1);

}  // namespace

uint64_t to_upper_half(uint64_t stand_in) { return stand_in * kUpperUnit; }

uint64_t from_upper_half(uint64_t stand_in) { return stand_in * kInverseOfUpperUnit; }

uint64_t stand_in_for_constant(int64_t constant) {
  const uint64_t lower = static_cast<int32_t>(constant);
  return to_upper_half(static_cast<int64_t>(constant - lower) >> 32) + lower;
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
  return shift.count >= (shift.is_up ? 32 : 29) && shift.count <= 32 ? std::optional(shift)
                                                                     : std::nullopt;
}

bool takes_upper_half(const Instruction& instruction) {
  const std::optional<HalfShift> shift = half_shift_of(instruction);
  return shift && !shift->is_up;
}

}  // namespace portent
