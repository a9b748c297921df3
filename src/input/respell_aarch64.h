#pragma once

#include <optional>
#include <string>
#include <string_view>

// AArch64 spellings that GNU as or other assemblers take, and LLVM does not.

namespace portent {

// For every instruction: Apple's "x@PAGEOFF" and its like. Nothing if it can stay.
std::optional<std::string> respell_aarch64(std::string_view instruction);

// For an instruction that did not assemble.
std::string respell_aarch64_operands(std::string_view mnemonic, std::string_view operands);

}  // namespace portent
