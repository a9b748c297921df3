#pragma once

#include "model/description.h"
#include "model/document.h"

namespace portent {

// Those of `core` that come from `file` itself, and not from its bases.
std::span<Rule> own_rules(const ModelValue& file, CoreDescription& core);

// Puts the mnemonics and operand kinds of the rules that `file` added to `core` in lower case, and
// names in the caveat those whose words show that they can select nothing, and unknown
// extensions. Such a file still opens,
// since LLVM may have renamed an opcode after it was written.
void check_selectors(const ModelValue& file, CoreDescription& core);

}  // namespace portent
