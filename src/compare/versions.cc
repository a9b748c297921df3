#include "compare/versions.h"

#include <algorithm>

namespace portent {
namespace {

// The scalar version for arrays that overlap does the same work on each byte.
bool stands_in_for(const LoopTraits& loop, const LoopTraits& main) {
  const LoopPace& scalar = loop.pace;
  const LoopPace& vector = main.pace;
  const auto is_in_proportion = [&](const auto& own, const auto& its) {
    return own.first == its.first && own.second * static_cast<double>(vector.stream_bytes) ==
                                         its.second * static_cast<double>(scalar.stream_bytes);
  };
  return loop.vector_bits == 0 && !scalar.moves_vectors && vector.moves_vectors &&
         scalar.stream_bytes > 0 && scalar.work.contains("store") &&
         std::ranges::equal(scalar.work, vector.work, is_in_proportion);
}

// That one may be unrolled further than a vector is wide.
bool gives_way_to(const LoopTraits& loop, const LoopTraits& main) {
  return stands_in_for(loop, main) || (is_narrower(loop, main) && !stands_in_for(main, loop));
}

}  // namespace

bool share_source(const LoopTraits& first, const LoopTraits& second) {
  if (first.function != second.function) return false;
  if (first.origin.is_line_of_all && similarity(first.work, second.work) < kMostWork) return false;
  if (first.origin.line > 0) return same_place(first.origin, second.origin);
  return !first.work.empty() && same_work(first, second);
}

bool does_only_work_of(const LoopPace& loop, const LoopPace& main) {
  return std::ranges::all_of(loop.work, [&](const auto& entry) {
    const bool estimated = main.estimates && (entry.first == "divide" || entry.first == "root");
    return estimated || main.work.contains(entry.first);
  });
}

bool is_narrower(const LoopTraits& loop, const LoopTraits& other) {
  const auto [own, its] = elements_per_iteration(loop.pace, other.pace);
  return own < its;
}

bool takes_any_stride(const LoopPace& loop, const LoopPace& main) {
  // Clang's steps by the stride's register even so.
  const bool needs_unit_stride =
      main.stream_bytes > 0 || (main.moves_vectors && !loop.moves_vectors);
  return needs_unit_stride && loop.stream_bytes == 0 &&
         (loop.work.contains("load") || loop.work.contains("store"));
}

bool is_remainder_of(const LoopTraits& loop, const LoopTraits& main) {
  return share_source(loop, main) && !takes_any_stride(loop.pace, main.pace) &&
         does_only_work_of(loop.pace, main.pace) && gives_way_to(loop, main);
}

FunctionLoops set_remainders_apart(std::vector<LoopTraits> loops) {
  std::ranges::stable_sort(loops, {},
                           [](const LoopTraits& loop) { return loop.origin.position(); });
  FunctionLoops sorted;
  for (ptrdiff_t i = 0; i < std::ssize(loops); ++i) {
    const auto first = loops.begin() + std::max<ptrdiff_t>(0, i - kLoopNeighbourhood);
    const auto last = loops.begin() + std::min(std::ssize(loops), i + kLoopNeighbourhood);
    const bool is_remainder = std::any_of(
        first, last, [&](const LoopTraits& main) { return is_remainder_of(loops[i], main); });
    (is_remainder ? sorted.remainders : sorted.main).push_back(loops[i]);
  }
  return sorted;
}

}  // namespace portent
