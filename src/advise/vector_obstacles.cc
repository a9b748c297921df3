#include "advise/vector_obstacles.h"

#include <algorithm>
#include <map>
#include <set>

#include "advise/callees.h"
#include "backend/folds.h"
#include "backend/widen.h"

namespace portent {
namespace {

bool reduces_floating_point(const LoopFacts& facts) {
  return std::ranges::any_of(facts.chains, [&](const DataChain& chain) {
    return chain.kind == ChainKind::Reduction &&
           std::ranges::any_of(chain.instructions,
                               [&](int i) { return facts.form(i).floating_point; });
  });
}

// It stores to an array that it reads at another pace, so iterations may meet for all that a
// compiler can prove.
bool crosses_itself(const LoopFacts& facts) {
  std::map<int, std::set<int64_t>> strides;
  std::set<int> stored;
  for (int i = 0; i < facts.size(); ++i) {
    if (!facts.moves_data(i) || facts.stays_in_place(i) || !facts.of[i].access->stride) continue;
    const int array = facts.array_register(i).id();
    strides[array].insert(*facts.of[i].access->stride);
    if (facts.code[i].stores()) stored.insert(array);
  }
  return std::ranges::any_of(stored, [&](int array) { return strides[array].size() > 1; });
}

// A loop that widens its elements loads less than it works on.
bool loads_elements_to_widen(const LoopFacts& facts, int i) {
  const auto takes_to_vector = [&](int each) {
    return facts.form(each).operation == Operation::Move && !is_scalar_integer(facts.code[each]);
  };
  const auto may_change_width = [](const Instruction& each) {
    const Form& form = *each.form;
    return form.packed &&
           (form.operation == Operation::Convert || (!form.floating_point && is_arithmetic(form)));
  };
  return facts.code[i].loads() && std::ranges::any_of(facts.code, may_change_width) &&
         (!is_scalar_integer(facts.code[i]) ||
          std::ranges::any_of(facts.of[i].outputs, takes_to_vector, &Use::consumer));
}

}  // namespace

VectorObstacles::VectorObstacles(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  checks_errno = calls_only_for_errno(facts);
  keeps_order = reduces_floating_point(facts) && !findings.flags.reassociates;
  may_cross = crosses_itself(facts);
  // LLVM needs no flag for that, and rustc calls itself clang too.
  const bool minds_traps = !findings.flags.reassociates &&
                           !was_built_with(findings, "-fno-trapping-math") &&
                           findings.build.producer.find("clang") == std::string::npos;
  std::set<int> arrays;
  bool stores = false;
  bool loads = false;
  bool steers_from_memory = false;
  int counted_exits = 0;
  for (int i = 0; i < facts.size(); ++i) {
    const Instruction& instruction = facts.code[i];
    const Walk walk = facts.of[i].walk;
    const bool is_errno_check = checks_errno && facts.loop.other_ways[i] == OtherWay::MakesCall;
    has_inclusive_range |= instruction.linear && instruction.linear->conditional;
    rounds |= minds_traps && rounds_in_fixed_direction(instruction);
    branches_on_data |= facts.branches_on_data(i) && !is_errno_check;
    counted_exits += facts.loop.other_ways[i] == OtherWay::LeavesLoop && !facts.branches_on_data(i);
    if (!facts.moves_data(i) || walk == Walk::Stack) continue;
    irregular |= walk > Walk::Contiguous;
    has_fields |= facts.of[i].fields > 1;
    stores_in_place |= instruction.stores() && walk == Walk::Fixed;
    if (walk == Walk::Fixed && !instruction.stores()) {
      steers_from_memory |= facts.is_bookkeeping(i);
      continue;
    }
    stores |= instruction.stores();
    loads |= instruction.loads();
    arrays.insert(facts.array_register(i).id());
  }
  reloads_bounds = stores && steers_from_memory;
  may_overlap = stores && loads && arrays.size() > 1;
  // An inclusive range has two of its own.
  has_further_exit =
      counted_exits > (has_inclusive_range ? 2 : 1) && !facts.loop.has_paths_left_out;
}

bool keeps_last_match(const LoopFacts& facts) {
  const auto varies = [&](int i) { return facts.code[i].loads() || !facts.of[i].inputs.empty(); };
  const auto takes_new_value = [&](const DataChain& chain, int i) {
    return facts.form(i).operation == Operation::Select && kind_of_fold(facts.code[i]) == "" &&
           inputs_from_chain(facts, chain, i).size() == 1 &&
           std::ranges::any_of(facts.of[i].inputs, [&](const Use& use) {
             const bool is_value = use.read >= 0 && !comes_by_flags(facts, use);
             return is_value && !chain.holds(use.producer) && varies(use.producer);
           });
  };
  return std::ranges::any_of(facts.chains, [&](const DataChain& chain) {
    return std::ranges::any_of(chain.instructions,
                               [&](int i) { return takes_new_value(chain, i); });
  });
}

bool packs_one_iteration(const LoopFacts& facts) {
  constexpr int kWidestPair = 128;
  const int width = packed_width(facts);
  if (width == 0 || width > kWidestPair) return false;
  int scalar_surplus = 0;
  for (int i = 0; i < facts.size(); ++i) {
    const Form& form = facts.form(i);
    const auto holds_it = [&](const DataChain& chain) { return chain.holds(i); };
    if (form.floating_point && is_arithmetic(form) && std::ranges::none_of(facts.chains, holds_it))
      scalar_surplus += form.packed ? -1 : 1;
  }
  // Elements that lie apart are put together from pieces.
  const auto may_fill_vector = [&](int i) {
    if (!facts.moves_data(i) || facts.stays_in_place(i)) return false;
    return 8 * facts.code[i].memory->bytes >= width || facts.of[i].walk > Walk::Contiguous ||
           loads_elements_to_widen(facts, i);
  };
  return scalar_surplus > 0 || facts.where(may_fill_vector).empty();
}

}  // namespace portent
