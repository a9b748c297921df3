#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/x86_rewrite.h"
#include "isa/instruction.h"

namespace portent {

// Experiments on an instruction keep these registers for themselves: r14 is the base of memory
// operands and r13, which is zero, their index; r12, xmm15 and k7 hold passing values; xmm14 holds
// a constant.
constexpr Register kAddressBase = Register::general(14);
constexpr Register kAddressIndex = Register::general(13);
constexpr Register kGeneralTemporary = Register::general(12);
constexpr Register kVectorConstant = Register::vector(14);
constexpr Register kVectorTemporary = Register::vector(15);

// Dividers are the only units whose speed depends on ordinary data. Typical values are the slow
// ones, except that an integer dividend fits one register, as in compiled code.
enum class Values : uint8_t { Fast, Slow, Typical };

// An input or an output of an instruction.
struct Operand {
  enum class Kind : uint8_t { Register, Address, Memory };

  Kind kind = Kind::Register;
  Register reg;
  int bits = 0;
  bool read = false;
  bool written = false;
  // Its position among the named registers, or -1 if the instruction fixes it.
  int named = -1;
  // "rax", "flags", "address" or "memory".
  std::string name;

  bool is_register(RegisterFile file) const { return kind == Kind::Register && reg.file() == file; }
  bool is_flags() const { return is_register(RegisterFile::Flags); }
  bool is_updated_by_name() const { return named >= 0 && read && written; }
};

// An instruction made ready for experiments: its operands are in registers of their own, unless
// their being the same is an idiom, and its memory operand is in scratch memory.
class Subject {
 public:
  // Throws Error, with the reason, for an instruction that cannot be run on its own.
  explicit Subject(const Instruction& instruction);

  const Instruction& instruction() const { return instruction_; }
  const Form& form() const { return *instruction_.form; }
  const std::vector<Operand>& operands() const { return operands_; }
  bool is_divider() const;
  bool is_divisor(const Operand& operand) const;
  // Its result replaces its own radicand or divisor.
  bool wears_its_value_down() const;
  // A microcoded function of one or two x87 registers, such as fsin.
  bool is_x87_function() const;
  bool uses_vex() const;
  // A shift by cl leaves the flags alone if cl is zero, so on Intel it waits for the old ones.
  bool may_keep_flags() const;
  // "ah" for the one register of `movzx eax, ah`.
  std::string name_as_input(const Operand& operand) const;
  // "ax" for what `mul cl` reads as al.
  std::string name_as_output(const Operand& operand) const;
  // That of its memory operand, in Intel syntax.
  std::string address() const;

  // With the registers of two named operands exchanged.
  std::optional<Instruction> swapped(const Operand& first, const Operand& second) const;
  // How many copies can have destinations of their own.
  int most_copies() const;
  // The copy with that number; each has its own destinations and its own memory.
  Instruction copy(int number) const;
  // With that copy's memory, and the first one's registers.
  Instruction at_place(int number) const;

  // The statements, in Intel syntax, that give the registers and memory of so many copies values
  // which the instruction can work on over and over.
  std::vector<std::string> init(Values values, int copies) const;
  // Statements that give a register its first value again, and so cut any chain through it.
  std::vector<std::string> restore(const Operand& operand, Values values) const;
  // The 64 bits that an operand, or each part of a vector, starts with.
  uint64_t value_of(const Operand& operand, Values values) const;
  // The memory operand that holds a vector operand's first value.
  std::string constant_for(const Operand& operand) const;

 private:
  void choose_registers(const Instruction& original);
  void find_operands();
  Instruction rewritten(const std::vector<Register>& registers, int place) const;
  Operand& operand_for(Register reg, int bits, bool high_byte);
  std::vector<Register> free_registers(const NamedRegister& like, bool all_vectors) const;

  Instruction instruction_;
  std::vector<NamedRegister> named_;
  // Only lea keeps its own displacement, which is part of its work.
  NewAddress address_ = {kAddressBase, kAddressIndex};
  std::vector<Register> taken_;
  std::vector<Operand> operands_;
};

}  // namespace portent
