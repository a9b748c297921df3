#include "input/stray_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr size_t kMaxStrayNamesShown = 5;

// Those that are not declared either, and whose absolute address the code holds.
std::set<std::string_view> undefined_absolute_names(const Source& source,
                                                    const Assembly& assembly) {
  std::set<std::string_view> absolute;
  for (const Relocation& relocation : assembly.image.relocations) {
    if (!relocation.relative) absolute.insert(relocation.symbol.name);
  }
  std::set<std::string_view> names;
  for (const std::string_view name : assembly.externals) {
    if (absolute.contains(name) && !source.declared.contains(name)) names.insert(name);
  }
  return names;
}

}  // namespace

bool StrayNames::is_full() const { return quoted_.size() >= kMaxStrayNamesShown; }

void StrayNames::add(std::string_view name, int line, std::string_view text) {
  if (quoted_.empty()) {
    first_line_ = line;
    first_text_ = text;
  }
  std::string quoted = fmt::format("'{}'", name);
  if (!is_full() && std::ranges::count(quoted_, quoted) == 0) quoted_.push_back(std::move(quoted));
}

void StrayNames::warn(Source& source) const {
  if (quoted_.empty()) return;
  const std::string_view problem =
      quoted_.size() == 1
          ? "is not a register or a defined symbol, and is taken for a variable in memory"
          : "are not registers or defined symbols, and are taken for variables in memory";
  source.warnings.push_back(describe_line(
      source, first_line_, fmt::format("{} {}", join_as_prose(quoted_), problem), first_text_));
}

void warn_of_stray_names(Source& source, const Assembly& assembly) {
  if (source.options.isa != Isa::X86) return;
  std::set<std::string_view> suspects = undefined_absolute_names(source, assembly);
  // Compilers write a bare name in AT&T syntax, but give it a size or brackets in Intel's.
  if (source.options.syntax == Syntax::Att)
    std::erase_if(suspects, [&](std::string_view name) {
      return source.is_compiled || !is_x86_register(name);
    });
  StrayNames names;
  for (const SourceStatement& statement : source.statements) {
    if (suspects.empty() || names.is_full()) break;
    std::string_view operands = statement.text;
    if (operands.starts_with('.') || is_branch_mnemonic(take_mnemonic(operands))) continue;
    for (const std::string_view operand : split_operands(operands)) {
      const std::string_view name = trim(operand.substr(0, operand.find('{')));
      if (suspects.erase(name) == 0) continue;
      names.add(name, statement.line,
                statement.written.empty() ? statement.text : statement.written);
    }
  }
  names.warn(source);
}

}  // namespace portent
