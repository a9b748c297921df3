#pragma once

#include <span>
#include <vector>

#include "isa/instruction.h"
#include "isa/stand_in.h"

namespace portent {

// Finds the integers and pointers that a function keeps in its frame, and that nothing else can
// reach: those below every place whose address it takes.
class FrameSlots {
 public:
  explicit FrameSlots(std::span<const Instruction> function);

  // Takes in what the instruction loads, given the registers before it.
  void note(const Instruction& instruction, const GeneralValues& registers);
  // With arbitrary values.
  const std::vector<FrameWord>& words() const { return words_; }

 private:
  struct Base {
    Register reg;
    int64_t lowest_open = INT64_MAX;
  };

  // The stack pointer, and the frame pointer if the function has one.
  std::vector<Base> bases_;
  std::vector<FrameWord> words_;
};

// Whether the function is seen to set that register, and never from the stack pointer.
bool uses_frame_pointer_for_data(std::span<const Instruction> function);

}  // namespace portent
