#include "backend/vocabulary.h"

#include <algorithm>

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include "backend/aarch64_opcode.h"
#include "backend/x86_families.h"
#include "base/text.h"

namespace portent {
namespace {

llvm::StringSet<> instruction_names(Isa isa) {
  Target& target = Target::get(isa);
  llvm::MCInstPrinter& printer = target.printer(isa == Isa::X86 ? Syntax::Intel : Syntax::Att);
  llvm::StringSet<> names;
  for (unsigned opcode = 0; opcode < target.instructions().getNumOpcodes(); ++opcode) {
    llvm::MCInst inst;
    inst.setOpcode(opcode);
    names.insert(target.instructions().getName(opcode));
    names.insert(llvm::StringRef(printer.getMnemonic(inst).first).take_until(llvm::isSpace));
  }
  if (isa == Isa::AArch64) {
    for (const std::string& alias : aarch64_alias_mnemonics()) names.insert(alias);
    return names;
  }
  for (const std::string stem : {"j", "set", "cmov"}) {
    names.erase(stem);
    for (int condition = 0; condition < 16; ++condition) {
      names.insert(stem + std::string(x86_condition_name(condition)));
    }
  }
  return names;
}

}  // namespace

bool is_instruction_name(Isa isa, std::string_view name) {
  if (isa == Isa::X86) {
    static const llvm::StringSet<> kX86Names = instruction_names(isa);
    return kX86Names.contains(name);
  }
  static const llvm::StringSet<> kAarch64Names = instruction_names(isa);
  return kAarch64Names.contains(name);
}

bool is_extension_name(Isa isa, std::string_view name) {
  return llvm::any_of(Target::get(isa).subtarget().getAllProcessorFeatures(),
                      [&](const llvm::SubtargetFeatureKV& feature) { return feature.Key == name; });
}

std::set<std::string_view> implied_extensions(Isa isa, std::string_view name) {
  llvm::MCSubtargetInfo subtarget(Target::get(isa).subtarget());
  subtarget.setFeatureBits({});
  subtarget.ApplyFeatureFlag("+" + std::string(name));
  std::set<std::string_view> names;
  for (const llvm::SubtargetFeatureKV& feature : subtarget.getAllProcessorFeatures()) {
    if (subtarget.hasFeature(feature.Value)) names.emplace(feature.Key);
  }
  return names;
}

std::set<std::string_view> extensions_that_need(Isa isa, std::string_view name) {
  std::set<std::string_view> names;
  for (const llvm::SubtargetFeatureKV& feature :
       Target::get(isa).subtarget().getAllProcessorFeatures()) {
    if (implied_extensions(isa, feature.Key).contains(name)) names.emplace(feature.Key);
  }
  return names;
}

bool is_operand_kind(Isa isa, std::string_view kind, bool is_prefix) {
  constexpr std::string_view kX86Kinds =
      "r8 r16 r32 r64 cl xmm ymm zmm k st mm tmm sreg imm m m8 m16 m32 m64 m80 m128 m256 m512";
  // Without the length of a list in front, or the shape behind.
  constexpr std::string_view kAarch64Kinds = "w x b h s d q v z p pn za zt m rel imm";
  if (isa == Isa::AArch64) {
    if (!kind.empty() && llvm::isDigit(kind[0])) kind = llvm::StringRef(kind).substr(2);
    kind = kind.substr(0, kind.find_first_of("./"));
  }
  return std::ranges::any_of(
      split(isa == Isa::X86 ? kX86Kinds : kAarch64Kinds, " "),
      [&](std::string_view known) { return is_prefix ? known.starts_with(kind) : known == kind; });
}

}  // namespace portent
