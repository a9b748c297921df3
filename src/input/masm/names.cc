#include "input/masm/names.h"

#include "base/error.h"
#include "base/text.h"
#include "input/masm/expression.h"
#include "input/respell.h"
#include "input/words.h"

namespace portent {

const MasmNames::Name* MasmNames::find(std::string_view word) const {
  if (const auto exact = names_.find(word); exact != names_.end()) return &exact->second;
  if (respects_case_) return nullptr;
  const auto other = by_lower_case_.find(to_lower(word));
  return other == by_lower_case_.end() ? nullptr : &names_.at(other->second);
}

MasmNames::Name& MasmNames::entry(std::string_view name, bool is_procedure) {
  if (!respects_case_ && !is_procedure)
    name = by_lower_case_.try_emplace(to_lower(name), name).first->second;
  return names_.try_emplace(name, Name{.spelling = name}).first->second;
}

void MasmNames::declare(std::string_view name, bool is_procedure) {
  entry(name, is_procedure).size = "";
}

void MasmNames::declare_variable(std::string_view name, std::string_view size) {
  // MASM would not take two variables that differ only in case.
  if (spelling(name) != name && !size_of(name).empty()) respect_case();
  entry(name).size = size;
}

void MasmNames::define(std::string_view name, std::string_view value) {
  constexpr size_t kMaxEquateBytes = 256;
  const bool is_text = value.starts_with('<') && value.ends_with('>');
  const std::optional<int64_t> number = is_text ? std::nullopt : evaluate(value);
  std::string text = number ? std::to_string(*number)
                            : with_values(is_text ? value.substr(1, value.size() - 2) : value);
  if (text.size() > kMaxEquateBytes)
    fail("the value of {} is longer than {} characters", name, kMaxEquateBytes);
  Name& defined = entry(name);
  defined.value = std::move(text);
  defined.is_number = number.has_value();
}

void MasmNames::forget_texts() {
  for (auto& [spelling, name] : names_) {
    if (!name.is_number) name.value.reset();
  }
}

void MasmNames::mention(std::string_view word) { mentioned_.insert(to_lower(word)); }

bool MasmNames::may_know(std::string_view word) const {
  return is_from_compiler_ || knows(word) || mentioned_.contains(to_lower(word));
}

bool MasmNames::is_equate(std::string_view word) const {
  const Name* name = find(word);
  return name && name->value;
}

std::string_view MasmNames::spelling(std::string_view word) const {
  const Name* name = find(word);
  return name ? name->spelling : word;
}

std::string_view MasmNames::size_of(std::string_view word) const {
  const Name* name = find(word);
  return name ? name->size : "";
}

std::string_view MasmNames::value_of(std::string_view word) const {
  const Name* name = find(word);
  return name && name->value ? *name->value : word;
}

std::string MasmNames::with_values(std::string_view text) const {
  return rewrite_words(text, [this](std::string_view word, std::string_view) {
    return std::string(value_of(word));
  });
}

std::optional<int64_t> MasmNames::evaluate(std::string_view text) const {
  return evaluate_masm(with_values(with_character_codes(text)));
}

std::string_view size_of_masm_type(std::string_view type) {
  if (is_any_of(type, {"db", "sbyte"})) return "byte";
  if (is_any_of(type, {"dw", "sword"})) return "word";
  if (is_any_of(type, {"dd", "sdword", "real4"})) return "dword";
  return is_any_of(type, {"dq", "sqword", "real8"}) ? "qword" : intel_size_name(type);
}

}  // namespace portent
