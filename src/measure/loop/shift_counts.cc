#include "measure/loop/shift_counts.h"

#include <array>
#include <optional>

namespace portent {
namespace {

// A sign of 0 stands for a constant.
using Term = std::optional<ShiftCount>;
using Terms = std::array<Term, Register::kCount>;

Register count_register(const Instruction& instruction) {
  const Form& form = *instruction.form;
  const bool by_cl =
      (form.mnemonic == "shr" || form.mnemonic == "sar") && form.operands.back() == "cl";
  Register last;
  if (!by_cl && form.mnemonic != "shrx" && form.mnemonic != "sarx") return last;
  for (const Read& read : instruction.reads) {
    if (read.role == ReadRole::Data && read.reg.file() == RegisterFile::General) last = read.reg;
  }
  return last;
}

Term term_of_result(const Instruction& instruction, const Terms& terms) {
  const ShiftCount loaded = {.load = &instruction};
  if (instruction.form->operation == Operation::Move && instruction.loads()) return loaded;
  if (!instruction.linear) return std::nullopt;
  const LinearUpdate& update = *instruction.linear;
  const auto term_of = [&](Register reg) { return reg ? terms[reg.id()] : ShiftCount{.sign = 0}; };
  const Term first = term_of(update.first);
  const Term second = update.second_is_memory ? loaded : term_of(update.second);
  if (!first || !second || (first->sign != 0 && second->sign != 0)) return std::nullopt;
  ShiftCount sum = first->sign != 0 ? *first : *second;
  sum.sign = first->sign * update.first_factor + second->sign * update.second_factor;
  // Only the low bits of a count matter.
  sum.constant = (first->constant * update.first_factor + second->constant * update.second_factor +
                  update.constant % 64) %
                 64;
  return std::abs(sum.sign) <= 1 ? Term(sum) : std::nullopt;
}

}  // namespace

std::vector<ShiftCount> find_shift_counts(std::span<const Instruction> code,
                                          const RegisterRoles& roles) {
  Terms terms;
  for (int number = 0; number < 16; ++number) {
    const Register reg = Register::general(number);
    if (!roles.written[reg.id()]) terms[reg.id()] = ShiftCount{.reg = reg};
  }
  std::vector<ShiftCount> counts;
  // A count may be made in the trip before.
  for (int trip = 0; trip < 2; ++trip) {
    counts.clear();
    for (const Instruction& instruction : code) {
      const Register count = count_register(instruction);
      if (const Term& term = terms[count.id()]; count && term && term->sign != 0) {
        counts.push_back(*term);
      }
      const Term result = term_of_result(instruction, terms);
      for (const Write& write : instruction.writes) {
        terms[write.reg.id()] = write.role == WriteRole::Result ? result : std::nullopt;
      }
    }
  }
  return counts;
}

}  // namespace portent
