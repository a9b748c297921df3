#include "input/masm/conditions.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "input/words.h"

namespace portent {

bool MasmConditions::skip(std::string_view statement) {
  const std::string word = to_lower(first_word(statement.substr(0, statement.find('('))));
  const std::string_view operand = trim(statement.substr(word.size()));
  has_includes_ |= word == "include" && are_met();
  const bool has_else = word.starts_with("else");
  const std::string_view test = std::string_view(word).substr(has_else ? 4 : 0);
  const bool is_test = is_any_of(
      test, {"if", "ife", "ifdef", "ifndef", "ifb", "ifnb", "ifidn", "ifidni", "ifdif", "ifdifi"});
  if (!is_test && word != "else" && word != "endif") return !are_met();
  if (is_test && !has_else) {
    arms_.push_back(are_met() ? Arm::Sought : Arm::Over);
  } else if (arms_.empty()) {
    return false;
  }
  if (word == "endif") {
    arms_.pop_back();
  } else if (arms_.back() != Arm::Sought) {
    arms_.back() = Arm::Over;
  } else if (!is_test || holds(test, operand)) {
    arms_.back() = Arm::Taken;
  }
  return true;
}

bool MasmConditions::holds(std::string_view test, std::string_view operand) {
  // Code for both widths asks whether there is an rax.
  const bool is_defined = names_.knows(operand) || is_x86_register(operand);
  if (test.ends_with("def") && (is_defined || !has_includes_))
    return is_defined == (test == "ifdef");
  const std::optional<int64_t> value = names_.evaluate(operand);
  if (value && is_any_of(test, {"if", "ife"})) return (*value != 0) == (test == "if");
  const bool guess = is_any_of(test, {"ifndef", "ife"});
  if (!std::exchange(has_guessed_, true)) {
    source_.warnings.push_back(describe_line(
        source_, source_.line,
        fmt::format("this condition is not known, and is taken to {}", guess ? "hold" : "fail"),
        fmt::format("{} {}", test, operand)));
  }
  return guess;
}

}  // namespace portent
