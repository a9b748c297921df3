#include "measure/instruction/false_dependency.h"

#include <algorithm>

namespace portent {

std::optional<bool> has_false_dependency(Laboratory& laboratory, const Subject& subject,
                                         Values values, double latency, double throughput) {
  constexpr double kClearlySlower = 1.3;
  // The decoders, or one bank of the cache, can also hold copies to one a cycle.
  const double shortest_chain = std::max(kClearlySlower * throughput, 1.5);
  const std::vector<Operand>& operands = subject.operands();
  const auto is_updated = [](const Operand& one) { return one.read && one.written; };
  const auto destination = std::ranges::find_if(
      operands, [](const Operand& one) { return one.named >= 0 && one.written; });
  if (latency < shortest_chain || destination == operands.end() ||
      std::ranges::any_of(operands, is_updated) || subject.instruction().stores()) {
    return std::nullopt;
  }
  const std::vector<std::string> init = subject.init(values, 1);
  const double repeated =
      laboratory.run("One destination, again and again", Recipe().add(subject.instruction()), init)
          .value;
  if (repeated < shortest_chain) return false;
  const Recipe freed =
      Recipe().add(subject.restore(*destination, values)).add(subject.instruction());
  return repeated >
         kClearlySlower * laboratory.run("The same, set anew each time", freed, init).value;
}

}  // namespace portent
