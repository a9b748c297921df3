#include "backend/x86_rewrite.h"

#include <algorithm>

#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCFixup.h"

#include "backend/decoder.h"
#include "backend/x86_opcode.h"
#include "backend/x86_registers.h"

namespace portent {
namespace {

// The five operands of a memory reference.
enum AddressPart { Base, Scale, Index, Displacement, Segment, AddressParts };

class X86Rewriter {
 public:
  explicit X86Rewriter(const Instruction& instruction)
      : target_(Target::get(Isa::X86)),
        inst_(target_.disassemble(instruction)),
        description_(target_.instructions().get(inst_.getOpcode())),
        memory_(x86_opcode(target_, inst_, instruction.bytes()).memory_operand) {}

  // The positions of the named registers among LLVM's operands.
  std::vector<int> named_operands() const {
    std::vector<int> positions;
    for (int position = 0; position < operand_count(); ++position) {
      if (!inst_.getOperand(position).isReg() || tied_to(position) >= 0) continue;
      const Register reg = register_at(position).reg;
      const bool in_address =
          memory_ >= 0 && position >= memory_ && position < memory_ + AddressParts;
      const bool is_pointer =
          in_address || description_.operands()[position].OperandType == llvm::MCOI::OPERAND_MEMORY;
      if (reg && (!is_pointer || reg.file() == RegisterFile::Vector)) positions.push_back(position);
    }
    return positions;
  }

  NamedRegister describe(int position) const {
    const X86Register& reg = register_at(position);
    return {reg.reg, reg.bits, position < static_cast<int>(description_.getNumDefs()),
            reg.high_byte};
  }

  int32_t displacement() const {
    return memory_ < 0 ? 0
                       : static_cast<int32_t>(inst_.getOperand(memory_ + Displacement).getImm());
  }

  bool rename(int position, Register reg) {
    const X86Register old = register_at(position);
    if (!set_register(position, reg, old.bits, old.high_byte)) return false;
    for (int other = 0; other < operand_count(); ++other) {
      if (tied_to(other) == position) inst_.getOperand(other) = inst_.getOperand(position);
    }
    return true;
  }

  bool move_address(const NewAddress& address, bool is_accessed) {
    if (memory_ < 0) return true;
    inst_.getOperand(memory_ + Displacement) = llvm::MCOperand::createImm(address.displacement);
    inst_.getOperand(memory_ + Segment) = llvm::MCOperand::createReg({});
    const Register index = register_at(memory_ + Index).reg;
    // The parts of lea's address decide its time, so one without a base gets none.
    if (!is_accessed && register_at(memory_ + Base).reg.file() != RegisterFile::General) {
      return !index || set_register(memory_ + Index, address.base, 64, false);
    }
    if (index && index.file() == RegisterFile::General) {
      set_register(memory_ + Index, address.index, 64, false);
    } else if (!index) {
      inst_.getOperand(memory_ + Index) = llvm::MCOperand::createReg({});
    }
    return set_register(memory_ + Base, address.base, 64, false);
  }

  // LLVM decodes lock as an instruction of its own, so it is not in `inst_`.
  std::optional<Instruction> encode(bool locked) {
    if (mixes_high_bytes_with_rex()) return std::nullopt;
    thread_local llvm::MCContext context(target_.triple(), &target_.asm_info(),
                                         &target_.registers(), &target_.subtarget());
    thread_local const std::unique_ptr<llvm::MCCodeEmitter> kEmitter(
        target_.llvm_target().createMCCodeEmitter(target_.instructions(), context));
    llvm::SmallVector<char, 16> bytes;
    if (locked) bytes.push_back('\xf0');
    llvm::SmallVector<llvm::MCFixup, 1> fixups;
    kEmitter->encodeInstruction(inst_, bytes, fixups, target_.subtarget());
    auto encoded =
        decode(Isa::X86, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, 0);
    if (!encoded || !fixups.empty() || encoded->length != bytes.size()) return std::nullopt;
    return encoded;
  }

 private:
  int operand_count() const {
    return static_cast<int>(std::min(inst_.getNumOperands(), description_.getNumOperands()));
  }
  int tied_to(int position) const {
    return description_.getOperandConstraint(position, llvm::MCOI::TIED_TO);
  }
  const X86Register& register_at(int position) const {
    return x86_registers(target_)[inst_.getOperand(position).getReg().id()];
  }

  bool set_register(int position, Register reg, int bits, bool high_byte) {
    const std::span<const X86Register> all = x86_registers(target_);
    const auto found = std::ranges::find_if(all, [&](const X86Register& candidate) {
      return candidate.reg == reg && candidate.bits == bits && candidate.high_byte == high_byte;
    });
    if (found == all.end()) return false;
    inst_.getOperand(position) = llvm::MCOperand::createReg(found - all.begin());
    return true;
  }

  // LLVM's encoder aborts on these.
  bool mixes_high_bytes_with_rex() const {
    bool high_byte = false;
    bool rex = false;
    for (int position = 0; position < operand_count(); ++position) {
      if (!inst_.getOperand(position).isReg()) continue;
      const X86Register& reg = register_at(position);
      high_byte |= reg.high_byte;
      rex |= reg.reg && reg.reg.number() >= (reg.bits == 8 ? 4 : 8);
    }
    return high_byte && rex;
  }

  Target& target_;
  llvm::MCInst inst_;
  const llvm::MCInstrDesc& description_;
  int memory_;
};

}  // namespace

std::vector<NamedRegister> x86_named_registers(const Instruction& instruction) {
  const X86Rewriter rewriter(instruction);
  std::vector<NamedRegister> named;
  for (const int position : rewriter.named_operands()) named.push_back(rewriter.describe(position));
  return named;
}

int32_t x86_displacement(const Instruction& instruction) {
  return X86Rewriter(instruction).displacement();
}

std::optional<Instruction> x86_rewrite(const Instruction& instruction,
                                       std::span<const Register> registers,
                                       const NewAddress& address) {
  X86Rewriter rewriter(instruction);
  const std::vector<int> positions = rewriter.named_operands();
  for (size_t index = 0; index < positions.size(); ++index) {
    if (!rewriter.rename(positions[index], registers[index])) return std::nullopt;
  }
  const bool is_accessed = instruction.form->operation != Operation::Address;
  if (!rewriter.move_address(address, is_accessed)) return std::nullopt;
  std::optional<Instruction> rewritten = rewriter.encode(false);
  if (rewritten && instruction.has(Trait::Locked) && !rewritten->has(Trait::Locked)) {
    rewritten = rewriter.encode(true);
  }
  if (!rewritten || rewritten->form->mnemonic != instruction.form->mnemonic) return std::nullopt;
  return rewritten;
}

}  // namespace portent
