#include "backend/folds.h"

#include <algorithm>
#include <utility>

#include "backend/name_pattern.h"

namespace portent {
namespace {

// AArch64 modifies the last operand. That may be the zero register, which is no input.
bool is_modified_input(const Instruction& instruction, int position) {
  constexpr int kZeroRegister = 31;
  if (instruction.form->encoding == Encoding::Plain &&
      (instruction.encoded[2] & kZeroRegister) == kZeroRegister)
    return false;
  return position + 1 == std::ranges::count_if(instruction.reads, [](const Read& read) {
           return read.role == ReadRole::Data && read.reg.file() != RegisterFile::Flags;
         });
}

// Absolute values, averages, operations across lanes, upper halves, and saturation other than of an
// unsigned sum.
bool is_not_associative(const Form& form) {
  return fits_any(
      form.mnemonic,
      form.isa == Isa::X86
          ? "*pabs* fabs *psad* *pavg* *hadd* *hsub* *paddsb *paddsw *psubsb *psubsw *psubus? "
            "*pmulh* *pmaddwd *pmaddubsw"
          : "abs fabs ?abd *hadd* *hsub* *addp ?addlp *addv ?addlv *maxp *minp *nmp "
            "sq* uqsub suqadd usqadd ?mulh *hn *hn2");
}

// It is `xor` with ones. AArch64 writes it as `orn` with the zero register.
bool only_complements(const Instruction& instruction) {
  return fits_any(instruction.form->mnemonic, "not knot?") ||
         (instruction.form->mnemonic == "orn" && instruction.reads.size() == 1);
}

// The plain forms take the other operand from the destination, and the reversed ones that from it.
bool x87_subtracts_input(const Instruction& instruction, int position) {
  const std::string& mnemonic = instruction.form->mnemonic;
  if (!fits_any(mnemonic, "f*sub*")) return false;
  for (const Read& read : instruction.reads) {
    if (read.role == ReadRole::Data && position-- == 0)
      return (read.reg == instruction.writes[0].reg) == fits_any(mnemonic, "*subr*");
  }
  return !fits_any(mnemonic, "*subr*");
}

}  // namespace

bool negates_input(const Instruction& instruction, int position) {
  const Form& form = *instruction.form;
  if (form.operation == Operation::MultiplyAdd) {
    return fits_any(form.mnemonic, form.isa == Isa::X86 ? "vf*msub*" : "fnm*");
  }
  if (fits_any(form.mnemonic, "neg fneg fchs")) return true;
  if (form.encoding == Encoding::X87) return x87_subtracts_input(instruction, position);
  if (!fits_any(form.mnemonic, "*sub* sbb sbc*")) return false;
  // The memory that an instruction updates is its first operand.
  const bool reversed = instruction.stores() || form.mnemonic.ends_with("subr");
  return position == (reversed ? 0 : 1);
}

std::optional<std::string_view> kind_of_fold(const Instruction& instruction) {
  // The first that fits counts.
  constexpr std::pair<std::string_view, std::string_view> kKinds[] = {
      {"min", "*min*"},
      {"max", "*max*"},
      {"xor", "*xor* *xnor* eor* eon"},
      {"or", "*or* orr"},
      {"and", "*and* bic"}};
  const Form& form = *instruction.form;
  if (is_not_associative(form)) return std::nullopt;
  if (only_complements(instruction)) return "xor";
  // A constant mask only cuts the result to its type.
  if (instruction.short_mask() ||
      (form.operation != Operation::Logic && form.operation != Operation::Select))
    return "";
  for (const auto& [kind, names] : kKinds) {
    if (fits_any(form.mnemonic, names)) return kind;
  }
  return "";
}

bool complements_input(const Instruction& instruction, int position) {
  const std::string& mnemonic = instruction.form->mnemonic;
  if (instruction.isa() == Isa::X86) return position == 0 && fits_any(mnemonic, "*andn*");
  // With an immediate, bic complements that.
  if (mnemonic == "bic" && instruction.form->operands.back() == "imm") return false;
  return fits_any(mnemonic, "bic bics orn") && !only_complements(instruction) &&
         is_modified_input(instruction, position);
}

bool distorts_input(const Instruction& instruction, int position) {
  if (complements_input(instruction, position)) return true;
  const Form& form = *instruction.form;
  if (form.isa == Isa::X86) return false;
  // An extension only cuts a total to its type.
  const bool is_shifted = instruction.has(Trait::Shifted) && form.opcode_name.ends_with("rs");
  return (is_shifted || fits_any(form.mnemonic, "csneg csinv")) &&
         is_modified_input(instruction, position);
}

bool adds_shifted_to(const Instruction& instruction, int position) {
  return position == 0 && fits_any(instruction.form->mnemonic, "ssra usra srsra ursra");
}

bool increments_choice(const Instruction& instruction, int position) {
  return instruction.form->mnemonic == "csinc" && is_modified_input(instruction, position);
}

bool complements_choice(const Instruction& instruction) {
  return instruction.form->mnemonic == "csinv";
}

}  // namespace portent
