#include "compare/match.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "compare/function_groups.h"
#include "compare/fused_loops.h"
#include "compare/lone_loops.h"
#include "compare/versions.h"

namespace portent {
namespace {

// The longest common subsequence, weighted by pairing_score(), within a band about the diagonal.
class LoopAlignment {
 public:
  // `anchors` has the old and the new place of loops that no number of poorer pairs outweighs.
  LoopAlignment(std::vector<LoopTraits>& before, std::vector<LoopTraits>& after,
                std::map<size_t, size_t> anchors)
      : before_(before), after_(after), anchors_(std::move(anchors)), best_(before.size() + 1) {
    for (int i = static_cast<int>(before.size()) - 1; i >= 0; --i) {
      best_[i].resize(2 * kLoopNeighbourhood + 1);
      const int last =
          std::min(band_start(i) + 2 * kLoopNeighbourhood, static_cast<int>(after.size()) - 1);
      for (int j = last; j >= std::max(0, band_start(i)); --j) {
        best_[i][j - band_start(i)] = std::max({paired(i, j), best(i + 1, j), best(i, j + 1)});
      }
    }
  }

  void move_pairs_to(std::vector<LoopPair>& pairs) {
    for (int i = 0, j = 0; i < std::ssize(before_) || j < std::ssize(after_);) {
      const bool both = i < std::ssize(before_) && j < std::ssize(after_);
      if (both && paired(i, j) >= std::max(best(i + 1, j), best(i, j + 1))) {
        pairs.push_back({std::move(before_[i++]), std::move(after_[j++])});
      } else if (both ? best(i + 1, j) >= best(i, j + 1) : i < std::ssize(before_)) {
        pairs.push_back({std::move(before_[i++]), std::nullopt});
      } else {
        pairs.push_back({std::nullopt, std::move(after_[j++])});
      }
    }
  }

 private:
  static constexpr double kAnchorScore = 1e6;

  int band_start(int i) const {
    return static_cast<int>(i * after_.size() / std::max<size_t>(1, before_.size())) -
           kLoopNeighbourhood;
  }
  double best(int i, int j) const {
    const int column = j - band_start(i);
    return column >= 0 && column < std::ssize(best_[i]) ? best_[i][column] : 0;
  }
  double paired(int i, int j) const {
    const auto anchor = anchors_.find(i);
    const bool is_anchor = anchor != anchors_.end() && std::cmp_equal(anchor->second, j);
    return pairing_score(before_[i], after_[j]) + (is_anchor ? kAnchorScore : 0) +
           best(i + 1, j + 1);
  }

  std::vector<LoopTraits>& before_;
  std::vector<LoopTraits>& after_;
  std::map<size_t, size_t> anchors_;
  std::vector<std::vector<double>> best_;
};

// The old and the new place of each loop whose instructions no other has, in either build.
std::map<size_t, size_t> places_of_unique_loops(const std::vector<LoopTraits>& before,
                                                const std::vector<LoopTraits>& after) {
  std::map<std::vector<uint32_t>, std::pair<std::vector<size_t>, std::vector<size_t>>> places;
  for (size_t i = 0; i < before.size(); ++i) places[before[i].opcodes].first.push_back(i);
  for (size_t i = 0; i < after.size(); ++i) places[after[i].opcodes].second.push_back(i);
  std::map<size_t, size_t> unique;
  for (const auto& [opcodes, both] : places) {
    if (both.first.size() == 1 && both.second.size() == 1) unique[both.first[0]] = both.second[0];
  }
  return unique;
}

bool neighbour_has_same_work(const std::vector<LoopTraits>& loops, size_t place) {
  const size_t last = std::min(loops.size(), place + kLoopNeighbourhood);
  for (size_t i = place - std::min<size_t>(place, kLoopNeighbourhood); i < last; ++i) {
    if (i != place && same_work(loops[i], loops[place])) return true;
  }
  return false;
}

// A loop that loses its vectors, say, can get the instructions of a neighbour with the same work.
std::map<size_t, size_t> places_of_unmistakable_loops(const std::vector<LoopTraits>& before,
                                                      const std::vector<LoopTraits>& after) {
  std::map<size_t, size_t> places = places_of_unique_loops(before, after);
  std::erase_if(places, [&](const auto& both) {
    return neighbour_has_same_work(before, both.first) ||
           neighbour_has_same_work(after, both.second);
  });
  return places;
}

void erase_places(std::vector<LoopTraits>& loops, const std::set<size_t>& places) {
  std::vector<LoopTraits> kept;
  for (size_t i = 0; i < loops.size(); ++i) {
    if (!places.contains(i)) kept.push_back(std::move(loops[i]));
  }
  loops = std::move(kept);
}

// An alignment keeps the order, so unique loops that have passed one another are paired without it.
std::vector<LoopPair> take_reordered(std::vector<LoopTraits>& before,
                                     std::vector<LoopTraits>& after) {
  const std::map<size_t, size_t> unique = places_of_unique_loops(before, after);
  std::set<size_t> ahead;
  for (const auto& [was, is] : unique) ahead.insert(is);
  std::vector<LoopPair> pairs;
  std::set<size_t> old_places;
  std::set<size_t> new_places;
  size_t furthest = 0;
  for (const auto& [was, is] : unique) {
    if (is < furthest || is > *ahead.begin()) {
      pairs.push_back({before[was], after[is]});
      old_places.insert(was);
      new_places.insert(is);
    }
    furthest = std::max(furthest, is);
    ahead.erase(is);
  }
  erase_places(before, old_places);
  erase_places(after, new_places);
  return pairs;
}

void find_work_of_callees(std::vector<LoopTraits>& loops) {
  std::map<std::string, std::shared_ptr<std::set<WorkMix>>> by_function;
  for (const LoopTraits& loop : loops) {
    auto& work = by_function[name_in_source(loop.function)];
    if (!work) work = std::make_shared<std::set<WorkMix>>();
    work->insert(loop.work);
  }
  for (LoopTraits& loop : loops) {
    for (const std::string& callee : loop.calls) {
      const auto found = by_function.find(name_in_source(callee));
      if (found != by_function.end()) loop.work_of_callees[callee] = found->second;
    }
  }
}

}  // namespace

LoopMatches match_loops(std::vector<LoopTraits> before, std::vector<LoopTraits> after,
                        const std::set<std::string>& functions_in_both) {
  find_work_of_callees(before);
  find_work_of_callees(after);
  LoopMatches matches;
  for (auto& [name, builds] :
       group_by_function(std::move(before), std::move(after), functions_in_both)) {
    FunctionLoops old_loops = set_remainders_apart(std::move(builds.first));
    FunctionLoops new_loops = set_remainders_apart(std::move(builds.second));
    std::vector<LoopPair> pairs = take_reordered(old_loops.main, new_loops.main);
    LoopAlignment(old_loops.main, new_loops.main,
                  places_of_unmistakable_loops(old_loops.main, new_loops.main))
        .move_pairs_to(pairs);
    pair_loops_that_share_source(pairs, old_loops.remainders, new_loops.remainders);
    find_fused_loops(pairs, new_loops.remainders);
    std::ranges::move(pairs, std::back_inserter(matches.pairs));
    matches.remainder_loops += old_loops.remainders.size() + new_loops.remainders.size();
  }
  pair_moved_loops(matches.pairs);
  return matches;
}

}  // namespace portent
