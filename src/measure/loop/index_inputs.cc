#include "measure/loop/index_inputs.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "backend/name_pattern.h"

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

bool updates_at_shifted_position(std::span<const Instruction> code) {
  enum Stage : uint8_t { Other, Position, ShiftedPosition };
  struct Origin {
    Stage stage = Other;
    // A bit for each general register that went into it and that the loop leaves alone.
    uint32_t constants = 0;

    void mix(const Origin& other) {
      stage = std::max(stage, other.stage);
      constants |= other.constants;
    }
  };
  const RegisterRoles roles = find_roles(code);
  std::array<Origin, Register::kCount> origins{};
  for (int number = 0; number < 16; ++number) {
    const int id = Register::general(number).id();
    if (!roles.written[id]) origins[id] = {roles.steps[id] ? Position : Other, 1U << number};
  }
  std::set<uint32_t> loaded_arrays;
  // A position may come from the trip before.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Instruction& instruction : code) {
      Origin address;
      Origin result;
      for (const Read& read : instruction.reads)
        (read.role == ReadRole::Address && instruction.memory ? address : result)
            .mix(origins[read.reg.id()]);
      if (address.stage == ShiftedPosition) {
        if (instruction.loads()) loaded_arrays.insert(address.constants);
        if (instruction.stores() && loaded_arrays.contains(address.constants)) return true;
      }
      if (result.stage == Position && fits_any(instruction.form->mnemonic, "shr sar shrx sarx"))
        result.stage = ShiftedPosition;
      for (const Write& write : instruction.writes) origins[write.reg.id()] = result;
    }
  }
  return false;
}

}  // namespace portent
