#pragma once

#include <map>
#include <optional>
#include <string_view>

namespace portent {

// Which sections hold code. That is settled where each is first named.
class NasmSections {
 public:
  // For the operands of `section`. Those of code are numbered from 0, which is .text.
  std::optional<int> number_of_code(std::string_view operands);

 private:
  std::map<std::string_view, std::optional<int>> numbers_ = {{".text", 0}};
};

}  // namespace portent
