#include "measure/loop/branch_steering.h"

namespace portent {
namespace {

// Equal, less, less or equal, below, below or equal; sign, overflow, parity. The earlier ones fuse
// with more instructions.
constexpr Condition kSubstitutes[] = {0x4, 0xc, 0xe, 0x2, 0x6, 0x8, 0x0, 0xa};

}  // namespace

void record_conditions(MachineCode& code, uint64_t address) {
  for (Condition condition = 0; condition < kConditions; ++condition) {
    const uint64_t skip = code.jump_ahead_if(opposite_of(condition));
    // mov byte ptr [address], 1
    code.append(Bytes{0xc6, 0x04, 0x25});
    code.append_integer(address + condition, 4);
    code.append(Bytes{1});
    code.land(skip);
  }
}

std::optional<Condition> steady_condition(ConditionsSeen seen, Condition own, bool taken) {
  const auto steady_of_pair = [&](Condition one) -> std::optional<Condition> {
    for (const Condition condition : {one, opposite_of(one)}) {
      if (seen[taken ? opposite_of(condition) : condition] == 0) return condition;
    }
    return std::nullopt;
  };
  std::optional<Condition> steady = steady_of_pair(own);
  for (const Condition substitute : kSubstitutes) {
    if (!steady) steady = steady_of_pair(substitute);
  }
  return steady;
}

}  // namespace portent
