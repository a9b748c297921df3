#pragma once

#include <span>
#include <vector>

#include "input/source.h"

namespace portent {

// The pieces of a text's code sections that are code only if code runs into them. Both are in the
// order of their addresses.
std::vector<AddressRange> find_data_among_code(const Source& source,
                                               std::span<const AssembledPiece> pieces,
                                               const Image& image);

}  // namespace portent
