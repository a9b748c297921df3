#include "measure/loop/index_inputs.h"

#include <algorithm>
#include <array>
#include <optional>

namespace portent {
namespace {

constexpr uint64_t kIndexMask = 0xff;

// One that changes the index of a fixed-point number in each trip. Longer shifts only take a sign.
uint64_t step_past_shifts(std::span<const Instruction> code) {
  constexpr int64_t kShortestStepBits = 4;
  int64_t bits = kShortestStepBits;
  for (const Instruction& instruction : code) {
    const Form& form = *instruction.form;
    if ((form.mnemonic == "shr" || form.mnemonic == "sar") && instruction.immediate &&
        *instruction.immediate < form.data_bits - 1) {
      bits = std::max(bits, *instruction.immediate);
    }
  }
  return uint64_t{1} << bits;
}

}  // namespace

std::vector<IndexInput> find_index_inputs(std::span<const Instruction> code,
                                          const RegisterRoles& roles) {
  // What each register is a copy of.
  std::array<std::optional<IndexInput>, Register::kCount> origins;
  for (int number = 0; number < 16; ++number) {
    const Register reg = Register::general(number);
    if (!roles.written[reg.id()] && !roles.bases[reg.id()]) origins[reg.id()] = IndexInput{reg};
  }
  const uint64_t step = step_past_shifts(code);
  std::vector<IndexInput> inputs;
  for (const Instruction& instruction : code) {
    const Form& form = *instruction.form;
    std::vector<IndexInput> operands;
    for (const Read& read : instruction.reads) {
      if (read.role == ReadRole::Data && origins[read.reg.id()])
        operands.push_back(*origins[read.reg.id()]);
    }
    if (instruction.loads() && !instruction.stores()) operands.push_back({.load = &instruction});
    const bool masks = form.mnemonic == "and" && !instruction.immediate;
    const bool adds = form.operation == Operation::Add && form.encoding == Encoding::Plain &&
                      !instruction.immediate;
    for (const IndexInput& operand : operands) {
      // A whole word that is added may be a pointer.
      const bool steps =
          adds && (form.data_bits < 64 || (operand.reg && roles.steps[operand.reg.id()]));
      if (masks || steps) inputs.push_back({operand.reg, operand.load, masks ? kIndexMask : step});
    }
    const bool copies = form.operation == Operation::Move && operands.size() == 1;
    for (const Write& write : instruction.writes)
      origins[write.reg.id()] = copies ? std::optional(operands[0]) : std::nullopt;
  }
  return inputs;
}

}  // namespace portent
