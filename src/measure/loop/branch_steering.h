#pragma once

#include <optional>
#include <span>

#include "measure/machine_code.h"

// A loop's inner branches have to go the way of its path on every trip, whatever the made-up data.
namespace portent {

// For each condition, whether it held at a branch at least once.
using ConditionsSeen = std::span<const uint8_t, kConditions>;

// Appends code that marks the conditions which hold, in the bytes at `address`. It changes neither
// a register nor a flag.
void record_conditions(MachineCode& code, uint64_t address);

// One that always held if the branch is to be `taken`, and otherwise never: the branch's `own` or
// its opposite if possible. Nothing if all have varied.
std::optional<Condition> steady_condition(ConditionsSeen seen, Condition own, bool taken);

}  // namespace portent
