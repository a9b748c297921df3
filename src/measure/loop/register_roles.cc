#include "measure/loop/register_roles.h"

#include <algorithm>

#include "measure/machine_code.h"

namespace portent {
namespace {

bool divides_remainder(std::span<const Instruction> code) {
  bool extends_dividend = false;
  for (const Instruction& instruction : code) {
    const Form& form = *instruction.form;
    if (form.operation == Operation::Divide && !form.floating_point && !extends_dividend) {
      return true;
    }
    if (std::ranges::count(instruction.writes, kRdx, &Write::reg) == 0) continue;
    const auto& update = instruction.linear;
    const bool is_constant = update && !update->first && !update->second && !instruction.loads();
    extends_dividend = is_constant || form.mnemonic == "cdq" || form.mnemonic == "cqo";
  }
  return false;
}

}  // namespace

RegisterRoles find_roles(std::span<const Instruction> code) {
  RegisterRoles roles;
  for (const Instruction& instruction : code) {
    const auto& update = instruction.linear;
    for (const Write& write : instruction.writes) {
      if (!update || (update->first != write.reg && update->second != write.reg)) {
        roles.overwritten.set(write.reg.id());
      }
    }
  }
  for (const Instruction& instruction : code) {
    for (const Write& write : instruction.writes) roles.written.set(write.reg.id());
    if (const auto& memory = instruction.memory) {
      roles.bases.set(memory->base.id());
      roles.indices.set(memory->index.id());
      if (!memory->index) roles.lone_bases.set(memory->base.id());
    }
    if (const auto& update = instruction.linear) {
      if (!roles.overwritten[update->destination.id()]) {
        roles.steps.set(
            (update->first == update->destination ? update->second : update->first).id());
      }
    }
  }
  roles.divides_remainder = divides_remainder(code);
  roles.steps &= ~roles.written & ~roles.lone_bases;
  return roles;
}

}  // namespace portent
