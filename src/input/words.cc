#include "input/words.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace portent {
namespace {

constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }

// "xmm12" is {"xmm", 12, ""}, and "r8d" is {"r", 8, "d"}.
struct NumberedName {
  std::string_view prefix;
  int number = -1;
  std::string_view suffix;
};

NumberedName split_at_number(std::string_view word) {
  const auto* digits = std::ranges::find_if(word, is_digit);
  NumberedName name{{word.begin(), digits}};
  name.suffix = {std::from_chars(digits, word.end(), name.number).ptr, word.end()};
  return name;
}

}  // namespace

std::vector<std::string_view> split_lines(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\n' && text[i] != '\r') continue;
    lines.push_back(text.substr(start, i - start));
    if (text.substr(i).starts_with("\r\n")) ++i;
    start = i + 1;
  }
  if (start < text.size()) lines.push_back(text.substr(start));
  return lines;
}

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> candidates) {
  return std::ranges::any_of(candidates, [&](std::string_view candidate) {
    return std::ranges::equal(word, candidate, {}, lower_case);
  });
}

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
  text = trim(text.substr(word.size()));
  return word;
}

std::string_view first_word(std::string_view text) { return take_word(text); }

std::optional<uint64_t> parse_hex_number(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<int> parse_decimal(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  return value;
}

size_t skip_string(std::string_view text, size_t start) {
  for (size_t i = start + 1; i < text.size(); ++i) {
    if (text[i] == '"') return i + 1;
    if (text[i] == '\\') ++i;
  }
  return text.size();
}

std::optional<std::string> take_string(std::string_view& text) {
  const size_t start = text.find('"');
  if (start == std::string_view::npos) return std::nullopt;
  const size_t end = skip_string(text, start);
  std::string value;
  for (size_t i = start + 1; i + 1 < end; ++i) {
    int octal = 0;
    const std::string_view digits = text.substr(i + 1, 3);
    if (text[i] != '\\') {
      value += text[i];
    } else if (std::from_chars(digits.begin(), digits.end(), octal, 8).ptr == digits.end()) {
      value += static_cast<char>(octal);
      i += digits.size();
    } else {
      value += text[++i];
    }
  }
  text.remove_prefix(end);
  return value;
}

std::string quote_symbol(std::string_view name) {
  std::string quoted = '"' + std::string(name) + '"';
  std::replace_if(
      quoted.begin() + 1, quoted.end() - 1, [](char c) { return c == '"' || c == '\\'; }, '\'');
  return quoted;
}

std::vector<std::string_view> split_operands(std::string_view operands) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const char c = operands[i];
    if (c == '"') i = skip_string(operands, i) - 1;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (c != ',' || depth > 0) continue;
    parts.push_back(trim(operands.substr(start, i - start)));
    start = i + 1;
  }
  if (!operands.empty()) parts.push_back(trim(operands.substr(start)));
  return parts;
}

std::string rewrite_words(std::string_view text, const WordRewriter& rewrite) {
  std::string result;
  text = trim(text);
  for (size_t i = 0; i < text.size();) {
    const size_t start = i;
    if (is_word_char(text[i])) {
      while (i < text.size() && is_word_char(text[i])) ++i;
      result += rewrite(text.substr(start, i - start), trim(text.substr(i)));
    } else {
      i = text[i] == '"' ? skip_string(text, i) : i + 1;
      result += text.substr(start, i - start);
    }
  }
  return result;
}

bool is_x86_register(std::string_view word) {
  if (word.size() < 2 || word.size() > 5) return false;
  const NumberedName name = split_at_number(word);
  if (name.number >= 0) {
    if (is_any_of(name.prefix, {"r"})) {
      return name.number >= 8 && name.number < 32 && is_any_of(name.suffix, {"", "d", "w", "b"});
    }
    return name.number < 32 && name.suffix.empty() &&
           is_any_of(name.prefix, {"xmm", "ymm", "zmm", "mm", "k", "tmm", "st", "cr", "dr"});
  }
  if (word.size() == 3 && is_any_of(word.substr(0, 1), {"r", "e"})) {
    return is_any_of(word.substr(1), {"ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "ip", "iz"});
  }
  return is_any_of(
      word, {"ax", "bx", "cx",  "dx",  "si",  "di",  "bp", "sp", "al", "bl", "cl", "dl", "ah", "bh",
             "ch", "dh", "sil", "dil", "bpl", "spl", "cs", "ds", "es", "fs", "gs", "ss", "st"});
}

bool is_aarch64_register(std::string_view word) {
  const NumberedName name = split_at_number(word);
  if (name.number < 0) return is_any_of(word, {"xzr", "wzr", "wsp"});
  return name.number < 32 && (name.suffix.empty() || name.suffix[0] == '.') &&
         is_any_of(name.prefix, {"x", "w", "v", "z", "q", "d", "s", "h", "b", "p"});
}

bool is_branch_mnemonic(std::string_view word) {
  word = word.substr(word.find_last_of(" \t") + 1);
  return is_any_of(word.substr(0, 1), {"j"}) || is_any_of(word.substr(0, 2), {"b", "b."}) ||
         is_any_of(word.substr(0, 4), {"call", "loop"}) ||
         is_any_of(word, {"bl", "cbz", "cbnz", "tbz", "tbnz", "xbegin"}) ||
         is_any_of(word, {"beq", "bne", "blt", "ble", "bgt", "bge", "bhi", "bls", "bcc", "bcs",
                          "bhs", "blo", "bmi", "bpl", "bvs", "bvc"});
}

std::string_view take_mnemonic(std::string_view& instruction) {
  const std::string_view first = take_word(instruction);
  std::string_view last = first;
  while (!instruction.empty() &&
         is_any_of(last, {"lock",    "rep", "repe",     "repz",     "repne",   "repnz",
                          "notrack", "bnd", "data16",   "addr32",   "rex.w",   "rex64",
                          "cs",      "ds",  "xacquire", "xrelease", "{vex}",   "{vex2}",
                          "{vex3}",  "fs",  "gs",       "{evex}",   "{disp8}", "{disp32}"})) {
    last = take_word(instruction);
  }
  return {first.begin(), last.end()};
}

}  // namespace portent
