#include "model/selector_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/name_pattern.h"
#include "backend/schedule_table.h"
#include "backend/vocabulary.h"
#include "base/text.h"

namespace portent {
namespace {

// Braces may give names that do not exist beside those that do.
std::optional<std::string> check_names(std::vector<std::string>& names, Isa isa) {
  const auto is_known = [&](const std::string& name) { return is_instruction_name(isa, name); };
  // A name such as RET may be an opcode's too, so both spellings count.
  for (const std::string& name : std::vector(names)) {
    std::string lower = to_lower(name);
    if (lower != name && is_known(lower)) names.push_back(std::move(lower));
  }
  if (names.empty() || std::ranges::any_of(names, is_known)) return std::nullopt;
  return fmt::format(
      "no instruction is called '{}' in {} disassembly (`portent instr` gives the name in "
      "parentheses)",
      names.front(), isa == Isa::X86 ? "Intel" : "Arm");
}

std::optional<std::string> unknown_operand(std::string_view pattern, Isa isa) {
  for (const std::string_view operand : split(pattern, ", ")) {
    const bool is_known = std::ranges::any_of(split(operand, "|"), [&](std::string_view kind) {
      const bool is_prefix = kind.ends_with('*');
      return kind == "..." ||
             is_operand_kind(isa, kind.substr(0, kind.size() - is_prefix), is_prefix);
    });
    if (!is_known) return fmt::format("'{}' is no kind of operand", operand);
  }
  return std::nullopt;
}

std::optional<std::string> check_operands(std::vector<std::string>& patterns, Isa isa) {
  for (std::string& pattern : patterns) pattern = to_lower(pattern);
  const auto is_void = [&](const std::string& pattern) {
    return unknown_operand(pattern, isa).has_value();
  };
  if (patterns.empty() || !std::ranges::all_of(patterns, is_void)) return std::nullopt;
  return unknown_operand(patterns.front(), isa);
}

std::optional<std::string> check_widths(const Selector& selector) {
  for (const std::vector<int>* widths :
       {&selector.register_bits, &selector.memory_bits, &selector.element_bits}) {
    if (!widths->empty() && std::ranges::all_of(*widths, [](int bits) { return bits % 8 != 0; })) {
      return fmt::format("nothing is {} bits wide", widths->front());
    }
  }
  return std::nullopt;
}

std::optional<std::string> check_selector(Selector& selector, Isa isa) {
  const std::optional<std::string> by_name = check_names(selector.names, isa);
  const std::optional<std::string> by_operands = check_operands(selector.operands, isa);
  return by_name ? by_name : by_operands ? by_operands : check_widths(selector);
}

// A rule with several names still selects the others.
void check_each_name(const ModelValue& rule, Isa isa, std::vector<std::string>& warnings) {
  const ModelValue* match = rule.find("match");
  if (!match) return;
  const std::vector<std::string_view> words = split(match->text(), " \t\r\n");
  for (const std::string_view word : words) {
    const std::string name = to_lower(word);
    if (words.size() > 1 && fits_any(name, "lock rep repe repz repne repnz")) {
      warnings.push_back(fmt::format(
          "{}: the other names are selected with or without '{}'; when = \"{}\" selects the prefix",
          match->place(), word, name == "lock" ? "locked" : "repeated"));
      continue;
    }
    std::vector<std::string> names = expand_names(word);
    if (const std::optional<std::string> reason = check_names(names, isa)) {
      warnings.push_back(fmt::format("{}: {}", match->place(), *reason));
    }
  }
}

// What runs on a resource with no port costs nothing.
void check_table_ports(const ModelValue& file, const CoreDescription& core,
                       std::vector<std::string>& warnings) {
  const ModelValue* section = file.find("llvm");
  if (!section) return;
  const ScheduleTable table(core.identity.isa, core.identity.llvm_cpu);
  const std::vector<TableUnit>& units = table.units();
  if (const ModelValue* ports = section->find("ports")) {
    for (const ModelValue& value : ports->members()) {
      const auto is_named = [&](const TableUnit& unit) {
        return unit.name == value.key() || unit.resource == value.key();
      };
      if (std::ranges::any_of(units, is_named)) continue;
      warnings.push_back(fmt::format("{}: LLVM's table for {} has no resource '{}'", value.place(),
                                     core.identity.llvm_cpu, value.key()));
    }
  }
  const auto mapped = std::ranges::count_if(units, [&](const TableUnit& unit) {
    return core.table_ports.contains(unit.name) ||
           core.table_ports.contains(std::string(unit.resource));
  });
  // Most of those in the tables for Zen are schedulers and groups.
  if (4 * mapped < std::ssize(units)) {
    warnings.push_back(fmt::format(
        "{}: [llvm.ports] gives a port to only {} of the table's {} resources, and work on the "
        "others is dropped",
        section->place(), mapped, units.size()));
  }
}

}  // namespace

std::span<Rule> own_rules(const ModelValue& file, CoreDescription& core) {
  const ModelValue* list = file.find("instructions");
  return std::span(core.rules).last(list ? list->items().size() : 0);
}

void check_selectors(const ModelValue& file, CoreDescription& core) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> warnings;
  const auto check = [&](Selector& selector, const ModelValue& value) {
    const std::optional<std::string> reason = check_selector(selector, core.identity.isa);
    if (reason)
      warnings.push_back(fmt::format("{}: this selects nothing, as {}", value.place(), *reason));
    return !reason;
  };
  check_table_ports(file, core, warnings);
  if (const ModelValue* list = file.find("instructions")) {
    const std::vector<const ModelValue*> values = list->items();
    const std::span<Rule> own = own_rules(file, core);
    for (size_t i = 0; i < own.size(); ++i) {
      if (check(own[i].selector, *values[i]))
        check_each_name(*values[i], core.identity.isa, warnings);
    }
  }
  if (const ModelValue* list = file.find("fusions")) {
    const std::vector<const ModelValue*> values = list->items();
    for (size_t i = 0; i < values.size(); ++i) {
      check(core.fusions[i].first, *values[i]);
      check(core.fusions[i].second, *values[i]);
    }
  }
  if (const ModelValue* section = file.find("extensions")) {
    for (const ModelValue& value : section->members()) {
      if (is_extension_name(core.identity.isa, value.key())) continue;
      warnings.push_back(
          fmt::format("{}: no extension is called '{}'", value.place(), value.key()));
    }
  }
  if (warnings.size() > kMostNamed) {
    warnings[kMostNamed] = fmt::format("and {} more", warnings.size() - kMostNamed);
    warnings.resize(kMostNamed + 1);
  }
  std::string& caveat = core.identity.caveat;
  if (!caveat.empty()) warnings.insert(warnings.begin(), caveat);
  caveat = join(warnings, "; ");
}

}  // namespace portent
