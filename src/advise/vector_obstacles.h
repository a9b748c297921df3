#pragma once

#include "advise/advisor.h"

namespace portent {

// What stands between the loop and its vector form.
struct VectorObstacles {
  explicit VectorObstacles(const Findings& findings);

  bool checks_errno = false;
  bool keeps_order = false;
  // GCC packs floor and ceil only if they need not raise the same exceptions.
  bool rounds = false;
  bool branches_on_data = false;
  // It reads its bound or a pointer anew, since a store may have changed it.
  bool reloads_bounds = false;
  bool may_overlap = false;
  bool may_cross = false;
  bool irregular = false;
  bool has_fields = false;
  bool has_inclusive_range = false;
  bool stores_in_place = false;
  // Usually a check of bounds.
  bool has_further_exit = false;
};

// As in k = a[i] == x ? i : k. Compilers vectorize that for some types, or not at all.
bool keeps_last_match(const LoopFacts& facts);

// Compilers also pack the like statements of one iteration, such as those for x and y. Most of
// its arithmetic is then scalar, or no array gives it a whole vector.
bool packs_one_iteration(const LoopFacts& facts);

}  // namespace portent
