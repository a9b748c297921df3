#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advise/advisor.h"
#include "advise/rewrites.h"
#include "backend/folds.h"
#include "backend/widen.h"

namespace portent {
namespace {

// As x += step does.
bool counts_in_floating_point(const LoopFacts& facts, const DataChain& chain) {
  return facts.loop.paths.size() == 1 && std::ranges::all_of(chain.instructions, [&](int i) {
           const Form& form = facts.form(i);
           const bool steps =
               form.operation == Operation::Add && form.floating_point && !form.packed;
           const std::vector<Use>& inputs = facts.of[i].inputs;
           return (steps || form.operation == Operation::Move) &&
                  !is_scalar_integer(facts.code[i]) && !facts.code[i].memory &&
                  inputs.size() == 1 &&
                  !negates_input(facts.code[i], data_position(facts.code[i], inputs[0].read));
         });
}

// As a parser or a first-fault scan does. A list's pointer is replaced, not added to.
bool steps_by_data(const LoopFacts& facts, const DataChain& chain) {
  return std::ranges::any_of(chain.instructions, [&](int i) {
    const Operation operation = facts.form(i).operation;
    return (operation == Operation::Add || operation == Operation::Address) &&
           std::ranges::count(facts.of[i].inputs, i, &Use::producer) > 0 &&
           std::ranges::any_of(facts.of[i].outputs, [&](const Use& use) {
             return use.read >= 0 &&
                    facts.code[use.consumer].reads[use.read].role == ReadRole::Address;
           });
  });
}

// As a CRC, a state machine or a binary search does. A list at most scales or masks its links.
bool computes_addresses(const LoopFacts& facts, const DataChain& chain) {
  const std::vector<bool> follows_chain =
      reachable_from(chain.instructions, facts.size(), [&](int i, const auto& visit) {
        for (const Use& use : facts.of[i].outputs) visit(use.consumer);
      });
  return std::ranges::any_of(chain.instructions, [&](int i) {
    const Instruction& each = facts.code[i];
    const Operation operation = each.form->operation;
    const bool masks = operation == Operation::Logic && each.immediate;
    const std::vector<Use>& inputs = facts.of[i].inputs;
    const bool scales = (operation == Operation::Multiply || operation == Operation::MultiplyAdd) &&
                        inputs.size() == 1;
    const bool takes_data = std::ranges::any_of(inputs, [&](const Use& use) {
      return !facts.of[use.producer].predictable && !follows_chain[use.producer];
    });
    return takes_data || (!each.linear && !masks && !scales && operation != Operation::Move &&
                          operation != Operation::Convert);
  });
}

// As in if (x[i] > x[k]) k = i. A search would choose between indices that come from the chain.
bool chooses_index_of_best(const LoopFacts& facts, const DataChain& chain, int i) {
  const std::vector<Use>& inputs = facts.of[i].inputs;
  const auto is_tested = [&](const Use& use) {
    return comes_by_flags(facts, use) && chain.holds(use.producer);
  };
  const auto is_counter = [&](const Use& use) {
    return facts.of[use.producer].predictable && !comes_by_flags(facts, use);
  };
  const auto is_old_index = [&](const Use& use) {
    const int origin = origin_of(facts, use.producer);
    return chain.holds(origin) && facts.form(origin).operation == Operation::Select &&
           !comes_by_flags(facts, use);
  };
  return facts.form(i).operation == Operation::Select && !facts.code[i].memory &&
         std::ranges::any_of(inputs, is_tested) && std::ranges::any_of(inputs, is_counter) &&
         std::ranges::any_of(inputs, is_old_index);
}

std::optional<Advice> advise_keeping_best(const LoopFacts& facts, const DataChain& chain) {
  const auto loads = facts.where([&](int i) { return chain.holds(i) && facts.code[i].loads(); });
  const auto chooses = [&](int i) { return chooses_index_of_best(facts, chain, i); };
  if (std::ranges::count_if(chain.instructions, chooses) != std::ssize(loads)) return std::nullopt;
  const std::optional<WhatIf> outcome = keep_best_in_register(facts, loads);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{"pointer_chase",
                AdviceLevel::Gain,
                "Keep the best value beside its index",
                fmt::format("Each iteration loads the best element so far by its index, which the "
                            "one before has chosen: {:.3g} cycles each time.",
                            chain.cycles),
                "Keep that element in a local variable, and update both together.",
                chain.instructions,
                outcome};
}

// As in s += x * 0.5 with a float s.
std::optional<Advice> advise_one_type(const LoopFacts& facts, const DataChain& chain) {
  const auto converts = [&](int i) { return changes_type(facts.form(i)); };
  const auto only_passes_total_on = [&](int i) {
    const Form& form = facts.form(i);
    const std::vector<Use> uses = inputs_from_chain(facts, chain, i);
    const auto is_same_value = [&](const Use& use) {
      return use.read >= 0 && use.producer == uses[0].producer;
    };
    return (form.operation == Operation::Move ||
            (form.floating_point && (converts(i) || is_arithmetic(form)))) &&
           std::ranges::all_of(uses, is_same_value);
  };
  if (std::ranges::count_if(chain.instructions, converts) < 2 ||
      !std::ranges::all_of(chain.instructions, only_passes_total_on))
    return std::nullopt;
  const std::optional<WhatIf> outcome = keep_only_arithmetic(facts, chain);
  if (!is_worthwhile(outcome)) return std::nullopt;
  return Advice{
      "serial_chain",
      AdviceLevel::Potential,
      "Keep the running value in one type",
      fmt::format("Each iteration converts it to another type and back, and waits {}.",
                  cycles_of_wait(chain.cycles)),
      "Unless it is meant to be rounded there, give the variable the type of the expression, or "
      "the reverse: 0.5f for 0.5, or 0.0 for 0 as the start of std::accumulate.",
      chain.instructions,
      outcome};
}

}  // namespace

std::optional<Advice> advise_on_serial_chain(const Findings& findings) {
  const DataChain* chase = limiting_chain(findings.facts, ChainKind::PointerChase);
  const DataChain* chain = chase ? chase : limiting_chain(findings.facts, ChainKind::Serial);
  const std::optional<WhatIf>& outcome = findings.what_if(Scenario::NoRecurrences);
  // The counter of a loop takes a cycle too.
  if (!chain || chain->cycles <= 1 || !is_worthwhile(outcome)) return std::nullopt;
  const auto remedy = chase ? advise_keeping_best : advise_one_type;
  if (std::optional<Advice> advice = remedy(findings.facts, *chain)) return advice;
  const int streams = std::ceil(outcome->speedup);
  if (chase && steps_by_data(findings.facts, *chase)) {
    return Advice{
        "pointer_chase",
        AdviceLevel::Potential,
        "Do not take each step from the data",
        fmt::format("How far the address moves depends on what the iteration before has loaded: "
                    "{:.3g} cycles each time, even from the L1 cache.",
                    chain->cycles),
        fmt::format("Take the usual step and branch to other code for the rest, or work on {} "
                    "streams in one loop.",
                    streams),
        chain->instructions,
        outcome};
  }
  if (chase) {
    return Advice{
        "pointer_chase",
        AdviceLevel::Potential,
        "Do not take each address from the load before",
        fmt::format("A load's address depends on the load of the iteration before: "
                    "{:.3g} cycles each time, even from the L1 cache.",
                    chain->cycles),
        computes_addresses(findings.facts, *chase)
            ? fmt::format("Work on {} independent streams or searches in one loop, or take more "
                          "data in each step.",
                          streams)
            : fmt::format("Keep the items in an array, or follow {} chains in one loop.", streams),
        chain->instructions,
        outcome};
  }
  if (counts_in_floating_point(findings.facts, *chain)) {
    return Advice{"serial_chain",
                  AdviceLevel::Potential,
                  "Work the value out from the index",
                  fmt::format("Each iteration waits {} to add the same floating-point step.",
                              cycles_of_wait(chain->cycles)),
                  fmt::format("Write it as start + i * step{}. The rounding changes.",
                              findings.flags.reassociates ? "" : ", or build with -ffast-math"),
                  chain->instructions,
                  outcome};
  }
  return Advice{
      "serial_chain",
      AdviceLevel::Potential,
      "Interleave independent chains",
      fmt::format("Each iteration waits {} for the one before, on a chain that is not a reduction.",
                  cycles_of_wait(chain->cycles)),
      fmt::format("Work on {} independent rows, streams or states in one loop, or take "
                  "operations off the chain.",
                  streams),
      chain->instructions,
      outcome};
}

}  // namespace portent
