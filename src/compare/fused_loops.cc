#include "compare/fused_loops.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace portent {
namespace {

// Of `loop`, for each iteration of `latest`.
double iterations_beside(const LoopTraits& loop, const LoopTraits& latest) {
  const auto [own, its] = elements_per_iteration(loop.pace, latest.pace);
  return its / own;
}

double work_of_kind(const LoopTraits& loop, std::string_view kind) {
  const auto found = loop.pace.work.find(kind);
  return found == loop.pace.work.end() ? 0 : found->second;
}

// Loads do not count, since the point of fusing is to share them.
bool does_work_of_both(const LoopTraits& latest, const LoopTraits& first,
                       const LoopTraits& second) {
  const auto is_load = [](const auto& entry) { return entry.first == "load"; };
  if (std::ranges::all_of(second.pace.work, is_load)) return false;
  // Work that moved into a nest is done more often.
  if (first.depth != latest.depth || second.depth != latest.depth) return false;
  const double firsts = iterations_beside(first, latest);
  const double seconds = iterations_beside(second, latest);
  const auto adds_up = [&](const auto& entry) {
    const std::string_view kind = entry.first;
    const double both = firsts * work_of_kind(first, kind) + seconds * work_of_kind(second, kind);
    return is_load(entry) || std::abs(work_of_kind(latest, kind) - both) < 1e-6;
  };
  return std::ranges::all_of(std::array{&latest, &first, &second}, [&](const LoopTraits* loop) {
    return std::ranges::all_of(loop->pace.work, adds_up);
  });
}

}  // namespace

void find_fused_loops(std::vector<LoopPair>& pairs, std::span<const LoopTraits> remainders) {
  std::vector<bool> is_taken(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    if (!pairs[i].matched()) continue;
    for (const size_t beside : {i - 1, i + 1}) {
      if (beside >= pairs.size() || pairs[beside].after || is_taken[beside]) continue;
      const LoopTraits& removed = *pairs[beside].before;
      if (!does_work_of_both(*pairs[i].after, *pairs[i].before, removed)) continue;
      // It is still there, and only the new build shows it to be a remainder.
      if (std::ranges::count(remainders, removed.opcodes, &LoopTraits::opcodes) > 0) continue;
      pairs[i].fused = removed;
      is_taken[beside] = true;
      break;
    }
  }
}

}  // namespace portent
