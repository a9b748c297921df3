#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "input/masm/names.h"
#include "input/source.h"

namespace portent {

// IF, IFDEF and their kin. It is given the statements in turn.
class MasmConditions {
 public:
  MasmConditions(Source& source, const MasmNames& names) : source_(source), names_(names) {}

  // Whether the statement is part of a condition, or of an arm that is not taken.
  bool skip(std::string_view statement);
  bool are_met() const { return arms_.empty() || arms_.back() == Arm::Taken; }

 private:
  enum class Arm : uint8_t { Sought, Taken, Over };

  bool holds(std::string_view test, std::string_view operand);

  Source& source_;
  const MasmNames& names_;
  // They are not read, and may define any name.
  bool has_includes_ = false;
  bool has_guessed_ = false;
  // Of the conditions that are open, the outermost first.
  std::vector<Arm> arms_;
};

}  // namespace portent
