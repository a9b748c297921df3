#include "backend/aarch64_opcode.h"

#include <algorithm>

#include "backend/aarch64_registers.h"
#include "backend/name_pattern.h"
#include "backend/semantics.h"

namespace portent {
namespace {

// The aliases that cost something other than their opcode does, or fuse differently.
struct Aarch64AliasFamily {
  std::string_view opcodes;
  Aarch64Alias alias;
  std::string_view mnemonic;
  // The operands that its text leaves out.
  int first_dropped;
  int dropped = 1;
};

constexpr Aarch64AliasFamily kAarch64Aliases[] = {
    {"SUBS?r*", Aarch64Alias::NoDestination, "cmp", 0},
    {"ADDS?r*", Aarch64Alias::NoDestination, "cmn", 0},
    {"ANDS?r*", Aarch64Alias::NoDestination, "tst", 0},
    {"ORR?rs", Aarch64Alias::CopyOfSecond, "mov", 1},
    {"ORRv16i8 ORRv8i8 ORR_ZZZ", Aarch64Alias::EqualSources, "mov", 2},
    {"EXTR?rri", Aarch64Alias::EqualSources, "ror", 2},
    {"CSINC?r", Aarch64Alias::ZeroSources, "cset", 1, 2},
    {"MADD?rrr", Aarch64Alias::ZeroAccumulator, "mul", 3},
    {"MSUB?rrr", Aarch64Alias::ZeroAccumulator, "mneg", 3},
    {"SMADDLrrr", Aarch64Alias::ZeroAccumulator, "smull", 3},
    {"UMADDLrrr", Aarch64Alias::ZeroAccumulator, "umull", 3},
    {"SMSUBLrrr", Aarch64Alias::ZeroAccumulator, "smnegl", 3},
    {"UMSUBLrrr", Aarch64Alias::ZeroAccumulator, "umnegl", 3},
};

constexpr const char* kAarch64Conditions[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
                                              "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"};

Form& add_aarch64_alias(Aarch64Opcode& opcode, std::string mnemonic) {
  Form form = opcode.form();
  form.id = next_form_id();
  form.mnemonic = std::move(mnemonic);
  form.operation = aarch64_operation(form);
  return opcode.forms.emplace_back(std::move(form));
}

void study_aarch64_aliases(Aarch64Opcode& opcode) {
  if (opcode.form().mnemonic.ends_with('.')) {
    opcode.alias = Aarch64Alias::Condition;
    for (const char* condition : kAarch64Conditions) {
      add_aarch64_alias(opcode, opcode.form().mnemonic + condition);
    }
  }
  for (const Aarch64AliasFamily& family : kAarch64Aliases) {
    if (!fits_any(opcode.form().opcode_name, family.opcodes)) continue;
    opcode.alias = family.alias;
    auto& operands = add_aarch64_alias(opcode, std::string(family.mnemonic)).operands;
    const auto first = operands.begin() + family.first_dropped;
    operands.erase(first, first + family.dropped);
  }
}

// Whether a destination that is also read only lends the part that is not written.
bool merges_into_destination(const Form& form, bool read_before_predicate) {
  if (read_before_predicate && std::ranges::count(form.operands, "p/m") != 0) {
    return form.mnemonic != "sadalp" && form.mnemonic != "uadalp";
  }
  return (!form.operands.empty() && form.operands.front().ends_with(".lane")) ||
         fits_any(form.mnemonic, "movk bfm *n2 *nt");
}

// The governing predicate is the first one read, and is written with no element size.
int find_aarch64_mask(const Target& target, const llvm::MCInst& inst, const Form& form) {
  if (form.operands.empty() ||
      std::none_of(form.operands.begin() + 1, form.operands.end(),
                   [](auto& kind) { return fits_any(kind, "p pn p/? pn/?"); })) {
    return -1;
  }
  const llvm::MCInstrDesc& desc = target.instructions().get(inst.getOpcode());
  for (unsigned i = desc.getNumDefs(); i < desc.getNumOperands(); ++i) {
    const Register reg = aarch64_operand(target, inst, i).first();
    const bool tied = desc.getOperandConstraint(i, llvm::MCOI::TIED_TO) >= 0;
    if (reg && reg.file() == RegisterFile::Predicate && !tied) return static_cast<int>(i);
  }
  return -1;
}

void study_aarch64_roles(const Target& target, const llvm::MCInst& inst, Aarch64Opcode& opcode) {
  const llvm::MCInstrDesc& desc = target.instructions().get(inst.getOpcode());
  const int mask = find_aarch64_mask(target, inst, opcode.form());
  const std::optional<Aarch64Address>& address = opcode.address;
  opcode.traits.set(Trait::Masked, mask >= 0);
  for (int i = 0; i < static_cast<int>(desc.getNumOperands()); ++i) {
    ReadRole role = ReadRole::Data;
    if (i == mask) {
      role = ReadRole::Mask;
    } else if (address && address->base >= 0 && i >= address->base) {
      role = ReadRole::Address;
    } else if (desc.getOperandConstraint(i, llvm::MCOI::TIED_TO) >= 0) {
      if (merges_into_destination(opcode.form(), i < mask)) role = ReadRole::Merge;
    } else if (address && address->access.stores && !address->access.loads) {
      role = ReadRole::StoreData;
    }
    opcode.roles.push_back(role);
  }
}

void study_aarch64_immediates(const Target& target, const llvm::MCInst& inst,
                              Aarch64Opcode& opcode) {
  const llvm::MCInstrDesc& desc = target.instructions().get(inst.getOpcode());
  const Form& form = opcode.form();
  const int last = static_cast<int>(desc.getNumOperands()) - 1;
  if (last < 0) return;
  if (desc.operands()[last].OperandType == llvm::MCOI::OPERAND_PCREL) opcode.pc_offset = last;
  if (form.encoding == Encoding::Plain && inst.getOperand(last).isImm() &&
      fits_any(form.opcode_name, "*rs *rx *rx64 *_shift")) {
    opcode.shift = last;
  }
  if (std::ranges::count(form.operands, "imm") == 0) return;
  for (int i = 0; i <= last && opcode.immediate < 0; ++i) {
    if (inst.getOperand(i).isImm()) opcode.immediate = i;
  }
  opcode.bitmask_immediate = fits_any(form.opcode_name, "AND?ri ANDS?ri ORR?ri EOR?ri");
}

}  // namespace

std::vector<std::string> aarch64_alias_mnemonics() {
  std::vector<std::string> mnemonics = {"nop"};
  for (const Aarch64AliasFamily& family : kAarch64Aliases) mnemonics.emplace_back(family.mnemonic);
  for (const std::string stem : {"b.", "bc."}) {
    for (const char* condition : kAarch64Conditions) mnemonics.push_back(stem + condition);
  }
  return mnemonics;
}

Aarch64Opcode study_aarch64_opcode(Target& target, const llvm::MCInst& inst,
                                   std::span<const uint8_t> bytes) {
  Aarch64Opcode opcode;
  opcode.forms.push_back(make_aarch64_form(target, inst, bytes));
  opcode.flow = aarch64_flow(opcode.form().mnemonic);
  opcode.address = study_aarch64_address(target, inst, opcode.form());
  study_aarch64_roles(target, inst, opcode);
  study_aarch64_immediates(target, inst, opcode);
  study_aarch64_linear(opcode);
  study_aarch64_aliases(opcode);

  opcode.traits.set(Trait::Locked, is_aarch64_atomic(opcode.form().mnemonic));
  opcode.traits.set(Trait::PcRelative, opcode.pc_offset >= 0 && opcode.flow == Flow::Next);
  opcode.traits.set(Trait::WriteBack,
                    opcode.address && opcode.address->step != Aarch64Address::Step::None);
  return opcode;
}

}  // namespace portent
