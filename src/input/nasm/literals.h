#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// NASM's numbers and strings. These throw Error, with no place, for a malformed one.

namespace portent {

constexpr bool is_nasm_quote(char c) { return c == '\'' || c == '"' || c == '`'; }

// The position just past the string whose opening quote is at `start`.
size_t skip_nasm_string(std::string_view text, size_t start);
// Removes the comment after a semicolon from the line, and returns it.
std::string_view take_nasm_comment(std::string_view& line);
// Removes the string at the start of `text`, and returns its bytes.
std::string take_nasm_string(std::string_view& text);

// Whether the word is a number and not a name.
bool is_nasm_number(std::string_view word);
// "010" is ten; "0ffh", "$0ff", "0q17" and "1010_1010b" name their base.
uint64_t parse_nasm_integer(std::string_view word);

// Whether the text starts with a decimal floating-point number, such as "-1.5e3".
bool starts_with_nasm_float(std::string_view text);
// Removes that number, and returns its bits in a format of 4 or 8 bytes.
uint64_t take_nasm_float(std::string_view& text, int bytes);

// Whether it has a "$" for the line's own address.
bool mentions_here(std::string_view text);

}  // namespace portent
