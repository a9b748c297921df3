#include "measure/register_roles.h"

namespace portent {

RegisterRoles find_roles(std::span<const Instruction> code) {
  // The other registers that are written carry a running sum from trip to trip.
  std::bitset<Register::kCount> overwritten;
  for (const Instruction& instruction : code) {
    const auto& update = instruction.linear;
    for (const Write& write : instruction.writes) {
      if (!update || (update->first != write.reg && update->second != write.reg)) {
        overwritten.set(write.reg.id());
      }
    }
  }
  RegisterRoles roles;
  for (const Instruction& instruction : code) {
    for (const Write& write : instruction.writes) roles.written.set(write.reg.id());
    if (const auto& memory = instruction.memory) {
      roles.bases.set(memory->base.id());
      roles.indices.set(memory->index.id());
      if (!memory->index) roles.lone_bases.set(memory->base.id());
    }
    if (const auto& update = instruction.linear) {
      if (!overwritten[update->destination.id()]) {
        roles.steps.set(
            (update->first == update->destination ? update->second : update->first).id());
      }
    }
    roles.divides |=
        instruction.form->operation == Operation::Divide && !instruction.form->floating_point;
  }
  roles.steps &= ~roles.written & ~roles.lone_bases;
  return roles;
}

}  // namespace portent
