#include "advise/folding.h"

#include <algorithm>
#include <bitset>

#include "advise/loop_facts.h"
#include "backend/folds.h"
#include "backend/widen.h"

namespace portent {
namespace {

// As `lea eax, [rax + 4*rdx]` does with rax.
bool adds_unscaled(const Instruction& instruction, Register total) {
  const std::optional<LinearUpdate>& sum = instruction.linear;
  return sum && (sum->first == total ? sum->first_factor : 0) +
                        (sum->second == total ? sum->second_factor : 0) ==
                    1;
}

std::optional<Operation> folding_operation(const Instruction& instruction, int read) {
  const Operation operation = instruction.form->operation;
  switch (operation) {
    case Operation::MultiplyAdd:
      if (data_position(instruction, read) != addend_position(*instruction.form)) break;
      return Operation::Add;
    case Operation::Address:
      if (!adds_unscaled(instruction, instruction.reads[read].reg)) break;
      return Operation::Add;
    case Operation::Shift:
      if (!adds_shifted_to(instruction, data_position(instruction, read))) break;
      return Operation::Add;
    case Operation::Compare: return Operation::Select;
    case Operation::Add:
    case Operation::Multiply:
    case Operation::Logic:
    case Operation::Select:
    case Operation::Move: return operation;
    default: break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Fold> combined(Fold first, Fold second) {
  if (first.operation == Operation::Move) return second;
  if (second.operation == Operation::Move) return first;
  if (first.operation != second.operation) return std::nullopt;
  if (first.kind.empty()) return second;
  return second.kind.empty() || first.kind == second.kind ? std::optional(first) : std::nullopt;
}

std::optional<Fold> fold_of(const Instruction& instruction, int read) {
  const std::optional<Operation> operation = folding_operation(instruction, read);
  const std::optional<std::string_view> kind = kind_of_fold(instruction);
  if (!operation || !kind || distorts_input(instruction, data_position(instruction, read)))
    return std::nullopt;
  return Fold{*operation, *kind};
}

bool keeps_total(std::span<const Instruction> path, size_t start, Register total, Fold fold) {
  std::bitset<Register::kCount> holders;
  holders.set(total.id());
  for (size_t step = 0; step < path.size(); ++step) {
    const Instruction& instruction = path[(start + step) % path.size()];
    bool folds = false;
    for (int read = 0; read < std::ssize(instruction.reads); ++read) {
      if (!holders[instruction.reads[read].reg.id()] || is_only_passed_through(instruction, read) ||
          instruction.cancels_inputs())
        continue;
      // A total that is spilled, as around a call, is not followed.
      if (instruction.stores() || instruction.is_call()) return true;
      const std::optional<Fold> link = fold_of(instruction, read);
      const bool chooses = link && link->operation == Operation::Select && link->kind.empty();
      folds |= link && (chooses || combined(fold, *link));
    }
    for (const Write& write : instruction.writes) {
      if (write.role == WriteRole::Result && write.reg.file() != RegisterFile::Flags)
        holders[write.reg.id()] = folds;
    }
  }
  return holders[total.id()];
}

}  // namespace portent
