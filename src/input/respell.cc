#include "input/respell.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "input/intel_arithmetic.h"
#include "input/respell_aarch64.h"
#include "input/words.h"

namespace portent {
namespace {

void erase_first(std::string& text, std::string_view part) {
  if (const size_t at = text.find(part); at != std::string::npos) text.erase(at, part.size());
}

std::string respell_intel_word(std::string_view word, std::string_view after) {
  if (is_digit(word[0]) && is_any_of(word.substr(word.size() - 1), {"h"}) &&
      parse_hex_number(word.substr(0, word.size() - 1))) {
    return "0x" + std::string(word.substr(0, word.size() - 1));
  }
  const std::string_view size = intel_size_name(word);
  if (size.empty()) return std::string(word);
  if (is_any_of(after.substr(0, 3), {"ptr"})) return std::string(size);
  const bool memory = after.starts_with('[') || is_any_of(after.substr(0, 3), {"fs:", "gs:"});
  return memory ? fmt::format("{} ptr", size) : std::string(word);
}

// The bytes of an element of the result, if the instruction converts one vector to another.
std::optional<int> converted_element_bytes(std::string_view mnemonic) {
  if (!mnemonic.starts_with("vcvt") || contains(mnemonic, "2ps2")) return std::nullopt;
  const std::string_view type = mnemonic.substr(mnemonic.find('2') + 1);
  if (is_any_of(type, {"pd", "qq", "uqq"})) return 8;
  if (is_any_of(type, {"ps", "psx", "dq", "udq"})) return 4;
  return is_any_of(type, {"ph", "phx", "bf16"}) ? std::optional(2) : std::nullopt;
}

// objdump's "vaddps zmm0,zmm1,DWORD BCST [rax]" leaves the count to the width of the registers.
// `keyword` is the position of BCST, and `size` the word before it.
void spell_out_broadcast(std::string& text, size_t keyword, std::string_view size) {
  const std::string lower = to_lower(text);
  const int loaded = size == "qword" ? 8 : size == "dword" ? 4 : 2;
  const int element = converted_element_bytes(first_word(lower)).value_or(loaded);
  const std::string_view registers = std::string_view(lower).substr(0, keyword);
  const int vector = contains(registers, "zmm") ? 64 : contains(registers, "ymm") ? 32 : 16;
  const size_t end = keyword + split_operands(std::string_view(lower).substr(keyword))[0].size();
  if (!contains(lower, "{1to")) text.insert(end, fmt::format("{{1to{}}}", vector / element));
  text.replace(keyword, 4, "ptr");
}

bool starts_with_broadcast(std::string_view text) {
  return is_any_of(text.substr(0, 4), {"bcst"}) && text.size() > 4 && !is_word_char(text[4]);
}

// The end of a demangled name that starts at `start`: "std::vector<int, A>::at(long) const".
size_t demangled_name_end(std::string_view text, size_t start) {
  int depth = 0;
  size_t i = start;
  for (; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    const char c = text[i];
    if (depth == 0 && (rest.starts_with("(%") || rest.starts_with("(,") || c == ',' || c == '+' ||
                       c == '-' || c == '@' || c == '[' || c == ']')) {
      break;
    }
    if (c == '>' && i > 0 && text[i - 1] == '-') continue;
    if (c == '(' || c == '<' || c == '{') ++depth;
    if ((c == ')' || c == '>' || c == '}') && --depth < 0) break;
  }
  return start + trim(text.substr(start, i - start)).size();
}

bool looks_demangled(std::string_view name) {
  return contains(name, "::") || contains(name, " for ") || name.ends_with('>');
}

// Rust's "<Vec<T> as Drop>::drop", as opposed to a comparison or a shift.
bool starts_qualified_path(std::string_view operands, size_t at) {
  const std::string_view before = trim(operands.substr(0, at));
  return operands[at] == '<' &&
         (before.empty() || contains("+,*[$", before.substr(before.size() - 1))) &&
         contains(operands.substr(at), ">::");
}

// Compiler Explorer shows "mov edi, OFFSET FLAT:std::cout".
std::string quote_demangled_operands(std::string_view operands) {
  std::string result;
  for (size_t i = 0; i < operands.size();) {
    size_t end = i;
    while (end < operands.size() && is_word_char(operands[end]) && operands[end] != '$') ++end;
    const std::string_view word = operands.substr(i, end - i);
    const bool starts_name = operands.substr(i).starts_with("(anonymous") ||
                             starts_qualified_path(operands, i) ||
                             (!word.empty() && !is_digit(word[0]) && !is_x86_register(word) &&
                              !is_aarch64_register(word) && intel_size_name(word).empty() &&
                              !is_any_of(word, {"ptr", "offset", "lo12", "got", "got_lo12"}));
    if (starts_name) end = std::max(end, demangled_name_end(operands, i));
    const std::string_view part = operands.substr(i, std::max<size_t>(end - i, 1));
    // A name with no scope, as in "g(int)@GOTPCREL[rip]".
    const std::string_view after = operands.substr(i + part.size());
    const bool has_parameters =
        part.ends_with(')') && part.substr(word.size()).starts_with('(') &&
        (after.starts_with('@') || after.starts_with("[rip") || after.starts_with("(%rip") ||
         (after.starts_with(']') && contains(operands, "[rip")) || contains(result, "OFFSET "));
    result += starts_name && (looks_demangled(part) || has_parameters) ? quote_symbol(part)
                                                                       : std::string(part);
    i += part.size();
  }
  return result;
}

std::string respell_branch(std::string_view mnemonic, std::string_view target) {
  const bool indirect = target.starts_with('*') || contains(to_lower(target), "ptr ");
  if (indirect) return fmt::format("{} {}", mnemonic, quote_demangled_operands(target));
  // Older disassemblers give a direct jump a suffix.
  if (mnemonic.ends_with("jmpq")) mnemonic.remove_suffix(1);
  if (is_any_of(first_word(target), {"short", "near"})) {
    take_word(target);
    return fmt::format("{} {}", mnemonic, target);
  }
  if (target.ends_with("@PLT") || target.ends_with("@plt")) target.remove_suffix(4);
  // A name such as "and" or "rax" is an operator or a register to LLVM's Intel parser.
  const bool is_name = !target.empty() && !target.starts_with('%') && !target.starts_with('"') &&
                       (std::ranges::all_of(target, is_word_char) || contains(target, "(") ||
                        looks_demangled(target)) &&
                       !is_digit(target[0]) && !is_x86_register(target);
  return fmt::format("{} {}", mnemonic, is_name ? quote_symbol(target) : std::string(target));
}

// GNU as takes Intel's names in AT&T syntax too: "movzxb (%rdi), %eax" and "movsxd %eax, %rax".
std::optional<std::string> respell_att_extension(std::string_view mnemonic,
                                                 std::string_view operands) {
  std::string name = to_lower(mnemonic);
  // With no suffix, what is in memory is a byte.
  if ((name == "movzx" || name == "movsx") &&
      (!operands.starts_with('%') || contains(operands, ":")))
    name += 'b';
  const std::string target = to_lower(split_operands(operands).back());
  if (!is_any_of(name, {"movzxb", "movzxw", "movsxb", "movsxw", "movsxl", "movsxd"}) ||
      !target.starts_with('%')) {
    return std::nullopt;
  }
  const bool is_long = target.starts_with("%e") || target.ends_with('d');
  const bool is_quad = target.starts_with("%r") && !target.ends_with('w');
  return fmt::format("{}{}{} {}", name.substr(0, 4), name.back() == 'd' ? 'l' : name.back(),
                     is_long   ? 'l'
                     : is_quad ? 'q'
                               : 'w',
                     operands);
}

// A 32-bit result wraps around, so GNU as takes MD5's "lea 0xd76aa478(%rax,%rbx), %ecx".
std::string with_signed_displacement(std::string_view operands) {
  const std::vector<std::string_view> parts = split_operands(operands);
  const std::string target =
      to_lower(parts.back().starts_with('%') ? parts.back().substr(1) : parts[0]);
  if (!target.starts_with('e') && !target.ends_with('d')) return std::string(operands);
  return rewrite_words(operands, [](std::string_view word, std::string_view) {
    uint64_t value = 0;
    if (is_any_of(word.substr(0, 2), {"0x"})) {
      value = parse_hex_number(word).value_or(0);
    } else if (word[0] != '0') {
      std::from_chars(word.begin(), word.end(), value);
    }
    const bool wraps = value > INT32_MAX && value <= UINT32_MAX;
    return wraps ? fmt::format("({})", static_cast<int32_t>(value)) : std::string(word);
  });
}

// "[fs:40]" is "fs:[40]", and "[rdi]+4" is "[rdi+4]".
std::string with_address_in_brackets(std::string_view operand) {
  std::string text(operand);
  const size_t open = text.find('[');
  const size_t close = text.rfind(']');
  if (open == std::string::npos || close == std::string::npos || close < open) return text;
  const std::string_view after = trim(operand.substr(close + 1));
  if (after.starts_with('+') || after.starts_with('-')) {
    text.insert(std::min(text.find('{', close), text.size()), "]").erase(close, 1);
  }
  if (is_any_of(operand.substr(open + 1, 3), {"fs:", "gs:"}))
    text.erase(open, 1).insert(open + 3, "[");
  return text;
}

std::string respell_x86(std::string_view mnemonic, std::string operands) {
  if (auto extension = respell_att_extension(mnemonic, operands)) return *extension;
  if (contains(operands, "[")) {
    std::vector<std::string> parts;
    for (const std::string_view part : split_operands(operands))
      parts.push_back(with_address_in_brackets(part));
    if (split(join(parts, ","), " \t,") != split(operands, " \t,"))
      return respell_intel_arithmetic(fmt::format("{} {}", mnemonic, join(parts, ", ")));
  }
  if (is_any_of(mnemonic, {"lea", "leal"})) operands = with_signed_displacement(operands);
  // GCC writes "movsx rsi, esi".
  if (is_any_of(mnemonic, {"movsx"})) return "movsxd " + operands;
  // LLVM cannot subtract two symbols here, and the value has no bearing on timing.
  if (is_any_of(mnemonic, {"movabs"}) && contains(operands, "OFFSET")) {
    return fmt::format("movabs {}, {}", split_operands(operands)[0], INT64_MAX);
  }
  // The rounding mode of a conversion from an integer comes before that integer.
  if (auto parts = split_operands(operands); contains(mnemonic, "si2s") && parts.size() == 4) {
    return fmt::format("{} {}, {}, {}, {}", mnemonic, parts[0], parts[1], parts[3], parts[2]);
  }
  // GNU as takes the index size of a gather, or any size where only one is possible.
  const bool has_vector = contains(to_lower(operands), "mm");
  if (has_vector || is_any_of(mnemonic, {"lea"}) || mnemonic.starts_with("prefetch")) {
    operands = rewrite_words(operands, [](std::string_view word, std::string_view) {
      return !intel_size_name(word).empty() || is_any_of(word, {"ptr"}) ? "" : std::string(word);
    });
  }
  bool in_braces = false;
  for (char& c : operands) {
    if (c == '{' || c == '}') in_braces = c == '{';
    if (in_braces && is_letter(c)) c |= 0x20;
  }
  return fmt::format("{} {}", mnemonic, operands);
}

std::string respell_operands(std::string_view statement, Isa isa) {
  std::string_view operands = statement;
  std::string_view mnemonic = take_mnemonic(operands);
  if (is_any_of(mnemonic.substr(0, 4), {"bnd "})) mnemonic.remove_prefix(4);
  // LLVM takes a mnemonic in any case, but not behind a prefix.
  if (isa == Isa::X86 && first_word(mnemonic) != mnemonic && mnemonic != to_lower(mnemonic))
    return fmt::format("{} {}", to_lower(mnemonic), operands);
  if (operands.empty()) return std::string(mnemonic);
  std::string other;
  if (is_branch_mnemonic(mnemonic) && !is_aarch64_register(split_operands(operands)[0])) {
    other = respell_branch(mnemonic, operands);
  } else if (std::string quoted = quote_demangled_operands(operands); quoted != operands) {
    other = fmt::format("{} {}", mnemonic, quoted);
  } else if (isa == Isa::X86 && !mnemonic.starts_with('.')) {
    other = respell_x86(mnemonic, std::string(operands));
  } else if (!mnemonic.starts_with('.')) {
    other = respell_aarch64_operands(mnemonic, operands);
  }
  const bool same = other.empty() || split(other, " \t,") == split(statement, " \t,");
  return same ? std::string(statement) : other;
}

// GNU as needs no closing quote in "cmp $'0, %al".
std::string with_characters_closed(std::string_view statement) {
  std::string text;
  for (size_t i = 0; i < statement.size();) {
    const std::string_view rest = statement.substr(i);
    size_t length = rest[0] == '"' ? skip_string(rest, 0) : 1;
    bool is_open = false;
    if (rest[0] == '\'' && i > 0 && !is_letter(statement[i - 1])) {
      length = rest.starts_with("'\\") ? 3 : 2;
      is_open = length == rest.size() ||
                (length < rest.size() && rest[length] != '\'' && !is_word_char(rest[length]));
      if (length < rest.size() && rest[length] == '\'') ++length;
    }
    text.append(rest.substr(0, length)).append(is_open ? "'" : "");
    i += length;
  }
  return text;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

// GCC writes names in UTF-8 as they are, and LLVM takes them only in quotes. Typographic dashes,
// quotes and spaces are left to be reported.
std::string quote_if_not_ascii(std::string_view word, std::string_view /*after*/) {
  if (is_ascii(word) || contains(word, "\xe2\x80") || contains(word, "\xe2\x88") ||
      contains(word, "\xc2\xa0")) {
    return std::string(word);
  }
  const size_t start = word.starts_with('$') ? 1 : 0;
  const size_t end = std::min(word.find('@'), word.size());
  return fmt::format("{}{}{}", word.substr(0, start), quote_symbol(word.substr(start, end - start)),
                     word.substr(end));
}

}  // namespace

std::string_view intel_size_name(std::string_view word) {
  if (word.size() < 4 || !is_any_of(word.substr(word.size() - 4), {"word", "byte"})) return "";
  static constexpr std::pair<std::string_view, std::string_view> kSizes[] = {
      {"byte", "byte"},       {"word", "word"},     {"dword", "dword"},     {"qword", "qword"},
      {"mmword", "qword"},    {"tbyte", "tbyte"},   {"tword", "tbyte"},     {"oword", "xmmword"},
      {"xmmword", "xmmword"}, {"yword", "ymmword"}, {"ymmword", "ymmword"}, {"zword", "zmmword"},
      {"zmmword", "zmmword"}};
  for (const auto& [spelling, name] : kSizes) {
    if (is_any_of(word, {spelling})) return name;
  }
  return "";
}

std::string_view data_directive_for(std::string_view word) {
  if (is_any_of(word, {"db"})) return ".byte";
  if (is_any_of(word, {"dw"})) return ".short";
  if (is_any_of(word, {"dd", "dcd"})) return ".long";
  return is_any_of(word, {"dq", "dcq"}) ? ".quad" : "";
}

std::string respell_intel(std::string_view instruction) {
  std::string text(instruction);
  erase_first(text, "FLAT:");
  if (contains(text, "offset flat:")) erase_first(text, "flat:");
  // objdump and MASM put no comma before the rounding mode: "zmm5{rn-sae}".
  if (const size_t mode = text.rfind('{', text.find("sae}"));
      contains(text, "sae}") && mode != std::string::npos) {
    const std::string_view before = trim(std::string_view(text).substr(0, mode));
    if (contains(before, ",") && !before.ends_with(',')) text.insert(mode, ",");
  }
  // GCC writes "call [QWORD PTR 8[rax]]".
  if (const size_t open = text.find("[QWORD PTR");
      open != std::string::npos && text.ends_with(']')) {
    text.erase(open, 1).pop_back();
  }
  std::string_view broadcast_size;
  size_t keyword = 0;
  const auto respell_word = [&](std::string_view word, std::string_view after) {
    if (starts_with_broadcast(after) && !intel_size_name(word).empty()) {
      broadcast_size = intel_size_name(word);
      keyword = after.data() - text.data();
    }
    return respell_intel_word(word, after);
  };
  std::string respelt = rewrite_words(text, respell_word);
  if (!broadcast_size.empty()) {
    spell_out_broadcast(text, keyword, broadcast_size);
    respelt = rewrite_words(text, respell_intel_word);
  }
  return respell_intel_arithmetic(std::move(respelt));
}

std::optional<std::string> with_hint_as_prefix(std::string_view statement) {
  std::string_view target = statement;
  const std::string_view mnemonic = take_mnemonic(target);
  const size_t comma = mnemonic.find(',');
  if (comma == std::string_view::npos || !is_branch_mnemonic(mnemonic)) return std::nullopt;
  const std::string_view hint = mnemonic.substr(comma);
  if (!is_any_of(hint, {",pt", ",pn"})) return std::nullopt;
  return fmt::format("{} {} {}", is_any_of(hint, {",pt"}) ? "ds" : "cs", mnemonic.substr(0, comma),
                     target);
}

std::string respell_refused(std::string_view statement, Isa isa) {
  if (std::optional<std::string> prefixed = with_hint_as_prefix(statement)) return *prefixed;
  if (std::string closed = with_characters_closed(statement); closed != statement) return closed;
  const std::string other = respell_operands(statement, isa);
  return is_ascii(other) ? other : rewrite_words(other, quote_if_not_ascii);
}

}  // namespace portent
