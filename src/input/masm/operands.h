#pragma once

#include <string>
#include <string_view>

#include "input/masm/names.h"

namespace portent {

// Translates x86 operands from MASM's syntax to GNU's Intel syntax.
class MasmOperands {
 public:
  MasmOperands(const MasmNames& names, SymbolQuoter quote)
      : names_(names), quote_(std::move(quote)) {}

  // With `sizes_variables`, a variable has the size that it was declared with.
  std::string instruction(std::string_view mnemonic, std::string_view operands,
                          bool sizes_variables) const;
  std::string expression(std::string_view text) const;
  // A whole operand that is taken for a variable, although nothing declares it.
  bool is_stray_name(std::string_view operand) const;

 private:
  std::string quote_compound_names(std::string_view operands, bool is_branch) const;
  std::string translate_word(std::string_view word) const;

  const MasmNames& names_;
  SymbolQuoter quote_;
};

}  // namespace portent
