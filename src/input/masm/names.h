#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace portent {

// Gives a name as the assembler is to see it, in quotes.
using SymbolQuoter = std::function<std::string(std::string_view name)>;

// What the names of a MASM file stand for. The views point into its text.
class MasmNames {
 public:
  // Hand-written MASM ignores case, but the C that a listing comes from does not.
  void respect_case() { respects_case_ = true; }
  // It makes no typing errors either, though a paste may lack its declarations.
  void note_compiler() { respects_case_ = is_from_compiler_ = true; }
  // A procedure's name is matched only as it is spelt: `F` may end by jumping to another file's
  // `f`.
  void declare(std::string_view name, bool is_procedure = false);
  void declare_variable(std::string_view name, std::string_view size);
  // For EQU, = and TEXTEQU. Throws Error, with no place, if the text has grown absurdly.
  void define(std::string_view name, std::string_view value);
  // For a word that a statement which is not understood may declare.
  void mention(std::string_view word);
  // Only a number can be used before its definition.
  void forget_texts();

  bool knows(std::string_view word) const { return find(word) != nullptr; }
  bool may_know(std::string_view word) const;
  bool is_equate(std::string_view word) const;
  // As the declaration has it.
  std::string_view spelling(std::string_view word) const;
  // "qword", or "" for what is no variable.
  std::string_view size_of(std::string_view word) const;
  // The number or text of an equate, and otherwise the word itself.
  std::string_view value_of(std::string_view word) const;
  std::string with_values(std::string_view text) const;
  std::optional<int64_t> evaluate(std::string_view text) const;

 private:
  struct Name {
    std::string_view spelling;
    std::string_view size;
    std::optional<std::string> value;
    bool is_number = false;
  };

  const Name* find(std::string_view word) const;
  Name& entry(std::string_view name, bool is_procedure = false);

  bool respects_case_ = false;
  bool is_from_compiler_ = false;
  std::unordered_map<std::string_view, Name> names_;
  std::unordered_map<std::string, std::string_view> by_lower_case_;
  std::unordered_set<std::string> mentioned_;
};

// For the "QWORD" or "DQ" that follows a variable's name; "" for any other word.
std::string_view size_of_masm_type(std::string_view type);

}  // namespace portent
