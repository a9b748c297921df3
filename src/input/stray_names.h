#pragma once

#include "input/source.h"

namespace portent {

// On x86 a mistyped register or a placeholder assembles, as memory at an undefined symbol.
class StrayNames {
 public:
  bool is_full() const;
  void add(std::string_view name, int line, std::string_view text);
  // Adds a warning to the source, if there are any.
  void warn(Source& source) const;

 private:
  std::vector<std::string> quoted_;
  int first_line_ = 0;
  std::string_view first_text_;
};

// For those of GNU's dialects, which only the assembler can tell.
void warn_of_stray_names(Source& source, const Assembly& assembly);

}  // namespace portent
