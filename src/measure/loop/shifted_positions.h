#pragma once

#include <span>

#include "isa/instruction.h"

namespace portent {

// As a writer of bits does, it loads and stores where a position with a variable step says after a
// shift to the right. A short step would keep it to one word for several trips.
bool updates_at_shifted_position(std::span<const Instruction> code);

}  // namespace portent
