#include <fmt/format.h>

#include <algorithm>

#include "advise/advisor.h"
#include "backend/widen.h"
#include "base/text.h"

namespace portent {
namespace {

// Its address comes from a vector of counters, as a compiler's for a constant stride does.
bool follows_vector_of_counters(const LoopFacts& facts, int access) {
  const std::vector<bool> feeds =
      reachable_from(facts.address_producers(access), facts.size(), [&](int i, const auto& visit) {
        for (const Use& use : facts.of[i].inputs) visit(use.producer);
      });
  const auto brings_more_than_a_count = [&](int i) {
    if (!feeds[i] || facts.of[i].predictable) return false;
    const Operation operation = facts.form(i).operation;
    const bool scales = (shifts_lanes_left(facts.form(i)) || operation == Operation::Multiply) &&
                        facts.of[i].inputs.size() == 1 &&
                        !facts.prediction.instructions[i].on_recurrence;
    return (facts.code[i].loads() && !facts.stays_in_place(i)) ||
           is_scalar_integer(facts.code[i]) ||
           (!scales && operation != Operation::Add && operation != Operation::Move);
  };
  return facts.of[access].walk == Walk::Gathered && facts.where(brings_more_than_a_count).empty();
}

std::string describe_irregular_walks(const LoopFacts& facts, std::span<const int> accesses) {
  std::vector<std::string> phrases;
  for (const int i : accesses) {
    std::string phrase = "an address that depends on data";
    if (facts.of[i].walk == Walk::Gathered) phrase = "a gather or scatter";
    if (facts.of[i].walk == Walk::VariableStride) phrase = "a stride held in a register";
    if (facts.of[i].walk == Walk::Strided) {
      phrase = fmt::format("a stride of {} bytes", *facts.of[i].access->stride);
    }
    constexpr size_t kMostPhrases = 4;
    if (phrases.size() < kMostPhrases && std::ranges::count(phrases, phrase) == 0) {
      phrases.push_back(std::move(phrase));
    }
  }
  return join_as_prose(phrases);
}

// Whether its index is read from an array and at most scaled. That order is known before the loop,
// so the data can be put in it; a hash, or a character that selects from a table, is not.
bool follows_index_array(const LoopFacts& facts, int access) {
  constexpr int kLeastIndexBytes = 4;
  std::vector<int> open = facts.address_producers(access);
  std::vector<bool> seen(facts.size());
  bool reads_indices = false;
  while (!open.empty()) {
    const int i = open.back();
    open.pop_back();
    if (seen[i] || facts.of[i].predictable) continue;
    seen[i] = true;
    const Instruction& step = facts.code[i];
    const Operation operation = step.form->operation;
    const bool hands_on = operation == Operation::Move || operation == Operation::Shuffle ||
                          (operation == Operation::Convert && !step.form->floating_point);
    if (!step.linear && !hands_on) return false;
    if (step.loads() && !facts.stays_in_place(i)) {
      if (facts.is_addressed_by_data(i) || step.memory->bytes < kLeastIndexBytes) return false;
      reads_indices = true;
    }
    for (const Use& use : facts.of[i].inputs) open.push_back(use.producer);
  }
  return reads_indices;
}

// A compiler tests only the byte of an integer that holds the bits; the index shows the whole.
bool tests_byte_of_each_integer(const LoopFacts& facts, int i) {
  constexpr int kIntegerBytes = 4;
  const Instruction& instruction = facts.code[i];
  return instruction.form->is_bitwise() && instruction.immediate && !instruction.stores() &&
         instruction.memory->scale <= kIntegerBytes &&
         facts.of[i].access->stride == instruction.memory->scale;
}

// It already shares one access among neighbours, as Clang's version for a stride of one does.
bool moves_vector_by_register(const LoopFacts& facts, int i) {
  constexpr int kTwoComplexNumbers = 32;
  return facts.of[i].walk == Walk::VariableStride &&
         facts.code[i].memory->bytes >= kTwoComplexNumbers;
}

bool drops_data(const LoopFacts& facts) {
  int surplus = 0;
  for (const int i : facts.where([&](int each) { return facts.moves_data(each); }))
    surplus += facts.code[i].memory->bytes * (facts.code[i].loads() - facts.code[i].stores());
  return surplus > 0;
}

// Records of a known size, whose fields of 32 bits or more a shuffle takes apart.
bool shuffles_fields_out(const LoopFacts& facts, int i) {
  const auto shuffles_fields = [&](int each) {
    return facts.form(each).operation == Operation::Shuffle && facts.form(each).element_bits >= 32;
  };
  return facts.of[i].walk == Walk::Strided && facts.code[i].loads() &&
         (shuffles_fields(i) ||
          std::ranges::any_of(facts.of[i].outputs, shuffles_fields, &Use::consumer)) &&
         drops_data(facts) && std::ranges::none_of(facts.code, [](const Instruction& each) {
           return each.form->packed && each.form->operation != Operation::Move &&
                  each.form->element_bits > 0 && each.form->element_bits < 32;
         });
}

// As a codec takes a block of pixels, a row at a time.
bool moves_row_of_integers(const LoopFacts& facts, int i) {
  constexpr int kLeastElements = 4;
  const auto works_on_numbers = [](const Instruction& each) {
    return each.form->floating_point &&
           (is_arithmetic(*each.form) || each.form->operation == Operation::Convert);
  };
  const auto works_on_row = [&](const Instruction& each) {
    const Form& form = *each.form;
    return form.packed && !form.floating_point && form.operation != Operation::Move &&
           form.element_bits > 0 &&
           form.element_bits * kLeastElements <= 8 * facts.code[i].memory->bytes;
  };
  return !is_scalar_integer(facts.code[i]) && std::ranges::any_of(facts.code, works_on_row) &&
         std::ranges::none_of(facts.code, works_on_numbers) && !shuffles_fields_out(facts, i);
}

// Its pitch is in a register. Compilers move a pair of numbers with other instructions.
bool copies_row_of_integers(const LoopFacts& facts, int i) {
  const auto does_more = [&](int each) {
    const Form& form = facts.form(each);
    return facts.of[each].job == Job::Data &&
           (form.operation != Operation::Move || !form.packed || form.floating_point);
  };
  return facts.of[i].walk == Walk::VariableStride && facts.where(does_more).empty();
}

// As the index of the best element so far does. The stride that one path shows is then none.
bool moves_on_some_paths_only(const LoopFacts& facts, int i) {
  const auto moves_on = [&](std::span<const Instruction> path) {
    const MemoryAccess& memory = *facts.code[i].memory;
    return std::ranges::any_of(path, [&](const Instruction& each) {
      return std::ranges::any_of(each.writes, [&](const Write& write) {
        return write.reg == memory.base || write.reg == memory.index;
      });
    });
  };
  const auto only_stays = [&](std::span<const Instruction> path) {
    return !moves_on(path) &&
           std::ranges::count(path, facts.code[i].address, &Instruction::address);
  };
  return std::ranges::any_of(facts.loop.paths, only_stays);
}

// Where data decides where a store goes, that is the loop's purpose: a histogram, a hash table or a
// filter.
bool can_be_laid_out(const LoopFacts& facts, int i) {
  if (follows_vector_of_counters(facts, i)) return true;
  if (!facts.is_addressed_by_data(i))
    return !moves_on_some_paths_only(facts, i) && !tests_byte_of_each_integer(facts, i) &&
           !moves_vector_by_register(facts, i) && !moves_row_of_integers(facts, i) &&
           !copies_row_of_integers(facts, i);
  return !facts.code[i].stores() && follows_index_array(facts, i);
}

}  // namespace

std::optional<Advice> advise_layout(const Findings& findings) {
  const LoopFacts& facts = findings.facts;
  auto accesses = facts.where(
      [&](int i) { return facts.moves_data(i) && facts.of[i].walk > Walk::Contiguous; });
  const bool some_remain =
      std::erase_if(accesses, [&](int i) { return !can_be_laid_out(facts, i); }) > 0;
  if (accesses.empty()) return std::nullopt;
  const bool strides = std::ranges::any_of(accesses, [&](int i) {
    return facts.of[i].walk <= Walk::VariableStride || follows_vector_of_counters(facts, i);
  });
  // The figure is for a vector loop, so the layout must be all that stands in its way.
  const bool branches = !facts.where([&](int i) { return facts.branches_on_data(i); }).empty();
  const std::optional<Vectorized> contiguous =
      some_remain || branches ? std::nullopt : vectorize(facts, Widening::ContiguousData);
  const bool pays =
      contiguous && contiguous->outcome.speedup >=
                        kWorthwhile * findings.quality.speedup(Scenario::FullyVectorized);
  // Following data is the job of a loop that cannot be vectorized anyway.
  if (!pays && !strides) return std::nullopt;
  std::string change =
      strides ? "Store each field in an array of its own, or swap the loops so that the inner one "
                "runs along memory."
              : "Sort or pack the data once so that the loop reads it in order.";
  if (std::ranges::any_of(accesses,
                          [&](int i) { return facts.of[i].walk == Walk::VariableStride; })) {
    change +=
        " If a stride in a register is really one element, make it a constant (in Fortran, declare "
        "the array `contiguous`, or pass a pointer to an argument of explicit shape).";
    if (findings.flags.optimization != 3 && !facts.loop.has_wider_version)
      change += " With -O3, compilers add a version for that case.";
  }
  if (pays && contiguous->factor > 1) change += " The prediction is for the loop vectorized then.";
  return Advice{
      "layout",
      pays ? AdviceLevel::Potential : AdviceLevel::Hint,
      "Make the accesses contiguous",
      fmt::format("{} {}, so neighbouring iterations cannot share a vector load or store.",
                  several(accesses.size(), "access has", "accesses have"),
                  describe_irregular_walks(facts, accesses)),
      change,
      accesses,
      pays ? std::optional(contiguous->outcome) : std::nullopt};
}

}  // namespace portent
