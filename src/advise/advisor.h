#pragma once

#include <optional>
#include <vector>

#include "advise/loop_facts.h"
#include "advise/vectorize.h"
#include "backend/compiler_flags.h"

namespace portent {

// A smaller gain is within the error of a prediction.
inline constexpr double kWorthwhile = 1.15;

inline bool is_worthwhile(const std::optional<WhatIf>& outcome) {
  return outcome && outcome->speedup >= kWorthwhile;
}

inline std::optional<WhatIf> if_worthwhile(const std::optional<WhatIf>& outcome) {
  return is_worthwhile(outcome) ? outcome : std::nullopt;
}

// What every piece of advice draws on.
struct Findings {
  const LoopFacts& facts;
  CompilerFlags flags;
  const BuildFacts& build;
  std::optional<Vectorized> vectorized;
  // With its metrics and what-ifs.
  const CodeQuality& quality;

  const std::optional<WhatIf>& what_if(Scenario scenario) const {
    return quality.what_ifs[static_cast<size_t>(scenario)];
  }
};

// Each looks for one fault, and gives nothing unless the loop shows it.
using Advisor = std::optional<Advice>(const Findings& findings);

// advice_build.cc
Advisor advise_optimizing, advise_target, advise_fma;
// advice_vectors.cc
Advisor advise_vectorizing, advise_whole_vectors;
// advice_calls.cc
Advisor advise_on_calls;
// advice_layout.cc
Advisor advise_layout;
// advice_chains.cc
Advisor advise_accumulators, advise_reassociating, advise_on_false_dependency;
// advice_serial_chains.cc
Advisor advise_on_serial_chain;
// advice_memory.cc
Advisor advise_restrict, advise_on_spills, advise_on_carried_store, advise_on_failed_forwarding;
// advice_instructions.cc
Advisor advise_on_divisions, advise_on_addressing, advise_on_sse_avx_mix, advise_on_microcode,
    advise_alignment;
// advice_atomics.cc
Advisor advise_on_atomics;
// For a loop that only repeats an atomic update, to which no other advice or what-if applies.
std::optional<Advice> advise_on_retry(const LoopFacts& facts);

// The instructions that the what-ifs of the same names rewrite.
std::vector<int> scalar_integer_work(const LoopFacts& facts);
std::vector<int> divisions(const LoopFacts& facts);
std::vector<int> stack_accesses(const LoopFacts& facts);

// By DWARF's producer.
bool is_fortran(const Findings& findings);
bool is_rust(const Findings& findings);
// Advice names the flags of GCC and Clang. For code from rustc, this adds its own.
void add_rust_terms(const Findings& findings, Advice& advice);
// "`#pragma omp simd reduction` with -fopenmp-simd" for the clause " reduction".
std::string simd_directive(const Findings& findings, std::string_view clause = "");

// Whether DWARF records the flag, or one that implies it.
bool was_built_with(const Findings& findings, std::string_view flag);
// Those of some flags, with spaces between them, for which it does not.
std::vector<std::string> missing_flags(const Findings& findings, std::string_view flags);

// The slowest chain of that kind, if it is slow enough to hold the loop back.
const DataChain* limiting_chain(const LoopFacts& facts, ChainKind kind);
// "1 cycle", "4.5 cycles".
std::string cycles_of_wait(double cycles);

// Compilers fuse a product into a sum even where that makes the recurrence slower. Gives a sentence
// against that, after a space, or "".
std::string warn_of_fused_reduction(const LoopFacts& facts);

// "1 load", "2 loads".
std::string several(size_t count, std::string_view one, std::string_view many);

}  // namespace portent
