#include "compare/lone_loops.h"

#include <algorithm>
#include <map>
#include <span>

#include "compare/versions.h"

namespace portent {
namespace {

// One of the two builds.
struct BuildSide {
  std::optional<LoopTraits> LoopPair::* loop;
  std::vector<LoopTraits>& remainders;

  // By the bytes of an iteration: how many remainders each loop with the source of `main` has.
  std::map<int64_t, double> remainders_each(const LoopTraits& main,
                                            std::span<const LoopPair> near) const {
    const auto mains = std::ranges::count_if(near, [&](const LoopPair& pair) {
      return pair.*loop && share_source(*(pair.*loop), main);
    });
    std::map<int64_t, double> counts;
    for (const LoopTraits& each : remainders) {
      if (is_remainder_of(each, main)) ++counts[each.pace.stream_bytes];
    }
    for (auto& [bytes, count] : counts) count /= static_cast<double>(std::max<ptrdiff_t>(1, mains));
    return counts;
  }

  // Of several that are as wide, the slowest, so that no slowdown is hidden.
  LoopTraits take_remainder_of(const LoopTraits& main, int64_t bytes) const {
    const auto slowest = std::ranges::max_element(remainders, {}, [&](const LoopTraits& each) {
      return std::pair(each.pace.stream_bytes == bytes && is_remainder_of(each, main),
                       each.estimate.cycles);
    });
    LoopTraits taken = std::move(*slowest);
    remainders.erase(slowest);
    return taken;
  }
};

void find_partner(LoopPair& lone, std::span<const LoopPair> near, const BuildSide& own,
                  const BuildSide& other) {
  const LoopTraits& loop = *(lone.*own.loop);
  const auto sibling = std::ranges::find_if(near, [&](const LoopPair& pair) {
    return pair.matched() && share_source(loop, *(pair.*own.loop));
  });
  if (sibling == near.end()) return;
  const LoopTraits& beside = *(*sibling.*own.loop);
  const LoopTraits& opposite = *(*sibling.*other.loop);
  std::map<int64_t, double> usual = own.remainders_each(beside, near);
  std::optional<int64_t> widest_spare;
  for (const auto& [bytes, count] : other.remainders_each(opposite, near)) {
    if (count > usual[bytes]) widest_spare = bytes;
  }
  if (widest_spare && !takes_any_stride(loop.pace, beside.pace)) {
    lone.*other.loop = other.take_remainder_of(opposite, *widest_spare);
  } else if (loop.origin.line > 0 && (lone.after || is_narrower(beside, loop))) {
    // A part of the old loop, or its widest version. Old loops that were fused are left alone: the
    // new one does the work of all.
    lone.*other.loop = opposite;
  }
}

bool keeps_most_opcodes(const LoopTraits& before, const LoopTraits& after) {
  const KeptOpcodes opcodes = kept_opcodes(before, after);
  return opcodes.kept > 1 && opcodes.share() >= 0.5;
}

// Nearly every loop loads or stores, so one kind of work in common says nothing.
bool has_like_work(const LoopTraits& before, const LoopTraits& after) {
  return before.work.size() > 1 && (does_only_work_of(before.pace, after.pace) ||
                                    similarity(before.work, after.work) >= kMostWork);
}

// Within its function, a loop that is in another place and does other work is another loop.
bool may_have_moved(const LoopTraits& before, const LoopTraits& after) {
  if (before.function != after.function) return same_definition(before.origin, after.origin);
  const bool knows_both = !before.origin.function.empty() && !after.origin.function.empty();
  if (knows_both && before.origin.function != after.origin.function) return false;
  return before.depth == after.depth &&
         (has_like_work(before, after) || keeps_most_opcodes(before, after) ||
          (!before.calls.empty() && before.calls == after.calls));
}

// Among those for which `reach_of` gives one name.
void pair_within(std::vector<LoopPair>& pairs, std::string (*reach_of)(const LoopTraits&)) {
  std::map<std::string, std::vector<LoopPair*>> removed_by_reach;
  for (LoopPair& pair : pairs) {
    if (!pair.after) removed_by_reach[reach_of(*pair.before)].push_back(&pair);
  }
  for (LoopPair& added : pairs) {
    if (added.before || !added.after) continue;
    const auto score = [&](const LoopPair* removed) {
      return may_have_moved(*removed->before, *added.after)
                 ? pairing_score(*removed->before, *added.after)
                 : 0;
    };
    std::vector<LoopPair*>& candidates = removed_by_reach[reach_of(*added.after)];
    const auto best = std::ranges::max_element(candidates, {}, score);
    if (best == candidates.end() || score(*best) <= 0) continue;
    added.before.swap((*best)->before);
    candidates.erase(best);
  }
  std::erase_if(pairs, [](const LoopPair& pair) { return !pair.before && !pair.after; });
}

}  // namespace

void pair_loops_that_share_source(std::vector<LoopPair>& pairs,
                                  std::vector<LoopTraits>& remainders_before,
                                  std::vector<LoopTraits>& remainders_after) {
  const BuildSide before{&LoopPair::before, remainders_before};
  const BuildSide after{&LoopPair::after, remainders_after};
  for (ptrdiff_t i = 0; i < std::ssize(pairs); ++i) {
    if (pairs[i].matched()) continue;
    const std::span<const LoopPair> near(
        pairs.begin() + std::max<ptrdiff_t>(0, i - kLoopNeighbourhood),
        pairs.begin() + std::min(std::ssize(pairs), i + kLoopNeighbourhood));
    const bool is_new = pairs[i].after.has_value();
    find_partner(pairs[i], near, is_new ? after : before, is_new ? before : after);
  }
}

void pair_moved_loops(std::vector<LoopPair>& pairs) {
  pair_within(pairs, [](const LoopTraits& loop) {
    return loop.origin.line > 0 ? loop.origin.file : loop.function;
  });
  // The file may have another name, or only one build may have debug information.
  pair_within(pairs, [](const LoopTraits& loop) { return loop.function; });
}

}  // namespace portent
