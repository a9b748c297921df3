#include "measure/instruction/false_dependency.h"

#include <fmt/format.h>

#include <algorithm>

namespace portent {
namespace {

// A chain of one-cycle copies cannot be told from their pace, so products lengthen each link.
std::optional<bool> waits_for_products(Laboratory& laboratory, const Subject& subject,
                                       const Operand& destination, Values values) {
  constexpr int kProducts = 2;
  // They take at least three cycles each, and copies that overlap at most three in all.
  constexpr double kShortestChain = 5;
  const bool is_general = destination.is_register(RegisterFile::General);
  if (!is_general && !destination.is_register(RegisterFile::Vector)) return std::nullopt;
  const char* product = is_general           ? "imul {0}, {0}"
                        : subject.uses_vex() ? "vpmuludq {0}, {0}, {0}"
                                             : "pmuludq {0}, {0}";
  const std::string name = register_name(Isa::X86, destination.reg, is_general ? 64 : 128);
  const Recipe code =
      Recipe().add(subject.instruction()).add(fmt::format(fmt::runtime(product), name), kProducts);
  return laboratory.run("Its destination, slowly made", code, subject.init(values, 1)).value >
         kShortestChain;
}

}  // namespace

std::optional<bool> has_false_dependency(Laboratory& laboratory, const Subject& subject,
                                         Values values, double latency, double throughput) {
  constexpr double kClearlySlower = 1.3;
  // The decoders, or one bank of the cache, can also hold copies to one a cycle.
  const double shortest_chain = std::max(kClearlySlower * throughput, 1.5);
  const std::vector<Operand>& operands = subject.operands();
  const auto is_updated = [](const Operand& one) { return one.read && one.written; };
  const auto destination = std::ranges::find_if(
      operands, [](const Operand& one) { return one.named >= 0 && one.written; });
  if (destination == operands.end() || std::ranges::any_of(operands, is_updated) ||
      subject.instruction().stores()) {
    return std::nullopt;
  }
  if (latency < shortest_chain) {
    return throughput < 1.1 ? waits_for_products(laboratory, subject, *destination, values)
                            : std::nullopt;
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
