#include "input/nasm/sections.h"

#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

// The default differs between object formats, so the name has to tell.
bool nasm_section_holds_code(std::string_view name, std::string_view attributes) {
  for (const std::string_view attribute : split(attributes, " \t='\"")) {
    if (is_any_of(attribute, {"noexec", "nobits", "data", "rdata", "bss"})) return false;
    if (is_any_of(attribute, {"exec", "execute", "code", "text"})) return true;
  }
  const std::string lower = to_lower(name);
  const std::string_view family = std::string_view(lower).substr(0, lower.find_first_of(".$", 1));
  if (family.ends_with("data") || family.ends_with("bss")) return contains(family, "text");
  return contains(lower, "text") || contains(lower, "code") || contains(lower, "exec");
}

}  // namespace

std::optional<int> NasmSections::number_of_code(std::string_view operands) {
  const std::string_view name = take_word(operands);
  const auto [section, is_new] = numbers_.try_emplace(name);
  if (is_new && nasm_section_holds_code(name, operands))
    section->second = static_cast<int>(numbers_.size());
  return section->second;
}

}  // namespace portent
