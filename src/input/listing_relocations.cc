#include "input/listing_relocations.h"

#include <algorithm>
#include <map>

#include "backend/decoder.h"
#include "base/error.h"
#include "base/text.h"
#include "input/listing_operands.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr std::string_view kGuessedRelative = "a relative address";
constexpr std::string_view kGuessedAbsolute = "an absolute address";
constexpr uint64_t kAarch64PageBytes = 4096;
constexpr size_t kFieldBytes = 4;

// The number of a displacement or an immediate in a row's text. It is empty where LLVM leaves out
// a zero.
struct NumberInText {
  size_t begin = 0;
  size_t end = 0;
  int64_t value = 0;
};

std::optional<NumberInText> number_between(std::string_view text, size_t begin, size_t end) {
  std::string digits(text.substr(begin, end - begin));
  std::erase_if(digits, [](char c) { return is_blank(c) || c == '+' || c == '#'; });
  if (digits.empty()) return NumberInText{end, end};
  const bool negative = digits[0] == '-';
  digits.erase(0, negative ? 1 : 0);
  const auto with_sign = [&](auto value) -> std::optional<NumberInText> {
    if (!value) return std::nullopt;
    const auto size = static_cast<uint64_t>(*value);
    return NumberInText{begin, end, static_cast<int64_t>(negative ? -size : size)};
  };
  return digits.starts_with("0x") ? with_sign(parse_hex_number(digits))
                                  : with_sign(parse_decimal(digits));
}

// Nothing if there is no memory operand, or if it names a symbol.
std::optional<NumberInText> x86_displacement(std::string_view text) {
  if (const size_t close = text.find(']'); close != std::string_view::npos) {
    const size_t open = text.rfind('[', close);
    if (open == std::string_view::npos) return std::nullopt;
    const size_t last = std::max(open, text.find_last_of("[+-", close));
    const auto number = number_between(text, last == open ? open + 1 : last, close);
    return number ? number : NumberInText{close, close};
  }
  if (const size_t open = text.find('('); open != std::string_view::npos) {
    return number_between(text, text.find_last_of(" \t,*:", open) + 1, open);
  }
  // "%fs:0x0", "ds:0x0", or a bare address in AT&T syntax.
  std::string_view operands = text;
  take_mnemonic(operands);
  for (const std::string_view operand : split_operands(operands)) {
    if (operand.empty() ||
        (!contains(operand, ":") && !contains(text, "%") && !contains(text, "$")))
      continue;
    const size_t begin = operand.data() - text.data();
    const auto number =
        number_between(text, begin + (operand.find(':') + 1), begin + operand.size());
    if (number) return number;
  }
  return std::nullopt;
}

std::optional<NumberInText> x86_immediate(std::string_view text, Syntax syntax) {
  const size_t mark = syntax == Syntax::Att ? text.find('$') : text.find_last_of(" \t,");
  if (mark == std::string_view::npos) return std::nullopt;
  return number_between(text, mark + 1, std::min(text.size(), text.find(',', mark + 1)));
}

bool is_rip_relative(std::string_view text) {
  return contains(text, "(%rip)") || contains(text, "[rip");
}

// Where a 32-bit displacement lies in the instruction: the byte that changes the address by 2^24
// is its last.
std::optional<size_t> displacement_position(std::vector<uint8_t> bytes) {
  const auto address = [&]() -> std::optional<int64_t> {
    const auto instruction = decode(Isa::X86, bytes, 0);
    if (!instruction || instruction->length != bytes.size()) return std::nullopt;
    if (instruction->memory) return instruction->memory->displacement;
    const bool is_lea = instruction->form->mnemonic == "lea" && instruction->linear;
    return is_lea ? std::optional(instruction->linear->constant) : std::nullopt;
  };
  const auto before = address();
  for (size_t last = kFieldBytes; before && last < bytes.size(); ++last) {
    bytes[last] ^= 1;
    const auto after = address();
    bytes[last] ^= 1;
    if (after && (*after - *before == 1 << 24 || *before - *after == 1 << 24))
      return last + 1 - kFieldBytes;
  }
  return std::nullopt;
}

bool is_relative_type(std::string_view type) {
  return type == kGuessedRelative || contains(type, "PC") || contains(type, "PLT32") ||
         contains(type, "GOTTPOFF") || contains(type, "_TLS") || contains(type, "_REL32") ||
         (type.starts_with("X86_64_RELOC") && !contains(type, "UNSIGNED"));
}

// What to add to the symbol and the field for the address relative to the field. ELF lists it;
// COFF and Mach-O count from the end of the field, or with REL32_n from n bytes after it.
int64_t relative_addend(const RowRelocation& relocation) {
  if (relocation.type.starts_with("R_")) return relocation.addend;
  const size_t suffix = relocation.type.find("REL32_");
  const int further = suffix == std::string_view::npos
                          ? 0
                          : parse_decimal(relocation.type.substr(suffix + 6, 1)).value_or(0);
  return -static_cast<int64_t>(kFieldBytes) - further;
}

// Mach-O names a section where the field already holds the distance to the target.
bool names_macho_section(const RowRelocation& relocation) {
  return relocation.type.starts_with("X86_64_RELOC") &&
         is_any_of(relocation.symbol, {"__text", "__const", "__data", "__bss", "__common",
                                       "__cstring", "__literal4", "__literal8", "__literal16"});
}

// From the symbol to the address that the operand means. `field` is the number that the row shows,
// and `rest` the bytes from the field to the end of the instruction.
std::string relocated_address(const ListingRow& row, const RowRelocation& relocation, int64_t field,
                              uint64_t length, uint64_t rest) {
  const std::string symbol = relocation.symbol.empty()
                                 ? quote_symbol(fmt::format("unresolved on line {}", row.line))
                                 : listed_symbol(relocation.symbol);
  uint64_t offset = field;
  if (relocation.symbol.empty()) {
    offset = 0;
  } else if (names_macho_section(relocation)) {
    offset += row.address.value_or(0) + length;
  } else {
    offset +=
        is_relative_type(relocation.type) ? relative_addend(relocation) + rest : relocation.addend;
  }
  return fmt::format("{}{:+}", symbol, static_cast<int64_t>(offset));
}

std::optional<uint64_t> position_in_row(const ListingRow& row, const RowRelocation& relocation,
                                        uint64_t length) {
  if (!row.address || !relocation.address) return std::nullopt;
  const uint64_t position = *relocation.address - *row.address;
  return position < length && length - position >= kFieldBytes ? std::optional(position)
                                                               : std::nullopt;
}

std::optional<std::string> relocate_x86_bytes(const ListingRow& row) {
  const std::span<const uint8_t> bytes = row.bytes;
  std::vector<std::string> directives;
  size_t done = 0;
  for (const RowRelocation& relocation : row.relocations) {
    const bool wide = bytes.size() == 10 && contains(row.text, "movabs");
    const size_t size = wide ? 8 : kFieldBytes;
    std::optional<uint64_t> position = position_in_row(row, relocation, bytes.size());
    if (!position && done == 0 && !wide) position = displacement_position(row.bytes);
    if (!position && bytes.size() > size) position = bytes.size() - size;
    if (!position || *position < done || *position + size > bytes.size()) continue;
    const auto field = static_cast<int32_t>(
        little_endian({reinterpret_cast<const char*>(&bytes[*position]), kFieldBytes}));
    const uint64_t rest = bytes.size() - *position;
    if (*position > done)
      directives.push_back(byte_directive(bytes.subspan(done, *position - done)));
    const bool relative = is_relative_type(relocation.type) && !wide;
    directives.push_back(fmt::format("{} {}{}", wide ? ".quad" : ".long",
                                     relocated_address(row, relocation, field, bytes.size(), rest),
                                     relative ? fmt::format("-{}-.", rest) : ""));
    done = *position + size;
  }
  if (done == 0) return std::nullopt;
  if (done < bytes.size()) directives.push_back(byte_directive(bytes.subspan(done)));
  return join(directives, "; ");
}

std::optional<std::string> relocate_x86_text(const ListingRow& row, uint64_t length,
                                             const AssemblyOptions& options) {
  const RowRelocation& relocation = row.relocations[0];
  const bool relative = is_relative_type(relocation.type);
  if (relative && !is_rip_relative(row.text)) return std::nullopt;
  const auto position = position_in_row(row, relocation, length);
  const uint64_t rest = position ? length - *position : kFieldBytes;
  const auto immediate = x86_immediate(row.text, options.syntax);
  const auto displacement = x86_displacement(row.text);
  // An immediate comes after a displacement.
  const bool in_immediate =
      !relative && immediate && (!displacement || (position && rest == kFieldBytes));
  const auto number = in_immediate ? immediate : displacement;
  if (!number) return std::nullopt;
  const std::string_view before = row.text.substr(0, number->begin);
  std::string address = relocated_address(row, relocation, number->value, length, rest);
  if (options.syntax == Syntax::Intel && in_immediate) {
    address.insert(0, "offset ");
  } else if (options.syntax == Syntax::Intel && !before.ends_with('[')) {
    address = before.ends_with(':') ? "[" + address + "]" : "+" + address;
  }
  return spell_row(fmt::format("{}{}{}", before, address, row.text.substr(number->end)), options);
}

std::optional<std::string> relocate_aarch64(const ListingRow& row) {
  const RowRelocation& relocation = row.relocations.back();
  const auto address = [&](int64_t field) {
    return relocated_address(row, relocation, field, 0, 0);
  };
  if (const auto target = find_target(row.text, Isa::AArch64)) {
    return fmt::format("{} {}", target->before, address(0));
  }
  const std::string_view type = relocation.type;
  const bool low_bits =
      contains(type, "LO12") || contains(type, "PAGEOFF") || contains(type, "LOW12");
  const bool high_bits = contains(type, "HI12") || contains(type, "HIGH12");
  const std::vector<std::string_view> parts = split(row.text, ",]");
  const bool is_access = row.text.ends_with(']');
  if ((!low_bits && !high_bits) || parts.size() < (is_access ? 2 : 3)) return std::nullopt;
  // COFF keeps the addend in the instruction.
  const auto field =
      parts.size() > 2 ? number_between(parts[2], 0, parts[2].size()) : NumberInText();
  if (!field) return std::nullopt;
  return fmt::format("{},{}, :{}:{}{}", parts[0], parts[1], high_bits ? "tprel_hi12" : "lo12",
                     address(high_bits ? 0 : field->value), is_access ? "]" : "");
}

class RelocationGuesser {
 public:
  RelocationGuesser(Listing& listing, Isa isa) : listing_(listing), isa_(isa) {
    for (const ListingRow& row : listing.rows) {
      if (!row.address) continue;
      AddressRange& code = code_.try_emplace(row.part, AddressRange{*row.address}).first->second;
      code.end = *row.address;
      if (!row.function.empty()) function_starts_.push_back(*row.address);
    }
    std::ranges::sort(function_starts_);
  }

  int guess() {
    int first_line = 0;
    const size_t count = listing_.rows.size();
    for (size_t i = 0; i < count; ++i) {
      ListingRow& row = listing_.rows[i];
      const std::string_view type =
          isa_ == Isa::X86
              ? x86_type(row, i + 1 < count ? listing_.rows[i + 1].address : std::nullopt)
              : aarch64_type(row);
      if (type.empty()) continue;
      row.relocations.push_back({.type = type});
      // A small program's constants do lie on the page of its code.
      if (first_line == 0 && (isa_ == Isa::X86 || listing_.unlinked)) first_line = row.line;
    }
    return first_line;
  }

 private:
  std::string_view x86_type(const ListingRow& row, std::optional<uint64_t> end) const {
    std::string_view operands = row.text;
    const std::string_view mnemonic = take_mnemonic(operands);
    const bool relative = is_rip_relative(row.text);
    if (!relative && (!listing_.unlinked || contains(mnemonic, "nop") ||
                      mnemonic.starts_with("lea") || find_target(row.text, isa_))) {
      return "";
    }
    const auto number = x86_displacement(row.text);
    if (!number || (relative && number->begin == number->end && !contains(row.text, "rip)") &&
                    !contains(row.text, "rip]"))) {
      return "";
    }
    if (relative) {
      return number->value == 0 || (end && points_into_code(row, *end + number->value))
                 ? kGuessedRelative
                 : "";
    }
    if (number->value != 0) return "";
    // No assembler spends four bytes on a displacement that it knows to be zero.
    const bool has_no_base = contains(row.text, "(,");
    const bool is_wide = !contains(row.text, "fs:") && displacement_position(row.bytes);
    return has_no_base || is_wide ? kGuessedAbsolute : "";
  }

  // COFF and Mach-O show the offset from the symbol, which then seems to lead into nearby code.
  bool points_into_code(const ListingRow& row, uint64_t target) const {
    const auto code = code_.find(row.part);
    return listing_.unlinked && code != code_.end() && code->second.contains(target) &&
           !std::ranges::binary_search(function_starts_, target);
  }

  static std::string_view aarch64_type(const ListingRow& row) {
    if (first_word(row.text) != "adrp") return "";
    const auto target = find_target(row.text, Isa::AArch64);
    if (!target || contains(target->name, "@")) return "";
    const uint64_t page = target->address.value_or(0) / kAarch64PageBytes;
    return page == 0 || page == row.address.value_or(0) / kAarch64PageBytes ? kGuessedAbsolute : "";
  }

  Listing& listing_;
  Isa isa_;
  std::map<int, AddressRange> code_;
  std::vector<uint64_t> function_starts_;
};

}  // namespace

std::optional<std::string> relocated_statement(const ListingRow& row, uint64_t length,
                                               const AssemblyOptions& options) {
  if (row.relocations.empty()) return std::nullopt;
  if (options.isa == Isa::AArch64) return relocate_aarch64(row);
  return row.bytes.empty() ? relocate_x86_text(row, length, options) : relocate_x86_bytes(row);
}

int guess_relocations(Listing& listing, const AssemblyOptions& options) {
  const bool listed = std::ranges::any_of(
      listing.rows, [](const ListingRow& row) { return !row.relocations.empty(); });
  return listed ? 0 : RelocationGuesser(listing, options.isa).guess();
}

}  // namespace portent
