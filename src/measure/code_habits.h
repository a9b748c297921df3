#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/instruction.h"
#include "measure/machine_code.h"
#include "measure/sandbox.h"

namespace portent {

// A register that the code changes, and by which it addresses memory.
struct MovingPointer {
  Register reg;
  int scale = 1;
};

// What the set-up and the loop around the copies of a snippet have to respect.
struct CodeHabits {
  // What a pointer is taken to move by in each copy, where a trial run shows no more.
  static constexpr int kPointerStep = 64;

  std::vector<Instruction> code;
  int instructions = 1;
  Register unused;
  // Reads a flag that dec would overwrite before it writes that flag itself.
  bool carries_flags = true;
  // How far one copy seems to move through memory.
  int moved_bytes = kPointerStep;
  std::vector<MovingPointer> pointers;
};

CodeHabits find_habits(const Bytes& bytes);

// A general register that `code` neither reads nor writes, if there is one.
Register unused_register(std::span<const Instruction> code);

// Three copies of the code, each followed by stores of its pointers.
Bytes with_pointers_logged(const Bytes& code, const CodeHabits& habits);
// After a run of that: how far all the pointers that have a steady stride move in a copy.
uint64_t logged_stride(Sandbox& sandbox, const CodeHabits& habits);

}  // namespace portent
