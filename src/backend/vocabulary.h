#pragma once

#include <set>
#include <string_view>

#include "isa/isa.h"

// The words that can occur in a Form.
namespace portent {

// A mnemonic, or one of LLVM's opcode names. The first call for an ISA takes some milliseconds.
bool is_instruction_name(Isa isa, std::string_view name);
bool is_extension_name(Isa isa, std::string_view name);
// An extension and all that LLVM switches on with it.
std::set<std::string_view> implied_extensions(Isa isa, std::string_view name);
// Those that imply it, itself included.
std::set<std::string_view> extensions_that_need(Isa isa, std::string_view name);
// With `is_prefix`, whether some kind starts so.
bool is_operand_kind(Isa isa, std::string_view kind, bool is_prefix);

}  // namespace portent
