#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// MASM's numbers and the ranks of its operators are not GNU's, so constants are evaluated here.

namespace portent {

// "010" is ten; "0FFh", "17o" and "101b" name their base. Nothing for any other word.
std::optional<uint64_t> parse_masm_integer(std::string_view word);

// "cmp al, '0'" is "cmp al, 48".
std::string with_character_codes(std::string_view text);

// Nothing unless the whole text is made of numbers and operators.
std::optional<int64_t> evaluate_masm(std::string_view text);

}  // namespace portent
