#pragma once

#include <string_view>
#include <vector>

#include "isa/form.h"

namespace portent {

// The extensions beyond baseline x86-64 that a form needs, by LLVM's feature names, the most
// specific first. Looks at its mnemonic, operands, encoding, opcode name and register_bits.
std::vector<std::string_view> x86_extensions(const Form& form, bool uses_apx);

}  // namespace portent
