#include "input/dialect.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr int kEnoughVotes = 400;

struct RegisterVotes {
  int att = 0;
  int intel = 0;
  int aarch64 = 0;
  // AArch64 has an sp, a bl and an al too, so these only say which syntax x86 code would be in.
  bool has_shared_name = false;
  // The state of a cipher is often called x0 or v0.
  std::set<std::string_view> own_names;

  int total() const { return att + intel + aarch64; }

  void count(std::string_view operands) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const size_t start = i;
      while (i < operands.size() && is_word_char(operands[i])) ++i;
      const std::string_view word = operands.substr(start, i - start);
      if (word.empty() || own_names.contains(word)) continue;
      if (start > 0 && operands[start - 1] == '%') {
        att += is_x86_register(word) ? 2 : 0;
      } else if (is_aarch64_register(word)) {
        aarch64 += 2;
      } else if (is_any_of(word, {"sp", "bl", "al", "cs"})) {
        has_shared_name |= !is_any_of(word, {"cs"});
      } else if (is_x86_register(word) || is_any_of(word, {"ptr", "dword", "qword"})) {
        intel += 2;
      }
    }
  }
};

// The name that a line gives a meaning, or "".
std::string_view name_defined_by(std::string_view first, std::string_view rest) {
  if (is_any_of(first, {"%define", "%xdefine", "%idefine", ".set", ".equ"}))
    return first_word(rest.substr(0, rest.find(',')));
  if (rest.starts_with('=') || is_any_of(first_word(rest), {"equ", "textequ"})) return first;
  return contains(first, "=") ? first.substr(0, first.find('=')) : "";
}

bool is_masm_line(std::string_view first, std::string_view rest) {
  const std::string_view second = first_word(rest);
  const std::string_view code = trim(rest.substr(0, rest.find(';')));
  // Compiler Explorer puts a whole declaration before PROC.
  return second == "PROC" || code.ends_with(") PROC") || code.ends_with("| PROC") ||
         second == "ENDP" || second == "SEGMENT" || first == "npad" ||
         is_any_of(second, {"endp"}) || is_any_of(first, {".code"}) ||
         ((first.starts_with("$LL") || first.starts_with("$LN")) && contains(first, "@"));
}

bool is_nasm_line(std::string_view first, std::string_view rest) {
  const std::string_view second = first_word(rest);
  // A title such as "Section of the hot loop" has more words.
  const bool is_short = !second.empty() && (second == trim(rest.substr(0, rest.find(';'))) ||
                                            second.starts_with('.') || second.ends_with(','));
  return (is_short && is_any_of(first, {"bits", "[bits", "default", "section", "[section",
                                        "segment", "global", "extern", "align"})) ||
         is_any_of(first, {"times", "db", "dd", "dq", "%define", "%assign", "%macro", "%include",
                           "%rep"}) ||
         is_any_of(second, {"equ", "db", "dd", "dq"}) || contains(rest, "[rel ");
}

bool is_mach_o_line(std::string_view first, std::string_view rest) {
  return is_any_of(first, {".build_version", ".subsections_via_symbols"}) ||
         (first == ".section" && rest.starts_with("__TEXT,"));
}

// Only NASM lets each function have its own ".loop:". GNU's local labels start with ".L".
bool repeats_local_label(std::string_view word, std::set<std::string_view>& seen) {
  return word.starts_with('.') && word.ends_with(':') && !word.starts_with(".L") &&
         !seen.insert(word).second;
}

}  // namespace

GnuComments::GnuComments(std::span<const std::string_view> lines)
    : any_ends_(
          std::ranges::any_of(lines, [](std::string_view line) { return contains(line, "*/"); })) {}

std::string_view GnuComments::code_of(std::string_view line) {
  while (true) {
    if (is_open_) {
      const size_t end = line.find("*/");
      if (end == std::string_view::npos) return "";
      line.remove_prefix(end + 2);
    }
    line = trim(line);
    is_open_ = any_ends_ && line.starts_with("/*");
    if (!is_open_) break;
    line.remove_prefix(2);
  }
  std::string_view code = line;
  for (const std::string_view opening : {"//", "/*", "# ", "##", "\""}) {
    code = code.substr(0, code.find(opening));
  }
  if (code.starts_with('#')) return "";
  // Another kind of comment, or a pasted command, may speak of "src/*.asm".
  const std::string_view rest = line.substr(code.size());
  is_open_ = any_ends_ && rest.starts_with("/*") && !rest.starts_with("/*.") &&
             !contains(rest, "*/") && !contains(code, ";") && !code.empty() &&
             (is_blank(code.back()) || !contains(code, "#"));
  return trim(code);
}

bool names_register(std::string_view operands) {
  RegisterVotes votes;
  votes.count(operands);
  return votes.total() > 0;
}

Dialect recognise_dialect(std::span<const std::string_view> lines, std::optional<Isa> isa) {
  Dialect dialect;
  RegisterVotes votes;
  bool masm = false;
  bool nasm = false;
  bool macro_adds_signs = false;
  bool looks_gnu = false;
  bool repeats_label = false;
  bool has_dollar = false;
  int open_conditions = 0;
  std::set<std::string_view> local_labels;
  GnuComments comments(lines);
  for (const std::string_view line : lines) {
    std::string_view rest = comments.code_of(line);
    looks_gnu |= contains(line.substr(0, line.find(';')), "#");
    if (rest.empty() || rest.starts_with(';')) continue;
    const std::string_view first = take_word(rest);
    masm |= is_masm_line(first, rest);
    nasm |= is_nasm_line(first, rest);
    looks_gnu |=
        (first.starts_with('.') && !first.ends_with(':')) || contains(to_lower(rest), " ptr ");
    repeats_label |= repeats_local_label(first, local_labels);
    dialect.surely_gnu |= is_any_of(first, {".type", ".macro", ".att_syntax"});
    open_conditions += first.starts_with(".if") - (first == ".endif");
    dialect.is_for_apple |= open_conditions == 0 && is_mach_o_line(first, rest);
    has_dollar |= contains(rest.substr(0, rest.find(';')), "$");
    if (is_any_of(first, {".intel_syntax", ".att_syntax"}) && !dialect.syntax) {
      const bool intel =
          votes.total() > 0 ? votes.intel > votes.att : is_any_of(first, {".intel_syntax"});
      dialect.isa = Isa::X86;
      dialect.syntax = intel ? Syntax::Intel : Syntax::Att;
    }
    if (const std::string_view name = name_defined_by(first, rest); is_aarch64_register(name))
      votes.own_names.insert(name);
    if (!first.starts_with('.') || first.ends_with(':') || contains(rest, ";")) votes.count(rest);
    macro_adds_signs |= contains(rest.substr(0, rest.find(';')), "%\\");
    if (first == ".inst" || (masm && first.starts_with('|'))) ++votes.aarch64;
    // Plain Intel syntax may be NASM's, whose first sign can come late.
    const bool may_yet_be_nasm = votes.intel > votes.att + votes.aarch64 && !looks_gnu;
    if (votes.total() > kEnoughVotes && (masm || nasm || !may_yet_be_nasm)) break;
  }
  // With "%\a" in its body, a macro is called with registers that have no sign.
  if (macro_adds_signs) votes.att += std::exchange(votes.intel, 0);
  if (isa == Isa::X86) votes.aarch64 = 0;
  if (!dialect.isa && votes.total() > 0) {
    dialect.isa = votes.aarch64 > votes.att + votes.intel ? Isa::AArch64 : Isa::X86;
    dialect.syntax =
        votes.intel > votes.att && dialect.isa == Isa::X86 ? Syntax::Intel : Syntax::Att;
  }
  if (!dialect.syntax && votes.has_shared_name && !has_dollar) dialect.syntax = Syntax::Intel;
  if (dialect.surely_gnu || votes.att > votes.intel) return dialect;
  nasm |= repeats_label && !looks_gnu;
  if (masm || (nasm && dialect.isa != Isa::AArch64)) {
    dialect.assembler = masm ? Assembler::Masm : Assembler::Nasm;
    dialect.isa = dialect.isa.value_or(Isa::X86);
    dialect.syntax = Syntax::Intel;
  }
  return dialect;
}

AssemblyOptions assembly_options(const Dialect& dialect, const LoadOptions& options) {
  const Isa isa = options.isa.value_or(dialect.isa.value_or(options.likely_isa));
  const Syntax syntax = options.syntax.value_or(dialect.syntax.value_or(Syntax::Att));
  return {isa, isa == Isa::X86 ? syntax : Syntax::Att};
}

}  // namespace portent
