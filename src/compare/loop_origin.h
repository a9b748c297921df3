#pragma once

#include <string>
#include <vector>

#include "analysis/region.h"
#include "input/program.h"

namespace portent {

// Where in the source a loop was written, and how it came to be in its function.
struct LoopOrigin {
  // Without its folder, since two builds come from two checkouts.
  std::string file;
  // The line of the branch that closes it, which all versions of one loop share; or 0.
  int line = 0;
  // The function that holds that line; empty if the debug information does not say.
  std::string function;
  // The lines of the inlined calls that lead to that branch, outermost first.
  std::vector<int> calls;
  // The whole function has that line, as one that a macro writes or GCC copies from its equal.
  bool is_line_of_all = false;
  // All of the loop has that line.
  bool has_one_line = false;
  // That of its first load through a pointer, or 0.
  int line_of_element = 0;

  // Sorts the loops of one function as its source does.
  std::vector<int> position() const;
};

// Without what marks a clone or a stub, as in "f.avx2.0", "f() (.isra.0)" and "f@plt".
std::string name_in_source(const std::string& function);

// The region must have its listing.
LoopOrigin loop_origin(const Program& program, const Region& region);

// Whether two loops of one function in one build have the same line, through the same calls.
bool same_place(const LoopOrigin& first, const LoopOrigin& second);

// Whether loops of two builds may be copies of one, wherever they were inlined.
bool same_definition(const LoopOrigin& before, const LoopOrigin& after);

}  // namespace portent
