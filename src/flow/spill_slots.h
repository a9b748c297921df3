#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "isa/instruction.h"
#include "isa/stand_in.h"

namespace portent {

// What a function keeps in its frame for want of registers: the words that only one instruction
// stores, and that lie below every place whose address it takes.
class SpillSlots {
 public:
  explicit SpillSlots(std::span<const Instruction> function);

  // Before the instruction runs. Returns the spilled value that it loads, if it does.
  std::optional<uint64_t> follow(const Instruction& instruction, const GeneralValues& values);
  void forget() { held_.clear(); }

 private:
  // By the address of the instruction.
  std::set<uint64_t> spills_;
  // By the address in the frame.
  std::map<uint64_t, uint64_t> held_;
};

}  // namespace portent
