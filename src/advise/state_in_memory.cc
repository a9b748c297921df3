#include "advise/state_in_memory.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <set>

#include "predict/addresses.h"

namespace portent {
namespace {

struct TracedPath {
  std::span<const Instruction> code;
  std::vector<TracedAccess> accesses;

  bool is_variable(size_t i) const {
    return code[i].memory && accesses[i].is_regular && accesses[i].stride == 0;
  }
  bool is_overwritten(size_t load) const {
    for (size_t i = load; i < code.size(); ++i) {
      if (code[i].stores() && accesses[i].address == accesses[load].address) return true;
    }
    return false;
  }
};

// A vector would load all its lanes before it stores any. A transform of a block's columns in place
// would meet its own results too, but ends before it reaches the next row.
bool loads_what_an_earlier_lane_stores(const LoopFacts& facts, const TracedPath& path) {
  int widest = 1;
  for (size_t i = 0; i < path.code.size(); ++i) {
    if (!path.is_variable(i)) widest = std::max(widest, path.accesses[i].bytes);
  }
  const int lanes = facts.core.peak_rates().vector_bits / 8 / widest;
  const bool is_own =
      path.code.size() == facts.code.size() &&
      std::ranges::equal(path.code, facts.code, {}, &Instruction::address, &Instruction::address);
  for (int i = 0; i < std::ssize(path.accesses); ++i) {
    const TracedAccess& load = path.accesses[i];
    if (load.store < i || !load.has_constant_stride() || load.stride == 0) continue;
    const bool is_judged_as_chain = is_own && facts.of[i].traced.store >= 0;
    if (!is_judged_as_chain && load.distance < lanes && !path.is_overwritten(i)) return true;
  }
  return false;
}

// The addresses of the variables that some paths store to, and others do not.
std::set<uint64_t> changed_on_some_paths(std::span<const TracedPath> paths) {
  std::map<uint64_t, std::set<const TracedPath*>> storing;
  for (const TracedPath& path : paths) {
    for (size_t i = 0; i < path.code.size(); ++i) {
      if (path.code[i].stores() && path.is_variable(i))
        storing[path.accesses[i].address].insert(&path);
    }
  }
  std::set<uint64_t> addresses;
  for (const auto& [address, some] : storing) {
    if (some.size() < paths.size()) addresses.insert(address);
  }
  return addresses;
}

// Whether what one of them held before the iteration reaches an address, or is stored to an array.
bool shows_variable(const TracedPath& path, const std::set<uint64_t>& variables) {
  std::bitset<Register::kCount> derived;
  for (size_t i = 0; i < path.code.size(); ++i) {
    const Instruction& instruction = path.code[i];
    const TracedAccess& access = path.accesses[i];
    bool is_derived = instruction.loads() && path.is_variable(i) &&
                      variables.contains(access.address) &&
                      (access.store < 0 || access.distance > 0);
    for (const Read& read : instruction.reads) {
      if (!derived[read.reg.id()] || read.role == ReadRole::Merge || instruction.cancels_inputs())
        continue;
      if (instruction.memory && read.role == ReadRole::Address) return true;
      is_derived = true;
    }
    if (is_derived && instruction.stores() && !path.is_variable(i)) return true;
    for (const Write& write : instruction.writes) derived[write.reg.id()] = is_derived;
  }
  return false;
}

}  // namespace

bool carries_state_through_memory(const LoopFacts& facts) {
  std::vector<TracedPath> paths;
  for (size_t i = 0; i < facts.loop.options.size(); ++i) {
    const std::span<const Instruction> code = facts.loop.paths[i];
    // Around a call, registers are saved and restored.
    if (std::ranges::any_of(code, &Instruction::is_call)) continue;
    paths.push_back(
        {code, trace_from_entry(make_body(facts.core, code, facts.loop.options[i]), Reach::Far)});
  }
  const std::set<uint64_t> variables = changed_on_some_paths(paths);
  return std::ranges::any_of(paths, [&](const TracedPath& path) {
    return loads_what_an_earlier_lane_stores(facts, path) || shows_variable(path, variables);
  });
}

}  // namespace portent
