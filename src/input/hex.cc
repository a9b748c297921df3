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

constexpr size_t kShortestAddress = 4;

// As in "1130:\t48 0f af c0" and GDB's "0x1130 <f+4>:\t0x48". In "48:0f:af" colons part the bytes.
std::string_view without_address(std::string_view line) {
  const std::string_view first = first_word(trim(line));
  // A column of text may hold colons too.
  const bool starts_dump = first.size() > kShortestAddress && first.find(':') == first.size() - 1 &&
                           contains(line, "  ");
  const size_t colon = starts_dump ? line.find(':') : line.rfind(':');
  if (colon == std::string_view::npos ||
      line.find_first_of(" \t,;", colon) >= line.find_last_not_of(" \t,;"))
    return line;
  std::string_view place = trim(line.substr(0, colon));
  const bool is_address = parse_hex_number(take_word(place)) &&
                          (place.empty() || (place.starts_with('<') && place.ends_with('>')));
  return is_address ? line.substr(colon + 1) : line;
}

std::vector<std::string_view> hex_words(std::string_view line) { return split(line, " \t,;:\\"); }

// As in hexdump's "00000010  d8 49 ff". Its last line has only the address.
std::optional<uint64_t> address_without_colon(std::string_view line) {
  line = trim(line);
  const std::string_view first = take_word(line);
  const bool is_column = line.empty() || first_word(line).size() == 2;
  return is_column && first.size() >= kShortestAddress ? parse_hex_number(first) : std::nullopt;
}

// As dumps show them beside the bytes, less any blanks.
std::string as_characters(std::span<const uint8_t> bytes) {
  std::string text;
  for (const uint8_t byte : bytes) {
    if (byte != ' ') text += byte > ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
  }
  return text;
}

bool is_text_column(std::string_view rest, std::span<const uint8_t> bytes) {
  std::string shown(rest);
  std::erase_if(shown, is_blank);
  const std::string meant = as_characters(bytes);
  return shown == meant || shown == "|" + meant + "|";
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

// What follows an address may end in a column of text.
void append_row(std::string_view row, std::vector<uint8_t>& bytes) {
  constexpr size_t kLongestText = 160;
  const size_t start = bytes.size();
  for (row = trim(row); !row.empty();) {
    if (bytes.size() > start && row.size() <= kLongestText &&
        is_text_column(row, std::span(bytes).subspan(start)))
      return;
    const size_t gap = std::min(row.find("  "), row.size());
    append_bytes(row.substr(0, gap), bytes);
    row = trim(row.substr(gap));
  }
}

// Code may be grouped like that too, but hardly starts with a zero byte, and does not count bytes.
bool has_column_of_addresses(std::span<const std::string_view> lines) {
  const auto first = address_without_colon(lines[0]);
  std::string_view row = trim(lines[0]);
  const std::string_view word = take_word(row);
  if (!first || row.empty()) return false;
  if (lines.size() == 1) {
    const std::string_view gap(word.end(), row.begin());
    return gap != " " && (word.starts_with("00") || word.starts_with("0x00"));
  }
  std::vector<uint8_t> bytes;
  append_row(row, bytes);
  return trim(lines[1]) == "*" || address_without_colon(lines[1]) == *first + bytes.size();
}

void append_line(std::string_view line, bool starts_with_address, std::vector<uint8_t>& bytes) {
  std::string_view row = without_address(line);
  if (starts_with_address) {
    if (trim(line) == "*") fail("the dump leaves out repeated rows; make it with -v");
    if (!address_without_colon(line)) fail("this row lacks the address that the first has");
    row = trim(line);
    take_word(row);
  }
  if (row.size() == line.size()) {
    append_bytes(line, bytes);
  } else {
    append_row(row, bytes);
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
  std::vector<std::string_view> lines = split(text, "\r\n");
  std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
  std::optional<bool> has_addresses;
  for (const std::string_view line : lines) {
    try {
      if (!has_addresses) has_addresses = has_column_of_addresses(lines);
      append_line(line, *has_addresses, bytes);
    } catch (const Error& error) {
      if (lines.size() == 1) throw;
      fail("line {}: {}", split_lines({text.begin(), line.end()}).size(), error.what());
    }
  }
  if (bytes.empty()) fail("no hexadecimal bytes");
  if (isa == Isa::AArch64) reject_aarch64_words(bytes);
  return bytes;
}

bool looks_like_words(std::string_view text, Isa isa) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const std::string_view row = without_address(line);
  const bool is_dump = row.size() != line.size();
  if (isa != Isa::AArch64 && !is_dump) return false;
  const std::vector<std::string_view> words = hex_words(row);
  return !words.empty() && (is_dump ? words[0].size() > 4 : words[0].size() == 10) &&
         to_lower(words[0]).starts_with("0x");
}

std::string to_hex(std::span<const uint8_t> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

}  // namespace portent
