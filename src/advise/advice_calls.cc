#include <fmt/format.h>

#include <map>

#include "advise/advisor.h"
#include "advise/callees.h"
#include "base/text.h"

namespace portent {
namespace {

std::string how_to_avoid_calls(const Findings& findings, CalleeKind kind, std::string_view names) {
  const Core& core = findings.facts.core;
  const std::string target = target_flag(findings.flags, core.isa(), core.name());
  const auto lacks = [&](std::string_view flag) { return !was_built_with(findings, flag); };
  if (kind == CalleeKind::SetsErrno && lacks("-fno-math-errno")) {
    return fmt::format("Build with -fno-math-errno: the calls of {} only set errno.", names);
  }
  const bool core_has_instruction = kind == CalleeKind::MissingInstruction ||
                                    (kind == CalleeKind::Atomic && core.has_extension("lse"));
  if (core_has_instruction && lacks(target)) {
    return fmt::format("Build with {}, so that an instruction can replace {}.", target, names);
  }
  if (kind == CalleeKind::VectorMath) {
    std::vector<std::string> changes;
    // glibc declares its vector functions to gfortran whatever the flags.
    if (findings.build.producer.starts_with("GNU Fortran") && findings.flags.optimization != 3) {
      changes.push_back(
          fmt::format("With -O3, gfortran can call {} on whole vectors. Only an extreme, a "
                      "product, rounding or a condition may also need -ffast-math.",
                      names));
    } else if (lacks("-ffast-math")) {
      changes.push_back(
          fmt::format("With -O3 -ffast-math, GCC can call {} on whole vectors. Clang also needs "
                      "-fveclib=libmvec, and has fewer such functions.",
                      names));
    }
    if (calls_sine_and_cosine(findings.facts)) {
      changes.emplace_back(
          "GCC has no sincos for vectors: put the sine and the cosine of one argument in loops of "
          "their own.");
    }
    if (!changes.empty()) return join(changes, " ");
  }
  if (kind == CalleeKind::VectorVersion && findings.flags.generic_target)
    return fmt::format("Build with {}, for a version of {} that suits the core.", target, names);
  if (kind == CalleeKind::StrictMath && lacks("-ffast-math")) {
    return fmt::format("With -ffast-math and {}, GCC can replace {} by a few instructions.", target,
                       names);
  }
  if (kind == CalleeKind::ComplexArithmetic && lacks("-fcx-limited-range")) {
    return fmt::format(
        "If no value is huge, infinite or NaN, -fcx-limited-range avoids {}. An older Clang has "
        "only -ffast-math for that.",
        names);
  }
  if (kind == CalleeKind::Allocation)
    return "Allocate before the loop, as a vector's `reserve` or `resize` does.";
  if (kind != CalleeKind::Other) {
    return fmt::format("Call {} less often, or outside the loop.", names);
  }
  return fmt::format("Put a callee of your own in {}, or build with -flto.",
                     is_fortran(findings) ? "the same file" : "a header");
}

}  // namespace

std::optional<Advice> advise_on_calls(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const auto calls = facts.where([&](int i) { return facts.code[i].is_call(); });
  if (calls.empty() || facts.options.mode != Mode::Loop) return std::nullopt;
  std::map<CalleeKind, std::vector<std::string>> callees;
  for (const std::string& name : facts.loop.callees) callees[kind_of_callee(name)].push_back(name);
  if (callees.empty()) callees[CalleeKind::Other] = {};
  std::vector<std::string> changes;
  changes.reserve(callees.size());
  for (const auto& [kind, names] : callees) {
    changes.push_back(how_to_avoid_calls(findings, kind, join_as_prose(names)));
  }
  const bool are_vectorized = callees.size() == 1 && callees.contains(CalleeKind::VectorVersion);
  return Advice{
      "call",
      AdviceLevel::Hint,
      callees.contains(CalleeKind::Other) ? "Inline the calls, or move them out of the loop"
      : are_vectorized                    ? "Spend less time in vector functions"
                                          : "Avoid the library calls",
      fmt::format("{} makes {}. {}, and the callees' "
                  "time is in none of these figures.",
                  facts.loop.paths.size() > 1 ? "This path" : "Each iteration",
                  several(calls.size(), "call", "calls"),
                  are_vectorized ? "The work is on whole vectors" : "Calls prevent vectorization"),
      join(changes, " "),
      calls};
}

}  // namespace portent
