#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "input/masm/names.h"
#include "input/source.h"

namespace portent {

struct MasmLine {
  int number = 0;
  // Joined with the lines that continue it.
  std::string_view statement;
  std::string_view comment;
  // Why the statement cannot be translated, or "".
  std::string_view objection;
};

// MASM's first pass. Leaves out block comments, the bodies of macros and the arms of conditions
// that fail, and tells `names` what the file declares. Throws Error.
std::vector<MasmLine> survey_masm(std::span<const std::string_view> lines, Source& source,
                                  MasmNames& names);

}  // namespace portent
