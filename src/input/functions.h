#pragma once

#include "isa/image.h"

namespace portent {

// Gives a range to each function that has none, and makes functions of the code that belongs to
// none. Such code is divided at the labels and call targets that no branch runs across.
void complete_functions(Image& image);

// One that a programmer gave it, unlike ".L3".
bool has_own_name(const Image& image, uint64_t address);

}  // namespace portent
