#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advise/advisor.h"
#include "advise/rewrites.h"
#include "backend/widen.h"
#include "isa/vector_work.h"

namespace portent {
namespace {

// More would not leave a register file of sixteen room for anything else.
constexpr int kMostAccumulators = 12;

// What an iteration would take in a loop unrolled so far that only its work counts.
double cycles_of_work_alone(const LoopFacts& facts) {
  std::vector<Instruction> work;
  for (int i = 0; i < facts.size(); ++i) {
    if (facts.of[i].job > Job::Control) work.push_back(facts.code[i]);
  }
  return bound_resources(facts.core, work).estimate.cycles;
}

// As SVE's whilelo does. A copy of it in each part of an unrolled loop would set the pace.
bool masks_by_count(const LoopFacts& facts) {
  const auto is_mask = [](const Write& write) {
    return write.reg.file() == RegisterFile::Predicate;
  };
  return !facts
              .where([&](int i) {
                return facts.of[i].job <= Job::Control &&
                       std::ranges::any_of(facts.code[i].writes, is_mask);
              })
              .empty();
}

int bits_taken_one_by_one(const LoopFacts& facts, const DataChain& chain) {
  int bits = 0;
  for (const int i : chain.instructions) {
    const Form& form = facts.form(i);
    const bool one_by_one = !form.packed || reduces_to_scalar(form);
    if (form.floating_point && one_by_one && is_arithmetic(form)) bits += facts.data_bits(i);
  }
  return bits;
}

// A version for other strides may do all the work instead.
bool only_finishes_wider_loop(const LoopFacts& facts) {
  return facts.loop.has_wider_version && facts
                                             .where([&](int i) {
                                               return facts.moves_data(i) &&
                                                      facts.of[i].walk == Walk::VariableStride;
                                             })
                                             .empty();
}

}  // namespace

std::string cycles_of_wait(double cycles) {
  return fmt::format("{:.3g} cycle{}", cycles, cycles == 1 ? "" : "s");
}

const DataChain* limiting_chain(const LoopFacts& facts, ChainKind kind) {
  const auto chain = std::ranges::find(facts.chains, kind, &DataChain::kind);
  const bool limits = chain != facts.chains.end() &&
                      chain->cycles * kWorthwhile >= facts.prediction.bounds.largest();
  return limits ? &*chain : nullptr;
}

std::string warn_of_fused_reduction(const LoopFacts& facts) {
  const DataChain* chain = limiting_chain(facts, ChainKind::Reduction);
  const auto products = facts.where([&](int i) {
    return facts.form(i).floating_point && facts.form(i).operation == Operation::Multiply;
  });
  if (!chain || products.empty()) return "";
  const auto latency_on_chain = [&](Operation operation) {
    const Form& like = facts.form(products[0]);
    const Instruction* pattern = stand_in(like, {operation, true, like.element_bits});
    if (!pattern || !facts.core.missing_extension(*pattern).empty()) return 0.0F;
    const Timing& timing = facts.core.timing(*pattern);
    return timing.latency - std::ranges::max(timing.read_slack);
  };
  const bool adds = std::ranges::any_of(chain->instructions, [&](int i) {
    return facts.form(i).floating_point && facts.form(i).operation == Operation::Add;
  });
  if (!adds || latency_on_chain(Operation::MultiplyAdd) <= latency_on_chain(Operation::Add))
    return "";
  return " Add -ffp-contract=off, since a fused multiply-add would make the recurrence slower.";
}

std::optional<Advice> advise_accumulators(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const DataChain* slowest = limiting_chain(facts, ChainKind::Reduction);
  if (!slowest || slowest->through_memory || only_finishes_wider_loop(facts)) return std::nullopt;
  const double pace = cycles_of_work_alone(facts);
  std::vector<int> accumulating;
  int present = 0;
  for (const DataChain& chain : facts.chains) {
    if (chain.kind != ChainKind::Reduction || chain.through_memory || chain.cycles <= pace)
      continue;
    accumulating.insert(accumulating.end(), chain.instructions.begin(), chain.instructions.end());
    ++present;
  }
  if (present == 0 || pace <= 0) return std::nullopt;
  std::ranges::sort(accumulating);
  const int copies = std::min<int>(std::ceil(slowest->cycles / pace), kMostAccumulators / present);
  const auto outcome = copies > 1 ? split_accumulators(facts, accumulating, copies) : std::nullopt;
  if (!is_worthwhile(outcome)) return std::nullopt;
  const bool rounds = std::ranges::any_of(accumulating, [&](int i) {
    return facts.form(i).floating_point && is_arithmetic(facts.form(i));
  });
  const bool is_stored = std::ranges::any_of(accumulating, [&](int i) {
    return std::ranges::any_of(facts.of[i].outputs,
                               [&](const Use& use) { return facts.code[use.consumer].stores(); });
  });
  return Advice{
      "accumulators",
      AdviceLevel::Gain,
      fmt::format("Use {} accumulators instead of {}", copies * present, present),
      fmt::format("Each iteration waits {} for the running result of the one before, "
                  "while its work needs only {:.3g}.",
                  cycles_of_wait(slowest->cycles), pace),
      fmt::format(
          "Unroll {} times, give each copy its own partial result, and combine them after "
          "the loop.{}{}{}",
          copies,
          masks_by_count(facts) ? " Keep every lane active there, and mask only a last loop." : "",
          is_stored ? " Store the total only then, if nothing else reads it meanwhile." : "",
          rounds ? " The rounding changes." : ""),
      accumulating,
      outcome};
}

std::optional<Advice> advise_reassociating(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  // Taking elements one by one can also fill a port, as SVE's fadda does.
  const auto chain = std::ranges::find(facts.chains, ChainKind::Reduction, &DataChain::kind);
  const int width = packed_width(facts);
  if (chain == facts.chains.end() || chain->through_memory || width == 0) return std::nullopt;
  if (bits_taken_one_by_one(facts, *chain) < width) return std::nullopt;
  std::vector<const DataChain*> chains;
  std::vector<int> instructions;
  for (const DataChain& each : facts.chains) {
    if (each.kind != ChainKind::Reduction || each.through_memory ||
        bits_taken_one_by_one(facts, each) < width)
      continue;
    chains.push_back(&each);
    instructions.insert(instructions.end(), each.instructions.begin(), each.instructions.end());
  }
  std::ranges::sort(instructions);
  const std::optional<WhatIf> outcome = reduce_in_vectors(facts, chains, width);
  if (!is_worthwhile(outcome)) return std::nullopt;
  const bool was_allowed = findings.flags.reassociates;
  return Advice{
      "reassociate",
      was_allowed ? AdviceLevel::Potential : AdviceLevel::Gain,
      "Let the compiler reorder the reduction",
      fmt::format("The loop works on {}-bit vectors, but takes their elements into the result one "
                  "by one to keep the order of rounding: {:.3g} cycles an iteration.",
                  width, chain->cycles),
      fmt::format("{} {}. The rounding changes.{}",
                  was_allowed ? "Use" : "Build with -ffast-math, or use",
                  simd_directive(findings, " reduction"), warn_of_fused_reduction(facts)),
      instructions,
      outcome};
}

std::optional<Advice> advise_on_false_dependency(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  const auto waiting = facts.where([&](int i) {
    const auto is_false_through_it = [&](const DataChain& chain) {
      return chain.kind == ChainKind::False && chain.holds(i);
    };
    return facts.prediction.instructions[i].on_recurrence && has_false_input(facts, i) &&
           std::ranges::any_of(facts.chains, is_false_through_it);
  });
  const std::optional<WhatIf> outcome = break_false_inputs(facts, waiting);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{
      "false_dependency",
      AdviceLevel::Gain,
      "Break the false dependency",
      fmt::format("{} for an old register value that the result does not need, which ties "
                  "each iteration to the one before.",
                  several(waiting.size(), "instruction waits", "instructions wait")),
      fmt::format("Clear the register first {}, or use a form that writes all of it.",
                  how_to_clear_register(facts.core.isa())),
      waiting,
      outcome};
}

}  // namespace portent
