#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "isa/image.h"
#include "isa/instruction.h"

namespace portent {

struct JumpTargets {
  // None if no table of the kinds that GCC and Clang emit is found.
  std::vector<uint64_t> addresses;
  // Where the table seems to be, even if it cannot be read; otherwise 0.
  uint64_t table = 0;
};

// For the position of each indirect jump, where it can go within `code`, which is in address order.
std::map<size_t, JumpTargets> find_jump_targets(const Image& image,
                                                std::span<const Instruction> code);

}  // namespace portent
