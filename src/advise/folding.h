#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "isa/instruction.h"

namespace portent {

// How values are folded into a running total, in an order that does not matter.
struct Fold {
  // Move if the total is only passed on, and Select for an extreme.
  Operation operation = Operation::Move;
  // Where the operation has several, such as "min" and "max".
  std::string_view kind;
};

// Absent if the two cannot be reordered.
std::optional<Fold> combined(Fold first, Fold second);

// What an instruction does with a total that comes in by one of its reads, or from memory for -1.
std::optional<Fold> fold_of(const Instruction& instruction, int read);

// Whether the register comes round another path of the loop, from `start` to `start`, as it was or
// folded in the same way.
bool keeps_total(std::span<const Instruction> path, size_t start, Register total, Fold fold);

}  // namespace portent
