#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "input/dialect.h"
#include "input/nasm/code.h"
#include "input/nasm/defines.h"
#include "input/nasm/labels.h"
#include "input/nasm/line_feed.h"
#include "input/nasm/literals.h"
#include "input/nasm/sections.h"
#include "input/nasm/symbols.h"
#include "input/respell.h"
#include "input/words.h"

// NASM and YASM, with constants and repetition but without macros. A first pass finds the symbols,
// since one may be used before it is defined. Data sections are only measured: each becomes an
// external symbol, and its labels offsets from that.

namespace portent {
namespace {

// `nasm -E` spells "align 16" as "times (((16) - (($-$$) % (16))) % (16)) nop", and alignb with
// resb.
std::optional<std::string> as_alignment(std::string_view text) {
  const std::string_view keyword = take_word(text);
  const size_t offset = text.find(") - (($-$$) % (");
  if (!is_any_of(keyword, {"times", "resb"}) || !text.starts_with("(((") ||
      offset == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view bytes = text.substr(3, offset - 3);
  const std::string count = fmt::format("((({0}) - (($-$$) % ({0}))) % ({0}))", bytes);
  if (!text.starts_with(count)) return std::nullopt;
  const std::string_view fill = trim(text.substr(count.size()));
  return fmt::format("align {}{}{}", bytes, fill.empty() ? "" : ", ", fill);
}

class NasmReader {
 public:
  NasmReader(std::span<const std::string_view> lines, Source& source)
      : source_(source), labels_(lines) {}

  void survey_line(std::string_view text) {
    NasmLine line{
        .number = source_.line, .serial = code_.size(), .default_relative = default_relative_};
    line.comment = take_nasm_comment(text);
    line.written = text;
    try {
      if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
      // Without brackets these may be names.
      if (line.written.starts_with('[') &&
          is_any_of(first_word(text), {"warning", "list", "sectalign"}))
        return;
      if (std::optional<std::string> align = as_alignment(text)) text = source_.keep(*align);
      if (text.starts_with('%')) {
        read_preprocessor_line(text, line);
      } else if (text = expand(text);
                 !text.empty() && !read_directive(text, line.written.starts_with('['))) {
        survey_statement(text, line);
      }
    } catch (const Error& error) {
      fail("{}", describe_line(source_, source_.line, error.what(), line.written));
    }
    line.scope = scope_;
    line.section = code_section_;
    if (!line.label.empty() || !line.statement.empty() || !line.comment.empty()) {
      code_.push_back(std::move(line));
    }
  }

  // With the symbols and the %define names that are known so far.
  int64_t number(std::string_view text) {
    text = expand(text);
    const int64_t value = number_now(text);
    expect_nasm_end(text);
    return value;
  }

  void add_code() {
    if (!code_in_data_.empty()) {
      if (std::ranges::all_of(code_, [](const NasmLine& line) { return line.statement.empty(); }))
        fail("{}", code_in_data_);
      source_.warnings.push_back(code_in_data_);
    }
    symbols_.forget_guesses();
    add_nasm_code(code_, symbols_, long_nops_, source_);
  }

 private:
  std::string_view expand(std::string_view text) {
    std::string expanded = defines_.expand(text);
    return expanded == text ? text : trim(source_.keep(std::move(expanded)));
  }

  int64_t number_now(std::string_view& text) {
    const NasmPlace place{scope_, data_ ? *data_ : nasm_symbol("$")};
    return take_nasm_expression(text, symbols_.lookup_at(place)).number();
  }

  void read_preprocessor_line(std::string_view rest, NasmLine& line) {
    const std::string_view whole = rest;
    const std::string_view keyword = take_word(rest);
    if (is_any_of(keyword, {"%define", "%xdefine", "%idefine", "%assign"}) &&
        !contains(first_word(rest), "(") && repeat_depth_ == 0) {
      std::string_view name = take_word(rest);
      if (contains(name, "%[")) name = source_.keep(defines_.paste(name));
      if (is_any_of(keyword, {"%xdefine", "%assign"})) rest = expand(rest);
      std::string value(rest);
      if (is_any_of(keyword, {"%assign"})) {
        value = std::to_string(number_now(rest));
        expect_nasm_end(rest);
      }
      defines_.define(name, std::move(value), is_any_of(keyword, {"%idefine"}));
    } else if (is_any_of(keyword, {"%undef"})) {
      defines_.undefine(rest);
    } else if (is_any_of(keyword, {"%rep", "%endrep"})) {
      repeat_depth_ += is_any_of(keyword, {"%rep"}) ? 1 : -1;
      line.statement = expand(whole);
      if (data_) lose_track_of_data();
    } else if (is_any_of(keyword, {"%use"}) && contains(to_lower(rest), "smartalign")) {
      long_nops_ = true;
    } else if (!is_any_of(keyword, {"%line"})) {
      fail("NASM's macros are not supported; give the output of 'nasm -E' or the object");
    }
  }

  void enter_section(std::string_view operands) {
    const std::string_view name = first_word(operands);
    const std::optional<int> code = sections_.number_of_code(operands);
    code_section_ = code.value_or(code_section_);
    data_ =
        code ? nullptr
             : &data_ends_.try_emplace(name, nasm_symbol(fmt::format("at {}", name))).first->second;
  }

  bool read_directive(std::string_view rest, bool in_brackets) {
    const std::string_view keyword = take_word(rest);
    if (is_any_of(keyword, {"section", "segment"})) {
      if (!in_brackets) usual_section_ = rest;
      enter_section(rest);
    } else if (keyword == "__SECT__" || keyword == "__?SECT?__") {
      enter_section(usual_section_);
    } else if (is_any_of(keyword, {"struc"})) {
      open_structure(rest);
    } else if (is_any_of(keyword, {"endstruc"}) && data_ == &structure_end_) {
      symbols_.define_label(source_.keep(fmt::format("{}_size", structure_)), {"", *data_});
      data_ = data_around_structure_;
    } else if (is_any_of(keyword, {"default"})) {
      if (is_any_of(rest, {"rel", "abs"})) default_relative_ = is_any_of(rest, {"rel"});
    } else if (is_any_of(keyword, {"global"})) {
      for (const std::string_view name : split_operands(rest)) {
        source_.add_made(".globl " + quote_symbol(name.substr(0, name.find(':'))));
      }
    } else if ((is_any_of(keyword, {"bits"}) && rest != "64") ||
               is_any_of(keyword, {"use16", "use32"})) {
      fail("only 64-bit code can be analysed");
    } else if (is_any_of(keyword, {"absolute"})) {
      start_offsets(number(rest));
    } else {
      return is_any_of(keyword, {"bits", "use64", "extern", "cpu", "alignmode", "common", "org"});
    }
    return true;
  }

  // The labels that follow are plain numbers.
  void start_offsets(uint64_t first) {
    if (data_ != &structure_end_) data_around_structure_ = data_;
    structure_end_ = {first};
    data_ = &structure_end_;
  }

  void open_structure(std::string_view operands) {
    structure_ = scope_ = take_nasm_name(operands);
    expect_nasm_end(operands);
    start_offsets(0);
    symbols_.define_label(structure_, {"", *data_});
  }

  void survey_statement(std::string_view text, NasmLine& line) {
    const bool as_written = text == line.written;
    const std::string_view label = labels_.take_label(text);
    std::string_view operands = text;
    if (!label.empty() && is_any_of(take_nasm_name(operands), {"equ"})) {
      if (!data_ && mentions_here(operands)) line.label = line.own_label();
      symbols_.define_constant(label, operands, {scope_, data_ ? *data_ : nasm_symbol(line.label)});
      return;
    }
    if (!label.empty() && !label.starts_with('.')) scope_ = label;
    if (data_) {
      if (!label.empty()) symbols_.define_label(label, {scope_, *data_});
      if (!text.empty()) measure_data(text);
      return;
    }
    if (!label.empty()) line.label = NasmPlace{scope_}.full_name(label);
    line.statement = text;
    if (as_written) {
      line.written = text;
    } else if (!label.empty() && line.written.starts_with(label)) {
      labels_.take_label(line.written);
    }
  }

  void note_code_in_data(std::string_view statement) {
    if (!code_in_data_.empty()) return;
    code_in_data_ = describe_line(
        source_, source_.line, "code in a section of data is left out; mark the section as `exec`",
        statement);
  }

  void measure_data(std::string_view statement) {
    try {
      std::string_view text = statement;
      std::string_view word = take_nasm_name(text);
      uint64_t count = 1;
      if (is_any_of(word, {"times"})) {
        count = number_now(text);
        word = take_nasm_name(text);
      }
      const int unit = nasm_unit_bytes(word);
      const NasmPlace place{scope_, *data_};
      if (is_any_of(word, {"align", "alignb"})) {
        data_->constant += -data_->constant & (static_cast<uint64_t>(number_now(text)) - 1);
      } else if (unit > 0 && is_any_of(word.substr(0, 3), {"res"})) {
        data_->constant += count * unit * number_now(text);
      } else if (unit > 0 && unit <= 8) {
        data_->constant +=
            count * unit * translate_nasm_data(text, unit, symbols_.lookup_at(place)).size();
      } else {
        if (names_register(text)) note_code_in_data(statement);
        lose_track_of_data();
      }
    } catch (const Error&) {
      lose_track_of_data();
    }
  }

  // A distance across this line is then no constant, and an error where code needs one.
  void lose_track_of_data() {
    if (data_ == &structure_end_) fail("the size of this field is not known");
    *data_ = nasm_symbol(fmt::format("at line {}", source_.line));
  }

  Source& source_;
  NasmLabelFinder labels_;
  NasmDefines defines_;
  NasmSymbols symbols_;
  std::vector<NasmLine> code_;
  std::string_view scope_;
  NasmSections sections_;
  int code_section_ = 0;
  // The last that was named without brackets, to which __SECT__ returns.
  std::string_view usual_section_ = ".text";
  // Of its first line.
  std::string code_in_data_;
  // How far each data section has got, and which is current; null in code.
  std::map<std::string_view, NasmValue> data_ends_;
  NasmValue* data_ = nullptr;
  std::string_view structure_;
  NasmValue structure_end_;
  NasmValue* data_around_structure_ = nullptr;
  bool default_relative_ = false;
  bool long_nops_ = false;
  int repeat_depth_ = 0;
};

}  // namespace

void read_nasm(std::span<const std::string_view> lines, Source& source) {
  NasmReader reader(lines, source);
  NasmLineFeed feed(lines, source, [&](std::string_view count) { return reader.number(count); });
  while (const std::optional<std::string_view> line = feed.next()) reader.survey_line(*line);
  reader.add_code();
}

}  // namespace portent
