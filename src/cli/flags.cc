#include "cli/flags.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace portent {
namespace {

std::string long_flag_name(std::string_view names) { return std::string(split(names, ",").back()); }

int parse_flag_integer(const std::string& flag, std::string_view text, IntegerRange range) {
  const bool hexadecimal = text.starts_with("0x");
  const char* end = text.data() + text.size();
  int number = 0;
  const auto [stop, error] =
      std::from_chars(text.data() + (hexadecimal ? 2 : 0), end, number, hexadecimal ? 16 : 10);
  if (error != std::errc() || stop != end || number < range.least || number > range.most) {
    fail_usage("{} takes a whole number from {} to {}, not '{}'", flag, range.least, range.most,
               text);
  }
  return number;
}

template <typename Truth>
auto truth_store(std::string_view names, Truth& on) {
  return [&on, flag = long_flag_name(names)](const std::string& text) {
    const std::string word = to_lower(text);
    const bool is_true = word == "true" || word == "1";
    if (!is_true && word != "false" && word != "0")
      fail_usage("{} takes true or false, not '{}'", flag, text);
    on = is_true;
  };
}

}  // namespace

Flag& Flags::add(Flag::Kind kind, std::string_view names, std::string_view value_name,
                 std::string_view help) {
  return flags_.emplace_back(
      Flag{kind, std::string(names), std::string(value_name), std::string(help)});
}

void Flags::toggle(std::string_view names, std::function<void(const std::string&)> store,
                   std::string_view help) {
  add(Flag::Kind::Switch, names, "", help).store = std::move(store);
}

void Flags::toggle(std::string_view names, bool& on, std::string_view help) {
  toggle(names, truth_store(names, on), help);
}

void Flags::toggle(std::string_view names, std::optional<bool>& on, std::string_view help) {
  toggle(names, truth_store(names, on), help);
}

void Flags::value(std::string_view names, std::string_view value_name,
                  std::function<void(const std::string&)> store, std::string_view help) {
  add(Flag::Kind::Value, names, value_name, help).store = std::move(store);
}

void Flags::value(std::string_view names, std::string_view value_name, std::string& text,
                  std::string_view help) {
  value(names, value_name, [&text](const std::string& given) { text = given; }, help);
}

void Flags::integer(std::string_view names, int& number, IntegerRange range,
                    std::string_view help) {
  const auto store = [&number, range, flag = long_flag_name(names)](const std::string& text) {
    number = parse_flag_integer(flag, text, range);
  };
  value(names, "N", store, help);
}

void Flags::integer(std::string_view names, std::optional<int>& number, IntegerRange range,
                    std::string_view help) {
  const auto store = [&number, range, flag = long_flag_name(names)](const std::string& text) {
    number = parse_flag_integer(flag, text, range);
  };
  value(names, "N", store, help);
}

void Flags::choice(std::string_view names, std::string& chosen, std::vector<std::string> choices,
                   std::string_view help) {
  const auto store = [&chosen, choices](size_t position) { chosen = choices[position]; };
  choice(names, std::move(choices), store, help);
}

void Flags::choice(std::string_view names, std::vector<std::string> choices,
                   std::function<void(size_t)> store, std::string_view help) {
  Flag& flag = add(Flag::Kind::Value, names, join(choices, "|"), help);
  flag.store = [store = std::move(store), choices,
                name = long_flag_name(names)](const std::string& text) {
    const auto match = std::ranges::find(choices, to_lower(text), to_lower);
    if (match == choices.end()) fail_usage("{} takes {}, not '{}'", name, join(choices, "|"), text);
    store(match - choices.begin());
  };
  flag.choices = std::move(choices);
}

void Flags::repeated(std::string_view names, std::string_view value_name,
                     std::vector<std::string>& values, std::string_view help) {
  add(Flag::Kind::Repeated, names, value_name, help).store = [&values](const std::string& text) {
    values.push_back(text);
  };
}

void Flags::input_file(std::string_view names, std::string& path, std::string_view help) {
  value(names, "FILE", path, help);
  files_.inputs.push_back({long_flag_name(names), &path});
}

void Flags::output_file(std::string_view names, std::string& path, std::string_view help) {
  value(names, "FILE", path, help);
  note_output(split(names, ",").front(), path);
}

void Flags::note_output(std::string_view name, const std::string& path) {
  files_.outputs.push_back({std::string(name), &path});
}

void Flags::positional(std::string_view name, std::string& text, std::string_view help) {
  optional_positional(name, text, help);
  flags_.back().required = true;
}

void Flags::optional_positional(std::string_view name, std::string& text, std::string_view help) {
  positional_word(name, text, help);
  flags_.back().required = false;
  files_.inputs.push_back({"the input", &text});
}

void Flags::positional_word(std::string_view name, std::string& text, std::string_view help) {
  value(name, "", text, help);
  flags_.back().kind = Flag::Kind::Positional;
  flags_.back().required = true;
}

void Flags::positionals(std::string_view name, std::vector<std::string>& values,
                        std::string_view help) {
  repeated(name, "", values, help);
  flags_.back().kind = Flag::Kind::Positionals;
}

void Flags::trailing(std::string_view name, std::vector<std::string>& values,
                     std::string_view help) {
  positionals("-- " + std::string(name), values, help);
  trailing_ = std::move(flags_.back());
  flags_.pop_back();
}

std::vector<Flag> Flags::all() const {
  std::vector<Flag> flags = flags_;
  if (trailing_) flags.push_back(*trailing_);
  return flags;
}

}  // namespace portent
