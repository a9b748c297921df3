#include <fmt/format.h>

#include <cctype>

#include "advise/advisor.h"
#include "advise/rewrites.h"
#include "advise/vector_obstacles.h"
#include "backend/widen.h"
#include "base/text.h"

namespace portent {
namespace {

std::vector<int> data_work(const LoopFacts& facts) {
  return facts.where([&](int i) {
    return facts.of[i].job == Job::Data &&
           (facts.moves_data(i) || facts.form(i).operation != Operation::Move);
  });
}

bool is_scalar_loop(const LoopFacts& facts) {
  return packed_width(facts) == 0 || packs_one_iteration(facts);
}

// As when a saturating conversion has no packed form. Wider vectors then hold more lanes to take
// apart.
bool works_lane_by_lane(const LoopFacts& facts, const VectorObstacles& obstacles) {
  const std::vector<int> work = data_work(facts);
  const auto packed = std::ranges::count_if(work, [&](int i) { return facts.form(i).packed; });
  return !is_scalar_loop(facts) && !obstacles.keeps_order && 2 * packed < std::ssize(work);
}

constexpr std::string_view kVectorizerOff = "-fno-tree-vectorize";

std::vector<std::string> missing_vector_flags(const Findings& findings) {
  const Core& core = findings.facts.core;
  return missing_flags(findings, vector_flags(findings.flags, core.isa(), core.name(),
                                              findings.vectorized->vector_bits));
}

// Below -O3, GCC packs the statements of one iteration, such as a complex product, but makes few
// vector loops.
bool lacks_gcc_vectorizer(const CompilerFlags& flags) {
  return flags.compiler && !flags.compiler->is_clang && flags.optimization.value_or(3) < 3;
}

// The compiler was free to make this vector loop and did not, for a reason that no flag removes.
bool compiler_declined(const Findings& findings, const VectorObstacles& obstacles) {
  if (!is_scalar_loop(findings.facts)) return missing_vector_flags(findings).empty();
  return findings.flags.optimization == 3 && !findings.flags.generic_target &&
         !was_built_with(findings, kVectorizerOff) && !obstacles.checks_errno &&
         !obstacles.keeps_order && !obstacles.rounds && !obstacles.reloads_bounds;
}

std::vector<std::string> build_steps(const Findings& findings, const VectorObstacles& obstacles) {
  std::vector<std::string> flags = missing_vector_flags(findings);
  if (is_scalar_loop(findings.facts) ? findings.flags.optimization != 3
                                     : lacks_gcc_vectorizer(findings.flags))
    flags.insert(flags.begin(), "-O3");
  if (obstacles.checks_errno) flags.emplace_back("-fno-math-errno");
  std::vector<std::string> steps;
  if (!flags.empty()) steps.push_back("build with " + join(flags, " "));
  if (obstacles.rounds) steps.emplace_back("give GCC -fno-trapping-math for the rounding");
  if (was_built_with(findings, kVectorizerOff))
    steps.push_back(fmt::format("drop {}", kVectorizerOff));
  if (obstacles.keeps_order) {
    steps.push_back(fmt::format("let the compiler reorder the reduction (-ffast-math, or {})",
                                simd_directive(findings, " reduction")));
  }
  return steps;
}

void add_source_steps(const Findings& findings, const VectorObstacles& obstacles,
                      std::vector<std::string>& steps) {
  if (obstacles.reloads_bounds)
    steps.emplace_back("copy the loop's bound and pointers to local variables before it");
  // Fortran's arrays and Rust's slices may not overlap anyway.
  if (obstacles.may_overlap && !is_rust(findings) && !is_fortran(findings))
    steps.emplace_back("declare the arrays `restrict` if they do not overlap");
  if (obstacles.may_cross) {
    steps.push_back(
        fmt::format("use {} if no iteration reads what another writes", simd_directive(findings)));
  }
  if (obstacles.has_further_exit) {
    steps.push_back(fmt::format(
        "leave the loop a single exit ({})",
        is_fortran(findings) ? "no -fcheck=bounds" : "check any bounds once, before it"));
  }
  if (obstacles.has_inclusive_range)
    steps.emplace_back("let the range end past its last index (`a..b + 1` for `a..=b`)");
  if (obstacles.branches_on_data) {
    steps.push_back(fmt::format(
        "turn the branch on data into a select (`{}`; on floating-point values GCC may also "
        "need -ffast-math)",
        is_fortran(findings) ? "merge(a, b, c)" : "c ? a : b"));
  }
}

std::string steps_as_sentence(const std::vector<std::string>& steps) {
  std::string text = join_as_prose(steps) + ".";
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

std::string narrowness_evidence(const Findings& findings, const VectorObstacles& obstacles) {
  const int width = packed_width(findings.facts);
  std::string evidence = width == 0 ? "The loop works on one element at a time"
                                    : fmt::format("The loop's vectors are {} bits wide", width);
  if (packs_one_iteration(findings.facts))
    evidence = "The loop packs only some work of a single iteration";
  evidence += fmt::format("; {} bits would do {} iterations at once.",
                          findings.vectorized->vector_bits, findings.vectorized->factor);
  if (findings.flags.generic_target) evidence += " It was built for a generic processor.";
  if (obstacles.reloads_bounds && is_scalar_loop(findings.facts))
    evidence += " It loads its bound or a pointer again, in case a store has changed that.";
  if (works_lane_by_lane(findings.facts, obstacles))
    evidence += " Most of its work is done lane by lane, which has to change first.";
  if (obstacles.has_fields)
    evidence += " Its fields lie side by side, and compilers often shuffle them apart at a loss.";
  if (obstacles.checks_errno) {
    evidence += fmt::format(" It calls {} on another path, only to set errno.",
                            join_as_prose(findings.facts.loop.callees));
  }
  if (compiler_declined(findings, obstacles) && !lacks_gcc_vectorizer(findings.flags)) {
    evidence +=
        " The compiler had the flags for vectors, so something held it back, unless this loop only "
        "finishes a wider one.";
  }
  return evidence;
}

Advice advise_on_remainder(const LoopFacts& facts) {
  return {packed_width(facts) == 0 ? "vectorize" : "widen",
          AdviceLevel::Hint,
          "Keep the work in the wider loop",
          "The compiler also made a wider vector loop of this source line. This one does the "
          "last elements, or stands in where arrays overlap or a stride is not one.",
          "If a profile shows time here, make the trip count a multiple of the wider loop's step, "
          "and keep the arrays apart and contiguous.",
          data_work(facts)};
}

}  // namespace

std::optional<Advice> advise_vectorizing(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const auto& vectorized = findings.vectorized;
  if (!vectorized || !is_worthwhile(vectorized->outcome)) return std::nullopt;
  if (facts.loop.has_wider_version) return advise_on_remainder(facts);
  const bool is_scalar = is_scalar_loop(facts);
  const VectorObstacles obstacles(findings);
  const bool declined = compiler_declined(findings, obstacles);
  std::vector<std::string> steps;
  if (!declined) steps = build_steps(findings, obstacles);
  if (is_scalar) add_source_steps(findings, obstacles, steps);

  Advice advice{is_scalar ? "vectorize" : "widen",
                AdviceLevel::Hint,
                is_scalar ? "Vectorize the loop" : "Use wider vectors",
                narrowness_evidence(findings, obstacles),
                "Ask the compiler why, with -fopt-info-vec-missed (GCC) or "
                "-Rpass-analysis=loop-vectorize (Clang).",
                data_work(facts)};
  if (declined && lacks_gcc_vectorizer(findings.flags))
    advice.change = "Try -O3, unless the source sets the width. " + advice.change;
  // With no change to name, there is no gain to promise.
  if (steps.empty()) return advice;
  const bool is_plain = !declined && !obstacles.branches_on_data && !obstacles.irregular &&
                        !obstacles.stores_in_place && !obstacles.may_cross &&
                        !obstacles.has_fields && !obstacles.has_inclusive_range &&
                        !obstacles.has_further_exit && !packs_one_iteration(facts) &&
                        !keeps_last_match(facts) && !works_lane_by_lane(facts, obstacles);
  advice.level = is_plain ? AdviceLevel::Gain : AdviceLevel::Potential;
  advice.change = steps_as_sentence(steps) + warn_of_fused_reduction(facts) +
                  (packed_width(facts) == 0 || is_fortran(findings)
                       ? ""
                       : " Any intrinsics have to be rewritten for the wider vectors.") +
                  (declined ? " " + advice.change : "");
  advice.outcome = vectorized->outcome;
  return advice;
}

std::optional<Advice> advise_whole_vectors(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const auto decides_exit = [&](int i) {
    return std::ranges::any_of(facts.of[i].outputs, [&](const Use& use) {
      return facts.code[use.consumer].flow == Flow::ConditionalJump;
    });
  };
  const auto found = facts.where([&](int i) {
    return masks_by_counter(facts.form(i)) && facts.of[i].predictable && decides_exit(i);
  });
  const std::optional<WhatIf> outcome = run_whole_vectors(facts, found);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{
      "whole_vectors",
      AdviceLevel::Potential,
      "Mask only the last iteration",
      "Each iteration works out a mask of the elements that are left, and that sets the "
      "pace.",
      "If the loop runs many times, give it whole vectors and a plain counter, and do the "
      "rest after it. GCC does so with --param vect-partial-vector-usage=1.",
      found,
      outcome};
}

}  // namespace portent
