#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.h"

namespace portent {

struct Snippet {
  Isa isa = Isa::X86;
  Syntax syntax = Syntax::Att;
  std::vector<uint8_t> bytes;
  // Undefined symbols that the code refers to. It can be analysed with them, but not run.
  std::vector<std::string> externals;
  // It holds the address of one of its labels, and so runs only where it was assembled.
  bool is_tied_to_address = false;
  std::vector<std::string> warnings;
};

// Assembles instructions separated by `;` or line ends, exactly as written, for address 0. Labels
// and directives are allowed. The ISA and syntax are recognised unless given. Throws Error with
// the statement that does not assemble. May be called from any thread.
Snippet assemble_snippet(std::string_view text, std::optional<Isa> isa = std::nullopt,
                         std::optional<Syntax> syntax = std::nullopt);

}  // namespace portent
