#include "measure/x87_values.h"

#include <algorithm>

#include "base/error.h"

namespace portent {

bool is_x87(const Instruction& instruction) { return instruction.form->encoding == Encoding::X87; }

bool loads_x87_numbers(std::span<const Instruction> code) {
  return std::ranges::any_of(code,
                             [](const Instruction& one) { return is_x87(one) && one.loads(); });
}

void fill_x87_stack(MachineCode& code, std::span<const Instruction> body, bool with_zeros) {
  constexpr int kRegisters = 8;
  int depth = 0;
  int deepest = 0;
  for (const Instruction& instruction : body) {
    depth += +instruction.form->register_stack_change;
    deepest = std::max(deepest, depth);
  }
  if (depth != 0) {
    fail("repeated, it would {} the x87 stack", depth > 0 ? "overflow" : "empty");
  }
  code.append(assemble_intel(with_zeros ? "fldz" : "fld1"), std::max(kRegisters - deepest, 0));
}

}  // namespace portent
