#include "model/document.h"

#define TOML_ENABLE_FORMATTERS 0
// toml++ 3.3 asserts on some bad input, such as "[=]", which it goes on to report properly.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace portent {

class ModelValueBuilder {
 public:
  static ModelValue convert(const toml::node& node, std::string_view key, std::string_view path,
                            int depth) {
    constexpr int kDeepest = 16;
    ModelValue value;
    value.key_ = key;
    value.path_ = path;
    value.line_ = std::max<size_t>(node.source().begin.line, 1);
    if (depth > kDeepest) value.reject("values are nested too deeply");
    if (const toml::table* table = node.as_table()) {
      value.kind_ = ModelValue::Kind::Table;
      value.children_.reserve(table->size());
      for (const auto& [name, member] : *table) {
        value.children_.push_back(convert(member, name.str(), path, depth + 1));
      }
      std::ranges::stable_sort(value.children_, {}, &ModelValue::line_);
    } else if (const toml::array* array = node.as_array()) {
      value.kind_ = ModelValue::Kind::Array;
      value.children_.reserve(array->size());
      for (const toml::node& item : *array) {
        value.children_.push_back(convert(item, key, path, depth + 1));
      }
    } else if (node.is_string()) {
      value.scalar_ = node.as_string()->get();
    } else if (node.is_boolean()) {
      value.scalar_ = node.as_boolean()->get();
    } else if (const auto number = node.value<double>()) {
      value.scalar_ = *number;
    }
    return value;
  }
};

ModelValue ModelValue::parse(std::string_view text, std::string_view path) {
  try {
    return ModelValueBuilder::convert(toml::parse(text), "", path, 0);
  } catch (const toml::parse_error& error) {
    fail("{}:{}: {}", path, error.source().begin.line, error.description());
  }
}

const std::string& ModelValue::text() const {
  if (!is_text()) reject(fmt::format("'{}' must be text in quotes", key_));
  return std::get<std::string>(scalar_);
}

bool ModelValue::boolean() const {
  if (!std::holds_alternative<bool>(scalar_))
    reject(fmt::format("'{}' must be true or false", key_));
  return std::get<bool>(scalar_);
}

double ModelValue::number(double least, double most) const {
  const double* value = std::get_if<double>(&scalar_);
  if (std::holds_alternative<std::string>(scalar_)) {
    reject(fmt::format("'{}' must be a number, without quotes", key_));
  }
  if (!value || std::isnan(*value) || *value < least || *value > most) {
    reject(fmt::format("'{}' must be a number from {} to {}", key_, least, most));
  }
  return *value;
}

int ModelValue::integer(int least, int most) const {
  const double value = number(least, most);
  if (value != std::floor(value)) reject(fmt::format("'{}' must be a whole number", key_));
  return static_cast<int>(value);
}

int ModelValue::choice(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::ranges::find(choices, to_lower(text()));
  if (found == choices.end()) {
    const std::vector<std::string> names(choices.begin(), choices.end());
    reject(fmt::format("'{}' must be one of: {}", key_, join(names, ", ")));
  }
  return static_cast<int>(found - choices.begin());
}

std::vector<const ModelValue*> ModelValue::items() const {
  if (kind_ != Kind::Array) return {this};
  std::vector<const ModelValue*> items;
  items.reserve(children_.size());
  for (const ModelValue& item : children_) items.push_back(&item);
  return items;
}

const std::vector<ModelValue>& ModelValue::members() const {
  if (kind_ != Kind::Table) reject(fmt::format("'{}' must be a table", key_));
  return children_;
}

const ModelValue* ModelValue::find(std::string_view key) const {
  const auto found = std::ranges::find(members(), key, &ModelValue::key_);
  return found == children_.end() ? nullptr : &*found;
}

std::string ModelValue::place() const { return fmt::format("{}:{}", path_, line_); }

void ModelValue::reject(std::string_view message) const { fail("{}: {}", place(), message); }

void ModelValue::reject_key() const { reject(fmt::format("unknown key '{}'", key_)); }

}  // namespace portent
