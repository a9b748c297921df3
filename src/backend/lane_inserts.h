#pragma once

#include <optional>
#include <span>

#include "isa/instruction.h"

namespace portent {

// If the instruction at `first` puts one lane into a vector, and those after it in the loop replace
// all the other lanes before anything uses them: which of its reads is the old vector, of which
// nothing is left.
std::optional<size_t> overwritten_vector_read(std::span<const Instruction> code, size_t first);

}  // namespace portent
