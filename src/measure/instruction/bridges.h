#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "measure/instruction/experiment.h"
#include "measure/instruction/subject.h"

namespace portent {

// Code that makes an instruction's input wait for its output.
struct Bridge {
  enum class Basis : uint8_t {
    Exact,
    // The chain crossed between register files and back, and only the round trip can be timed.
    // The way back was taken to cost half of a round trip of plain moves.
    Estimated,
    // The chain went through memory, and the store or load that closes it is included.
    RoundTrip,
  };

  std::vector<std::string> code;
  double cycles = 0;
  Basis basis = Basis::Exact;

  void append(const Bridge& next);
};

// Writes bridges, and times those whose cycles depend on the core.
class BridgeBuilder {
 public:
  // With a `core`, a round trip is split as its model splits it, and not in half.
  BridgeBuilder(Laboratory& laboratory, const Core* core) : laboratory_(laboratory), core_(core) {}

  std::optional<Bridge> bridge(const Subject& subject, const Operand& output, const Operand& input,
                               Values values);
  // One that is `delay` cycles longer. The delay is in a general register, so nothing for a way
  // back that passes through none.
  std::optional<Bridge> delayed_bridge(const Subject& subject, const Operand& output,
                                       const Operand& input, Values values, int delay);

 private:
  std::optional<Bridge> pinning_bridge(const Subject& subject, const Operand& output,
                                       const Operand& input, Values values);
  std::optional<Bridge> memory_bridge(const Subject& subject, const Operand& output,
                                      const Operand& input);
  Bridge slow_bridge(Register vector);
  std::optional<Bridge> to_general(const Subject& subject, const Operand& output, Register general);
  std::optional<Bridge> from_general(Register general, const Operand& input);
  Bridge crossing(Register other, Register general, bool to_general);
  double chain_cycles(const std::string& statements, const std::vector<std::string>& init = {});

  Laboratory& laboratory_;
  const Core* core_;
  std::map<std::string, double> known_chains_;
};

}  // namespace portent
