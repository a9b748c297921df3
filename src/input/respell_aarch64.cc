#include "input/respell_aarch64.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr std::pair<std::string_view, std::string_view> kOlderThreadLocalSpecifiers[] = {
    {":tlsgd:", ":tlsdesc:"},
    {":tlsgd_lo12:", ":tlsdesc_lo12:"},
    {":tlsldm:", ":tlsdesc:"},
    {":tlsldm_lo12_nc:", ":tlsdesc_lo12:"}};

// "v2.4s[0]" is "v2.s[0]". The dot products' "v2.4b[0]" and "v2.2h[0]" name groups of lanes.
std::string respell_register(std::string_view word, std::string_view after) {
  if (is_any_of(word, {"ip0"})) return "x16";
  if (is_any_of(word, {"ip1"})) return "x17";
  const size_t dot = word.find('.');
  const bool counts_lanes =
      dot != std::string_view::npos && after.starts_with('[') &&
      is_any_of(word.substr(dot + 1), {"8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d"});
  return counts_lanes ? fmt::format("{}{}", word.substr(0, dot + 1), word.back())
                      : std::string(word);
}

// GCC extends the sign of a byte to 64 bits.
std::optional<uint64_t> negative_byte(std::string_view number) {
  if (number.starts_with('#')) number.remove_prefix(1);
  const auto value = number.starts_with("0x") ? parse_hex_number(number)
                                              : std::optional<uint64_t>(parse_decimal(number));
  if (!value || *value < static_cast<uint64_t>(INT8_MIN)) return std::nullopt;
  return *value & 0xff;
}

// Without a '#', LLVM takes only a plain number as the amount: not "ror (32-7)" or "lsl N".
// A macro's argument may bring its own.
std::optional<std::string> with_marked_shift(std::string_view instruction) {
  const size_t comma = instruction.rfind(',');
  if (comma == std::string_view::npos) return std::nullopt;
  const std::string_view last = trim(instruction.substr(comma + 1));
  const std::string_view shift(last.begin(), std::ranges::find_if_not(last, is_word_char));
  const std::string_view amount = trim(last.substr(shift.size()));
  if (amount.empty() || !(amount[0] == '(' || (is_word_char(amount[0]) && !is_digit(amount[0]))) ||
      !is_any_of(shift, {"lsl", "lsr", "asr", "ror", "msl", "uxtb", "uxth", "uxtw", "uxtx", "sxtb",
                         "sxth", "sxtw", "sxtx"})) {
    return std::nullopt;
  }
  return fmt::format("{}, {} #{}", instruction.substr(0, comma), shift, amount);
}

// GNU as takes the bits of a number: "fmov s0, #0x3f800000".
std::optional<double> float_from_bits(std::string_view target, std::string_view number) {
  if (number.starts_with('#')) number.remove_prefix(1);
  const auto bits = number.starts_with("0x") ? parse_hex_number(number) : std::nullopt;
  if (!bits || *bits <= UINT8_MAX) return std::nullopt;
  if (is_any_of(target.substr(0, 1), {"d"}) || target.ends_with('d') || target.ends_with('D'))
    return std::bit_cast<double>(*bits);
  if (*bits > UINT32_MAX) return std::nullopt;
  return std::bit_cast<float>(static_cast<uint32_t>(*bits));
}

}  // namespace

std::optional<std::string> respell_aarch64(std::string_view instruction) {
  // For "uxtw x0, w1" GNU as gives a move, which a core may eliminate, and LLVM a bit-field
  // extract. SVE's uxtw is an instruction of its own.
  if (std::string_view operands = instruction;
      take_word(operands) == "uxtw" && is_any_of(operands.substr(0, 1), {"x", "w"})) {
    return "mov w" + std::string(operands.substr(1));
  }
  if (auto marked = with_marked_shift(instruction)) return marked;
  // An offset into Windows' thread-local data is encoded as one into ELF's.
  if (const size_t at = instruction.find(":secrel_"); at != std::string_view::npos) {
    const bool high = instruction.substr(at).starts_with(":secrel_hi");
    return std::string(instruction).replace(at, std::strlen(":secrel_"), high ? ":tprel_" : ":");
  }
  // LLVM knows only descriptors, not the older calls of __tls_get_addr (-mtls-dialect=trad).
  for (const auto& [older, known] : kOlderThreadLocalSpecifiers) {
    if (const size_t at = instruction.find(older); at != std::string_view::npos)
      return std::string(instruction).replace(at, older.size(), known);
  }
  const size_t at = instruction.rfind('@');
  if (at == 0 || at == std::string_view::npos || !contains(instruction.substr(at), "PAGE"))
    return std::nullopt;
  std::string text(instruction);
  size_t end = at + 1;
  while (end < text.size() && is_letter(text[end])) ++end;
  const bool is_offset = text.substr(at, end - at).ends_with("OFF");
  text.erase(at, end - at);
  if (is_offset) text.insert(text.find_last_of(" \t,", at - 1) + 1, ":lo12:");
  return text;
}

std::string respell_aarch64_operands(std::string_view mnemonic, std::string_view operands) {
  const std::string renamed = rewrite_words(operands, respell_register);
  const std::vector<std::string_view> written = split_operands(renamed);
  std::vector<std::string> parts(written.begin(), written.end());
  if (parts.size() < 2) return fmt::format("{} {}", mnemonic, renamed);

  const std::string name = to_lower(mnemonic);
  std::string& last = parts.back();
  std::string_view amount = written.back();
  const std::string modifier = to_lower(take_word(amount));
  if (name == "movi" || name == "mvni") {
    if (const auto byte = negative_byte(parts[1])) parts[1] = std::to_string(*byte);
  } else if (name == "fmov") {
    if (const auto value = float_from_bits(parts[0], last)) last = fmt::format("#{:.17e}", *value);
  } else if (name.starts_with("fcm") && name != "fcmla" && is_any_of(last, {"#0", "0"})) {
    last = "#0.0";
  } else if (modifier == "mul" && parse_decimal(amount)) {
    last = fmt::format("mul #{}", amount);
  } else if (is_any_of(modifier, {"sxtb", "sxth", "sxtw", "uxtb", "uxth", "uxtw"})) {
    std::string& extended = parts.end()[-2];
    if (is_any_of(extended.substr(0, 1), {"x"})) extended[0] = 'w';
  } else if (const std::vector<std::string_view> address = split(last, "[], #");
             last.starts_with('[') && last.ends_with(']') && address.size() == 2 &&
             address[1] == "0") {
    last = fmt::format("[{}]", address[0]);
  }
  return fmt::format("{} {}", mnemonic, join(parts, ", "));
}

}  // namespace portent
