#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "isa/isa.h"

// Spellings that GNU as, other assemblers or disassemblers use, and LLVM does not take.

namespace portent {

// For every instruction in Intel syntax: "OFFSET FLAT:x", "qword [x]", "0FFh" and their like.
std::string respell_intel(std::string_view instruction);

// "ds jne top" for "jne,pt top", and "cs" for ",pn"; nothing for a statement with no such hint.
std::optional<std::string> with_hint_as_prefix(std::string_view statement);

// A second try for a statement that did not assemble; unchanged if nothing comes to mind.
std::string respell_refused(std::string_view statement, Isa isa);

// "qword" for "qword", "xmmword" for NASM's "oword"; "" for a word that names no size.
std::string_view intel_size_name(std::string_view word);

// ".byte" for "db", and so on; "" for any other word.
std::string_view data_directive_for(std::string_view word);

}  // namespace portent
