#include "input/hex.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "backend/decoder.h"
#include "base/error.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

// As in "1130:\t48 0f af c0" and GDB's "0x1130 <f+4>:\t0x48". In "48:0f:af" colons part the bytes.
std::string_view without_address(std::string_view line) {
  const size_t colon = line.rfind(':');
  if (colon == std::string_view::npos ||
      line.find_first_of(" \t,;", colon) >= line.find_last_not_of(" \t,;"))
    return line;
  std::string_view place = trim(line.substr(0, colon));
  const bool is_address = parse_hex_number(take_word(place)) &&
                          (place.empty() || (place.starts_with('<') && place.ends_with('>')));
  return is_address ? line.substr(colon + 1) : line;
}

std::vector<std::string_view> hex_words(std::string_view line) {
  return split(without_address(line), " \t,;:\\");
}

void append_bytes(std::string_view line, std::vector<uint8_t>& bytes) {
  for (std::string_view word : hex_words(line)) {
    const size_t prefix = word.find_first_of("xX");
    const bool prefixed = prefix == 0 || (prefix == 1 && word[0] == '0');
    if (prefixed) word.remove_prefix(prefix + 1);
    // "0x1" is a whole byte.
    const size_t step = prefixed && word.size() == 1 ? 1 : 2;
    for (size_t i = 0; i < word.size(); i += step) {
      const std::string_view digits = word.substr(i, step);

      uint8_t byte = 0;
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
        const bool is_ascii = ((digits.front() | digits.back()) & 0x80) == 0;
        if (!is_ascii) fail("the code holds characters other than hexadecimal digits");
        fail("'{}' is not a hexadecimal byte", digits);
      }
      if (digits.size() < step) fail("odd number of hexadecimal digits");
      bytes.push_back(byte);
    }
  }
}

bool is_aarch64_code(std::span<const uint8_t> bytes, bool reversed) {
  std::array<uint8_t, 4> word{};
  for (; bytes.size() >= word.size(); bytes = bytes.subspan(word.size())) {
    std::ranges::copy(bytes.first(word.size()), word.begin());
    if (reversed) std::ranges::reverse(word);
    // Any word whose upper half is 0 is `udf`, and many an instruction on x0 ends in such a half.
    const bool is_undefined = (word[2] | word[3]) == 0 && (word[0] | word[1]) != 0;
    if (is_undefined || !decode(Isa::AArch64, word, 0)) return false;
  }
  return bytes.empty();
}

void reject_aarch64_words(std::span<const uint8_t> bytes) {
  if (!is_aarch64_code(bytes, true) || is_aarch64_code(bytes, false)) return;
  const std::array first{bytes[3], bytes[2], bytes[1], bytes[0]};
  fail(
      "these bytes are not AArch64 code, but seem to be words as objdump prints them; give the "
      "bytes in memory order, lowest first: {} for {}",
      to_hex(first), to_hex(bytes.first(first.size())));
}

}  // namespace

std::vector<uint8_t> parse_hex(std::string_view text, Isa isa) {
  std::vector<uint8_t> bytes;
  bytes.reserve(text.size() / 2);
  for (const std::string_view line : split(text, "\r\n")) append_bytes(line, bytes);
  if (bytes.empty()) fail("no hexadecimal bytes");
  if (isa == Isa::AArch64) reject_aarch64_words(bytes);
  return bytes;
}

bool looks_like_words(std::string_view text, Isa isa) {
  if (isa != Isa::AArch64) return false;
  const std::vector<std::string_view> words = hex_words(text.substr(0, text.find_first_of("\r\n")));
  return !words.empty() && words[0].size() == 10 && to_lower(words[0]).starts_with("0x");
}

std::string to_hex(std::span<const uint8_t> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

}  // namespace portent
