#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/analyze.h"
#include "compare/loop_origin.h"
#include "compare/loop_pace.h"

namespace portent {

// What a loop computes, however it was vectorized or unrolled: the share of each kind of work.
using WorkMix = std::map<std::string_view, double>;

// What a comparison needs to know about one loop's slowest path. Counts are per iteration.
struct LoopTraits {
  // Without the suffix of a compiler's clone; a marked region's own name.
  std::string function;
  // What `analyze --loop` takes, or the region's name.
  std::string id;
  SourceSpan source;
  LoopOrigin origin;
  std::vector<uint8_t> bytes;
  std::vector<uint32_t> opcodes;
  uint64_t address = 0;
  // In its build, and in that function's forest; null for a marked region and for bare code.
  const Function* owner = nullptr;
  int position = 0;

  Estimate estimate;
  // The code before it shows where in a cache line its pointers start. The estimate without that is
  // there if it may differ.
  bool shows_alignment = false;
  std::optional<Estimate> estimate_if_aligned;
  std::vector<std::string> busiest_ports;
  bool recurrence_through_memory = false;
  std::vector<std::string> calls;
  // That of the loops in each of them, if it has any in this build.
  std::map<std::string, std::shared_ptr<const std::set<WorkMix>>> work_of_callees;
  std::vector<std::string> warnings;

  LoopPace pace;
  WorkMix work;
  // The widest packed data; 0 for scalar code.
  int vector_bits = 0;
  int instructions = 0;
  int stack_accesses = 0;
  int divisions = 0;
  int failed_forwards = 0;
  // How many loops it lies in, itself included; 0 for a marked region.
  int depth = 0;
  uint64_t paths = 1;
  // The same for its fastest path, if that is another.
  std::shared_ptr<const LoopTraits> fastest_path;
};

// Sorted, without branches and steps. They outlast other registers, constants and order.
std::vector<uint32_t> opcodes_of_work(std::span<const Instruction> code);

LoopTraits loop_traits(const RegionAnalysis& analysis, const LoopOrigin& origin,
                       const LoopRows& rows);

// From 0, for nothing in common, to 1.
double similarity(const WorkMix& first, const WorkMix& second);
inline constexpr double kMostWork = 0.5;

// Of the different opcodes of a loop's work, those that another loop has too.
struct KeptOpcodes {
  int kept = 0;
  int all = 0;

  double share() const { return all == 0 ? 0 : static_cast<double>(kept) / all; }
};
KeptOpcodes kept_opcodes(const LoopTraits& before, const LoopTraits& after);

bool same_work(const LoopTraits& first, const LoopTraits& second);

// How likely two builds' loops are to be one loop: negative if they cannot be, and otherwise at
// least 1, since any pairing beats none.
double pairing_score(const LoopTraits& before, const LoopTraits& after);

}  // namespace portent
