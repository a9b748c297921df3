#include "backend/x86_opcode.h"

#include <algorithm>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include "backend/opcode_cache.h"
#include "backend/semantics.h"
#include "backend/x86_extensions.h"
#include "backend/x86_registers.h"
#include "base/text.h"

namespace portent {
namespace {

bool has_x86_condition(std::string_view opcode_name) {
  return opcode_name.starts_with("JCC_") || opcode_name.starts_with("SETCC") ||
         opcode_name.starts_with("CMOV16") || opcode_name.starts_with("CMOV32") ||
         opcode_name.starts_with("CMOV64");
}

int x86_pointer_bits(std::string_view operand) {
  constexpr std::pair<std::string_view, int> kSizes[] = {
      {"byte", 8},   {"word", 16},     {"dword", 32},    {"qword", 64},
      {"tbyte", 80}, {"xmmword", 128}, {"ymmword", 256}, {"zmmword", 512}};
  for (const auto& [name, bits] : kSizes) {
    if (operand.starts_with(name)) return bits;
  }
  return 0;
}

std::string x86_register_kind(const X86Register& reg) {
  switch (reg.reg.file()) {
    case RegisterFile::General: return "r" + std::to_string(reg.bits);
    case RegisterFile::Vector: return reg.bits == 128 ? "xmm" : reg.bits == 256 ? "ymm" : "zmm";
    case RegisterFile::Predicate: return "k";
    default: return reg.bits == 80 ? "st" : reg.bits == 64 ? "mm" : reg.reg ? "tmm" : "sreg";
  }
}

// Intel syntax spells out the implicit operands and memory sizes that LLVM's tables leave out.
void read_printed_operands(std::string_view text, X86Opcode& opcode) {
  Form& form = opcode.form;
  opcode.broadcasts = text.find("{1to") != std::string_view::npos;
  opcode.zeroes_masked = text.find("{z}") != std::string_view::npos;
  for (std::string_view operand : split(text, ",")) {
    operand = trim(operand.substr(0, operand.find('{')));
    if (operand.empty()) continue;
    if (operand.find('[') != std::string_view::npos) {
      const int bits = x86_pointer_bits(operand);
      opcode.memory_bytes = bits / 8;
      form.operands.push_back(bits == 0 ? "m" : "m" + std::to_string(bits));
    } else if (llvm::isDigit(operand[0]) || operand[0] == '-') {
      form.operands.emplace_back("imm");
    } else if (operand == "cl" && !form.operands.empty() &&
               form.opcode_name.find("CL") != std::string_view::npos) {
      form.operands.emplace_back("cl");
    } else {
      const X86Register reg = parse_x86_register(operand);
      form.operands.push_back(x86_register_kind(reg));
      form.register_bits = std::max(form.register_bits, reg.bits);
    }
  }
}

void name_x86_form(Target& target, const llvm::MCInst& inst, X86Opcode& opcode) {
  Form& form = opcode.form;
  llvm::MCInstPrinter& printer = target.printer(Syntax::Intel);
  const char* table_text = printer.getMnemonic(inst).first;
  const auto words = split(table_text ? table_text : "", " \t");
  form.mnemonic = words.empty() ? to_lower(form.opcode_name) : std::string(words.front());
  if (opcode.condition_operand >= 0) {
    form.mnemonic += x86_condition_name(inst.getOperand(opcode.condition_operand).getImm() & 15);
  }

  llvm::MCInst bare = inst;
  bare.setFlags(0);
  std::string text;
  llvm::raw_string_ostream stream(text);
  printer.printInst(&bare, 0, "", target.subtarget(), stream);
  // Prefixes, the mnemonic and the operands are separated by tabs.
  const auto fields = split(text, "\t");
  if (fields.size() < 2 || trim(fields.back()) == form.mnemonic) return;
  read_printed_operands(fields.back(), opcode);
  // The printer folds a comparison's predicate into its mnemonic.
  const bool folded = trim(fields[fields.size() - 2]) != form.mnemonic;
  if (folded && form.mnemonic.find("cmp") != std::string::npos) form.operands.emplace_back("imm");
}

// The first byte that is not a legacy or REX prefix.
uint8_t x86_lead_byte(std::span<const uint8_t> bytes) {
  constexpr std::string_view kPrefixes = "\xf0\xf2\xf3\x2e\x36\x3e\x26\x64\x65\x66\x67";
  const auto lead = std::ranges::find_if(bytes, [&](uint8_t byte) {
    return (byte & 0xf0) != 0x40 && kPrefixes.find(static_cast<char>(byte)) == kPrefixes.npos;
  });
  return lead == bytes.end() ? 0 : *lead;
}

// APX gives the old opcodes sixteen more registers, by the REX2 prefix or by spare bits of EVEX.
bool uses_apx(const Target& target, const llvm::MCInst& inst, std::span<const uint8_t> bytes) {
  const uint8_t lead = x86_lead_byte(bytes);
  return lead == 0xd5 ||
         (lead == 0x62 && llvm::any_of(inst, [&](const llvm::MCOperand& operand) {
            return operand.isReg() && is_apx_register(x86_registers(target)[operand.getReg()].reg);
          }));
}

Encoding x86_encoding(const Form& form, std::span<const uint8_t> bytes) {
  const uint8_t byte = x86_lead_byte(bytes);
  if (byte == 0x62) return Encoding::Evex;
  if (byte == 0xc4 || byte == 0xc5 || (byte == 0x8f && form.mnemonic != "pop")) {
    return Encoding::Vex;
  }
  if (byte >= 0xd8 && byte <= 0xdf) return Encoding::X87;
  if (form.opcode_name.starts_with("MMX_")) return Encoding::Mmx;
  return form.register_bits >= 128 ? Encoding::LegacySse : Encoding::Plain;
}

X86Family x86_family(const Form& form) {
  if (form.encoding != Encoding::Plain) return X86Family::Other;
  constexpr std::pair<X86Family, std::string_view> kFamilies[] = {
      {X86Family::Copy, "mov$ movabs$ movsxd$ cdqe$"},
      {X86Family::Add, "add$"},
      {X86Family::Subtract, "sub$"},
      {X86Family::Increment, "inc$"},
      {X86Family::Decrement, "dec$"},
      {X86Family::Negate, "neg$"},
      {X86Family::Complement, "not$"},
      {X86Family::ShiftLeft, "shl$"},
      {X86Family::Xor, "xor$"},
      {X86Family::Lea, "lea$"},
      {X86Family::Push, "push call$"},
      {X86Family::Pop, "pop$ popf ret$"},
      {X86Family::Leave, "leave$"},
      {X86Family::Loop, "loop"},
      {X86Family::String, "movsb$ movsw$ movsd$ movsq$ stos lods scas cmps"}};
  for (const auto& [family, stems] : kFamilies) {
    if (in_x86_family(form, stems)) return family;
  }
  const bool by_constant = form.mnemonic == "imul" && form.operands.size() == 3;
  return by_constant ? X86Family::MultiplyByConstant : X86Family::Other;
}

// A complex product is six operations, and a scalar form has one complex number in two elements.
uint8_t count_x86_products(const Form& form) {
  const int elements = form.packed ? 1 : 2;
  if (in_x86_family(form, "fmaddc fcmaddc")) return 2 * elements;
  if (in_x86_family(form, "fmulc fcmulc")) return 3 * elements;
  return in_x86_family(form, "dpbf") ? 2 : 1;
}

Flow x86_flow(const Form& form, const llvm::MCInstrDesc& description) {
  const bool direct = form.operands.size() == 1 && form.operands[0] == "imm";
  if (in_x86_family(form, "call$ lcall")) return direct ? Flow::Call : Flow::IndirectCall;
  if (in_x86_family(form, "jmp ljmp")) return direct ? Flow::Jump : Flow::IndirectJump;
  if (in_x86_family(form, "ret iret sysret sysexit")) return Flow::Return;
  if (in_x86_family(form, "ud0 ud1 ud2 hlt int3")) return Flow::Trap;
  const bool conditional = description.isConditionalBranch() || in_x86_family(form, "j loop");
  return conditional && direct ? Flow::ConditionalJump : Flow::Next;
}

void find_x86_memory_operand(const llvm::MCInstrDesc& description, X86Opcode& opcode) {
  const Form& form = opcode.form;
  const auto operands = description.operands();
  const auto is_memory = [](const llvm::MCOperandInfo& operand) {
    return operand.OperandType == llvm::MCOI::OPERAND_MEMORY;
  };
  if (opcode.family == X86Family::Lea) {
    opcode.memory_operand = 1;
    return;
  }
  if (llvm::count_if(operands, is_memory) == 5) {
    opcode.memory_operand = static_cast<int>(llvm::find_if(operands, is_memory) - operands.begin());
  }
  if (form.operation == Operation::Nop || form.operation == Operation::Prefetch) return;
  if (llvm::none_of(operands, is_memory)) return;

  // LLVM's tables do not say that stos stores.
  opcode.stores = description.mayStore() || in_x86_family(form, "stos");
  opcode.loads = description.mayLoad() || !opcode.stores;
  // Masked stores are marked as loads too, the compiler's barriers as both, and some extractions
  // and system stores as neither.
  if (form.operation == Operation::Move ||
      in_x86_family(form, "ldmxcsr fldcw compress pcompress extract sgdt sidt smsw fxsave")) {
    const bool to_memory = !form.operands.empty() && form.operands[0].starts_with('m') &&
                           form.operands[0] != "mm" && !in_x86_family(form, "ld fld push");
    opcode.stores = to_memory;
    opcode.loads = !to_memory;
  }
  if (in_x86_family(form, "call$ jmp")) opcode.stores = false;
}

// The write mask is the first input after the destination and what is tied to it.
void find_x86_mask_operand(Target& target, const llvm::MCInstrDesc& description,
                           X86Opcode& opcode) {
  const auto operands = description.operands();
  for (unsigned i = description.getNumDefs(); i < operands.size(); ++i) {
    if (operands[i].OperandType != llvm::MCOI::OPERAND_REGISTER || operands[i].RegClass < 0) {
      continue;
    }
    const llvm::MCRegisterClass& registers = target.registers().getRegClass(operands[i].RegClass);
    if (std::string_view(target.registers().getRegClassName(&registers)).ends_with("WM")) {
      opcode.mask_operand = static_cast<int>(i);
      return;
    }
  }
}

X86Opcode describe_x86_opcode(Target& target, const llvm::MCInst& inst,
                              std::span<const uint8_t> bytes, bool conditional) {
  const llvm::MCInstrDesc& description = target.instructions().get(inst.getOpcode());
  X86Opcode opcode;
  Form& form = opcode.form;
  form.id = next_form_id();
  form.opcode = inst.getOpcode();
  form.opcode_name = target.instructions().getName(inst.getOpcode());
  if (conditional) opcode.condition_operand = static_cast<int>(inst.getNumOperands()) - 1;
  name_x86_form(target, inst, opcode);
  form.encoding = x86_encoding(form, bytes);
  classify_x86_form(form, 8 * opcode.memory_bytes);
  form.extensions = x86_extensions(form, uses_apx(target, inst, bytes));
  form.exchanges = in_x86_family(form, "xchg$ fxch") && form.data_bits >= 32;
  form.products = count_x86_products(form);
  opcode.family = x86_family(form);
  if (opcode.family == X86Family::String) form.operation = Operation::Other;
  form.copies_memory =
      opcode.family == X86Family::String
          ? in_x86_family(form, "movs")
          : in_x86_family(form, "push$ pop$") && form.operands.front().starts_with('m');
  opcode.flow = x86_flow(form, description);
  find_x86_memory_operand(description, opcode);
  if (form.encoding == Encoding::Evex) find_x86_mask_operand(target, description, opcode);

  opcode.merges_destination =
      (opcode.mask_operand >= 0 &&
       !in_x86_family(form, "fm fnm fcm pdp dpbf pmadd52 pternlog permi2 permt2 pshldv pshrdv")) ||
      (form.encoding == Encoding::LegacySse && in_x86_family(form, "cvt sqrt rsqrt rcp round"));
  opcode.has_word_immediate =
      form.opcode_name.ends_with("16ri") || form.opcode_name.ends_with("16mi") ||
      form.opcode_name.ends_with("16i16") || form.opcode_name.starts_with("IMUL16r");
  opcode.has_word_immediate &= form.operation != Operation::Shift &&
                               !form.opcode_name.ends_with("i8") && form.operands.size() > 1 &&
                               form.operands.back() == "imm";
  opcode.flags_read =
      conditional ? x86_flags_tested(inst.getOperand(opcode.condition_operand).getImm() & 15)
                  : x86_flags_read(form.mnemonic);
  opcode.flags_written = x86_flags_written(form.mnemonic);
  return opcode;
}

}  // namespace

const X86Opcode& x86_opcode(Target& target, const llvm::MCInst& inst,
                            std::span<const uint8_t> bytes) {
  using Conditions = std::unique_ptr<OpcodeCache<X86Opcode>>;
  struct Entry {
    X86Opcode plain;
    Conditions by_condition;
  };
  static OpcodeCache<Entry> cache(2 * size_t{target.instructions().getNumOpcodes()});

  const size_t key = 2 * size_t{inst.getOpcode()} + uses_apx(target, inst, bytes);
  const Entry& entry = cache.get(key, [&] {
    if (has_x86_condition(target.instructions().getName(inst.getOpcode()))) {
      return Entry{.by_condition = std::make_unique<OpcodeCache<X86Opcode>>(16)};
    }
    return Entry{.plain = describe_x86_opcode(target, inst, bytes, false)};
  });
  if (!entry.by_condition) return entry.plain;
  return entry.by_condition->get(inst.getOperand(inst.getNumOperands() - 1).getImm() & 15,
                                 [&] { return describe_x86_opcode(target, inst, bytes, true); });
}

}  // namespace portent
