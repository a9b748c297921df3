#include "input/masm/expression.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr int kMaxMasmNesting = 32;
constexpr int kRankOfNot = 3;
constexpr int kRankOfComparison = 4;
constexpr int kRankOfSign = 7;

// The higher binds first; 0 for a word that is no binary operator.
int masm_rank(std::string_view word) {
  if (is_any_of(word, {"or", "xor"})) return 1;
  if (is_any_of(word, {"and"})) return 2;
  if (is_any_of(word, {"eq", "ne", "lt", "le", "gt", "ge"})) return kRankOfComparison;
  if (is_any_of(word, {"+", "-"})) return 5;
  return is_any_of(word, {"*", "/", "mod", "shl", "shr"}) ? 6 : 0;
}

// Truth has all bits set.
int64_t compare_masm(std::string_view sign, int64_t a, int64_t b) {
  const bool holds = a < b   ? is_any_of(sign, {"lt", "le", "ne"})
                     : a > b ? is_any_of(sign, {"gt", "ge", "ne"})
                             : is_any_of(sign, {"eq", "le", "ge"});
  return holds ? -1 : 0;
}

std::optional<int64_t> apply_masm(const std::string& sign, int64_t a, int64_t b) {
  if (masm_rank(sign) == kRankOfComparison) return compare_masm(sign, a, b);
  if (sign == "/" || sign == "mod") {
    if (b == 0 || (a == INT64_MIN && b == -1)) return std::nullopt;
    return sign == "/" ? a / b : a % b;
  }
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  if (sign == "shl" || sign == "shr") {
    return right >= 64 ? 0 : sign == "shl" ? left << right : left >> right;
  }
  if (sign == "+") return left + right;
  if (sign == "-") return left - right;
  if (sign == "*") return left * right;
  return sign == "and" ? a & b : sign == "or" ? a | b : a ^ b;
}

// LOW, HIGH and their kin.
struct MasmPart {
  std::string_view name;
  int first_bit;
  int bits;
};

constexpr MasmPart kMasmParts[] = {{"low", 0, 8},        {"high", 8, 8},   {"lowword", 0, 16},
                                   {"highword", 16, 16}, {"low32", 0, 32}, {"high32", 32, 32}};

class MasmExpressionParser {
 public:
  explicit MasmExpressionParser(std::string_view text) : rest_(trim(text)) {}

  std::optional<int64_t> parse() {
    const std::optional<int64_t> value = operations(1, 0);
    return rest_.empty() ? value : std::nullopt;
  }

 private:
  std::string_view peek() const {
    const size_t word = std::ranges::find_if_not(rest_, is_word_char) - rest_.begin();
    return rest_.substr(0, std::max<size_t>(word, 1));
  }

  std::string_view take() {
    const std::string_view token = peek();
    rest_ = trim(rest_.substr(token.size()));
    return token;
  }

  std::optional<int64_t> operations(int least_rank, int depth) {
    std::optional<int64_t> value = term(depth);
    while (value && masm_rank(peek()) >= least_rank) {
      const std::string sign = to_lower(take());
      const std::optional<int64_t> right = operations(masm_rank(sign) + 1, depth + 1);
      value = right ? apply_masm(sign, *value, *right) : std::nullopt;
    }
    return value;
  }

  std::optional<int64_t> term(int depth) {
    if (rest_.starts_with('\'') || rest_.starts_with('"')) return characters();
    const std::string_view token = take();
    if (token.empty() || depth > kMaxMasmNesting) return std::nullopt;
    if (is_digit(token[0])) return parse_masm_integer(token);
    if (token == "(") {
      const std::optional<int64_t> value = operations(1, depth + 1);
      return take() == ")" ? value : std::nullopt;
    }
    for (const auto& [name, first_bit, bits] : kMasmParts) {
      if (!is_any_of(token, {name})) continue;
      const std::optional<int64_t> whole = term(depth + 1);
      if (!whole) return std::nullopt;
      return (*whole >> first_bit) & ((int64_t{1} << bits) - 1);
    }
    const bool is_not = is_any_of(token, {"not"});
    if (!is_not && token != "-" && token != "+") return std::nullopt;
    const std::optional<int64_t> value = operations(is_not ? kRankOfNot : kRankOfSign, depth + 1);
    if (!value) return std::nullopt;
    return is_not ? ~*value : apply_masm(std::string(token), 0, *value);
  }

  // The first is the highest byte.
  std::optional<int64_t> characters() {
    const char quote = rest_[0];
    rest_.remove_prefix(1);
    const size_t length = rest_.find(quote);
    if (length == 0 || length > sizeof(uint64_t)) return std::nullopt;
    uint64_t value = 0;
    for (const char each : rest_.substr(0, length)) value = value << 8 | static_cast<uint8_t>(each);
    rest_ = trim(rest_.substr(length + 1));
    return value;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<uint64_t> parse_masm_integer(std::string_view word) {
  if (word.empty() || !is_digit(word[0])) return std::nullopt;
  const std::string_view suffix = word.substr(word.size() - 1);
  const int base = is_any_of(suffix, {"h"})        ? 16
                   : is_any_of(suffix, {"o", "q"}) ? 8
                   : is_any_of(suffix, {"b", "y"}) ? 2
                                                   : 10;
  if (base != 10 || is_any_of(suffix, {"d", "t"})) word.remove_suffix(1);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value, base);
  return error == std::errc() && end == word.end() ? std::optional(value) : std::nullopt;
}

std::string with_character_codes(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const bool is_character =
        text.size() >= 3 && (text[0] == '\'' || text[0] == '"') && text[2] == text[0];
    result +=
        is_character ? std::to_string(static_cast<uint8_t>(text[1])) : std::string(1, text[0]);
    text.remove_prefix(is_character ? 3 : 1);
  }
  return result;
}

std::optional<int64_t> evaluate_masm(std::string_view text) {
  return MasmExpressionParser(text).parse();
}

}  // namespace portent
