#pragma once

#include <vector>

#include "isa/instruction.h"
#include "measure/machine_code.h"

namespace portent {

// The addresses of a loop's global and thread-local data may be unlinked, out of reach or inside
// the harness. This gives them new ones that are mapped on touch; no instruction changes length.
void move_globals(std::vector<Instruction>& code);

// The bytes of an instruction from move_globals(), for running at `address`.
Bytes bytes_at(const Instruction& instruction, uint64_t address);

}  // namespace portent
