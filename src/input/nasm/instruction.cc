#include "input/nasm/instruction.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "input/nasm/literals.h"
#include "input/respell.h"
#include "input/words.h"
#include "isa/register.h"

namespace portent {
namespace {

struct NasmOperand {
  enum class Kind : uint8_t { Register, Memory, Immediate, Rounding };

  Kind kind = Kind::Immediate;
  // Without size and decoration; empty for an immediate.
  std::string text;
  NasmValue immediate;
  std::string_view size;
  // A mask, a broadcast or a rounding mode, with its braces.
  std::string decoration;
  bool strict = false;
  // "{disp8} " or "{disp32} ", if the text asks for one.
  std::string_view displacement;
};

bool is_nasm_vector(std::string_view name) { return name.substr(1).starts_with("mm"); }

// "rax+rbx*8", with the base and index that NASM picks.
std::string base_and_index(std::vector<NasmTerm> registers, bool may_split) {
  if (registers.size() > 2) fail("an address has at most two registers");
  const auto wants_to_be_index = [](const NasmTerm& term) {
    return term.factor != 1 || is_nasm_vector(term.name);
  };
  const auto is_stack = [](const NasmTerm& term) { return term.name.ends_with("sp"); };
  if (std::ranges::any_of(registers, [](const NasmTerm& term) { return term.factor < 0; })) {
    fail("a register cannot be subtracted");
  }
  if (registers.size() == 2) {
    const NasmTerm& first = registers[0];
    const NasmTerm& second = registers[1];
    const bool swaps = wants_to_be_index(first) || is_stack(second) ||
                       (first.multiplied && !is_stack(first) && !wants_to_be_index(second));
    if (swaps) std::swap(registers[0], registers[1]);
    if (wants_to_be_index(registers[0])) fail("only one register of an address can be an index");
    return fmt::format("{}+{}*{}", registers[0].name, registers[1].name, registers[1].factor);
  }
  const NasmTerm& only = registers[0];
  if (!wants_to_be_index(only) && (may_split || !only.multiplied)) return only.name;
  const bool splits =
      !is_nasm_vector(only.name) &&
      ((only.factor == 2 && may_split) || only.factor == 3 || only.factor == 5 || only.factor == 9);
  if (splits) return fmt::format("{0}+{0}*{1}", only.name, only.factor - 1);
  if (only.factor == 1 && !is_nasm_vector(only.name)) fail("nosplit is not supported here");
  return fmt::format("{}*{}", only.name, only.factor);
}

class NasmOperandParser {
 public:
  NasmOperandParser(std::string_view text, bool default_relative, const NasmLookup& lookup)
      : text_(text), default_relative_(default_relative), lookup_(lookup) {}

  std::vector<NasmOperand> parse_all() {
    std::vector<NasmOperand> operands;
    if (text_.empty()) return operands;
    do {
      operands.push_back(operand());
    } while (take_nasm_sign(text_, ","));
    expect_nasm_end(text_);
    return operands;
  }

 private:
  bool take_keyword(std::string_view keyword) {
    if (!is_any_of(peek_nasm_name(text_), {keyword})) return false;
    take_nasm_name(text_);
    return true;
  }

  // "fs:", or "".
  std::string take_segment() {
    std::string_view rest = text_;
    const std::string_view name = take_nasm_name(rest);
    if (!is_any_of(name, {"cs", "ds", "es", "fs", "gs", "ss"}) || !take_nasm_sign(rest, ":"))
      return "";
    text_ = rest;
    return to_lower(name) + ":";
  }

  NasmValue expression() {
    NasmValue value = take_nasm_expression(text_, lookup_);
    // A slot in a table stands for its symbol.
    if (take_keyword("wrt")) take_nasm_name(text_);
    return value;
  }

  void take_qualifiers(NasmOperand& operand) {
    for (;;) {
      if (const std::string_view size = intel_size_name(peek_nasm_name(text_)); !size.empty()) {
        operand.size = size;
        take_nasm_name(text_);
      } else if (take_keyword("strict")) {
        operand.strict = true;
      } else if (take_keyword("near")) {
        operand.displacement = "{disp32} ";
      } else if (!take_keyword("short") && !take_keyword("ptr")) {
        return;
      }
    }
  }

  NasmOperand operand() {
    NasmOperand operand;
    take_qualifiers(operand);
    const std::string segment = take_segment();
    if (take_nasm_sign(text_, "[")) {
      read_memory(segment, operand);
    } else if (!segment.empty()) {
      fail("'[' is expected after a segment");
    } else if (text_.starts_with('{')) {
      operand.kind = NasmOperand::Kind::Rounding;
    } else {
      operand.immediate = expression();
      const std::vector<NasmTerm>& terms = operand.immediate.terms;
      if (terms.size() == 1 && terms[0].is_register && terms[0].factor == 1 &&
          operand.immediate.constant == 0) {
        operand = {NasmOperand::Kind::Register, terms[0].name};
      }
    }
    while (text_.starts_with('{') && contains(text_, "}")) {
      const std::string_view braced = text_.substr(0, text_.find('}') + 1);
      operand.decoration += to_lower(braced);
      take_nasm_sign(text_, braced);
    }
    return operand;
  }

  // After the opening bracket.
  void read_memory(std::string segment, NasmOperand& operand) {
    operand.kind = NasmOperand::Kind::Memory;
    operand.displacement = "";
    std::optional<bool> relative;
    bool may_split = true;
    for (size_t left = 0; left != text_.size();) {
      left = text_.size();
      if (take_keyword("rel")) relative = true;
      if (take_keyword("abs")) relative = false;
      if (take_keyword("nosplit")) may_split = false;
      if (take_keyword("byte")) operand.displacement = "{disp8} ";
      if (take_keyword("dword")) operand.displacement = "{disp32} ";
      if (segment.empty()) segment = take_segment();
    }
    NasmValue offset = expression();
    if (!take_nasm_sign(text_, "]")) fail("']' is expected");
    std::vector<NasmTerm> registers;
    std::ranges::copy_if(offset.terms, std::back_inserter(registers), &NasmTerm::is_register);
    std::erase_if(offset.terms, [](const NasmTerm& term) { return term.is_register; });

    std::string address;
    if (!registers.empty()) {
      address = base_and_index(std::move(registers), may_split);
    } else if (!offset.terms.empty() &&
               relative.value_or(default_relative_ && segment != "fs:" && segment != "gs:")) {
      address = "rip";
    }
    const std::string rest = offset.text();
    if (!address.empty() && !rest.starts_with('-')) address += '+';
    operand.text = fmt::format("{}[{}{}]", segment, address, rest);
  }

  std::string_view text_;
  bool default_relative_;
  const NasmLookup& lookup_;
};

// "eax" for "rax"; "" for anything but a 64-bit general register.
std::string low_half_of(const NasmOperand& operand) {
  const std::string& name = operand.text;
  if (operand.kind != NasmOperand::Kind::Register || name[0] != 'r') return "";
  if (!is_digit(name[1])) return "e" + name.substr(1);
  return is_digit(name.back()) ? name + "d" : "";
}

// NASM loads a small number through the low half of the register, and an address as 64 bits.
void choose_move(std::string& mnemonic, NasmOperand& destination, NasmOperand& source) {
  const std::string low_half = low_half_of(destination);
  if (low_half.empty()) return;
  const bool strict = std::exchange(source.strict, false);
  if (source.size == "dword") return;
  if (strict || !source.immediate.terms.empty()) {
    mnemonic = "movabs";
  } else if (source.immediate.constant <= UINT32_MAX) {
    destination.text = low_half;
  }
}

// The size before an immediate is that of a memory operand with none, or else picks an encoding.
void apply_immediate_size(std::string& mnemonic, std::vector<NasmOperand>& operands) {
  NasmOperand& last = operands.back();
  NasmOperand& first = operands.front();
  if (last.kind != NasmOperand::Kind::Immediate) return;
  const bool is_pair = operands.size() == 2;
  if (is_pair && first.kind == NasmOperand::Kind::Memory && first.size.empty())
    first.size = last.size;
  if (is_pair && mnemonic == "mov") choose_move(mnemonic, first, last);
  if (last.size.empty()) return;

  const auto value = static_cast<int64_t>(last.immediate.constant);
  const bool fits_byte = last.immediate.terms.empty() && value >= INT8_MIN && value <= INT8_MAX;
  const bool on_bytes = first.kind == NasmOperand::Kind::Register
                            ? contains("lhb", first.text.substr(first.text.size() - 1))
                            : is_pair && first.size == "byte";
  const bool extends =
      !on_bytes && is_any_of(split(mnemonic, " \t").back(), {"add", "adc", "sub", "sbb", "and",
                                                             "or", "xor", "cmp", "imul", "push"});
  const bool unusual = last.size == "byte" ? !fits_byte : last.strict && fits_byte;
  if ((extends && unusual) || (mnemonic == "push" && last.size == "word")) {
    fail("this size is not supported for this value");
  }
}

std::string spell_nasm_operand(const NasmOperand& operand, bool is_branch) {
  if (operand.kind == NasmOperand::Kind::Immediate) {
    const bool is_address = !operand.immediate.terms.empty() && !is_branch;
    return (is_address ? "offset " : "") + operand.immediate.text() + operand.decoration;
  }
  const bool sized = operand.kind == NasmOperand::Kind::Memory && !operand.size.empty();
  return (sized ? fmt::format("{} ptr ", operand.size) : "") + operand.text + operand.decoration;
}

// "fadd to st1" is "fadd st1, st0", and "fcmovb st1" is "fcmovb st0, st1".
std::string with_stack_top_named(std::string_view mnemonic, std::string_view operands) {
  if (!mnemonic.starts_with('f') || contains(operands, ",")) return std::string(operands);
  if (mnemonic.starts_with("fcmov")) return fmt::format("st0, {}", operands);
  std::string_view target = operands;
  const bool reversed = is_any_of(take_word(target), {"to"}) && !target.empty();
  return reversed ? fmt::format("{}, st0", target) : std::string(operands);
}

// NASM lets a general register be named by the part of it that a vector takes.
void widen_element_source(std::string_view mnemonic, std::span<NasmOperand> operands) {
  if (!contains(mnemonic, "pinsr") && !mnemonic.starts_with("vpbroadcast")) return;
  for (int number = 0; number < 16; ++number) {
    const auto name = [&](int bits) {
      return register_name(Isa::X86, Register::general(number), bits);
    };
    for (NasmOperand& operand : operands) {
      if (operand.text == name(8) || operand.text == name(16)) operand.text = name(32);
    }
  }
}

bool may_imply_source(std::string_view mnemonic, const NasmOperand& first) {
  return first.kind == NasmOperand::Kind::Register && mnemonic.starts_with('v') &&
         is_nasm_vector(first.text);
}

// LLVM would turn a move from xmm8 to xmm0 around to save a byte, and NASM does not.
bool needs_long_vex(std::string_view mnemonic, std::span<const NasmOperand> operands) {
  const auto number = [](const NasmOperand& operand) {
    const bool is_vex = operand.kind == NasmOperand::Kind::Register && operand.decoration.empty() &&
                        is_any_of(operand.text.substr(0, 3), {"xmm", "ymm"});
    return is_vex ? parse_decimal(operand.text.substr(3)).value_or(-1) : -1;
  };
  return is_any_of(mnemonic, {"vmovaps", "vmovapd", "vmovups", "vmovupd", "vmovdqa", "vmovdqu",
                              "vmovss", "vmovsd", "vmovq"}) &&
         number(operands.front()) >= 0 && number(operands.front()) < 8 &&
         number(operands.back()) >= 8 && number(operands.back()) < 16;
}

// With operands, such a prefix would have to agree with their sizes and change their encoding.
std::string_view size_prefix_bytes(std::string_view prefix, std::string_view instruction) {
  take_mnemonic(instruction);
  if (!instruction.empty() || is_any_of(prefix, {"a16", "o64"})) {
    fail("the prefix {} is not supported here", prefix);
  }
  if (is_any_of(prefix, {"o16"})) return ".byte 0x66; ";
  return is_any_of(prefix, {"a32"}) ? ".byte 0x67; " : "";
}

}  // namespace

bool is_nasm_size_prefix(std::string_view word) {
  return is_any_of(word, {"o16", "o32", "o64", "a16", "a32", "a64"});
}

NasmInstruction translate_nasm_instruction(std::string_view line, bool default_relative,
                                           const NasmLookup& lookup) {
  std::string head;
  if (is_nasm_size_prefix(first_word(line))) {
    const std::string_view prefix = take_word(line);
    head = size_prefix_bytes(prefix, line);
  }
  std::string mnemonic = to_lower(take_mnemonic(line));
  // LLVM would take anything else for a directive, a label or a comment.
  if (mnemonic.empty() || mnemonic.find_first_of(".:#/=") != std::string::npos) {
    fail("an instruction is expected");
  }
  if (mnemonic == "pushf" || mnemonic == "popf") mnemonic += 'q';
  const std::string operand_text = with_stack_top_named(mnemonic, line);
  std::vector<NasmOperand> operands =
      NasmOperandParser(operand_text, default_relative, lookup).parse_all();
  if (operands.empty()) return {head + mnemonic, "", !head.empty()};
  // LLVM would shorten it to int3.
  if (mnemonic == "int" && operands.size() == 1 &&
      operands[0].kind == NasmOperand::Kind::Immediate && operands[0].immediate.text() == "3") {
    return {".byte 0xcd, 3", "", true};
  }
  if (needs_long_vex(mnemonic, operands)) head = "{vex3} ";

  apply_immediate_size(mnemonic, operands);
  widen_element_source(mnemonic, operands);
  std::vector<std::string> parts;
  for (const NasmOperand& operand : operands) {
    head += operand.displacement;
    parts.push_back(spell_nasm_operand(operand, is_branch_mnemonic(mnemonic)));
  }
  NasmInstruction instruction{fmt::format("{}{} {}", head, mnemonic, join(parts, ", "))};
  if (parts.size() > 1 && may_imply_source(mnemonic, operands[0])) {
    parts.insert(parts.begin() + 1, operands[0].text);
    instruction.with_implied_source = fmt::format("{}{} {}", head, mnemonic, join(parts, ", "));
  }
  return instruction;
}

std::vector<std::string> translate_nasm_data(std::string_view operands, int unit_bytes,
                                             const NasmLookup& lookup) {
  std::vector<std::string> units;
  do {
    std::string_view after_string = operands;
    const bool quoted = !operands.empty() && is_nasm_quote(operands[0]);
    const std::string bytes = quoted ? take_nasm_string(after_string) : "";
    if (quoted && (after_string.empty() || after_string[0] == ',')) {
      operands = after_string;
      for (size_t start = 0; start < bytes.size(); start += unit_bytes) {
        units.push_back(
            std::to_string(little_endian(std::string_view(bytes).substr(start, unit_bytes))));
      }
    } else if (starts_with_nasm_float(operands)) {
      units.push_back(std::to_string(take_nasm_float(operands, unit_bytes)));
    } else {
      units.push_back(take_nasm_expression(operands, lookup).text());
    }
  } while (take_nasm_sign(operands, ",") && !operands.empty());
  expect_nasm_end(operands);
  return units;
}

}  // namespace portent
