#pragma once

#include <optional>
#include <string>

#include "model/selector.h"

namespace portent {

// Puts mnemonics and operand kinds in lower case. Returns why the selector can accept no
// instruction, if that shows in its words.
std::optional<std::string> check_selector(Selector& selector, Isa isa);

}  // namespace portent
