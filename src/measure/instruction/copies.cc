#include "measure/instruction/copies.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace portent {
namespace {

// The registers below st(1) that are full.
constexpr int kX87Chains = 5;

bool is_scattered(const Subject& subject) {
  return subject.instruction().memory && subject.instruction().memory->scattered;
}

// A gather clears its mask, which is the last register that it writes.
std::vector<std::string> refill_mask(const Subject& subject, const Instruction& copy) {
  if (copy.writes.empty()) return {};
  const Write& mask = copy.writes[copy.writes.size() - 1];
  return subject.restore({.reg = mask.reg, .bits = mask.bits}, Values::Fast);
}

bool takes_any_value(const Subject& subject, const Operand& operand) {
  return operand.is_register(RegisterFile::General) && !needs_restoring(subject) &&
         !subject.form().mnemonic.starts_with("cmpxchg");
}

bool updates_x87_register(const Subject& subject, int number) {
  return std::ranges::any_of(subject.operands(), [&](const Operand& one) {
    return one.reg == Register::other(number) && one.read && one.written;
  });
}

// With st(depth) in place of st(1).
Instruction deeper(const Instruction& instruction, int depth) {
  std::vector<Register> registers;
  for (const NamedRegister& named : x86_named_registers(instruction)) {
    registers.push_back(named.reg == Register::other(1) ? Register::other(depth) : named.reg);
  }
  return x86_rewrite(instruction, registers, {}).value_or(instruction);
}

void add_x87_copy(Copies& copies, const Subject& subject, int number, int count) {
  const int change = +subject.form().register_stack_change;
  const int depth = 2 + number % kX87Chains;
  Recipe& part = copies.parts.emplace_back();
  if (subject.form().mnemonic == "fincstp" || subject.form().mnemonic == "fdecstp") {
    part.add(subject.instruction());
    return;
  }
  // Fed their own results, these soon reach zero or infinity, which microcode handles apart.
  if (subject.is_x87_function()) {
    part.add("fld st(1)", 2).add(subject.instruction()).add("fstp st(0)", 2 + change);
    copies.helpers = 4 + change;
    return;
  }
  // Roots of roots soon come to 1, which is a fast value.
  if (subject.form().operation == Operation::SquareRoot) {
    part.add("fld st(1)").add(subject.instruction()).add("fstp st(0)");
    copies.helpers = 2;
    return;
  }
  if (change == 0 && updates_x87_register(subject, 1)) {
    part.add(deeper(subject.instruction(), depth));
    return;
  }
  // Seven registers are full, so one is freed for each that is to be popped.
  if (change < -1) part.add("fstp st(0)");
  part.add("fld st(1)", std::max(-change, 0)).add(subject.copy(number % count));
  if (change < -1) part.add("fld st(1)");
  if (change > 0) part.add("fstp st(0)");
  // A result that is left on top makes way for another register's value.
  const bool chains = change <= 0 && updates_x87_register(subject, -change);
  if (chains) part.add(fmt::format("fxch st({})", depth));
  copies.helpers = std::abs(change) + (chains ? 1 : 0);
}

}  // namespace

Recipe Copies::all() const {
  Recipe recipe;
  for (const Recipe& part : parts) recipe.add(part);
  return recipe;
}

Recipe Copies::spaced(int copies_to_a_nop) const {
  Recipe recipe;
  for (size_t index = 0; index < copies_to_a_nop * parts.size(); ++index) {
    recipe.add(parts[index % parts.size()]);
    if ((index + 1) % copies_to_a_nop == 0) recipe.add("nop dword ptr [rax + rax + 0x100]");
  }
  return recipe;
}

std::optional<double> time_mix(Laboratory& laboratory, const std::string& title,
                               const Copies& copies, const std::vector<std::string>& fillers,
                               double count) {
  // Beyond this the filler would no longer fit the uop cache.
  constexpr int kMostFiller = 320;
  if (!(count >= 1 && count <= kMostFiller)) return std::nullopt;
  const int each = static_cast<int>(count);
  const size_t parts = std::clamp<size_t>(kMostFiller / each, 1, copies.parts.size());
  Recipe mix;
  std::vector<Recipe> turns(fillers.size());
  for (size_t turn = 0; turn < turns.size(); ++turn) turns[turn].add(fillers[turn]);
  for (size_t part = 0, turn = 0; part < parts; ++part) {
    mix.add(copies.parts[part]);
    for (int filled = 0; filled < each; ++filled) mix.add(turns[turn++ % turns.size()]);
  }
  return laboratory.run(title, mix, copies.init).value / static_cast<double>(parts);
}

bool is_shared_chain(const Subject& subject, const Operand& operand) {
  if (operand.kind != Operand::Kind::Register || !operand.read || !operand.written) return false;
  if (!operand.is_flags()) return operand.named < 0 && operand.bits != 80;
  if (subject.may_keep_flags()) return true;
  const Instruction& instruction = subject.instruction();
  return std::ranges::any_of(instruction.reads, [&](const Read& read) {
    return read.reg.file() == RegisterFile::Flags &&
           std::ranges::count(instruction.writes, read.reg, &Write::reg) > 0;
  });
}

bool has_shared_chain(const Subject& subject) {
  return std::ranges::any_of(subject.operands(), [&](const Operand& operand) {
    return is_shared_chain(subject, operand);
  });
}

bool needs_restoring(const Subject& subject) {
  return has_shared_chain(subject) &&
         (subject.is_divider() || subject.instruction().has(Trait::Repeated));
}

Copies make_copies(const Subject& subject, int count, Values values, Cut cut) {
  Copies copies = {.init = subject.init(values, count), .destinations = count};
  if (subject.form().encoding == Encoding::X87) {
    copies.destinations = kX87Chains;
    for (int number = 0; number < kX87Chains * count; ++number)
      add_x87_copy(copies, subject, number, count);
    return copies;
  }
  if (values != Values::Fast && subject.wears_its_value_down()) cut = Cut::Destinations;
  for (int number = 0; number < count; ++number) {
    const Instruction copy = subject.copy(number);
    std::vector<std::string> helpers;
    if (is_scattered(subject)) helpers = refill_mask(subject, copy);
    for (Operand operand : subject.operands()) {
      if (cut == Cut::Destinations && operand.is_updated_by_name()) {
        operand.reg = x86_named_registers(copy)[operand.named].reg;
      } else if (cut == Cut::Nothing || !is_shared_chain(subject, operand)) {
        continue;
      } else if (takes_any_value(subject, operand)) {
        // Unlike a constant, this needs no port and no room in the uop cache.
        helpers.push_back(fmt::format("xor {0}, {0}", register_name(Isa::X86, operand.reg, 32)));
        continue;
      }
      for (std::string& line : subject.restore(operand, values)) helpers.push_back(std::move(line));
    }
    copies.parts.push_back(Recipe().add(helpers).add(copy));
    copies.helpers = static_cast<int>(helpers.size());
  }
  return copies;
}

}  // namespace portent
