#pragma once

#include <bitset>
#include <span>

#include "isa/instruction.h"

namespace portent {

// What a loop does with its registers.
struct RegisterRoles {
  std::bitset<Register::kCount> written;
  std::bitset<Register::kCount> bases;
  std::bitset<Register::kCount> lone_bases;
  std::bitset<Register::kCount> indices;
  std::bitset<Register::kCount> steps;
  bool divides = false;
};

RegisterRoles find_roles(std::span<const Instruction> code);

}  // namespace portent
