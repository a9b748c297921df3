#pragma once

#include <span>
#include <string>
#include <vector>

namespace portent {

// C, C++, Fortran, or assembly for the C preprocessor (.S), going by the file's name.
bool needs_compiler(const std::string& path, std::string_view contents);

struct Compiled {
  // With source lines.
  std::string assembly;
  // With spaces between them.
  std::string flags;
};

// What $CC, $CXX or $FC makes of the file. The compiler's own messages go to standard error. Throws
// Error if it fails.
Compiled compile_to_assembly(const std::string& path, std::span<const std::string> arguments,
                             std::vector<std::string>& warnings);

}  // namespace portent
