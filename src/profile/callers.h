#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "profile/hot_path.h"
#include "profile/modules.h"

namespace portent {

// Code without frame pointers leaves anything in that register, so a sampled chain can skip callers
// or name strangers. Each link is therefore checked against the code: it must follow a call that
// can lead to the callee, and the callee must keep a frame.
class CallerFinder {
 public:
  explicit CallerFinder(ModuleFiles& modules) : modules_(modules) {}

  // Demangled, the nearest first, for as far as they can be trusted.
  std::vector<std::string> callers_of(const SampleStack& stack);
  std::map<const Function*, CalleeSamples> samples_in_brief_callees(const MergedSamples& merged);

 private:
  struct CallingHabits {
    bool keeps_frame = false;
    // It calls nothing and has no locals, so a stale return address cannot pass for its own.
    bool is_plain_leaf = true;
    // Where its locals fill all of the stack that a sample holds.
    std::set<uint64_t> buried_return_address;
    // It neither loops nor calls, so its samples tell how often it runs.
    bool is_brief = true;
    // By return address: where the call goes, unless that is settled at run time.
    std::map<uint64_t, std::optional<uint64_t>> calls;
    std::set<uint64_t> tail_calls;
  };
  enum class Link : uint8_t { Impossible, Possible, Certain };

  const CallingHabits& habits_of(const Program& program, const Function& function);
  const CallingHabits& habits_of(const LocatedCode& code) {
    return habits_of(*code.program, *code.function);
  }
  std::vector<LocatedCode> calls_leading_to(const SampleStack& stack);
  std::optional<LocatedCode> locate_call(CodePlace return_place);
  Link link_between(const std::optional<LocatedCode>& call, const LocatedCode& callee);
  std::optional<LocatedCode> frameless_caller(const SampleStack& stack, const LocatedCode& callee);

  ModuleFiles& modules_;
  std::map<const Function*, CallingHabits> habits_;
};

}  // namespace portent
