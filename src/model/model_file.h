#pragma once

#include <string_view>

#include "model/description.h"
#include "model/document.h"

namespace portent {

constexpr int kModelFormatVersion = 1;

// The description in `file`, on top of the built-in files that it extends.
CoreDescription read_model(const ModelValue& file);
// The same, with mnemonics in any case, and with rules that can select nothing named in the caveat.
CoreDescription read_user_model(const ModelValue& file);

// A core known from LLVM's table, with what holds for every core of its ISA.
CoreDescription read_table_only_model(Isa isa, std::string_view cpu);

}  // namespace portent
