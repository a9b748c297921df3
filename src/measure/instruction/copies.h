#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/instruction/experiment.h"
#include "measure/instruction/subject.h"

namespace portent {

// Copies of an instruction that do not wait for each other, as far as that can be arranged.
struct Copies {
  // One for each copy, with whatever helps it.
  std::vector<Recipe> parts;
  std::vector<std::string> init;
  // Instructions in each part that only cut chains or keep the x87 stack level.
  int helpers = 0;
  // The registers or places with which the copies take turns.
  int destinations = 1;

  Recipe all() const;
  // All of them `copies_to_a_nop` times over, with a NOP after every so many.
  Recipe spaced(int copies_to_a_nop) const;
};

// Which operands are given their first value again before each copy.
enum class Cut : uint8_t {
  Nothing,
  // Those that a copy cannot have to itself.
  SharedOperands,
  // Its own destination too, where the registers are too few to hide its latency.
  Destinations,
};

Copies make_copies(const Subject& subject, int count, Values values, Cut cut);

// The time that `count` fillers after each copy take, per copy. Nothing for too many.
std::optional<double> time_mix(Laboratory& laboratory, const std::string& title,
                               const Copies& copies, const std::vector<std::string>& fillers,
                               double count);

// Whether copies chain through this operand, or any, that they share, and whether the instruction
// misbehaves unless that is restored.
bool is_shared_chain(const Subject& subject, const Operand& operand);
bool has_shared_chain(const Subject& subject);
bool needs_restoring(const Subject& subject);

}  // namespace portent
