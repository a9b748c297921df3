#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "input/dialect.h"
#include "input/masm/aarch64_operands.h"
#include "input/masm/expression.h"
#include "input/masm/lines.h"
#include "input/masm/operands.h"
#include "input/respell.h"
#include "input/stray_names.h"
#include "input/words.h"

// MSVC's listings (/FA, /FAs, /FAc) and plain MASM. Data segments are left out, which makes their
// symbols external.

namespace portent {
namespace {

// The text before a keyword such as PROC, which may be a whole declaration; "" if there is none.
std::string_view name_before(std::string_view line,
                             std::initializer_list<std::string_view> keywords) {
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = take_word(rest);
    if (std::ranges::count(keywords, word) > 0) return trim({line.begin(), word.begin()});
  }
  return "";
}

// The compiler's tables and indexed globals are offsets from the image's base. The code starts at
// 0, so with a label there each offset equals its address.
constexpr std::string_view kImageBase = ".Ltext_base";

// Some are the compiler's own.
std::string_view usual_mnemonic(std::string_view mnemonic) {
  return mnemonic == "rex_jmp" ? "jmp" : mnemonic == "movsdx" ? "movsd" : mnemonic;
}

// A compiler's own names have that sign too.
bool names_own_address(std::string_view operands) {
  bool found = false;
  rewrite_words(operands, [&](std::string_view word, std::string_view) {
    found |= word == "$";
    return std::string();
  });
  return found;
}

class MasmReader {
 public:
  MasmReader(Source& source, MasmNames& names)
      : source_(source), names_(names), operands_(names, quoter()) {}

  void read_line(const MasmLine& line) {
    source_.line = line.number;
    if (line.objection.empty()) {
      read_statement(line.statement);
    } else if (in_code_) {
      std::string_view rest = line.statement;
      take_label(rest);
      source_.add_fault(line.objection, rest);
    }
    if (!source_.add_comment(line.comment) && line.statement.empty() && !line.comment.empty()) {
      read_source_position(line.comment.substr(1));
    }
  }

  const StrayNames& stray_names() const { return stray_names_; }

 private:
  // "; File C:\src\k.c", then "; Line 3" or "; 3    : s += x[i];".
  void read_source_position(std::string_view comment) {
    const std::string_view first = take_word(comment);
    if (first == "File") source_.compiled_from = {source_.files.number_of(comment), 0};
    const auto line = parse_decimal(first == "Line"            ? comment
                                    : comment.starts_with(':') ? first
                                                               : "");
    if (line) source_.compiled_from.line = *line;
  }

  void read_statement(std::string_view line) {
    if (line.empty()) return;
    std::string_view rest = line;
    const std::string_view first = take_word(rest);
    std::string_view value = rest;
    const std::string_view second = take_word(value);
    if (is_any_of(second, {"segment"})) {
      in_code_ = contains(to_lower(first), "text") || contains(value, "CODE");
    } else if (is_any_of(second, {"ends"}) && !procedure_.empty()) {
      // A procedure goes on behind a segment of data within it.
      in_code_ = true;
    } else if (is_any_of(first, {".code", ".data", ".data?", ".const"})) {
      in_code_ = is_any_of(first, {".code"});
    } else if (is_any_of(second, {"=", "equ", "textequ"})) {
      names_.define(first, value);
    } else if (is_any_of(second, {"proc"})) {
      open_procedure(without_bars(first));
      if (makes_prologues_) save_registers(value, line);
    } else if (is_any_of(first, {"option"}) && contains(to_lower(rest), "prologue")) {
      makes_prologues_ = !contains(to_lower(rest), "none");
    } else if (line.ends_with(" PROC") && !is_declaration(first, second)) {
      open_procedure(without_bars(name_before(line, {"PROC"})));
    } else if (is_any_of(second, {"endp"}) || is_any_of(first, {"endp"}) ||
               line.ends_with(" ENDP")) {
      saved_registers_.clear();
      if (!procedure_.empty()) source_.close_function(std::exchange(procedure_, ""));
    } else if (is_any_of(second, {"label"}) && is_any_of(value, {"near", "proc"})) {
      add_label(first);
    } else if (is_named_code(first, second, value)) {
      add_label(first);
      read_code(trim({second.begin(), line.end()}));
    } else if (in_code_ && !skips_data(line) && !is_declaration(first, second)) {
      read_code(line);
    }
  }

  // Compiler Explorer shows no segments. What has a name is data, as are the lines that continue it
  // outside a procedure.
  bool skips_data(std::string_view line) {
    const std::string_view first = first_word(line);
    if (in_named_data_ && procedure_.empty() &&
        (!data_directive_for(first).empty() || is_any_of(first, {"org"})))
      return true;
    if (source_.options.isa == Isa::X86) {
      in_named_data_ =
          !first.ends_with(':') &&
          (!name_before(line, {"DB", "DW", "DD", "DQ"}).empty() || contains(line, " ORG $+"));
      return in_named_data_;
    }
    const size_t bar = line.starts_with('|') ? line.find('|', 1) : std::string_view::npos;
    const std::string_view word =
        bar == std::string_view::npos ? first : first_word(line.substr(bar + 1));
    in_named_data_ = is_any_of(word, {"dcb", "dcw", "dcfs", "dcfd", "common"}) ||
                     (bar != std::string_view::npos && !data_directive_for(word).empty());
    return in_named_data_;
  }

  // An instruction that the assembler lacks is written as bytes, which may have a name.
  bool is_named_code(std::string_view first, std::string_view second,
                     std::string_view bytes) const {
    const auto is_number = [&](std::string_view each) { return names_.evaluate(each).has_value(); };
    return in_code_ && !procedure_.empty() && std::ranges::all_of(first, is_word_char) &&
           is_any_of(second, {"db"}) && bytes.find_first_of("'\"") == std::string_view::npos &&
           std::ranges::all_of(split(bytes, ","), is_number);
  }

  // "f PROC USES rbx rsi" pushes them, and each `ret` pops them first.
  void save_registers(std::string_view attributes, std::string_view line) {
    while (!attributes.empty() && !is_any_of(take_word(attributes), {"uses"})) continue;
    for (const std::string_view reg : split(attributes.substr(0, attributes.find(',')), " \t")) {
      if (!is_x86_register(reg)) break;
      saved_registers_.push_back(reg);
      source_.add_made(fmt::format("push {}", reg), line);
    }
  }

  static bool is_declaration(std::string_view first, std::string_view second) {
    return (first.starts_with('.') && !first.ends_with(':')) ||
           is_any_of(second, {"ends", "label", "proto"}) ||
           (!data_directive_for(second).empty() && !first.ends_with(':')) ||
           is_any_of(first, {"include", "includelib", "public", "extrn", "extern", "externdef",
                             "title", "ttl", "option", "end", "comm", "org", "assume", "alias",
                             "area", "import", "export"});
  }

  void open_procedure(std::string_view name) {
    in_code_ = true;
    in_named_data_ = false;
    procedure_ = name;
    saved_registers_.clear();
    ++procedures_;
    earlier_labels_.merge(own_labels_);
    own_labels_.clear();
    // The compiler's npad counts on this.
    source_.add(".p2align 4");
    source_.open_function(name);
  }

  void add_label(std::string_view name) {
    in_named_data_ = false;
    own_labels_.insert(names_.spelling(name));
    source_.add_made((name == "@@" ? "1" : symbol(name)) + ":");
  }

  void take_label(std::string_view& line) {
    const std::string_view label = first_word(line);
    if (!label.ends_with(':') && (label != line || !label.starts_with('|'))) return;
    add_label(without_bars(label.substr(0, label.find(':'))));
    take_word(line);
  }

  void read_code(std::string_view line) {
    take_label(line);
    if (line.empty()) return;
    std::string_view operands = line;
    const std::string_view mnemonic = take_mnemonic(operands);
    if (is_any_of(mnemonic, {"ret"})) {
      for (const std::string_view reg : saved_registers_ | std::views::reverse)
        source_.add_made(fmt::format("pop {}", reg), line);
    }
    if (mnemonic == "npad") {
      source_.add_made(fmt::format(".nops {0}, {0}", operands), line);
    } else if (is_any_of(mnemonic, {"align"})) {
      source_.add_made(".balign " + operands_.expression(operands), line);
    } else if (is_any_of(line, {"even"})) {
      source_.add(".balign 2", line);
    } else if (const std::string_view data = data_directive_for(mnemonic); !data.empty()) {
      source_.add_made(respell_intel(fmt::format(
                           "{} {}", data, operands_.expression(with_character_codes(operands)))),
                       line);
    } else if (is_any_of(mnemonic, {"ret", "fatret"}) && operands == "0") {
      source_.add("ret", line);
    } else if (source_.options.isa == Isa::X86) {
      add_x86_instruction(usual_mnemonic(mnemonic), operands, line);
    } else {
      source_.add_made(translate_armasm(mnemonic, operands, quoter()), line);
    }
  }

  void add_x86_instruction(std::string_view mnemonic, std::string_view operands,
                           std::string_view line) {
    if (names_own_address(operands)) source_.add_made(symbol("$") + ":");
    bool names_variable = false;
    for (const std::string_view operand : split_operands(operands)) {
      if (is_branch_mnemonic(mnemonic)) break;
      if (operands_.is_stray_name(operand)) stray_names_.add(operand, source_.line, line);
      names_variable |= !names_.size_of(operand).empty();
    }
    // A register's size comes before that of a variable's declaration.
    if (names_variable) {
      source_.second_readings[source_.statements.size()] =
          source_.keep(operands_.instruction(mnemonic, operands, true));
    }
    source_.add_made(operands_.instruction(mnemonic, operands, false), line);
  }

  SymbolQuoter quoter() const {
    return [this](std::string_view name) { return symbol(name); };
  }

  // Labels belong to their procedure.
  std::string symbol(std::string_view name) const {
    if (name == "$") return fmt::format(".Lline{}", source_.line);
    if (name == "__ImageBase") return quote_symbol(kImageBase);
    name = names_.spelling(name);
    if (!earlier_labels_.contains(name)) return quote_symbol(name);
    return quote_symbol(fmt::format("{}#{}", name, procedures_));
  }

  Source& source_;
  MasmNames& names_;
  MasmOperands operands_;
  StrayNames stray_names_;
  bool in_code_ = true;
  bool in_named_data_ = false;
  bool makes_prologues_ = true;
  std::string_view procedure_;
  std::vector<std::string_view> saved_registers_;
  int procedures_ = 0;
  std::unordered_set<std::string_view> own_labels_;
  std::unordered_set<std::string_view> earlier_labels_;
};

}  // namespace

void read_masm(std::span<const std::string_view> lines, Source& source) {
  source.add_made(fmt::format("{}:", kImageBase));
  MasmNames names;
  MasmReader reader(source, names);
  for (const MasmLine& line : survey_masm(lines, source, names)) reader.read_line(line);
  reader.stray_names().warn(source);
}

}  // namespace portent
