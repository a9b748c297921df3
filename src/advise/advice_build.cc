#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "advise/advisor.h"
#include "advise/rewrites.h"
#include "backend/name_pattern.h"
#include "base/text.h"

namespace portent {
namespace {

// Before SSE4.1 a number is rounded by way of an integer.
std::optional<Advice> advise_target_for_rounding(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const Core& core = facts.core;
  const bool could_round = std::ranges::any_of(
      split(findings.build.producer, " "),
      [](std::string_view flag) { return fits_any(flag, "-msse4* -mavx* -march=x86-64-v*"); });
  if (!findings.flags.generic_target || could_round || !core.has_extension("sse4.1"))
    return std::nullopt;
  const auto converts = [&](int i) { return facts.form(i).operation == Operation::Convert; };
  const auto comes_back = [&](const Use& use) {
    return converts(use.producer) && converts(use.consumer) && use.read >= 0 &&
           facts.of[use.producer].outputs.size() == 1 &&
           facts.code[use.consumer].reads[use.read].reg.file() == RegisterFile::General;
  };
  std::vector<int> found = facts.where([&](int i) {
    return std::ranges::any_of(facts.of[i].inputs, comes_back) ||
           std::ranges::any_of(facts.of[i].outputs, comes_back);
  });
  if (found.empty()) return std::nullopt;
  return Advice{
      "target",
      AdviceLevel::Hint,
      "Build for this processor",
      "The debug information shows a generic target, and the loop converts a number to an "
      "integer and back, where the core can round it with one instruction.",
      fmt::format("Round with floor, ceil or trunc, and build with {}.",
                  target_flag(findings.flags, core.isa(), core.name())),
      std::move(found)};
}

}  // namespace

bool is_rust(const Findings& findings) {
  return findings.build.producer.find("rustc") != std::string::npos;
}

bool is_fortran(const Findings& findings) {
  const std::string& producer = findings.build.producer;
  return producer.starts_with("GNU Fortran") || producer.find("flang") != std::string::npos;
}

void add_rust_terms(const Findings& findings, Advice& advice) {
  if (!is_rust(findings)) return;
  const auto names = [&](std::string_view word) {
    return advice.change.find(word) != std::string::npos;
  };
  const Core& core = findings.facts.core;
  const std::string target = target_flag(findings.flags, core.isa(), core.name());
  if (advice.key == "fma") advice.change += " rustc fuses only what `mul_add` asks for.";
  if (names(target)) {
    advice.change +=
        fmt::format(" For rustc that is -C opt-level=3 -C target-cpu={}{}.",
                    target.substr(target.find('=') + 1),
                    names("-mprefer-vector-width=512") ? " -C target-feature=-prefer-256-bit" : "");
  }
  if (names("-ffast-math") || names("#pragma"))
    advice.change += " rustc has no -ffast-math or pragmas, so reorder the source by hand.";
}

std::string simd_directive(const Findings& findings, std::string_view clause) {
  return fmt::format("`{}omp simd{}` with -fopenmp-simd", is_fortran(findings) ? "!$" : "#pragma ",
                     clause);
}

bool was_built_with(const Findings& findings, std::string_view flag) {
  const auto recorded = split(findings.build.producer, " ");
  const auto has = [&](std::string_view wanted) {
    // Extensions may follow the name of a core.
    return std::ranges::any_of(
        recorded, [&](std::string_view each) { return each.substr(0, each.find('+')) == wanted; });
  };
  if (has(flag)) return true;
  if (fits_any(flag, "-ffast-math -fno-math-errno -fcx-limited-range") ||
      (flag == "-ffp-contract=fast" &&
       findings.build.producer.find("-ffp-contract=") == std::string::npos))
    return has("-ffast-math") || has("-Ofast");
  if (!flag.ends_with("=native")) return false;
  // GCC records what "native" came to: a core, which may be an older one, and the caches' sizes.
  return has(fmt::format("{}={}", flag.substr(0, flag.find('=')), findings.facts.core.name())) ||
         findings.build.producer.find("l1-cache-size=") != std::string::npos;
}

std::vector<std::string> missing_flags(const Findings& findings, std::string_view flags) {
  std::vector<std::string> missing;
  for (const std::string_view flag : split(flags, " ")) {
    if (!was_built_with(findings, flag)) missing.emplace_back(flag);
  }
  return missing;
}

std::optional<Advice> advise_optimizing(const Findings& findings) {
  const std::vector<int> accesses = stack_accesses(findings.facts);
  if (findings.flags.optimization != 0 || accesses.empty()) return std::nullopt;
  return Advice{
      "optimize",
      AdviceLevel::Gain,
      "Turn the optimizer on",
      fmt::format("The debug information shows no -O, or -O0, and {} of the {} "
                  "instructions keep variables on the stack.",
                  accesses.size(), findings.facts.size()),
      "Build with -O2 or -O3. The prediction counts only the variables kept in registers.",
      accesses,
      if_worthwhile(findings.what_if(Scenario::NoSpills))};
}

std::optional<Advice> advise_target(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  if (auto advice = advise_target_for_rounding(findings)) return advice;
  const int width = packed_width(facts);
  const int widest = facts.core.peak_rates().vector_bits;
  const bool said_already = findings.vectorized && is_worthwhile(findings.vectorized->outcome);
  if (!findings.flags.generic_target || width == 0 || width >= widest || said_already) {
    return std::nullopt;
  }
  return Advice{"target",
                AdviceLevel::Hint,
                "Build for this processor",
                fmt::format("The debug information shows a generic target, and the loop's vectors "
                            "are {} bits wide where the core has {}.",
                            width, widest),
                fmt::format("Build with {}.",
                            target_flag(findings.flags, facts.core.isa(), facts.core.name())),
                facts.where([&](int i) { return facts.form(i).packed; })};
}

std::optional<Advice> advise_fma(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  // Where the compiler fused some, it had its reasons for the rest.
  if (std::ranges::any_of(facts.code, [](const Instruction& instruction) {
        return instruction.form->operation == Operation::MultiplyAdd;
      })) {
    return std::nullopt;
  }
  const auto multiplies = facts.where([&](int i) { return fusible_addition(facts, i) >= 0; });
  const std::optional<WhatIf> outcome = fuse_multiply_adds(facts, multiplies);
  if (!outcome) return std::nullopt;
  // A multiply-add may take longer than the addition that it replaces on a chain.
  if (!is_worthwhile(outcome) && facts.prediction.bottleneck == Bottleneck::Dependencies) {
    return std::nullopt;
  }
  // Of two products in one sum, only the later is fused.
  std::map<int, int> multiply_of;
  for (const int multiply : multiplies) multiply_of[fusible_addition(facts, multiply)] = multiply;
  std::vector<bool> is_paired(facts.size());
  for (const auto& [addition, multiply] : multiply_of)
    is_paired[addition] = is_paired[multiply] = true;
  const std::vector<std::string> flags =
      missing_flags(findings, target_flag(findings.flags, facts.core.isa(), facts.core.name()) +
                                  " -ffp-contract=fast");
  const bool may_be_avoided = !flags.empty() &&
                              !(findings.flags.compiler && findings.flags.compiler->is_clang) &&
                              std::ranges::any_of(multiply_of, [&](const auto& pair) {
                                return facts.prediction.instructions[pair.first].on_recurrence;
                              });
  return Advice{
      "fma",
      is_worthwhile(outcome) ? AdviceLevel::Gain : AdviceLevel::Hint,
      "Use fused multiply-adds",
      fmt::format("{} into an addition, and the core can do both as one.",
                  several(multiply_of.size(), "product goes straight", "products go straight")),
      fmt::format(
          "{} {}. The rounding changes.{}",
          flags.empty() ? "Call" : fmt::format("Build with {}, or call", join(flags, " ")),
          is_fortran(findings) ? "ieee_fma() from ieee_arithmetic (Fortran 2018; gfortran 13)"
                               : "fma()",
          may_be_avoided ? " On a recurrence GCC may also need --param avoid-fma-max-bits=0." : ""),
      facts.where([&](int i) { return static_cast<bool>(is_paired[i]); }),
      if_worthwhile(outcome)};
}

}  // namespace portent
