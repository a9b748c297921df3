#pragma once

#include <string_view>

#include "input/masm/names.h"

namespace portent {

// Tells `names` of the constant, procedure or variables that a statement with no label declares.
void note_masm_declaration(std::string_view statement, MasmNames& names);

}  // namespace portent
