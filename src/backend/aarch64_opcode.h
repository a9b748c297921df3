#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/target.h"
#include "isa/instruction.h"

// What is worked out once for each AArch64 opcode. Operands are numbered as in llvm::MCInst, and
// -1 is none.

namespace portent {

// The test by which an instruction takes a more specific form than its opcode's.
enum class Aarch64Alias : uint8_t {
  None,
  Condition,        // b.ne
  NoDestination,    // cmp is subs into the zero register
  CopyOfSecond,     // mov is orr with the zero register
  EqualSources,     // mov is orr of a vector with itself
  ZeroSources,      // cset is csinc of the zero register
  ZeroAccumulator,  // mul is madd onto the zero register
};

struct Aarch64Address {
  enum class Step : uint8_t { None, Before, After };

  // Everything but the registers and the displacement.
  MemoryAccess access;
  int base = -1;
  int index = -1;
  // Says whether the index is scaled; without it, it always is.
  int scale_switch = -1;
  int offset = -1;
  // The bytes that one unit of the offset stands for or, with no offset operand, the fixed step.
  int64_t unit = 0;
  Step step = Step::None;
  // Holds the step, unless it is the zero register.
  int step_register = -1;
};

// How the operands after the destination make a LinearUpdate.
enum class Aarch64Linear : uint8_t {
  None,
  AddImmediate,
  AddShifted,
  AddExtended,
  Or,
  OrImmediate,
  Bitfield,
  MoveWide,
  PcOffset,
  PcPage,
  AddVectors,     // addvl, addpl and rdvl
  CountElements,  // incb, decw, cntd...
};

struct Aarch64Opcode {
  // The opcode's own form, then those that `alias` chooses.
  std::vector<Form> forms;
  Aarch64Alias alias = Aarch64Alias::None;
  Flow flow = Flow::Next;
  Traits traits;

  // One for each operand; those of destinations and immediates mean nothing.
  std::vector<ReadRole> roles;
  int immediate = -1;
  bool bitmask_immediate = false;
  int shift = -1;
  int pc_offset = -1;

  std::optional<Aarch64Address> address;
  Aarch64Linear linear = Aarch64Linear::None;
  // What the last term is multiplied by: -1 for sub, the elements in a vector for incw.
  int linear_factor = 1;

  const Form& form() const { return forms.front(); }
};

// `inst` and `bytes` are any one instruction with the opcode.
Aarch64Opcode study_aarch64_opcode(Target& target, const llvm::MCInst& inst,
                                   std::span<const uint8_t> bytes);

// The mnemonics that forms can have and LLVM's opcodes do not.
std::vector<std::string> aarch64_alias_mnemonics();

// aarch64_form.cc
Form make_aarch64_form(Target& target, const llvm::MCInst& inst, std::span<const uint8_t> bytes);
// The operands as printed with no alias: "{ v0.4s, v1.4s }", "[x0]", "#32".
std::vector<std::string> print_aarch64_operands(Target& target, const llvm::MCInst& inst);
// The decimal number that `text` starts with, or 0.
int leading_number(std::string_view text);

// aarch64_operation.cc
Operation aarch64_operation(const Form& form);
Flow aarch64_flow(std::string_view mnemonic);
bool is_aarch64_atomic(std::string_view mnemonic);

// aarch64_extensions.cc
std::vector<std::string_view> aarch64_extensions(Target& target, unsigned opcode,
                                                 std::span<const uint8_t> bytes);

// aarch64_memory.cc
std::optional<Aarch64Address> study_aarch64_address(Target& target, const llvm::MCInst& inst,
                                                    const Form& form);
void describe_aarch64_memory(const Target& target, const Aarch64Opcode& opcode,
                             const llvm::MCInst& inst, Instruction& instruction);

// aarch64_linear.cc
void study_aarch64_linear(Aarch64Opcode& opcode);
std::optional<LinearUpdate> aarch64_linear_update(const Target& target, const Aarch64Opcode& opcode,
                                                  const llvm::MCInst& inst,
                                                  const Instruction& instruction);

}  // namespace portent
