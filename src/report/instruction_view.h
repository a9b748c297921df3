#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/instruction/instruction_timer.h"
#include "model/core.h"
#include "predict/prediction.h"
#include "report/json.h"
#include "report/text_style.h"

namespace portent {

struct InstructionOnCore {
  const Core* core = nullptr;
  InstructionCost cost;
};

// What `portent instr` found for one instruction.
struct InstructionReport {
  std::string text;
  Instruction instruction;
  std::vector<InstructionOnCore> cores;
  std::optional<InstructionMeasurement> measured;
};

// `verbose` adds the experiments behind a measurement.
std::string instructions_text(std::span<const InstructionReport> reports, bool verbose,
                              const TextStyle& style);
Json instructions_json(std::span<const InstructionReport> reports, bool verbose);

}  // namespace portent
