#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "backend/name_pattern.h"
#include "backend/widen_spelling.h"
#include "base/text.h"

namespace portent {
namespace {

// {a} is the result, {b} and {c} are registers, {m} is a register or memory, and {t} is the type:
// "pd" or "ss" for floating point, and b, w, d or q for packed integers.
struct X86Plainest {
  Operation operation;
  std::string_view floating_point;
  std::string_view packed_integer;
  std::string_view scalar_integer;
};

constexpr X86Plainest kX86Plainest[] = {
    {Operation::Add, "vadd{t} {a}, {b}, {m}", "vpadd{t} {a}, {b}, {m}", "add {a}, {m}"},
    {Operation::Multiply, "vmul{t} {a}, {b}, {m}", "vpmull{t} {a}, {b}, {m}", "imul {a}, {m}"},
    {Operation::MultiplyAdd, "vfmadd231{t} {a}, {b}, {m}", "vpmaddwd {a}, {b}, {m}", ""},
    {Operation::Divide, "vdiv{t} {a}, {b}, {m}", "", ""},
    {Operation::SquareRoot, "vsqrt{t} {a}, {m}", "", ""},
    {Operation::Logic, "vandps {a}, {b}, {m}", "vandps {a}, {b}, {m}", "and {a}, {m}"},
    {Operation::Shift, "", "vpslld {a}, {b}, 1", "shr {a}, 2"},
    {Operation::Compare, "vcmp{t} {a}, {b}, {m}, 1", "vpcmpeq{t} {a}, {b}, {m}", "cmp {a}, {m}"},
    {Operation::Select, "vmax{t} {a}, {b}, {m}", "vpmaxsd {a}, {b}, {m}", "cmove {a}, {m}"},
    {Operation::Convert, "vcvtdq2ps {a}, {m}", "vpunpcklbw {a}, {b}, {m}", "mov {a}, {m}"},
    {Operation::Shuffle, "vunpcklps {a}, {b}, {m}", "vpunpckldq {a}, {b}, {m}", ""},
    {Operation::Address, "", "vpadd{t} {a}, {b}, {m}", ""},
};

std::string x86_sample_register(int bits, int number) {
  return register_name(Isa::X86, bits > 64 ? Register::vector(number) : Register::general(number),
                       bits);
}

struct X86Operands {
  explicit X86Operands(const Work& work) {
    const bool in_vector = work.vector_bits > 0 || work.floating_point;
    bits = in_vector ? std::max(work.vector_bits, 128) : std::clamp(work.element_bits, 32, 64);
    if (work.floating_point) {
      type = {work.vector_bits > 0 ? 'p' : 's', work.element_bits == 64 ? 'd' : 's'};
    } else {
      type = work.element_bits == 8    ? "b"
             : work.element_bits == 16 ? "w"
             : work.element_bits == 64 ? "q"
                                       : "d";
    }
    last = work.access == WorkAccess::None ? x86_sample_register(bits, 3) : "[rsi]";
    // AVX-512 compares into a mask.
    const bool to_mask = work.operation == Operation::Compare && bits == 512;
    result = to_mask ? "k1" : x86_sample_register(bits, 1);
  }

  std::string fill(std::string_view pattern) const {
    const std::string second = x86_sample_register(bits, 2);
    return fmt::format(fmt::runtime(pattern), fmt::arg("t", type), fmt::arg("a", result),
                       fmt::arg("b", second), fmt::arg("m", last));
  }

  int bits = 0;
  std::string type;
  std::string result;
  std::string last;
};

std::string spell_x86_move(const Work& work, const X86Operands& operands) {
  const bool whole_register = work.vector_bits > 0 || work.access == WorkAccess::None;
  const std::string name = operands.bits <= 64 ? "mov" : whole_register ? "vmovups" : "vmov{t}";
  return operands.fill(name + (work.access == WorkAccess::Store ? " {m}, {a}" : " {a}, {m}"));
}

// 0 for a kind that names no size.
int x86_operand_kind_bits(std::string_view kind) {
  if (kind.ends_with("mm"))
    return kind == "zmm" ? 512 : kind == "ymm" ? 256 : kind == "xmm" ? 128 : 0;
  int bits = 0;
  std::from_chars(kind.begin() + 1, kind.end(), bits);
  return bits;
}

// The same instruction with a register in place of its memory operand.
std::string spell_x86_register_form(const Form& like) {
  std::vector<std::string> operands;
  for (const std::string& kind : like.operands) {
    const int number = static_cast<int>(operands.size()) + 1;
    const int named_bits = x86_operand_kind_bits(kind);
    const bool widens = kind.starts_with('m') && like.register_bits >= 128;
    const int bits = widens ? std::max(named_bits, 128) : named_bits;
    operands.push_back(kind == "imm" ? "2" : bits == 0 ? kind : x86_sample_register(bits, number));
  }
  return like.mnemonic + " " + join(operands, ", ");
}

// A vector instruction's own mnemonic, in its VEX or EVEX spelling.
void add_x86_wider_kin(const Form& like, const X86Operands& operands,
                       std::vector<std::string>& texts) {
  std::string name = like.encoding == Encoding::LegacySse ? "v" + like.mnemonic : like.mnemonic;
  if (like.floating_point && !like.packed) name[name.size() - 2] = 'p';
  const std::string immediate = like.operands.back() == "imm" ? ", 1" : "";
  for (const char* pattern : {" {a}, {b}, {m}", " {a}, {m}"}) {
    texts.push_back(operands.fill(fmt::format("{}{}{}", name, pattern, immediate)));
  }
}

// Elsewhere the plainest instruction of the kind costs the same, or the kin has other operands.
bool x86_kin_matters(const Form& like) {
  if (like.register_bits < 128 || like.operation == Operation::Convert) return false;
  if (like.operation == Operation::Other || fits_any(like.mnemonic, "*dpp?")) return true;
  return like.packed && (like.operation == Operation::Shuffle ||
                         (!like.floating_point && like.operation != Operation::Logic));
}

// Only AVX-512 does that to a whole vector.
bool converts_64_bit_integers(const Form& like) {
  if (fits_any(like.mnemonic, "*cvt*si2s?")) return like.operands.back().ends_with("64");
  return fits_any(like.mnemonic, "*cvt*2*si") && like.operands.front() == "r64";
}

}  // namespace

std::vector<std::string> spell_x86_work(const Form& like, const Work& work) {
  // Only compilers of long ago, and long double, use the x87 stack or MMX.
  if (like.uses_x87_registers()) return {};
  const X86Operands operands(work);
  if (work.operation == Operation::Move) return {spell_x86_move(work, operands)};
  if (work.access == WorkAccess::Store) return {};

  std::vector<std::string> texts;
  if (work.operation == like.operation) {
    if (work.vector_bits > 0 && !work.has_narrow_integers && converts_64_bit_integers(like))
      return {operands.fill("vcvtqq2pd {a}, {m}")};
    if (work.vector_bits > 0 && work.has_narrow_integers && work.operation == Operation::Multiply)
      return {operands.fill("vpmuludq {a}, {b}, {m}")};
    if (work.vector_bits > 0 && like.mnemonic == "bswap")
      return {operands.fill("vpshufb {a}, {b}, {m}")};
    const bool same_width = work.vector_bits == (like.packed ? like.data_bits : 0);
    if (same_width && work.access == WorkAccess::None) {
      texts.push_back(spell_x86_register_form(like));
    } else if (x86_kin_matters(like)) {
      add_x86_wider_kin(like, operands, texts);
    }
    // Nothing simple does its work, and it has no 512-bit form.
    if (fits_any(like.mnemonic, "*dpp?")) return texts;
  }
  const auto* plainest = std::ranges::find(kX86Plainest, work.operation, &X86Plainest::operation);
  if (plainest == std::end(kX86Plainest)) return texts;
  const std::string_view pattern = work.floating_point    ? plainest->floating_point
                                   : work.vector_bits > 0 ? plainest->packed_integer
                                                          : plainest->scalar_integer;
  const bool drops_access = work.access != WorkAccess::None && pattern.find("{m}") == pattern.npos;
  if (!pattern.empty() && !drops_access) texts.push_back(operands.fill(pattern));
  return texts;
}

}  // namespace portent
