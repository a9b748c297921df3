#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "input/listing.h"

namespace portent {

bool is_dumpbin_heading(std::string_view line);

// "  0000000000000010: 48 0F AF 07". Other tools indent only a shorter address.
bool is_dumpbin_row(std::string_view line);

// Its line, or 0. Such a row has eight digits.
int first_32_bit_dumpbin_row(std::span<const std::string_view> lines);

// dumpbin shows six bytes on a line. Returns whether `line` holds more of the last row's.
bool append_wrapped_bytes(std::string_view line, std::vector<ListingRow>& rows);

// It shows functions and labels alike, and does not say where a section starts. The rows come with
// both as labels, and in one part.
void find_dumpbin_functions(std::span<ListingRow> rows);

}  // namespace portent
