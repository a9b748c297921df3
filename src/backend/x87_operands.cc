#include "backend/x87_operands.h"

#include "backend/x86_families.h"

namespace portent {
namespace {

constexpr uint16_t kX87Bits = 80;
constexpr Register kX87Top = Register::other(0);
constexpr Register kX87Second = Register::other(1);

void read_x87(Instruction& instruction, Register reg, ReadRole role = ReadRole::Data) {
  instruction.reads.push_back({.reg = reg, .role = role, .implicit = true, .bits = kX87Bits});
}

void write_x87(Instruction& instruction, Register reg) {
  instruction.writes.push_back({.reg = reg, .implicit = true, .bits = kX87Bits, .table_index = 0});
}

void forget_x87_reads(Instruction& instruction) {
  instruction.reads.erase_if([](const Read& input) { return input.bits == kX87Bits; });
}

// Returns false for any instruction but those that work on the top two registers.
bool add_x87_function_operands(Instruction& instruction) {
  const Form& form = *instruction.form;
  const bool splits = in_x86_family(form, "fsincos fptan fxtract");
  if (!splits && !in_x86_family(form, "fyl2x fpatan fscale fprem fcompp fucompp")) return false;
  forget_x87_reads(instruction);
  read_x87(instruction, kX87Top);
  if (!splits) read_x87(instruction, kX87Second);
  if (form.register_stack_change >= 0) write_x87(instruction, kX87Top);
  if (splits || form.register_stack_change == -1) write_x87(instruction, kX87Second);
  return true;
}

}  // namespace

void add_x87_operands(Instruction& instruction) {
  const Form& form = *instruction.form;
  Register named;
  for (const Read& input : instruction.reads) {
    if (input.bits == kX87Bits) named = input.reg;
  }
  instruction.writes.erase_if([](const Write& output) { return output.bits == kX87Bits; });
  if (in_x86_family(form, "fldcw fldenv fnst fninit fnclex ffree fnsave frstor")) return;
  if (add_x87_function_operands(instruction)) return;
  if (form.register_stack_change > 0) return write_x87(instruction, kX87Top);
  // LLVM does not name the flags that a conditional move tests either.
  for (int group = 0; group < 3 && in_x86_family(form, "fcmov"); ++group) {
    instruction.reads.push_back({.reg = Register::flags(group), .implicit = true, .bits = 1});
  }

  const bool moves = form.operation == Operation::Move;
  if (moves) forget_x87_reads(instruction);
  if (!moves || named || instruction.stores()) {
    read_x87(instruction, kX87Top, instruction.stores() ? ReadRole::StoreData : ReadRole::Data);
  }
  if (instruction.stores() || form.operation == Operation::Compare) return;
  const bool into_named =
      named && (moves || form.opcode_name.find("rST0") != std::string_view::npos);
  write_x87(instruction, into_named ? named : kX87Top);
  if (form.mnemonic == "fxch") write_x87(instruction, named);
}

}  // namespace portent
