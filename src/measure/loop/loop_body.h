#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "measure/machine_code.h"
#include "predict/predict.h"

namespace portent {

// One path through real code, laid out straight so that it can run anywhere.
struct LoopBody {
  struct Branch {
    size_t position = 0;
    // Absent for jumps that test no flag.
    std::optional<Condition> condition;
    bool taken_on_path = false;
    // Its target is not on the path, so it may be an exit.
    bool leaves_path = false;
    // It is `loop`, which steps rcx and tests that.
    bool counts_down = false;
    // It is `jrcxz`, which loops with two carry chains use since it leaves the flags alone.
    bool tests_count = false;
  };

  // Global data has been moved to an area of its own.
  std::vector<Instruction> code;
  // The vector registers whose moves it describes as accesses to memory.
  std::vector<Register> parked_integers;
  std::vector<Branch> branches;
  // The loads that are to read one of its stores.
  std::vector<AccessPattern> links;
  // Whether the last instruction is a branch back to the first.
  bool closes_itself = false;
  // How often the path is repeated in `code`.
  int copies = 1;
  // Bytes past a 64-byte boundary.
  uint64_t alignment = 0;
  std::vector<std::string> notes;
};

// Throws Error, with the reason, for code that cannot be run.
LoopBody make_loop_body(std::span<const Instruction> path, Mode mode, std::optional<int> alignment);

// One trip of a loop, with a direct jump to the path's own case for each one through a table.
std::vector<Instruction> with_direct_jumps(std::span<const Instruction> trip);

inline bool is_prefetch(const Instruction& instruction) {
  return instruction.form->operation == Operation::Prefetch;
}

// It does not fault on a page that is not there, or not if its mask is empty, but is then slow.
inline bool may_skip_fault(const Instruction& instruction) {
  return is_prefetch(instruction) || (instruction.masks_access() && !instruction.memory->scattered);
}

// A core falls through a branch that it has not met. If Zen 5 reaches another of the same line that
// way, it never again predicts that line and the next block in one cycle. This follows a branch
// that is always taken, and ends that path as the program's own return would.
inline void end_wrong_path(MachineCode& code) { code.append("lfence"); }
constexpr uint64_t kWrongPathEndBytes = 3;

// Appends one instruction of a body. A branch leads to the next instruction whichever way it goes.
void append_relocated(MachineCode& code, const Instruction& instruction);

// The same for one of the body's branches, with `condition`, if given, for its own. One that is
// taken on the path jumps over the bytes that put its target where it was in its cache line.
void append_inner_branch(MachineCode& code, const LoopBody& body, const LoopBody::Branch& branch,
                         std::optional<Condition> condition);

}  // namespace portent
