#include "input/nasm/literals.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

// 0 for a letter that names no base.
int base_named_by(char letter) {
  const auto is_in = [&](std::string_view letters) { return contains(letters, {&letter, 1}); };
  if (is_in("hHxX")) return 16;
  if (is_in("dDtT")) return 10;
  if (is_in("oOqQ")) return 8;
  return is_in("bByY") ? 2 : 0;
}

// `text` is what follows a backslash.
char take_nasm_escape(std::string_view& text) {
  constexpr std::string_view kLetters = "abtnvfre'\"`\\?";
  constexpr std::string_view kMeanings = "\a\b\t\n\v\f\r\x1b'\"`\\?";
  if (const size_t at = kLetters.find(text[0]); at != std::string_view::npos) {
    text.remove_prefix(1);
    return kMeanings[at];
  }
  const bool hex = text[0] == 'x';
  const std::string_view digits = hex ? text.substr(1, 2) : text.substr(0, 3);
  unsigned code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 8);
  if (error != std::errc()) fail("the escape \\{} is not supported", text[0]);
  text = {end, text.end()};
  return static_cast<char>(code);
}

template <typename Float, typename Bits>
uint64_t take_float_bits(std::string_view& text) {
  Float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc()) fail("a decimal floating-point number within range is expected");
  text = trim({end, text.end()});
  return std::bit_cast<Bits>(value);
}

}  // namespace

size_t skip_nasm_string(std::string_view text, size_t start) {
  for (size_t i = start + 1; i < text.size(); ++i) {
    if (text[i] == text[start]) return i + 1;
    if (text[i] == '\\' && text[start] == '`') ++i;
  }
  return text.size();
}

std::string_view take_nasm_comment(std::string_view& line) {
  size_t i = 0;
  while (i < line.size() && line[i] != ';')
    i = is_nasm_quote(line[i]) ? skip_nasm_string(line, i) : i + 1;
  const std::string_view comment = line.substr(i);
  line = trim(line.substr(0, i));
  return comment;
}

std::string take_nasm_string(std::string_view& text) {
  const char quote = text[0];
  std::string bytes;
  for (text.remove_prefix(1); !text.empty();) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == quote) {
      text = trim(text);
      return bytes;
    }
    bytes += c == '\\' && quote == '`' && !text.empty() ? take_nasm_escape(text) : c;
  }
  fail("a quotation is not closed");
}

bool is_nasm_number(std::string_view word) {
  if (word.starts_with('$')) word.remove_prefix(1);
  return !word.empty() && is_digit(word[0]);
}

uint64_t parse_nasm_integer(std::string_view word) {
  const bool dollar = word.starts_with('$');
  const int prefix_base = dollar                              ? 16
                          : word.size() > 2 && word[0] == '0' ? base_named_by(word[1])
                                                              : 0;
  const int suffix_base = base_named_by(word.back());
  // The larger base wins: 0b1h is hexadecimal, and so is 0x1b.
  std::string digits(word);
  if (prefix_base > suffix_base) digits.erase(0, dollar ? 1 : 2);
  if (suffix_base > prefix_base) digits.pop_back();
  const int base = prefix_base == suffix_base ? 10 : std::max(prefix_base, suffix_base);
  std::erase(digits, '_');
  uint64_t value = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, base);
  if (error != std::errc() || end != last) fail("'{}' is not a 64-bit integer", word);
  return value;
}

bool starts_with_nasm_float(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word_char));
  const size_t mark = word.find_first_not_of("0123456789");
  return mark != 0 && mark != std::string_view::npos &&
         (word[mark] == '.' ||
          (is_any_of(word.substr(mark, 1), {"e"}) && base_named_by(word.back()) != 16));
}

uint64_t take_nasm_float(std::string_view& text, int bytes) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (bytes == 4) return take_float_bits<float, uint32_t>(text);
  if (bytes == 8) return take_float_bits<double, uint64_t>(text);
  fail("only floating-point numbers of 32 and 64 bits are supported");
}

bool mentions_here(std::string_view text) {
  return contains(text, "$") && std::ranges::count(split(text, " \t,+-*()[]"), "$") > 0;
}

}  // namespace portent
