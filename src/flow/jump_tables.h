#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "isa/image.h"
#include "isa/instruction.h"

namespace portent {

// For the position of each indirect jump, where it can go within `code`, which is in address order.
// Nowhere if no table of the kinds that GCC and Clang emit is found.
std::map<size_t, std::vector<uint64_t>> find_jump_targets(const Image& image,
                                                          std::span<const Instruction> code);

}  // namespace portent
