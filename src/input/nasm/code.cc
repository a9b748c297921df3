#include "input/nasm/code.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "input/nasm/instruction.h"
#include "input/nasm/labels.h"
#include "input/nasm/literals.h"
#include "input/respell.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr int64_t kNop = 0x90;

class NasmCodeWriter {
 public:
  NasmCodeWriter(NasmSymbols& symbols, bool long_nops, Source& source)
      : symbols_(symbols), long_nops_(long_nops), source_(source) {}

  void add(std::span<const NasmLine> lines) {
    int section = 0;
    for (const NasmLine& line : lines) {
      source_.line = line.number;
      if (std::exchange(section, line.section) != line.section)
        source_.add_made(section == 0 ? ".text" : fmt::format(".section .text.{},\"ax\"", section));
      if (!line.label.empty()) source_.add_made(quote_symbol(line.label) + ":");
      try {
        if (!line.statement.empty()) add_statement(line);
      } catch (const Error& error) {
        source_.add_fault(error.what(), line.written);
      }
      source_.add_comment(line.comment);
    }
  }

 private:
  void add_statement(const NasmLine& line) {
    const NasmPlace place{line.scope, nasm_symbol(line.own_label())};
    if (mentions_here(line.statement)) source_.add_made(place.here.text() + ":");
    const NasmLookup lookup = symbols_.lookup_at(place);
    std::string_view rest = line.statement;
    const std::string_view keyword = take_word(rest);
    if (is_any_of(keyword, {"%rep"})) {
      source_.add_made(".rept " + evaluate_nasm(rest, lookup).text(), line.written);
    } else if (is_any_of(keyword, {"%endrep"})) {
      source_.add(".endr", line.written);
    } else if (is_any_of(keyword, {"align", "alignb"})) {
      const int64_t alignment = take_nasm_expression(rest, lookup).number();
      const int64_t byte = take_nasm_sign(rest, ",") ? take_fill_byte(rest, lookup) : kNop;
      const std::string fill = long_nops_ && byte == kNop ? "" : fmt::format(", {}", byte);
      expect_nasm_end(rest);
      source_.add_made(fmt::format(".balign {}{}", alignment, fill), line.written);
    } else if (is_any_of(keyword, {"times"})) {
      const std::string count = take_nasm_expression(rest, lookup).text();
      NasmInstruction repeated = translate(rest, line, lookup);
      source_.add_made(".rept " + count, line.written);
      add_instruction(std::move(repeated), rest);
      source_.add(".endr", line.written);
    } else {
      add_instruction(translate(line.statement, line, lookup), line.written);
    }
  }

  static int64_t take_fill_byte(std::string_view& text, const NasmLookup& lookup) {
    const std::string_view word = take_nasm_name(text);
    if (is_any_of(word, {"db"})) return take_nasm_expression(text, lookup).number();
    if (!is_any_of(word, {"nop", "int3"})) fail("the padding must be nop, int3 or one byte");
    return is_any_of(word, {"nop"}) ? kNop : 0xcc;
  }

  static NasmInstruction translate(std::string_view statement, const NasmLine& line,
                                   const NasmLookup& lookup) {
    std::string_view operands = statement;
    const std::string_view word = take_nasm_name(operands);
    const int unit = nasm_unit_bytes(word);
    if (unit == 0) return translate_nasm_instruction(statement, line.default_relative, lookup);
    const std::string_view directive = data_directive_for(word);
    if (directive.empty()) fail("{} is not supported in code", word);
    return {
        fmt::format("{} {}", directive, join(translate_nasm_data(operands, unit, lookup), ", "))};
  }

  void add_instruction(NasmInstruction instruction, std::string_view written) {
    if (!instruction.with_implied_source.empty()) {
      source_.second_readings[source_.statements.size()] =
          source_.keep(std::move(instruction.with_implied_source));
    }
    source_.add_made(std::move(instruction.text), written);
    source_.statements.back().is_instruction = instruction.has_raw_bytes;
  }

  NasmSymbols& symbols_;
  bool long_nops_;
  Source& source_;
};

}  // namespace

std::string NasmLine::own_label() const { return fmt::format(".Lline{}", serial); }

void add_nasm_code(std::span<const NasmLine> lines, NasmSymbols& symbols, bool long_nops,
                   Source& source) {
  NasmCodeWriter(symbols, long_nops, source).add(lines);
}

}  // namespace portent
