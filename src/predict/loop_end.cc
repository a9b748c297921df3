#include "predict/loop_end.h"

#include <climits>
#include <utility>

namespace portent {
namespace {

// Whether it compares two of a register, a variable and a constant, and finds them equal.
bool compares_equal(const Instruction& instruction, const StepValues& values) {
  if (!instruction.form->compares_by_subtracting() || instruction.has(Trait::SameSources) ||
      instruction.has(Trait::Shifted)) {
    return false;
  }
  InlineVector<uint64_t, 12> operands;
  Register last;
  for (const Read& read : instruction.reads) {
    if (read.role != ReadRole::Address && std::exchange(last, read.reg) != read.reg)
      operands.push_back(values.registers[read.reg.id()]);
  }
  if (instruction.loads()) operands.push_back(values.loaded);
  if (instruction.immediate) operands.push_back(*instruction.immediate);
  return operands.size() == 2 && operands[0] == operands[1];
}

}  // namespace

int trips_by_test(const Body& body, int step, int iteration, const StepValues& values,
                  Reach reach) {
  if (step + 1 == body.size() || body.steps[step + 1].instruction->flow != Flow::ConditionalJump)
    return INT_MAX;
  const Instruction& test = *body.steps[step].instruction;
  if (reach == Reach::InFlight)
    return step + 2 == body.size() && !test.memory && compares_equal(test, values) ? iteration + 1
                                                                                   : INT_MAX;
  // The test may stand at the top, before its iteration's work.
  return iteration > 0 && (values.counts_to_zero || compares_equal(test, values)) ? iteration
                                                                                  : INT_MAX;
}

}  // namespace portent
