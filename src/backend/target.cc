#include "backend/target.h"

#include <algorithm>
#include <mutex>

#include "llvm/MC/MCTargetOptions.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"

namespace portent {
namespace {

const llvm::Target* find_llvm_target(const llvm::Triple& triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmParser();
    LLVMInitializeX86Disassembler();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeAArch64Disassembler();
  });
  std::string error;
  return llvm::TargetRegistry::lookupTarget(triple, error);
}

// LLVM has no public way to change its table of @specifiers.
struct SpecifierTable : llvm::MCAsmInfo {
  static llvm::StringMap<uint32_t>& of(llvm::MCAsmInfo& info) {
    return info.*&SpecifierTable::NameToAtSpecifier;
  }
};

// Text for any system is assembled to ELF, whose writer crashes on the specifiers of Mach-O, COFF
// and 32-bit code. None changes an instruction's length, so they stand for the symbol itself.
void accept_x86_symbols_of_any_system(llvm::MCAsmInfo& info) {
  constexpr llvm::StringRef kElfSpecifiers[] = {
      "abs8",     "dtpoff", "got",    "gotoff", "gotpcrel", "gotpcrel_norelax",
      "gottpoff", "plt",    "pltoff", "size",   "tlscall",  "tlsdesc",
      "tlsgd",    "tlsld",  "tpoff"};
  for (auto& entry : SpecifierTable::of(info)) {
    if (!llvm::is_contained(kElfSpecifiers, entry.getKey().lower())) entry.setValue(0);
  }
  // Windows has names such as __real@3ff0000000000000.
  info.setAllowAtInName(true);
}

}  // namespace

bool is_x86_prefix_byte(uint8_t byte) {
  switch (byte) {
    case 0xf0:
    case 0xf2:
    case 0xf3:
    case 0x2e:
    case 0x36:
    case 0x3e:
    case 0x26:
    case 0x64:
    case 0x65:
    case 0x66:
    case 0x67: return true;
    default: return (byte & 0xf0) == 0x40;  // REX
  }
}

Target& Target::get(Isa isa) {
  thread_local std::unique_ptr<Target> targets[2];
  auto& target = targets[static_cast<int>(isa)];
  if (!target) target = std::make_unique<Target>(isa);
  return *target;
}

Target::Target(Isa isa)
    : isa_(isa),
      triple_(isa == Isa::X86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu"),
      target_(find_llvm_target(triple_)),
      registers_(target_->createMCRegInfo(triple_)),
      asm_info_(target_->createMCAsmInfo(*registers_, triple_, llvm::MCTargetOptions())),
      instructions_(target_->createMCInstrInfo()),
      // LLVM's x86 assembler and disassembler accept every extension without being asked.
      subtarget_(target_->createMCSubtargetInfo(triple_, "", isa == Isa::X86 ? "" : "+all")),
      context_(std::make_unique<llvm::MCContext>(triple_, asm_info_.get(), registers_.get(),
                                                 subtarget_.get())),
      disassembler_(target_->createMCDisassembler(*subtarget_, *context_)) {
  if (isa == Isa::X86) accept_x86_symbols_of_any_system(*asm_info_);
}

std::unique_ptr<llvm::MCSubtargetInfo> Target::subtarget_for(std::string_view cpu) const {
  return std::unique_ptr<llvm::MCSubtargetInfo>(target_->createMCSubtargetInfo(triple_, cpu, ""));
}

llvm::MCInstPrinter& Target::printer(Syntax syntax) {
  const unsigned variant = isa_ == Isa::X86 && syntax == Syntax::Intel ? 1 : 0;
  auto& printer = printers_[variant];
  if (!printer) {
    printer.reset(
        target_->createMCInstPrinter(triple_, variant, *asm_info_, *instructions_, *registers_));
    printer->setPrintBranchImmAsAddress(true);
  }
  return *printer;
}

size_t Target::disassemble(std::span<const uint8_t> bytes, uint64_t address,
                           llvm::MCInst& inst) const {
  bytes = bytes.first(std::min<size_t>(bytes.size(), 15));
  // LLVM returns some x86 prefixes (lock, xacquire, a stray REX) as instructions of their own.
  for (size_t start = 0; start < bytes.size();) {
    uint64_t size = 0;
    inst.clear();
    const llvm::ArrayRef<uint8_t> rest(bytes.data() + start, bytes.size() - start);
    if (disassembler_->getInstruction(inst, size, rest, address + start, llvm::nulls()) ==
        llvm::MCDisassembler::Fail) {
      return 0;
    }
    if (isa_ != Isa::X86 || !llvm::all_of(rest.take_front(size), is_x86_prefix_byte)) {
      return start + size;
    }
    start += std::max<uint64_t>(size, 1);
  }
  return 0;
}

llvm::MCInst Target::disassemble(const Instruction& instruction) const {
  llvm::MCInst inst;
  disassemble(instruction.bytes(), instruction.address, inst);
  return inst;
}

}  // namespace portent
