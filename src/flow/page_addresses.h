#pragma once

#include <cstdint>
#include <vector>

#include "isa/image.h"

namespace portent {

// By a piece of AArch64 code.
std::vector<uint64_t> addresses_formed_in(const Image& image, AddressRange code);

// The lowest address above `data` that the image's AArch64 code forms, or else the end of its
// section.
uint64_t next_address_formed(const Image& image, uint64_t data);

}  // namespace portent
