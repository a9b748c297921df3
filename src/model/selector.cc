#include "model/selector.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace portent {
namespace {

// In the order of Trait, Encoding and Operation, then the facts that facts_of() derives.
constexpr std::string_view kFactNames[] = {
    "same_sources", "self_move", "zero_source", "indexed", "scaled_index", "three_part_address",
    "pc_relative", "masked", "broadcast", "locked", "repeated", "high_byte",
    "length_changing_prefix", "wide_immediate", "shifted", "write_back", "two_constants",
    //
    "plain", "sse", "vex", "evex", "x87", "mmx", "neon", "sve",
    //
    "other", "nop", "move", "add", "logic", "shift", "compare", "select", "multiply",
    "multiply_add", "divide", "square_root", "convert", "shuffle", "address", "branch", "prefetch",
    "system",
    //
    "memory", "load", "store", "scattered", "vector", "floating_point", "packed", "immediate",
    "updates_operand", "merges", "stack", "base_and_index"};
constexpr int kFirstEncodingFact = 17;
constexpr int kFirstOperationFact = 25;
constexpr int kFirstDerivedFact = 43;
static_assert(static_cast<int>(Trait::TwoConstants) + 1 == kFirstEncodingFact);
static_assert(kFactNames[kFirstOperationFact + static_cast<int>(Operation::System)] == "system");
static_assert(kFactNames[kFirstDerivedFact] == "memory");

bool uses_vector_side(const Instruction& instruction) {
  const auto is_vector = [](const auto& use) {
    return use.reg.file() != RegisterFile::General && use.reg.file() != RegisterFile::Flags;
  };
  return std::ranges::any_of(instruction.reads, is_vector) ||
         std::ranges::any_of(instruction.writes, is_vector);
}

// add rax, [m] does; vaddps ymm0, ymm1, [m] and mov rax, [m] do not.
bool updates_an_operand(const Instruction& instruction) {
  return !instruction.writes.empty() && !instruction.reads.empty() &&
         instruction.reads[0].role != ReadRole::Address &&
         instruction.reads[0].reg == instruction.writes[0].reg &&
         (instruction.form->operands.size() == 2 || instruction.isa() != Isa::X86);
}

void expand_braces(const std::string& pattern, std::vector<std::string>& names) {
  constexpr size_t kMostNames = 20'000;
  constexpr size_t kLongestPattern = 1000;
  if (names.size() > kMostNames || pattern.size() > kLongestPattern) {
    fail("the braces give too many names");
  }
  const size_t open = pattern.find('{');
  if (open == std::string::npos) {
    if (pattern.find_first_of("},") != std::string::npos)
      fail("stray '}}' or ',' in '{}'", pattern);
    names.push_back(pattern);
    return;
  }
  std::vector<std::string> choices(1);
  size_t close = open + 1;
  for (int depth = 1;; ++close) {
    if (close == pattern.size()) fail("'{{' is not closed in '{}'", pattern);
    depth += (pattern[close] == '{') - (pattern[close] == '}');
    if (depth == 0) break;
    if (depth == 1 && pattern[close] == ',') {
      choices.emplace_back();
    } else {
      choices.back() += pattern[close];
    }
  }
  for (const std::string& choice : choices) {
    expand_braces(pattern.substr(0, open) + choice + pattern.substr(close + 1), names);
  }
}

bool operand_matches(std::string_view alternatives, std::string_view operand) {
  return std::ranges::any_of(split(alternatives, "|"), [&](std::string_view kind) {
    return kind.ends_with('*') ? operand.starts_with(kind.substr(0, kind.size() - 1))
                               : operand == kind;
  });
}

bool operands_match(std::string_view pattern, const std::vector<std::string>& operands) {
  std::vector<std::string_view> wanted = split(pattern, ", ");
  const bool open_ended = !wanted.empty() && wanted.back() == "...";
  if (open_ended) wanted.pop_back();
  if (open_ended ? wanted.size() > operands.size() : wanted.size() != operands.size()) return false;
  return std::equal(wanted.begin(), wanted.end(), operands.begin(), operand_matches);
}

bool is_listed_width(const std::vector<int>& allowed, int bits) {
  return allowed.empty() || std::ranges::find(allowed, bits) != allowed.end();
}

}  // namespace

Facts facts_of(const Instruction& instruction) {
  const Form& form = *instruction.form;
  const bool derived[] = {
      instruction.memory.has_value(),
      instruction.loads(),
      instruction.stores(),
      instruction.memory && instruction.memory->scattered,
      uses_vector_side(instruction),
      form.floating_point,
      form.packed,
      instruction.immediate.has_value(),
      updates_an_operand(instruction),
      std::ranges::any_of(instruction.reads, [](auto& in) { return in.role == ReadRole::Merge; }),
      instruction.moves_stack(),
      instruction.memory && instruction.memory->base && instruction.memory->index};
  Facts facts = instruction.traits.bits();
  facts |= Facts{1} << (kFirstEncodingFact + static_cast<int>(form.encoding));
  facts |= Facts{1} << (kFirstOperationFact + static_cast<int>(form.operation));
  for (size_t i = 0; i < std::size(derived); ++i) {
    facts |= Facts{derived[i]} << (kFirstDerivedFact + i);
  }
  return facts;
}

std::optional<Facts> find_fact(std::string_view name) {
  const auto* found = std::ranges::find(kFactNames, name);
  if (found == std::end(kFactNames)) return std::nullopt;
  return Facts{1} << (found - kFactNames);
}

std::vector<std::string> expand_names(std::string_view patterns) {
  std::vector<std::string> names;
  for (const std::string_view pattern : split(patterns, " \t\r\n")) {
    expand_braces(std::string(pattern), names);
  }
  return names;
}

bool Selector::accepts(const Instruction& instruction, Facts facts) const {
  const Form& form = *instruction.form;
  return accepts_apart_from_name(instruction, facts) &&
         (names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
            return name == form.mnemonic || name == form.opcode_name;
          }));
}

bool Selector::accepts_apart_from_name(const Instruction& instruction, Facts facts) const {
  const Form& form = *instruction.form;
  return (facts & all) == all && (facts & none) == 0 && (any == 0 || (facts & any) != 0) &&
         is_listed_width(register_bits, form.register_bits) &&
         is_listed_width(element_bits, form.element_bits) &&
         is_listed_width(memory_bits, instruction.memory ? 8 * instruction.memory->bytes : 0) &&
         (operands.empty() || std::ranges::any_of(operands, [&](const std::string& pattern) {
            return operands_match(pattern, form.operands);
          }));
}

}  // namespace portent
