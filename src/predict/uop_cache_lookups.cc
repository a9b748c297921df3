#include "predict/uop_cache_lookups.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "predict/constants.h"

namespace portent {
namespace {

// A lookup finds this many entries. For any more it starts again, which takes two cycles.
constexpr int kEntriesInLookup = 2;
constexpr int kRestartCycles = 2;

struct WindowLookup {
  int entries = 0;
  bool ends_run = false;

  int restarts() const { return std::max(entries - 1, 0) / kEntriesInLookup; }
};

void append_lookups(CodeRun run, const FrontEndParameters& front_end,
                    std::vector<WindowLookup>& lookups) {
  const uint64_t bytes = front_end.uop_cache_window_bytes;
  uint64_t window = run.front().address / bytes;
  lookups.emplace_back();
  const auto reach = [&](uint64_t address) {
    if (std::exchange(window, address / bytes) != address / bytes) lookups.emplace_back();
  };
  int room = 0;
  int constants = 0;
  for (const BodyStep& step : run) {
    reach(step.address);
    if (!step.fused_to_previous) {
      const int needed = constants_of(step).count;
      const int places = step.timing->microcoded ? front_end.microcode_entry_places : 1;
      constants += needed;
      if (room < places || constants > front_end.uop_cache_entry_instructions) {
        ++lookups.back().entries;
        room = front_end.uop_cache_entry_instructions;
        constants = needed;
      }
      room -= places;
    }
    reach(step.end() - 1);
  }
  lookups.back().ends_run = true;
}

double cycles_for_constants(std::span<const CodeRun> runs, const FrontEndParameters& front_end) {
  if (front_end.constants_per_cycle == 0) return 0;
  int constants = 0;
  for (const CodeRun run : runs) {
    for (const BodyStep& step : run) constants += constants_of(step).count;
  }
  return static_cast<double>(constants) / front_end.constants_per_cycle;
}

// The predictor gives a taken branch's window and its target's in one cycle.
bool share_cycle(const WindowLookup& branch, const WindowLookup& target, bool any_restarts) {
  // A window in which no entry starts still takes one of the two reads.
  const bool lacks_read = branch.entries == 0 && target.entries > 1 && !any_restarts;
  return branch.ends_run && target.restarts() == 0 && !lacks_read;
}

int count_shared_cycles(std::span<const WindowLookup> lookups, bool any_restarts) {
  const size_t count = lookups.size();
  const auto shares = [&](size_t i) {
    return share_cycle(lookups[i % count], lookups[(i + 1) % count], any_restarts);
  };
  size_t alone = 0;
  while (alone < count && shares(alone)) ++alone;
  int shared = 0;
  for (size_t i = alone + 1; i < alone + count; ++i) {
    if (!shares(i)) continue;
    ++shared;
    ++i;
  }
  return shared;
}

}  // namespace

FrontEndBound bound_entry_lookups(std::span<const CodeRun> runs,
                                  const FrontEndParameters& front_end) {
  std::vector<WindowLookup> lookups;
  for (const CodeRun run : runs) append_lookups(run, front_end, lookups);
  int restarts = 0;
  int reads = 0;
  bool has_empty_window = false;
  for (const WindowLookup& lookup : lookups) {
    restarts += lookup.restarts();
    reads += std::max(lookup.entries, 1);
    has_empty_window |= lookup.entries == 0;
  }
  // With such a window, the reads of one iteration never share a cycle with the next one's.
  if (has_empty_window) reads += reads % kEntriesInLookup;
  // A loop in one window shares a cycle with its own next trip.
  const double shared =
      lookups.size() == 1 && restarts == 0 ? 0.5 : count_shared_cycles(lookups, restarts > 0);
  const double cycles = static_cast<double>(lookups.size()) + kRestartCycles * restarts - shared;
  const double for_entries = std::max(cycles, static_cast<double>(reads) / kEntriesInLookup);
  if (const double delivery = cycles_for_constants(runs, front_end); delivery > for_entries) {
    return {delivery, "uop cache", "delivering the constants, displacements and branch targets"};
  }
  return {for_entries, "uop cache",
          restarts > 0 ? "the uop cache, with too many instructions in a 64-byte line,"
                       : "the uop cache"};
}

}  // namespace portent
