#include "backend/aarch64_opcode.h"
#include "backend/aarch64_registers.h"
#include "backend/name_pattern.h"

namespace portent {
namespace {

struct Aarch64LinearFamily {
  std::string_view opcodes;
  Aarch64Linear linear;
  int factor = 1;
};

constexpr Aarch64LinearFamily kAarch64LinearFamilies[] = {
    {"ADD?ri ADDS?ri", Aarch64Linear::AddImmediate},
    {"SUB?ri SUBS?ri", Aarch64Linear::AddImmediate, -1},
    {"ADD?rs ADDS?rs", Aarch64Linear::AddShifted},
    {"SUB?rs SUBS?rs", Aarch64Linear::AddShifted, -1},
    {"ADD?rx* ADDS?rx*", Aarch64Linear::AddExtended},
    {"SUB?rx* SUBS?rx*", Aarch64Linear::AddExtended, -1},
    {"ORR?rs", Aarch64Linear::Or},
    {"ORR?ri", Aarch64Linear::OrImmediate},
    {"?BFM?ri", Aarch64Linear::Bitfield},
    {"MOVZ?i", Aarch64Linear::MoveWide},
    {"MOVN?i", Aarch64Linear::MoveWide, -1},
    {"ADR", Aarch64Linear::PcOffset},
    {"ADRP", Aarch64Linear::PcPage},
    {"ADDVL_XXI RDVLI_XI", Aarch64Linear::AddVectors, 16},
    {"ADDPL_XXI", Aarch64Linear::AddVectors, 2},
    // A counter of 64 bits never saturates.
    {"INCB_XPiI ?QINCB_XPiI CNTB_XPiI", Aarch64Linear::CountElements, 16},
    {"INCH_XPiI ?QINCH_XPiI CNTH_XPiI", Aarch64Linear::CountElements, 8},
    {"INCW_XPiI ?QINCW_XPiI CNTW_XPiI", Aarch64Linear::CountElements, 4},
    {"INCD_XPiI ?QINCD_XPiI CNTD_XPiI", Aarch64Linear::CountElements, 2},
    {"DECB_XPiI", Aarch64Linear::CountElements, -16},
    {"DECH_XPiI", Aarch64Linear::CountElements, -8},
    {"DECW_XPiI", Aarch64Linear::CountElements, -4},
    {"DECD_XPiI", Aarch64Linear::CountElements, -2},
};

// LLVM keeps the kind of a shift above its six bits of amount, and lsl is kind 0. So any value up
// to this is a left shift whose factor fits a LinearUpdate.
constexpr int64_t kLargestLinearShift = 30;
constexpr int64_t kAllElementsPattern = 31;

// sxtw, uxtw, lsl and sbfiz keep an address or an index whole; other bit fields do not.
bool scale_by_bitfield(int64_t rotation, int64_t top_bit, int bits, LinearUpdate& update) {
  if (rotation == 0) return top_bit >= 31;
  const int64_t shift = bits - rotation;
  const bool keeps_value = top_bit + 1 == rotation || top_bit >= 31;
  if (top_bit >= rotation || !keeps_value || shift > kLargestLinearShift) return false;
  update.first_factor = 1 << shift;
  return true;
}

// Fills in the terms, and says whether the result is linear.
bool complete_aarch64_update(const Aarch64Opcode& opcode, const llvm::MCInst& inst,
                             const Instruction& instruction, LinearUpdate& update) {
  const auto immediate = [&](int operand) { return inst.getOperand(operand).getImm(); };
  const int last = static_cast<int>(inst.getNumOperands()) - 1;
  const int factor = opcode.linear_factor;
  switch (opcode.linear) {
    case Aarch64Linear::None: return false;
    case Aarch64Linear::AddImmediate:
      update.constant = factor * (immediate(2) << immediate(3));
      return true;
    case Aarch64Linear::Or:
      if (update.first) return false;
      [[fallthrough]];
    case Aarch64Linear::AddShifted:
      if (immediate(3) > kLargestLinearShift) return false;
      update.second_factor = factor * (1 << immediate(3));
      return true;
    case Aarch64Linear::AddExtended:
      update.second_factor = factor * (1 << (immediate(3) & 7));
      // Bit 4 is set for words and double words, and clear for bytes and half words.
      return (immediate(3) & 0x10) != 0;
    case Aarch64Linear::OrImmediate: update.constant = *instruction.immediate; return !update.first;
    case Aarch64Linear::Bitfield:
      return scale_by_bitfield(immediate(2), immediate(3), opcode.form().register_bits, update);
    case Aarch64Linear::MoveWide: {
      const uint64_t value = static_cast<uint64_t>(immediate(1)) << immediate(2);
      update.constant = static_cast<int64_t>(factor < 0 ? ~value : value);
      return true;
    }
    case Aarch64Linear::PcOffset:
      update.constant = static_cast<int64_t>(instruction.address + immediate(1));
      return true;
    case Aarch64Linear::PcPage:
      update.constant = static_cast<int64_t>((instruction.address / 4096 + immediate(1)) * 4096);
      return true;
    case Aarch64Linear::AddVectors:
    case Aarch64Linear::CountElements:
      update.constant = factor * immediate(last);
      update.scalable = true;
      return opcode.linear == Aarch64Linear::AddVectors ||
             immediate(last - 1) == kAllElementsPattern;
  }
  return false;
}

}  // namespace

void study_aarch64_linear(Aarch64Opcode& opcode) {
  if (opcode.form().encoding != Encoding::Plain) return;
  for (const Aarch64LinearFamily& family : kAarch64LinearFamilies) {
    if (!fits_any(opcode.form().opcode_name, family.opcodes)) continue;
    opcode.linear = family.linear;
    opcode.linear_factor = family.factor;
    return;
  }
}

std::optional<LinearUpdate> aarch64_linear_update(const Target& target, const Aarch64Opcode& opcode,
                                                  const llvm::MCInst& inst,
                                                  const Instruction& instruction) {
  const auto reg = [&](unsigned operand) {
    return operand < inst.getNumOperands() ? aarch64_operand(target, inst, operand).first()
                                           : Register();
  };
  LinearUpdate update{.destination = reg(0), .first = reg(1), .second = reg(2)};
  if (!update.destination || !complete_aarch64_update(opcode, inst, instruction, update)) {
    return std::nullopt;
  }
  if (!update.first) {
    std::swap(update.first, update.second);
    std::swap(update.first_factor, update.second_factor);
  }
  return update;
}

}  // namespace portent
