#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "advise/advisor.h"
#include "advise/draft.h"
#include "advise/register_changes.h"
#include "advise/rewrites.h"
#include "backend/widen.h"

namespace portent {
namespace {

bool loads_a_constant(const LoopFacts& facts, int i) {
  return facts.stays_in_place(i) && facts.of[i].access->store < 0;
}

bool only_copies_a_constant(const LoopFacts& facts, int i) {
  const bool copies = facts.form(i).operation == Operation::Move && facts.of[i].inputs.empty();
  if (!copies) return false;
  if (facts.code[i].loads()) return loads_a_constant(facts, i);
  return std::ranges::none_of(operands_of(facts.code[i]).sources, [&](Register reg) {
    return is_changed_on_some_path(facts.loop, reg);
  });
}

bool divides_by_constant(const LoopFacts& facts, int i) {
  const Instruction& instruction = facts.code[i];
  if (instruction.form->operation != Operation::Divide) return false;
  if (instruction.loads()) return loads_a_constant(facts, i);
  const size_t divisor = divisor_read(instruction);
  const int producer = facts.producer(i, static_cast<int>(divisor));
  return producer < 0 ? !is_changed_on_some_path(facts.loop, instruction.reads[divisor].reg)
                      : only_copies_a_constant(facts, producer);
}

// A compiler loads it anew because it cannot rule that out. What is read at a fixed address is most
// likely a constant.
bool may_overwrite_divisor(const LoopFacts& facts, int i) {
  const int load =
      facts.code[i].loads() ? i : facts.producer(i, static_cast<int>(divisor_read(facts.code[i])));
  const auto stores = facts.where(
      [&](int each) { return facts.code[each].stores() && facts.of[each].walk != Walk::Stack; });
  return load >= 0 && facts.code[load].loads() && facts.code[load].memory->base &&
         facts.of[load].walk == Walk::Fixed && !stores.empty();
}

std::string how_to_multiply(const Findings& findings, bool floating_point, bool is_reloaded) {
  if (!floating_point) {
    return "Make the divisor a constant or a power of two, or work out its multiplier and shift "
           "before the loop, as libdivide does.";
  }
  return fmt::format(
      "Work out 1 / divisor before the loop and multiply by it{}. The last bit may change.",
      is_reloaded || was_built_with(findings, "-ffast-math")
          ? ""
          : ", or build with -ffast-math (for Clang, -freciprocal-math is enough)");
}

std::optional<Advice> advise_reciprocal(const Findings& findings, bool floating_point) {
  const LoopFacts& facts = findings.facts;
  const auto found = facts.where([&](int i) {
    return facts.form(i).floating_point == floating_point && divides_by_constant(facts, i);
  });
  const auto outcome = floating_point
                           ? replace_instructions(facts, found, std::array{Operation::Multiply})
                           : divide_by_multiplying(facts, found);
  if (!is_worthwhile(outcome)) return std::nullopt;
  const bool is_reloaded =
      std::ranges::any_of(found, [&](int i) { return may_overwrite_divisor(facts, i); });
  return Advice{
      "reciprocal",
      is_reloaded ? AdviceLevel::Potential : AdviceLevel::Gain,
      "Multiply by the reciprocal",
      fmt::format("{} a divisor that {}.", several(found.size(), "division has", "divisions have"),
                  is_reloaded ? "is loaded from one place in every iteration"
                              : "does not change in the loop"),
      (is_reloaded ? "First make sure that no store of the loop changes it. " : "") +
          how_to_multiply(findings, floating_point, is_reloaded),
      found,
      outcome};
}

std::string_view how_to_avoid_divisions(const Form& form) {
  if (!form.floating_point) {
    return "Divide by a constant or a power of two, or keep a running quotient and remainder.";
  }
  if (form.element_bits <= 32) {
    return "Use the approximate reciprocal with a Newton step (-ffast-math with -mrecip, or on Arm "
           "with GCC's -mlow-precision-div and -mlow-precision-sqrt), and share one reciprocal "
           "among divisions by the same value. The prediction is for one multiplication in place "
           "of each.";
  }
  return "Share one reciprocal among divisions by the same value, put fractions over one "
         "denominator, compare squares instead of roots, or use single precision. The prediction "
         "is for one multiplication in place of each.";
}

}  // namespace

std::optional<Advice> advise_on_divisions(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const std::optional<WhatIf>& outcome = findings.what_if(Scenario::NoDivision);
  if (!is_worthwhile(outcome)) return std::nullopt;
  for (const bool floating_point : {true, false}) {
    if (auto advice = advise_reciprocal(findings, floating_point)) return advice;
  }
  const std::vector<int> found = divisions(facts);
  return Advice{
      "divisions",
      AdviceLevel::Potential,
      "Divide less often",
      fmt::format("{} the loop back.", several(found.size(), "division or square root holds",
                                               "divisions or square roots hold")),
      std::string(how_to_avoid_divisions(facts.form(found[0]))),
      found,
      outcome};
}

std::optional<Advice> advise_on_addressing(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  if (!is_worthwhile(findings.what_if(Scenario::NoScalarInteger))) return std::nullopt;
  const auto found = facts.where([&](int i) {
    const Instruction& instruction = facts.code[i];
    const bool makes_mask = std::ranges::any_of(instruction.writes, [](const Write& write) {
      return write.reg.file() == RegisterFile::Predicate;
    });
    return facts.of[i].job == Job::Address && !instruction.memory && !makes_mask;
  });
  const std::optional<WhatIf> outcome = remove_instructions(facts, found);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{
      "addressing",
      AdviceLevel::Potential,
      "Simplify the address arithmetic",
      fmt::format(
          "{} addresses from the counters.",
          several(found.size(), "instruction only works out", "instructions only work out")),
      is_fortran(findings)
          ? "Declare the arrays `contiguous`, and make any narrower index an "
            "integer(int64), which needs no extension."
          : "Take each row's pointer before the loop. Make any narrower index a size_t or "
            "ptrdiff_t, which needs no extension.",
      found,
      outcome};
}

std::optional<Advice> advise_on_sse_avx_mix(const Findings& findings) {
  std::vector<int> mixed = find_sse_avx_mix(findings.facts.code);
  if (mixed.empty()) return std::nullopt;
  return Advice{"sse_avx_transition",
                AdviceLevel::Potential,
                "Do not mix SSE with AVX",
                "Legacy SSE instructions run while AVX has the upper halves of the registers in "
                "use. On Intel's cores and Zen 3 each such transition stalls or adds a dependency, "
                "which the prediction leaves out.",
                "Use the VEX forms throughout (-mavx, and the v prefix in assembly), or put "
                "vzeroupper between the two.",
                std::move(mixed)};
}

std::optional<Advice> advise_on_microcode(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const auto found = facts.where([&](int i) {
    return facts.prediction.instructions[i].microcoded && !is_division(facts.form(i)) &&
           facts.of[i].walk != Walk::Gathered && facts.code[i].flow == Flow::Next &&
           !facts.code[i].has(Trait::Locked);
  });
  if (!is_worthwhile(remove_instructions(facts, found))) return std::nullopt;
  return Advice{"microcode",
                AdviceLevel::Expert,
                "Replace the microcoded instructions",
                fmt::format("{} from microcode, and the loop would be faster without.",
                            several(found.size(), "instruction runs", "instructions run")),
                "Do the same with simple instructions; `portent instr` gives the cost of each.",
                found};
}

std::optional<Advice> advise_alignment(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  // Until it is linked, nobody knows where the loop will be.
  const bool is_placed = findings.build.linked || facts.options.alignment;
  if (!is_placed || facts.options.mode != Mode::Loop) return std::nullopt;
  const WhatIf outcome =
      compare_with_original(facts, facts.aligned.cycles, facts.aligned.bottleneck);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{"alignment",
                AdviceLevel::Expert,
                "Align the loop",
                "The front end is the bottleneck, and delivers the same code faster from the start "
                "of a cache line.",
                was_built_with(findings, "-falign-loops=64")
                    ? "Put `.p2align 6` before the loop."
                    : "Build with -falign-loops=64, or put `.p2align 6` before the loop.",
                {0},
                outcome};
}

}  // namespace portent
