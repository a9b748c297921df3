#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "input/dialect.h"
#include "input/gnu_directives.h"
#include "input/respell.h"
#include "input/respell_aarch64.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr int kMaxIncludeDepth = 32;
// What an .include costs against the limit even if its file is empty.
constexpr size_t kIncludeOverheadBytes = 4096;

// The length of the label that opens a statement, with its colon, or 0.
size_t label_length(std::string_view text) {
  size_t i = text.starts_with('"') ? skip_string(text, 0) : 0;
  // In a macro, a label may be built from arguments: "\name\()_loop\@:".
  while (i < text.size() && (is_word_char(text[i]) || text[i] == '\\')) {
    i += text.substr(i).starts_with("\\()") ? 3 : 1;
  }
  if (i == 0) return 0;
  while (i < text.size() && is_blank(text[i])) ++i;
  if (i == text.size() || text[i] != ':' || text.substr(i).starts_with("::")) return 0;
  return i + 1;
}

// "Lset3 = Lend-Lstart", which Clang writes into Mach-O's debug sections for each length.
bool measures_labels(std::string_view statement) {
  if (first_word(statement) == ".set") take_word(statement);
  return statement.starts_with("Lset") && contains(statement, "-");
}

// "B::B(int) = B::B(int)", where one constructor stands for another. Its calls become external.
bool sets_demangled_name(std::string_view statement) {
  const bool is_directive = first_word(statement) == ".set";
  const size_t end = statement.find(is_directive ? "," : " = ");
  const std::string_view name = statement.substr(0, end);
  if (end == std::string_view::npos || !contains(name, "::") || !contains(name, "(")) return false;
  // Rust's names have that sign too, behind a word: `Iterator<Item = u8>`.
  const bool is_whole =
      name.ends_with(')') || name.ends_with('&') || name.ends_with(" const") ||
      (contains(name, ")::") && std::ranges::count(name, '<') <= std::ranges::count(name, '>'));
  return is_directive || (is_whole && !statement.starts_with('.') && !statement.ends_with(':'));
}

class GnuReader {
 public:
  GnuReader(const GnuReading& reading, Source& source)
      : reading_(reading),
        source_(source),
        directives_(source),
        intel_(source.options.syntax == Syntax::Intel) {}

  void read(std::span<const std::string_view> lines) {
    for (size_t i = 0; i < lines.size(); ++i) {
      if (include_depth_ == 0) source_.line = source_.line_of(i);
      if (!lines[i].empty()) read_line(lines[i]);
    }
    if (in_block_comment_) fail("{}:{}: the comment is never closed", source_.name, comment_line_);
  }

 private:
  bool x86() const { return source_.options.isa == Isa::X86; }

  bool starts_comment(std::string_view rest, bool statement_is_empty) const {
    if (rest[0] == '/')
      return rest.starts_with("//") || (statement_is_empty && !rest.starts_with("/*"));
    if (rest[0] == ';') {
      const Semicolons& semicolons = reading_.semicolons;
      return !semicolons.separate ||
             std::ranges::binary_search(semicolons.lines_with_remark, source_.line) ||
             parse_comment_marker(rest.substr(0, 256)).has_value();
    }
    if (rest[0] != '#') return false;
    if (statement_is_empty) return true;
    // AArch64 writes #1 for an immediate, and a demangler {lambda()#1}.
    if (!x86()) return rest.size() > 2 && is_blank(rest[1]) && is_letter(rest[2]);
    const size_t end = rest.find_first_not_of("0123456789", 1);
    return end == 1 || end == std::string_view::npos || rest[end] != '}';
  }

  // To the assembler these are comments. So is "# if it is zero", which no #endif follows.
  void note_preprocessor_line(std::string_view comment) {
    const std::string_view rest = trim(comment.substr(1));
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_word_char));
    const bool opens = word == "if" || word == "ifdef" || word == "ifndef";
    // Prose is likelier behind a blank.
    const bool is_sure = opens && (word != "if" || !is_blank(comment[1]));
    if (opens && !condition_.is_sure) condition_ = {source_.line, comment, is_sure};
    if (word != "endif" || condition_.line == 0 || std::exchange(warned_of_condition_, true))
      return;
    source_.warnings.push_back(describe_line(
        source_, condition_.line,
        "the C preprocessor is not run on this input, so the code under every #if and #else is "
        "analysed; give a .S file, or the output of `cc -E`",
        condition_.text));
  }

  // Returns what follows the end of a /* comment */, if that is on this line.
  std::string_view skip_block_comment(std::string_view text) {
    const size_t end = text.find("*/");
    in_block_comment_ = end == std::string_view::npos;
    source_.add_comment(text.substr(0, end));
    return in_block_comment_ ? "" : text.substr(end + 2);
  }

  void read_line(std::string_view line) {
    if (in_block_comment_) line = skip_block_comment(line);
    // The part of the statement before a comment within it.
    std::string head;
    const auto finish = [&](std::string_view text) {
      add_statement(head.empty() ? text
                                 : source_.keep(std::exchange(head, "") + std::string(text)));
    };
    bool empty = true;
    for (size_t i = 0; i < line.size();) {
      const std::string_view rest = line.substr(i);
      if (is_word_char(rest[0]) || is_blank(rest[0])) {
        empty &= is_blank(line[i++]);
      } else if (starts_comment(rest, empty)) {
        finish(line.substr(0, i));
        source_.add_comment(rest);
        if (empty && rest[0] == '#') note_preprocessor_line(rest);
        return;
      } else if (rest.starts_with("/*")) {
        if (!empty) head.append(line.substr(0, i)).append(" ");
        comment_line_ = source_.line;
        line = skip_block_comment(rest.substr(2));
        i = 0;
      } else if (rest[0] == ';' ||
                 (reading_.semicolons.gives_way_to_percents && rest.starts_with("%%"))) {
        finish(line.substr(0, i));
        line = rest.substr(rest[0] == ';' ? 1 : 2);
        i = 0;
        empty = true;
      } else {
        const bool is_character = rest[0] == '\'' && rest.size() > 2 && rest[2] == '\'';
        i = rest[0] == '"' ? skip_string(line, i) : i + (is_character ? 3 : 1);
        empty = false;
      }
    }
    finish(line);
  }

  void add_statement(std::string_view text) {
    text = trim(text);
    if (label_length(text) > 0 || text.ends_with(':')) directives_.note_label(text);
    if (text.starts_with('"') && label_length(text) == text.size() && text.ends_with("\":") &&
        contains(text, "::") && !contains(text, "\\")) {
      add_demangled_label(text.substr(1, text.size() - 3));
      return;
    }
    while (const size_t length = label_length(text)) {
      if (!directives_.in_ignored_section()) source_.add(text.substr(0, length));
      text = trim(text.substr(length));
    }
    if (text.empty() || (directives_.in_ignored_section() && measures_labels(text))) return;
    if (sets_demangled_name(text)) return;
    if (text.ends_with(':')) {
      add_demangled_label(text.substr(0, text.size() - 1));
    } else if (text.starts_with('.')) {
      add_directive(text);
    } else {
      add_instruction(text);
    }
  }

  // Two constructors of a class demangle alike.
  void add_demangled_label(std::string_view name) {
    const int count = ++demangled_labels_[name];
    source_.add_made(
        quote_symbol(count == 1 ? std::string(name) : fmt::format("{} #{}", name, count)) + ":");
  }

  // As its definition spells it: GNU as ignores the case of a macro's name, and LLVM does not.
  std::string_view macro_called_by(std::string_view statement) const {
    if (macros_.empty()) return "";
    const auto found = macros_.find(to_lower(first_word(statement)));
    return found == macros_.end() ? "" : found->second;
  }

  // In Intel syntax LLVM does not know "jmp .+2" or "jmp $+2". A numbered label may be repeated.
  std::string with_own_address_named(std::string_view statement) {
    std::string_view target = statement;
    const std::string_view mnemonic = take_mnemonic(target);
    const std::string_view head = trim(target.substr(0, target.find_first_of("+-")));
    if (!is_branch_mnemonic(mnemonic) || (head != "." && head != "$"))
      return std::string(statement);
    source_.add("98765:");
    return fmt::format("{} 98765b{}", mnemonic, target.substr(1));
  }

  void add_instruction(std::string_view text) {
    directives_.note_instruction(text);
    const std::string_view written = include_depth_ == 0 ? text : "";
    if (const std::string_view macro = macro_called_by(text); !macro.empty()) {
      source_.add_made(fmt::format("{}{}", macro, text.substr(macro.size())), written);
    } else if (x86() && intel_) {
      source_.add_made(respell_intel(with_own_address_named(text)), written);
    } else if (auto other = x86() ? std::nullopt : respell_aarch64(text)) {
      source_.add_made(std::move(*other), written);
    } else {
      source_.add(text, written);
    }
  }

  void add_directive(std::string_view text) {
    std::string_view operands = text;
    const std::string_view name = take_word(operands);
    if (is_any_of(name, {".macro"})) {
      const std::string_view macro = first_word(operands.substr(0, operands.find(',')));
      macros_[to_lower(macro)] = macro;
    }
    if (is_any_of(name, {".include"})) {
      include_text(operands);
    } else if (is_any_of(name, {".incbin"})) {
      include_bytes(operands);
    } else if (is_any_of(name, {".intel_syntax", ".att_syntax"})) {
      intel_ = is_any_of(name, {".intel_syntax"});
      source_.add(intel_ ? ".intel_syntax noprefix" : ".att_syntax");
    } else if (is_any_of(name, {".code16", ".code32"})) {
      constexpr std::string_view kReason = "only 64-bit code can be analysed";
      if (!directives_.may_be_skipped())
        fail("{}", describe_line(source_, source_.line, kReason, text));
      source_.add_fault(kReason, text);
    } else {
      directives_.add(text);
    }
  }

  std::string read_included_file(std::string_view& operands) {
    const std::string name = take_string(operands).value_or("");
    const auto place = fmt::format("{}:{}", source_.name, source_.line);
    if (reading_.include_dirs.empty()) {
      fail("{}: '{}' is read only if its folder is named with -I DIR", place, name);
    }
    for (const std::string& folder : reading_.include_dirs) {
      const std::optional<std::string> path = find_within(folder, name);
      if (!path) continue;
      std::string contents = read_file(*path, kMaxExpansionBytes);
      included_bytes_ += contents.size() + kIncludeOverheadBytes;
      if (included_bytes_ > kMaxExpansionBytes) {
        fail("{}: includes more than the limit of {} MiB", place, kMaxExpansionBytes / kMebibyte);
      }
      return contents;
    }
    fail("{}: '{}' is not within any folder named with -I", place, name);
  }

  void include_text(std::string_view operands) {
    if (include_depth_ == kMaxIncludeDepth) {
      fail("{}:{}: includes are nested more than {} deep", source_.name, source_.line,
           kMaxIncludeDepth);
    }
    const std::string_view text = source_.keep(read_included_file(operands));
    ++include_depth_;
    read(split_lines(text));
    --include_depth_;
  }

  // .incbin "file", skip, count
  void include_bytes(std::string_view operands) {
    const std::string contents = read_included_file(operands);
    const std::vector<std::string_view> numbers = split_operands(trim(operands));
    const auto number = [&](size_t index, size_t otherwise) -> size_t {
      if (index >= numbers.size() || numbers[index].empty()) return otherwise;
      if (numbers[index].starts_with("0x") && parse_hex_number(numbers[index])) {
        return *parse_hex_number(numbers[index]);
      }
      if (const auto value = parse_decimal(numbers[index]); value >= 0) return *value;
      fail("{}:{}: .incbin takes plain numbers, not '{}'", source_.name, source_.line,
           numbers[index]);
    };
    std::string text = ".ascii \"";
    for (const unsigned char byte : std::string_view(contents).substr(
             std::min(number(1, 0), contents.size()), number(2, SIZE_MAX))) {
      text.append({'\\', static_cast<char>('0' + (byte >> 6)),
                   static_cast<char>('0' + (byte >> 3 & 7)), static_cast<char>('0' + (byte & 7))});
    }
    source_.add_made(text + '"', ".incbin");
  }

  const GnuReading& reading_;
  Source& source_;
  GnuDirectives directives_;
  bool intel_;
  bool in_block_comment_ = false;
  int comment_line_ = 0;
  // The first #if, or else the last comment that may be one.
  struct {
    int line = 0;
    std::string_view text;
    bool is_sure = false;
  } condition_;
  bool warned_of_condition_ = false;
  int include_depth_ = 0;
  size_t included_bytes_ = 0;
  std::unordered_map<std::string_view, int> demangled_labels_;
  // By their names in lower case.
  std::unordered_map<std::string, std::string_view> macros_;
};

}  // namespace

void read_gnu(std::span<const std::string_view> lines, const GnuReading& reading, Source& source) {
  GnuReader(reading, source).read(lines);
}

}  // namespace portent
