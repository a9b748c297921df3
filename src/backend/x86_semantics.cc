#include <algorithm>

#include "backend/semantics.h"
#include "backend/x86_linear.h"
#include "backend/x86_opcode.h"
#include "backend/x86_registers.h"
#include "backend/x87_operands.h"

namespace portent {
namespace {

class X86Describer {
 public:
  X86Describer(Target& target, const llvm::MCInst& inst, Instruction& instruction)
      : inst_(inst),
        description_(target.instructions().get(inst.getOpcode())),
        opcode_(x86_opcode(target, inst, instruction.bytes())),
        registers_(x86_registers(target)),
        out_(instruction) {}

  void describe() {
    out_.form = &opcode_.form;
    out_.flow = opcode_.flow;
    if (opcode_.form.operation == Operation::Nop) return;
    add_unlisted_merge();
    add_explicit_operands();
    if (opcode_.form.mnemonic.starts_with("vp2intersect")) add_second_mask();
    add_implicit_operands();
    add_memory_access();
    if (opcode_.form.encoding == Encoding::X87) {
      add_x87_operands(out_);
    } else {
      if (opcode_.form.mnemonic == "cmpxchg" && !out_.memory) add_compared_destination();
      add_partial_register_merges();
    }
    add_traits();
    if (out_.has(Trait::Repeated) || opcode_.family == X86Family::Loop) add_count();
    if (opcode_.family == X86Family::String && !out_.has(Trait::Repeated)) mark_string_pointers();
    if (address_.scattered && opcode_.form.encoding == Encoding::Vex) mark_gather_mask();
    out_.linear = x86_linear_update(opcode_.family, out_, address_);
  }

 private:
  const X86Register& register_at(int operand) const {
    return registers_[inst_.getOperand(operand).getReg().id()];
  }

  void read(const X86Register& reg, ReadRole role, int table_index, bool implicit = false) {
    if (!reg.reg || out_.reads.full()) return;
    out_.reads.push_back(
        {reg.reg, role, implicit, reg.high_byte, reg.bits, static_cast<int8_t>(table_index)});
    out_.traits.set(Trait::HighByte, reg.high_byte && !implicit);
  }

  void write(const X86Register& reg, WriteRole role, int table_index, bool implicit = false) {
    if (!reg.reg || out_.writes.full()) return;
    out_.writes.push_back(
        {reg.reg, role, implicit, reg.high_byte, reg.bits, static_cast<int8_t>(table_index)});
    out_.traits.set(Trait::HighByte, reg.high_byte && !implicit);
  }

  bool uses_stack() const {
    return opcode_.family == X86Family::Push || opcode_.family == X86Family::Pop;
  }

  ReadRole role_of_input(int operand) const {
    if (operand == opcode_.mask_operand) return ReadRole::Mask;
    const bool tied = description_.getOperandConstraint(operand, llvm::MCOI::TIED_TO) == 0;
    if (tied && opcode_.merges_destination) return ReadRole::Merge;
    const bool stored = opcode_.form.operation == Operation::Move &&
                        (opcode_.stores || opcode_.family == X86Family::Push);
    return stored ? ReadRole::StoreData : ReadRole::Data;
  }

  // LLVM does not list the old destination of a masked move that is encoded as a store.
  void add_unlisted_merge() {
    if (opcode_.mask_operand == 1 && !opcode_.zeroes_masked &&
        opcode_.form.opcode_name.ends_with("_REV")) {
      read(register_at(0), ReadRole::Merge, -1);
    }
  }

  void add_explicit_operands() {
    const int definitions = static_cast<int>(description_.getNumDefs());
    const int count =
        static_cast<int>(std::min(inst_.getNumOperands(), description_.getNumOperands()));
    for (int i = 0; i < count; ++i) {
      const llvm::MCOperand& operand = inst_.getOperand(i);
      const auto type = description_.operands()[i].OperandType;
      if (i == opcode_.memory_operand) {
        add_address(i, i - definitions);
        i += 4;
      } else if (type == llvm::MCOI::OPERAND_MEMORY) {
        if (operand.isImm()) address_.displacement = operand.getImm();
      } else if (operand.isReg()) {
        if (i < definitions) {
          write(register_at(i), WriteRole::Result, i);
        } else {
          read(register_at(i), role_of_input(i), i - definitions);
        }
      } else if (operand.isImm() && type == llvm::MCOI::OPERAND_PCREL) {
        out_.target = out_.end() + operand.getImm();
      } else if (operand.isImm() && i != opcode_.condition_operand && !out_.immediate) {
        out_.immediate = operand.getImm();
      }
    }
  }

  // It writes a pair of mask registers, and names the even one.
  void add_second_mask() {
    Write odd = out_.writes[0];
    odd.reg = Register::predicate(odd.reg.number() | 1);
    odd.implicit = true;
    out_.writes.push_back(odd);
  }

  void add_address(int first, int table_index) {
    const X86Register& base = register_at(first);
    const X86Register& index = register_at(first + 2);
    const bool pc_relative = base.special == X86Register::Special::ProgramCounter;
    address_.base = base.reg;
    address_.index = index.reg;
    address_.scale = index.reg ? inst_.getOperand(first + 1).getImm() : 1;
    address_.displacement =
        static_cast<int64_t>(static_cast<uint64_t>(inst_.getOperand(first + 3).getImm()) +
                             (pc_relative ? out_.end() : 0));
    address_.thread_local_segment =
        register_at(first + 4).special == X86Register::Special::ThreadSegment;
    address_.scattered = index.reg && index.reg.file() == RegisterFile::Vector;
    index_bits_ = index.bits;

    const ReadRole role = opcode_.family == X86Family::Lea ? ReadRole::Data : ReadRole::Address;
    read(base, role, table_index);
    read(index, role, table_index + 2);
    // With no base, or rbp or r13, it is encoded with a displacement even when that is 0.
    address_.is_displaced = address_.displacement != 0 || !base.reg || base.reg.number() % 8 == 5;
    out_.traits.set(Trait::PcRelative, pc_relative);
    out_.traits.set(Trait::Indexed, static_cast<bool>(index.reg));
    out_.traits.set(Trait::ScaledIndex, address_.scale > 1);
    out_.traits.set(Trait::ThreePartAddress, base.reg && index.reg && address_.is_displaced);
  }

  template <typename Visit>
  static void for_each_flag_group(FlagGroups groups, Visit visit) {
    for (int group = 0; group < 3; ++group) {
      if (groups >> group & 1) visit(X86Register{.reg = Register::flags(group), .bits = 1});
    }
  }

  void add_implicit_operands() {
    // vzeroupper and vzeroall are listed as writing every vector register, but nothing waits.
    if (opcode_.form.opcode_name.starts_with("VZERO")) return;
    const X86Register stack = {.reg = stack_pointer(Isa::X86), .bits = 64};
    int use = static_cast<int>(description_.getNumOperands() - description_.getNumDefs());
    for (const llvm::MCPhysReg number : description_.implicit_uses()) {
      const X86Register& reg = registers_[number];
      if (reg.special == X86Register::Special::Flags) {
        for_each_flag_group(opcode_.flags_read, [&](const X86Register& flag) {
          read(flag, ReadRole::Data, use, true);
        });
      } else if (reg.reg != stack.reg) {
        const bool pointer = opcode_.family == X86Family::Leave || looks_up_byte();
        X86Register named = reg;
        // LLVM lists ebx for xlat.
        if (looks_up_byte() && reg.reg == Register::general(3)) named.bits = 64;
        read(named, pointer ? ReadRole::Address : ReadRole::Data, use, true);
      }
      ++use;
    }
    int definition = static_cast<int>(description_.getNumDefs());
    for (const llvm::MCPhysReg number : description_.implicit_defs()) {
      const X86Register& reg = registers_[number];
      if (reg.special == X86Register::Special::Flags) {
        for_each_flag_group(opcode_.flags_written, [&](const X86Register& flag) {
          write(flag, WriteRole::Result, definition, true);
        });
      } else if (reg.reg == stack.reg) {
        if (!uses_stack()) write(reg, WriteRole::WriteBack, definition, true);
      } else if (!defines_only_for_the_compiler(reg)) {
        write(reg, WriteRole::Result, definition, true);
      }
      ++definition;
    }
    if (uses_stack()) {
      read(stack, ReadRole::Address, -1, true);
      write(stack, WriteRole::StackPointer, -1, true);
    }
  }

  bool looks_up_byte() const { return opcode_.form.opcode_name == "XLAT"; }

  // cdq and its kin are listed as writing rax, which they only read.
  bool defines_only_for_the_compiler(const X86Register& reg) const {
    const std::string_view name = opcode_.form.opcode_name;
    return reg.reg == Register::general(0) && (name == "CDQ" || name == "CQO" || name == "CWD");
  }

  void add_memory_access() {
    MemoryAccess access = address_;
    access.loads = opcode_.loads;
    access.stores = opcode_.stores;
    access.bytes = opcode_.memory_bytes != 0 ? opcode_.memory_bytes : 8;
    const bool named = access.loads || access.stores;
    if (uses_stack() && !named) {
      access.base = stack_pointer(Isa::X86);
      access.bytes = opcode_.form.data_bits == 16 ? 2 : 8;
      access.stores = opcode_.family == X86Family::Push;
      access.loads = !access.stores;
      access.displacement = access.stores ? -access.bytes : 0;
    } else if (opcode_.family == X86Family::Leave) {
      access.base = frame_pointer(Isa::X86);
      access.loads = true;
    } else if (opcode_.family == X86Family::String) {
      const bool through_rdi = access.stores || opcode_.form.mnemonic.starts_with("scas");
      access.base = Register::general(through_rdi ? 7 : 6);
    } else if (looks_up_byte()) {
      access = {.base = Register::general(3), .loads = true, .bytes = 1};
    } else if (access.scattered) {
      access.bytes = scattered_bytes();
    } else if (!named && opcode_.form.operation != Operation::Prefetch) {
      return;
    }
    out_.memory = access;
  }

  // The narrower of the index vector and the data vector sets the number of elements.
  uint16_t scattered_bytes() const {
    const Form& form = opcode_.form;
    const size_t letter = form.mnemonic.size() - (form.floating_point ? 3 : 2);
    const int index_element_bits = form.mnemonic[letter] == 'q' ? 64 : 32;
    const int element_bits = std::max<int>(form.element_bits, 32);
    const int elements = std::min(index_bits_ / index_element_bits,
                                  std::max<int>(form.register_bits, 128) / element_bits);
    return elements * element_bits / 8;
  }

  // LLVM lists it only as an output.
  void add_compared_destination() {
    const Write destination = out_.writes[0];
    out_.reads.push_back(
        {.reg = destination.reg, .high_byte = destination.high_byte, .bits = destination.bits});
  }

  // A write of 8 or 16 bits keeps the rest of the register.
  void add_partial_register_merges() {
    for (const Write& output : out_.writes) {
      if (output.reg.file() != RegisterFile::General || output.bits >= 32) continue;
      const bool already_read = std::ranges::any_of(out_.reads, [&](const Read& input) {
        return input.reg == output.reg && input.role != ReadRole::Address;
      });
      if (!already_read) read({.reg = output.reg, .bits = 64}, ReadRole::Merge, -1, true);
    }
  }

  // They step by themselves, whatever is loaded or stored.
  void mark_string_pointers() {
    const auto is_pointer = [](Register reg) {
      return reg == Register::general(6) || reg == Register::general(7);
    };
    for (Read& input : out_.reads) {
      if (is_pointer(input.reg)) input.role = ReadRole::Address;
    }
    for (Write& output : out_.writes) {
      if (is_pointer(output.reg)) output.role = WriteRole::WriteBack;
    }
    out_.traits.set(Trait::WriteBack);
  }

  void mark_gather_mask() { out_.reads[out_.reads.size() - 1].role = ReadRole::Mask; }

  // LLVM's tables give neither rep nor loop their count. That of loop is ready early.
  void add_count() {
    const X86Register count = {.reg = Register::general(1), .bits = 64};
    read(count, ReadRole::Data, -1, true);
    write(count, out_.has(Trait::Repeated) ? WriteRole::Result : WriteRole::WriteBack, -1, true);
  }

  void add_traits() {
    Traits& traits = out_.traits;
    traits.set(Trait::Masked, opcode_.mask_operand >= 0);
    traits.set(Trait::Broadcast, opcode_.broadcasts);
    traits.set(Trait::LengthChangingPrefix, opcode_.has_word_immediate);
    traits.set(Trait::WideImmediate, opcode_.form.opcode_name == "MOV64ri");
    traits.set(Trait::TwoConstants, out_.immediate && address_.is_displaced);
    traits.set(Trait::Locked, out_.memory && opcode_.form.mnemonic == "xchg");
    for (const uint8_t byte : out_.bytes()) {
      if (byte == 0xf0) {
        traits.set(Trait::Locked);
      } else if (byte == 0xf2 || byte == 0xf3) {
        traits.set(Trait::Repeated, opcode_.family == X86Family::String);
      } else if (!is_x86_prefix_byte(byte)) {
        break;
      }
    }
    if (!out_.memory && opcode_.family != X86Family::Lea) add_register_source_traits();
  }

  void add_register_source_traits() {
    int sources = 0;
    const Read* first = nullptr;
    for (const Read& input : out_.reads) {
      if (input.role != ReadRole::Data || input.reg.file() == RegisterFile::Flags) continue;
      if (first && (input.reg != first->reg || input.high_byte != first->high_byte)) return;
      first = &input;
      ++sources;
    }
    out_.traits.set(Trait::SameSources, sources >= 2);
    out_.traits.set(Trait::SelfMove, sources == 1 && opcode_.form.operation == Operation::Move &&
                                         !out_.writes.empty() && out_.writes[0].reg == first->reg);
    out_.traits.set(Trait::ZeroSource, sources == 0 && out_.immediate == 0);
  }

  const llvm::MCInst& inst_;
  const llvm::MCInstrDesc& description_;
  const X86Opcode& opcode_;
  std::span<const X86Register> registers_;
  Instruction& out_;
  MemoryAccess address_;
  int index_bits_ = 0;
};

}  // namespace

void describe_x86(Target& target, const llvm::MCInst& inst, Instruction& instruction) {
  X86Describer(target, inst, instruction).describe();
}

}  // namespace portent
