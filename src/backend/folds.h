#pragma once

#include <optional>
#include <string_view>

#include "isa/instruction.h"

// What an instruction does to a running total. A position counts its data inputs, from 0.
namespace portent {

// Whether a sum or a multiply-add takes the input in that position with a minus sign.
bool negates_input(const Instruction& instruction, int position);

// Operations of one class may be reordered only if they are of one kind, such as "min" or "xor".
// It is "" where the class tells as much, and absent for one that is not associative at all.
std::optional<std::string_view> kind_of_fold(const Instruction& instruction);

// Whether that input is complemented before it is used, as by `andn` and `bic`.
bool complements_input(const Instruction& instruction, int position);
// Whether it is complemented, shifted or rotated, or negated by a condition.
bool distorts_input(const Instruction& instruction, int position);
// Whether a select adds one to that input if it chooses it.
bool increments_choice(const Instruction& instruction, int position);
// Whether a select complements its last input if it chooses it.
bool complements_choice(const Instruction& instruction);

// Arm's `usra` and its kin shift one input and add it to the other.
bool adds_shifted_to(const Instruction& instruction, int position);

}  // namespace portent
