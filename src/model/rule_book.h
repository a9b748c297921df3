#pragma once

#include <string_view>
#include <vector>

#include "model/description.h"

namespace portent {

// The rules that select one instruction, laid over one another.
struct MatchedRules {
  Correction correction;
  // The last rule that gave the uops or the latency of the operation itself.
  const Correction* author = nullptr;
  // The least trusted rule of a user's file that changed something else since.
  const Correction* amender = nullptr;
};

// Finds the rules of a core that select an instruction.
class RuleBook {
 public:
  // `rules` must outlive the book.
  explicit RuleBook(const std::vector<Rule>& rules);

  MatchedRules match(const Instruction& instruction) const;

 private:
  const std::vector<Rule>& rules_;
  // Sorted pairs of a name's hash and a rule that lists it.
  std::vector<std::pair<size_t, int>> by_name_;
  std::vector<int> nameless_;
};

}  // namespace portent
