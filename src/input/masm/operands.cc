#include "input/masm/operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "input/masm/expression.h"
#include "input/respell.h"
#include "input/words.h"

namespace portent {
namespace {

// Not a number, a register, or a keyword of Intel syntax.
bool is_intel_symbol(std::string_view word) {
  return !is_digit(word[0]) && !is_x86_register(word) && intel_size_name(word).empty() &&
         !is_any_of(word, {"ptr", "offset", "flat", "bcst", "z", "sae", "rn", "rd", "ru", "rz",
                           "shl", "shr", "and", "or", "not"});
}

// Whether the operand names a symbol, which is in quotes by now, and no register.
bool is_plain_symbol_reference(std::string_view operand) {
  bool has_register = false;
  rewrite_words(operand, [&](std::string_view word, std::string_view after) {
    // A mask in braces takes no part in the address.
    has_register |= is_x86_register(word) && !after.starts_with('}');
    return std::string();
  });
  return contains(operand, "\"") && !has_register;
}

// In MASM a bare symbol is a RIP-relative memory operand.
std::string address_symbol(std::string_view operand, std::string_view mnemonic) {
  const size_t quote = operand.find('"');
  const std::string head = to_lower(operand.substr(0, quote));
  const bool sized = contains(head, "ptr") || contains(head, "bcst");
  const bool offset = contains(head, "offset");
  if (!is_plain_symbol_reference(operand) || (is_branch_mnemonic(mnemonic) && !sized) ||
      (offset && !is_any_of(mnemonic, {"lea"}))) {
    return std::string(operand);
  }
  const size_t start = offset ? quote : std::min(quote, operand.find_first_of("(-0123456789"));
  std::string address(operand.substr(start));
  const size_t braces = std::min(address.size(), address.find('{', address.rfind('"')));
  const std::string decoration = address.substr(braces);
  address.resize(braces);
  std::ranges::replace(address, '[', '+');
  std::erase(address, ']');
  std::string size(offset ? "" : operand.substr(0, start));
  std::erase(size, '[');
  return fmt::format("{}[rip+{}]{}", size, address, decoration);
}

// Removes the words that may stand before a name, such as "QWORD PTR" and "OFFSET FLAT:".
void skip_operand_keywords(std::string_view& operand) {
  for (;;) {
    operand = trim(operand);
    const std::string_view word = first_word(operand);
    if (operand.starts_with("FLAT:")) {
      operand.remove_prefix(word.find(':') + 1);
    } else if (!intel_size_name(word).empty() ||
               is_any_of(word,
                         {"ptr", "bcst", "offset", "short", "near", "sectionrel", "imagerel"})) {
      operand.remove_prefix(word.size());
    } else {
      return;
    }
  }
}

// The name that opens an operand, if it is more than one word: "double * arr", which is Compiler
// Explorer's, or "??R<lambda_1>@f". It ends before an index, an offset or the next operand.
std::string_view compound_name(std::string_view operand, bool is_branch) {
  const std::string_view first(operand.begin(), std::ranges::find_if_not(operand, is_word_char));
  const bool opens = first.empty() ? operand.starts_with('<') || operand.starts_with('`')
                                   : is_intel_symbol(first) &&
                                         !is_any_of(first, {"type", "sizeof", "lengthof", "$"});
  if (!opens) return "";
  size_t end = 0;
  for (int depth = 0; end < operand.size(); ++end) {
    const std::string_view sign = operand.substr(end, 1);
    if (!is_branch && depth <= 0 && contains(",+-[{", sign)) break;
    depth += contains("(<`", sign) ? 1 : contains(")>'", sign) ? -1 : 0;
  }
  const std::string_view name = trim(operand.substr(0, end));
  return std::ranges::all_of(name, is_word_char) ? "" : name;
}

// "REAL4 PTR" is "dword PTR".
std::string respell_masm_type(std::string_view word, std::string_view after) {
  const bool is_type =
      is_any_of(after.substr(0, 3), {"ptr"}) || is_any_of(after.substr(0, 4), {"bcst"});
  return std::string(is_type && !size_of_masm_type(word).empty() ? size_of_masm_type(word) : word);
}

}  // namespace

std::string MasmOperands::instruction(std::string_view mnemonic, std::string_view operands,
                                      bool sizes_variables) const {
  const bool is_branch = is_branch_mnemonic(mnemonic);
  if (std::string_view rest = operands;
      is_branch && is_any_of(take_word(rest), {"near"}) && is_any_of(take_word(rest), {"ptr"})) {
    operands = rest;
  }
  const std::string quoted = quote_compound_names(
      rewrite_words(with_character_codes(operands), respell_masm_type), is_branch);
  std::vector<std::string> parts;
  for (const std::string_view operand : split_operands(quoted)) {
    const std::string_view size = sizes_variables || is_branch ? names_.size_of(operand) : "";
    parts.push_back(address_symbol(
        fmt::format("{}{}{}", size, size.empty() ? "" : " ptr ", expression(operand)), mnemonic));
  }
  return respell_intel(fmt::format("{} {}", mnemonic, join(parts, ", ")));
}

std::string MasmOperands::expression(std::string_view text) const {
  const std::string expanded = names_.with_values(text);
  if (const std::optional<int64_t> value = evaluate_masm(expanded)) return std::to_string(*value);
  return rewrite_words(expanded, [this](std::string_view word, std::string_view after) {
    // Elsewhere these are free as names.
    const bool is_operator = is_any_of(word, {"mod", "xor"}) && !after.empty() &&
                             (is_word_char(after[0]) || after[0] == '(');
    return is_operator ? std::string(word) : translate_word(word);
  });
}

bool MasmOperands::is_stray_name(std::string_view operand) const {
  return !operand.empty() && std::ranges::all_of(operand, is_word_char) &&
         is_intel_symbol(operand) && !names_.may_know(operand) &&
         !is_any_of(operand, {"@b", "@f", "$"});
}

std::string MasmOperands::translate_word(std::string_view word) const {
  if (const std::optional<uint64_t> number = parse_masm_integer(word))
    return fmt::format("{:#x}", *number);
  if (is_any_of(word, {"@b", "@f"})) return "1" + to_lower(word.substr(1));
  if (is_any_of(word, {"short"})) return "";
  if (is_any_of(word, {"sectionrel", "imagerel"})) return "offset";
  return is_intel_symbol(word) ? quote_(word) : std::string(word);
}

std::string MasmOperands::quote_compound_names(std::string_view operands, bool is_branch) const {
  std::string text;
  while (!operands.empty()) {
    std::string_view rest = operands;
    skip_operand_keywords(rest);
    if (rest.empty()) break;
    text.append(operands.begin(), rest.begin());
    const bool is_direct_branch = is_branch && !contains(to_lower(text), "ptr");
    const std::string_view name = compound_name(rest, is_direct_branch);
    const bool is_equate = names_.is_equate(name);
    // "count * 4" is arithmetic if count is a constant.
    const bool is_arithmetic = names_.is_equate(name.substr(0, name.find_first_of(" \t*/"))) ||
                               evaluate_masm(names_.with_values(name));
    if (!name.empty() && (is_equate || !is_arithmetic)) {
      text += is_equate ? std::string(names_.value_of(name)) : quote_(name);
      rest.remove_prefix(name.size());
    }
    const size_t next = contains(rest, ",") ? rest.find(',') + 1 : rest.size();
    text += rest.substr(0, next);
    operands = rest.substr(next);
  }
  return text.append(operands);
}

}  // namespace portent
