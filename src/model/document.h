#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace portent {

// A value in a model file that knows where it stands. Its accessors check the type, and throw
// Error with the file and line.
class ModelValue {
 public:
  // Throws Error if `text` is not TOML.
  static ModelValue parse(std::string_view text, std::string_view path);

  const std::string& key() const { return key_; }
  std::string_view path() const { return path_; }
  // "FILE:LINE".
  std::string place() const;
  bool is_text() const { return std::holds_alternative<std::string>(scalar_); }

  const std::string& text() const;
  bool boolean() const;
  double number(double least, double most) const;
  int integer(int least, int most) const;
  // The position of the text among `choices`.
  int choice(std::initializer_list<std::string_view> choices) const;
  // An array's elements; any other value stands for an array of itself.
  std::vector<const ModelValue*> items() const;
  // A table's members, in the order of their lines.
  const std::vector<ModelValue>& members() const;
  const ModelValue* find(std::string_view key) const;

  [[noreturn]] void reject(std::string_view message) const;
  [[noreturn]] void reject_key() const;

  // Gives an Error that `read` throws this value's place.
  template <typename Read>
  auto read_text(Read read) const {
    const std::string& value = text();
    try {
      return read(value);
    } catch (const Error& error) {
      reject(error.what());
    }
  }

 private:
  friend class ModelValueBuilder;
  enum class Kind { Scalar, Array, Table };

  Kind kind_ = Kind::Scalar;
  std::string key_;
  std::variant<std::monostate, std::string, bool, double> scalar_;
  std::vector<ModelValue> children_;
  std::string_view path_;
  size_t line_ = 0;
};

}  // namespace portent
