#include "measure/loop/shifted_positions.h"

#include <algorithm>
#include <array>
#include <set>

#include "backend/name_pattern.h"
#include "measure/loop/register_roles.h"

namespace portent {

bool updates_at_shifted_position(std::span<const Instruction> code) {
  enum Stage : uint8_t { Other, Position, ShiftedPosition };
  struct Origin {
    Stage stage = Other;
    // A bit for each general register that went into it and that the loop leaves alone.
    uint32_t constants = 0;

    void mix(const Origin& other) {
      stage = std::max(stage, other.stage);
      constants |= other.constants;
    }
  };
  const RegisterRoles roles = find_roles(code);
  std::array<Origin, Register::kCount> origins{};
  for (int number = 0; number < 16; ++number) {
    const int id = Register::general(number).id();
    if (!roles.written[id]) origins[id] = {roles.steps[id] ? Position : Other, 1U << number};
  }
  std::set<uint32_t> loaded_arrays;
  // A position may come from the trip before.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Instruction& instruction : code) {
      Origin address;
      Origin result;
      for (const Read& read : instruction.reads)
        (read.role == ReadRole::Address && instruction.memory ? address : result)
            .mix(origins[read.reg.id()]);
      if (address.stage == ShiftedPosition) {
        if (instruction.loads()) loaded_arrays.insert(address.constants);
        if (instruction.stores() && loaded_arrays.contains(address.constants)) return true;
      }
      if (result.stage == Position && fits_any(instruction.form->mnemonic, "shr sar shrx sarx"))
        result.stage = ShiftedPosition;
      for (const Write& write : instruction.writes) origins[write.reg.id()] = result;
    }
  }
  return false;
}

}  // namespace portent
