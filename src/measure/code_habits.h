#pragma once

#include <bitset>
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
  // The cache lines that a copy can touch by it; 0 for all that it passes.
  int lines = 0;
};

// What one copy does by the pointers that have a steady stride.
struct Travel {
  uint64_t bytes = 0;
  // As so many bytes of a dense stream, which would fill the L1 cache and its TLB as quickly.
  uint64_t cache_room = 0;
};

// What the set-up and the loop around the copies of a snippet have to respect.
struct CodeHabits {
  // What a pointer is taken to move by in each copy, where a trial run shows no more.
  static constexpr int kPointerStep = 64;

  std::vector<Instruction> code;
  int instructions = 1;
  // All of them, if the code cannot be decoded.
  std::bitset<Register::kCount> used = ~std::bitset<Register::kCount>();
  Register unused;
  // Reads a flag that dec would overwrite before it writes that flag itself.
  bool carries_flags = true;
  // It calls or jumps through one.
  bool follows_pointer = false;
  // How far one copy seems to move through memory.
  int moved_bytes = kPointerStep;
  std::vector<MovingPointer> pointers;
};

CodeHabits find_habits(const Bytes& bytes);

// Code that calls or jumps through a pointer may run what is in `others`, so `unused` and
// `carries_flags` allow for those.
void spare_registers_of_callees(CodeHabits& habits, std::initializer_list<const Bytes*> others);

// Throws Error if it has a register that the harness does not set up.
void require_known_registers(const Instruction& instruction);

// A general register that `code` neither reads nor writes, if there is one.
Register unused_register(std::span<const Instruction> code);

// Three copies of the code, each followed by stores of its pointers.
Bytes with_pointers_logged(const Bytes& code, const CodeHabits& habits);
// After a run of that.
Travel logged_travel(Sandbox& sandbox, const CodeHabits& habits);

// By a branch other than a loop's.
bool chooses_its_way(const CodeHabits& habits);
bool has_several_bases(const CodeHabits& habits);
// A shift by cl keeps the flags if that is zero, as it is unless the code or its `inits` set it.
bool reads_flags_of_idle_shift(const CodeHabits& habits, std::initializer_list<const Bytes*> inits);

bool shifts_by_cl(const Form& form);

// Whether a hypervisor or the kernel may take it over, as they do with cpuid.
bool may_trap(const Instruction& instruction);

}  // namespace portent
