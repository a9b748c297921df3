#include "compare/core_stride.h"

#include <algorithm>
#include <utility>

#include "backend/name_pattern.h"
#include "backend/widen.h"
#include "flow/entry_values.h"

namespace portent {
namespace {

uint64_t address_from(const MemoryAccess& memory, const GeneralValues& values) {
  const auto term = [&](Register reg) {
    return reg.file() == RegisterFile::General ? values[reg.number()] : 0;
  };
  return term(memory.base) + term(memory.index) * memory.scale;
}

// SVE code steps by a register that it set to a multiple of the vector length before the loop.
// Where that cannot be followed, the vectors that it moves by one base are taken to be adjacent.
int64_t stride_in_register(const RegionAnalysis& analysis, int position) {
  const std::span<const Instruction> code = analysis.path().code;
  const MemoryAccess& memory = *code[position].memory;
  if (std::optional<GeneralValues> values = analysis.options.entry_values) {
    advance_values(code.first(position), *values);
    const uint64_t first = address_from(memory, *values);
    advance_values(code.subspan(position), *values);
    advance_values(code.first(position), *values);
    const auto stride = static_cast<int64_t>(address_from(memory, *values) - first);
    if (stride != 0 && std::in_range<int32_t>(stride)) return stride;
  }
  return memory.bytes * std::ranges::count_if(code, [&](const Instruction& other) {
           return other.memory && other.memory->base == memory.base &&
                  other.loads() == memory.loads;
         });
}

// Code for one vector length steps by plain constants instead.
bool adds_vector_length(const Instruction& instruction) {
  return instruction.isa() == Isa::AArch64 &&
         fits_any(instruction.form->mnemonic, "inc? dec? addvl addpl");
}

}  // namespace

bool moves_scalable_vectors(const Instruction& access) {
  return is_scalable(*access.form) && !access.form->mnemonic.starts_with("ld1r");
}

CoreStrides::CoreStrides(const RegionAnalysis& analysis)
    : analysis_(analysis),
      steps_by_vectors_(std::ranges::any_of(analysis.path().code, adds_vector_length)) {}

std::optional<int64_t> CoreStrides::of(const AccessPattern& access) const {
  // Each stride in a register takes another pass through the loop.
  constexpr size_t kLongestLoop = 2000;
  const Instruction& instruction = analysis_.path().code[access.instruction];
  if (!moves_scalable_vectors(instruction) || instruction.memory->scattered) return access.stride;
  const int factor = scalable_factor(*instruction.form, analysis_.core->scalable_vector_bits());
  if (access.stride) return *access.stride * (steps_by_vectors_ ? factor : 1);
  if (!access.register_stride || analysis_.path().code.size() > kLongestLoop) return std::nullopt;
  return stride_in_register(analysis_, access.instruction) * factor;
}

}  // namespace portent
