#pragma once

#include <cstdint>

#include "isa/image.h"

namespace portent {

// The lowest address above `data` that the image's AArch64 code forms, or else the end of its
// section.
uint64_t next_address_formed(const Image& image, uint64_t data);

}  // namespace portent
