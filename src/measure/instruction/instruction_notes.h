#pragma once

#include "measure/instruction/instruction_timer.h"
#include "measure/instruction/subject.h"

namespace portent {

// Adds a note for each way in which the latencies and throughputs may mislead. `instruction` is as
// the user gave it.
void note_caveats(const Instruction& instruction, const Subject& subject,
                  InstructionMeasurement& result);

}  // namespace portent
