#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/region.h"
#include "flow/graph.h"
#include "flow/loops.h"
#include "flow/paths.h"
#include "input/program.h"

namespace portent {

// One function's code and loops. Making one touches no other function, so a library can be worked
// through a function at a time, on any number of threads.
struct FunctionFlow {
  const Function* function = nullptr;
  // Demangled.
  std::string name;
  FlowGraph graph;
  LoopForest forest;
  // One for each loop.
  std::vector<std::optional<EntryValues>> entry_values;
  // Empty unless the function asks for the length of SVE's vectors.
  std::vector<std::optional<EntryValues>> entry_values_at_256_bits;
  // Its immediates of more than 32 bits, which look like stand-ins among those values.
  std::set<uint64_t> wide_immediates;
  bool frame_pointer_holds_data = false;

  // What --loop takes: "SYMBOL:NUMBER", or "NUMBER" in bare code.
  std::string loop_id(int loop) const;
  // Everything outside the loops, without unreachable padding.
  std::vector<Instruction> code_outside_loops() const;
};

FunctionFlow trace_function(const Program& program, const Function& function);

// These leave out the listing and the source span, and throw Error if the code is over the limit
// or holds a line that did not assemble.
Region loop_region(const Program& program, const FunctionFlow& flow, int loop);
Region function_region(const Program& program, const FunctionFlow& flow);

// Gives a region these ways round a loop, each of which starts at its header.
void set_loop_paths(const Program& program, const FunctionFlow& flow, int loop, PathSet paths,
                    Region& region);

// Fills in each Path::listing, and Region::source.
void add_listing(const Program& program, Region& region);

// Where the code comes from, counting inlined code as the line of the call where the rest of it
// is not inlined too.
SourceSpan source_span(const Program& program, std::span<const Instruction> code);

}  // namespace portent
