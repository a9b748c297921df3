#pragma once

#include <bitset>
#include <span>

#include "isa/instruction.h"

namespace portent {

// What a loop does with its registers.
struct RegisterRoles {
  std::bitset<Register::kCount> written;
  // The other registers that are written carry a running sum from trip to trip.
  std::bitset<Register::kCount> overwritten;
  std::bitset<Register::kCount> bases;
  std::bitset<Register::kCount> lone_bases;
  std::bitset<Register::kCount> indices;
  std::bitset<Register::kCount> steps;
  // The upper half of a dividend, in rdx, may come from the trip before.
  bool divides_remainder = false;
};

RegisterRoles find_roles(std::span<const Instruction> code);

}  // namespace portent
