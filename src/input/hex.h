#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.h"

namespace portent {

// Takes "4801d8", "48 01 D8", "0x48, 0x01, 0xd8" and "\x48\x01\xd8". A dump may have columns of
// addresses and text. Throws Error for anything else, if there are no bytes, and if they are
// AArch64 code only with each word reversed.
std::vector<uint8_t> parse_hex(std::string_view text, Isa isa = Isa::X86);

// Whether AArch64 code, or a dump, is written as numbers, such as 0x9b007c00, whose lowest byte
// comes last.
bool looks_like_words(std::string_view text, Isa isa);
constexpr const char* kWordOrderWarning =
    "hexadecimal is read in memory order, even after 0x; give the word 0x9b007c00 as 007c009b";

// "4801d8".
std::string to_hex(std::span<const uint8_t> bytes);

}  // namespace portent
