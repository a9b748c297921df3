#include "input/masm/declarations.h"

#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

// "extern c count:qword, table:byte".
void declare_externals(std::string_view list, MasmNames& names) {
  for (const std::string_view each : split_operands(list)) {
    const std::vector<std::string_view> words = split(each.substr(0, each.find(':')), " \t");
    if (words.empty()) continue;
    const std::string_view type = first_word(each.substr(each.find(':') + 1));
    if (is_any_of(type, {"proc", "near"})) {
      names.declare(words.back(), true);
    } else {
      names.declare_variable(words.back(), size_of_masm_type(type));
    }
  }
}

}  // namespace

void note_masm_declaration(std::string_view statement, MasmNames& names) {
  std::string_view rest = statement;
  const std::string_view name = take_word(rest);
  if (is_any_of(name, {"extern", "extrn", "externdef", "comm"}))
    return declare_externals(rest, names);
  names.mention(name);
  const std::string_view keyword = take_word(rest);
  const bool is_operand =
      rest.starts_with('[') || is_any_of(first_word(rest.substr(0, rest.find('['))), {"ptr"});
  if (is_any_of(keyword, {"=", "equ", "textequ"})) {
    names.define(name, rest);
  } else if (is_any_of(keyword, {"proc", "proto"})) {
    names.declare(name, true);
  } else if (is_any_of(keyword, {"label"})) {
    names.declare_variable(name, size_of_masm_type(rest));
  } else if (!size_of_masm_type(keyword).empty() && !is_operand) {
    names.declare_variable(name, size_of_masm_type(keyword));
  }
}

}  // namespace portent
