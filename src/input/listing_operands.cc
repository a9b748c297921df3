#include "input/listing_operands.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "input/respell.h"
#include "input/respell_aarch64.h"
#include "input/words.h"

namespace portent {

std::optional<RowTarget> find_target(std::string_view text, Isa isa) {
  RowTarget target;
  if (const size_t open = text.find('<'); open != std::string_view::npos && text.ends_with('>')) {
    target.name = text.substr(open + 1, text.size() - open - 2);
    text = trim(text.substr(0, open));
  }
  std::string_view operands = text;
  const std::string_view mnemonic = take_mnemonic(operands);
  const bool takes_address = is_branch_mnemonic(mnemonic) ||
                             (isa == Isa::AArch64 && (mnemonic.starts_with("adr") ||
                                                      (mnemonic == "ldr" && !contains(text, "["))));
  if (!takes_address) return std::nullopt;
  const std::string_view last = operands.substr(operands.find_last_of(" \t,") + 1);
  // As in "jmp qword ptr <table>", which names where the target is kept.
  if (last == "ptr") return std::nullopt;
  target.address = parse_hex_number(last);
  target.before = text.substr(0, text.size() - (target.address ? last.size() : 0));
  const bool only_named =
      !target.name.empty() && (last.empty() || (isa == Isa::AArch64 && text.ends_with(',')));
  if (target.address || only_named) return target;
  // perf and otool name a callee, and give no address.
  const bool is_name = !last.empty() && std::ranges::all_of(last, is_word_char) &&
                       !is_x86_register(last) && !is_aarch64_register(last);
  if ((mnemonic == "adrp" && contains(last, "@")) ||
      (!is_name && !contains(last, "@") && !contains(last, "+0x")))
    return std::nullopt;
  if (!is_word_char(operands[0]) || contains(operands, "[")) return std::nullopt;
  return RowTarget{text.substr(0, text.size() - last.size()), std::nullopt, last};
}

std::optional<uint64_t> offset_within(std::string_view function, std::string_view place) {
  // objdump names the code before the first symbol by its distance to that: "main-0xd0".
  if (const size_t sign = function.rfind("-0x"); sign != std::string_view::npos) {
    if (!place.starts_with(function.substr(0, sign + 1))) return std::nullopt;
    const auto start = parse_hex_number(function.substr(sign + 1));
    const auto distance = parse_hex_number(place.substr(sign + 1));
    if (start && distance && *distance <= *start) return *start - *distance;
  }
  if (function.empty() || !place.starts_with(function)) return std::nullopt;
  place.remove_prefix(function.size());
  if (place.empty()) return 0;
  return place.starts_with("+0x") ? parse_hex_number(place.substr(1)) : std::nullopt;
}

std::string listed_symbol(std::string_view name) {
  return quote_symbol(name.starts_with('.') ? fmt::format("at {}", name) : std::string(name));
}

std::string byte_directive(std::span<const uint8_t> bytes) {
  std::string text = ".byte ";
  for (const uint8_t byte : bytes) text.append(std::to_string(byte)).append(",");
  text.pop_back();
  return text;
}

std::string spell_row(std::string_view text, const AssemblyOptions& options) {
  if (options.isa == Isa::AArch64) return respell_aarch64(text).value_or(std::string(text));
  return options.syntax == Syntax::Intel ? respell_intel(text) : std::string(text);
}

std::optional<std::string> with_rip_operand(const ListingRow& row, std::string_view function,
                                            Syntax syntax) {
  const size_t open = row.text.find('<');
  const size_t close = row.text.rfind('>');
  if (open == 0 || open == std::string_view::npos || close == std::string_view::npos ||
      close < open || !is_blank(row.text[open - 1]) || contains(row.text.substr(0, open), "rip") ||
      find_target(row.text, Isa::X86)) {
    return std::nullopt;
  }
  const std::string_view name = row.text.substr(open + 1, close - open - 1);
  // An address that waits for the linker seems to lie within the function.
  const bool unresolved = !row.relocations.empty() || offset_within(function, name) > 0;
  const std::string symbol = unresolved ? "" : quote_symbol(name);
  const std::string operand = syntax == Syntax::Att ? symbol + "(%rip)"
                              : unresolved          ? "[rip]"
                                                    : "[rip+" + symbol + "]";
  std::string text = fmt::format("{}{}", row.text.substr(0, open), row.text.substr(close + 1));
  const size_t gap = std::min(
      {text.find(" ,"), text.find("\t,"), text.find(" {1to"), text.find("\t{1to"), open - 1});
  return text.insert(gap + 1, operand);
}

}  // namespace portent
