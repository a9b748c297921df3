#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/program.h"

namespace portent {

struct Marker {
  bool begins = false;
  std::string name;
  // Its own bytes; empty for a comment.
  AddressRange range;
  // Of a comment.
  int line = 0;
};

// Reads "OSACA-BEGIN", "LLVM-MCA-END name" and their like. `comment` has lost its opening sign.
std::optional<Marker> parse_comment_marker(std::string_view comment);

// `markers` are in the order of the input. A missing one stands for the section's start or end.
std::vector<MarkedRegion> pair_markers(const Program& program, std::span<const Marker> markers,
                                       std::vector<std::string>& warnings);

// Whether the bytes hold one of IACA's markers or, on AArch64, of OSACA's.
bool has_byte_marker(Isa isa, std::span<const uint8_t> bytes);

// Of the marker that starts at the address, or 0.
uint64_t byte_marker_length(const Image& image, uint64_t address);

// The regions between markers of every kind, in address order.
std::vector<MarkedRegion> marked_regions(const Program& program,
                                         std::vector<std::string>& warnings);

}  // namespace portent
