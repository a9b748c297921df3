#include "input/masm/aarch64_operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

// Windows keeps its thread's block in the platform register.
std::string with_register_number(std::string_view word, std::string_view /*after*/) {
  if (is_any_of(word, {"xpr", "wpr"})) return fmt::format("{}18", word[0]);
  if (is_any_of(word, {"xip0", "wip0"})) return fmt::format("{}16", word[0]);
  return is_any_of(word, {"xip1", "wip1"}) ? fmt::format("{}17", word[0]) : std::string(word);
}

bool is_armasm_name(std::string_view operand) {
  return operand.starts_with('|') ||
         (!operand.empty() && !is_digit(operand[0]) && std::ranges::all_of(operand, is_word_char) &&
          !is_aarch64_register(operand) && !is_any_of(operand, {"sp", "fp", "lr"}));
}

// A name in an address or a sum stands for its offset in the page that `adrp` gave.
std::string page_offset(std::string_view name, const SymbolQuoter& quote) {
  return ":lo12:" + quote(without_bars(name));
}

std::string armasm_address(std::string_view address, const SymbolQuoter& quote) {
  const size_t comma = address.find(',');
  if (comma == std::string_view::npos || !address.ends_with(']')) return std::string(address);
  const std::string_view base = address.substr(0, comma);
  std::string_view offset = trim(address.substr(comma + 1, address.size() - comma - 2));
  if (is_armasm_name(offset)) return fmt::format("{}, {}]", base, page_offset(offset, quote));
  // "[x21,w8 uxtw #2]" has no comma before the extension.
  const std::string_view index = take_word(offset);
  if (!is_aarch64_register(index) || offset.empty() || offset.starts_with(','))
    return std::string(address);
  return fmt::format("{}, {}, {}]", base, index, offset);
}

// "cseleq" is "csel" with a last operand "eq". Returns that, or "".
std::string_view take_condition(std::string_view& mnemonic) {
  if (mnemonic.size() < 2) return "";
  const std::string_view stem = mnemonic.substr(0, mnemonic.size() - 2);
  const std::string_view condition = mnemonic.substr(stem.size());
  if (!is_any_of(stem, {"csel", "cset", "csetm", "csinc", "csinv", "csneg", "cinc", "cinv", "cneg",
                        "ccmp", "ccmn", "fcsel", "fccmp", "fccmpe"}) ||
      !is_branch_mnemonic(fmt::format("b{}", condition)))
    return "";
  mnemonic = stem;
  return condition;
}

// A name between bars may hold commas.
std::vector<std::string_view> split_armasm_operands(std::string_view operands) {
  const size_t bar = operands.find('|');
  if (bar == std::string_view::npos) return split_operands(operands);
  std::vector<std::string_view> parts = split_operands(operands.substr(0, bar + 1));
  parts.back() = {parts.back().begin(), operands.end()};
  return parts;
}

}  // namespace

std::string_view without_bars(std::string_view name) {
  const bool barred = name.size() > 2 && name.starts_with('|') && name.ends_with('|');
  return barred ? name.substr(1, name.size() - 2) : name;
}

std::string translate_armasm(std::string_view mnemonic, std::string_view operands,
                             const SymbolQuoter& quote) {
  const std::string numbered = rewrite_words(operands, with_register_number);
  std::vector<std::string> parts;
  for (const std::string_view operand : split_armasm_operands(numbered)) {
    if (operand.starts_with('[')) {
      parts.push_back(armasm_address(operand, quote));
    } else if (is_any_of(mnemonic, {"add"}) && parts.size() == 2 && is_armasm_name(operand)) {
      parts.push_back(page_offset(operand, quote));
    } else {
      parts.push_back(operand.starts_with('|') ? quote(without_bars(operand))
                                               : std::string(operand));
    }
  }
  if (const std::string_view condition = take_condition(mnemonic); !condition.empty())
    parts.emplace_back(condition);
  return fmt::format("{} {}", mnemonic, join(parts, ", "));
}

}  // namespace portent
