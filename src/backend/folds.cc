#include "backend/folds.h"

#include <algorithm>
#include <utility>

#include "backend/name_pattern.h"

namespace portent {
namespace {

// AArch64 modifies the last operand. The zero register before it is no input.
bool is_last_input(const Instruction& instruction, int position) {
  return position + 1 == std::ranges::count_if(instruction.reads, [](const Read& read) {
           return read.role == ReadRole::Data && read.reg.file() != RegisterFile::Flags;
         });
}

}  // namespace

bool negates_input(const Instruction& instruction, int position) {
  const Form& form = *instruction.form;
  if (form.operation == Operation::MultiplyAdd) {
    return fits_any(form.mnemonic, form.isa == Isa::X86 ? "vf*msub*" : "fnm*");
  }
  if (fits_any(form.mnemonic, "neg fneg")) return true;
  if (form.encoding == Encoding::X87 || !fits_any(form.mnemonic, "*sub* sbb sbc*")) return false;
  // The memory that an instruction updates is its first operand.
  const bool reversed = instruction.stores() || form.mnemonic.ends_with("subr");
  return position == (reversed ? 0 : 1);
}

std::optional<std::string_view> kind_of_fold(const Instruction& instruction) {
  // The first that fits counts.
  constexpr std::pair<std::string_view, std::string_view> kKinds[] = {{"min", "*min*"},
                                                                      {"max", "*max*"},
                                                                      {"xor", "*xor* eor*"},
                                                                      {"or", "*or* orr"},
                                                                      {"and", "*and* bic"}};
  const Form& form = *instruction.form;
  // Absolute values, averages, operations across lanes, signed saturation and upper halves.
  constexpr std::string_view kNotAssociative =
      "*pabs* abs fabs ?abd *psad* *pavg* *hadd* *hsub* *addp ?addlp *addv ?addlv *maxp *minp *nmp "
      "*paddsb *paddsw *psubsb *psubsw sq* suqadd usqadd *pmulh* ?mulh *hn *hn2";
  if (fits_any(form.mnemonic, kNotAssociative)) return std::nullopt;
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
  if (instruction.isa() == Isa::X86) return position == 0 && fits_any(mnemonic, "*andn* not knot?");
  // With an immediate, bic complements that.
  if (mnemonic == "bic" && instruction.form->operands.back() == "imm") return false;
  return fits_any(mnemonic, "bic bics orn eon not") && is_last_input(instruction, position);
}

bool distorts_input(const Instruction& instruction, int position) {
  if (complements_input(instruction, position)) return true;
  const Form& form = *instruction.form;
  if (form.isa == Isa::X86) return false;
  // An extension only cuts a total to its type.
  const bool is_shifted = instruction.has(Trait::Shifted) && form.opcode_name.ends_with("rs");
  return (is_shifted || fits_any(form.mnemonic, "csneg csinv")) &&
         is_last_input(instruction, position);
}

bool takes_inputs_unchanged(const Instruction& instruction) {
  return !fits_any(instruction.form->mnemonic, "csinc csinv csneg");
}

}  // namespace portent
