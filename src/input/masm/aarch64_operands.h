#pragma once

#include <string>
#include <string_view>

#include "input/masm/names.h"

// The syntax of MSVC's listings for AArch64.

namespace portent {

// Names that are more than a word stand between bars.
std::string_view without_bars(std::string_view name);

// The instruction in GNU's syntax.
std::string translate_armasm(std::string_view mnemonic, std::string_view operands,
                             const SymbolQuoter& quote);

}  // namespace portent
