#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/analyze.h"
#include "base/progress.h"
#include "compare/match.h"

namespace portent {

enum class Verdict : uint8_t { Slower, Faster, Added, Removed, Unchanged };

// "slower", "faster", "added", "removed" or "unchanged".
std::string_view verdict_key(Verdict verdict);

struct ChangeReason {
  // For scripts: "vectorization", "spills", "dependencies"...
  std::string_view key;
  std::string text;
};

struct LoopChange : LoopPair {
  const Core* core = nullptr;
  Verdict verdict = Verdict::Unchanged;
  double elements_before = 1;
  double elements_after = 1;
  // Of the cycles per element; positive is slower.
  double percent = 0;
  std::vector<ChangeReason> reasons;

  const LoopTraits& latest() const { return after ? *after : *before; }
  // What the loop that was fused with `before` took for as many elements as an iteration of that.
  double fused_cycles() const;
};

// Which of a loop's figures is compared: the prediction, or that without what scheduling adds.
enum class Yardstick : uint8_t { Cycles, LargestBound };

struct Comparison {
  std::string name_before;
  std::string name_after;
  std::vector<const Core*> cores;
  std::string default_core_note;
  Yardstick yardstick = Yardstick::Cycles;
  // Says which loops are slower through scheduling alone, if any are. It is also a warning.
  std::string scheduling_note;
  // By verdict, then with the largest change first.
  std::vector<LoopChange> loops;
  size_t remainder_loops = 0;
  // Why no loop is in both builds although there are loops; otherwise empty.
  std::string mismatch;
  std::vector<std::string> warnings;

  size_t count(Verdict verdict) const;
  size_t count_slower_than(double percent) const;
};

// Compares the marked regions, or else the innermost loops. Throws Error.
Comparison compare_builds(const Program& before, const Program& after,
                          const AnalysisOptions& options, Yardstick yardstick,
                          const ProgressCallback& progress = {});

// What differs between the two loops of a matched pair.
std::vector<ChangeReason> reasons_for(const LoopChange& change);

}  // namespace portent
