#pragma once

#include <memory>
#include <string_view>

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/Triple.h"

#include "isa/instruction.h"

namespace portent {

// The one owner of LLVM's machine-code handles for an ISA. Only backend/ includes this file.
class Target {
 public:
  // Each thread has its own, because LLVM's disassemblers and printers keep state.
  static Target& get(Isa isa);

  explicit Target(Isa isa);

  Isa isa() const { return isa_; }
  const llvm::Target& llvm_target() const { return *target_; }
  const llvm::Triple& triple() const { return triple_; }
  const llvm::MCRegisterInfo& registers() const { return *registers_; }
  const llvm::MCAsmInfo& asm_info() const { return *asm_info_; }
  const llvm::MCInstrInfo& instructions() const { return *instructions_; }
  // Has every extension.
  const llvm::MCSubtargetInfo& subtarget() const { return *subtarget_; }
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_for(std::string_view cpu) const;
  llvm::MCInstPrinter& printer(Syntax syntax);

  // Decodes one instruction with its prefixes, and returns its length, or 0 if it is invalid.
  size_t disassemble(std::span<const uint8_t> bytes, uint64_t address, llvm::MCInst& inst) const;
  llvm::MCInst disassemble(const Instruction& instruction) const;

 private:
  Isa isa_;
  llvm::Triple triple_;
  const llvm::Target* target_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> asm_info_;
  std::unique_ptr<llvm::MCInstrInfo> instructions_;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_;
  std::unique_ptr<llvm::MCContext> context_;
  std::unique_ptr<llvm::MCDisassembler> disassembler_;
  std::unique_ptr<llvm::MCInstPrinter> printers_[2];
};

bool is_x86_prefix_byte(uint8_t byte);

}  // namespace portent
