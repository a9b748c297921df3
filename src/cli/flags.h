#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/file_arguments.h"

namespace portent {

using Arguments = std::span<const std::string>;

struct Flag {
  enum class Kind : uint8_t { Switch, Value, Repeated, Positional, Positionals };

  Kind kind = Kind::Switch;
  // "-o,--output", or "FILE" for a positional argument.
  std::string names;
  std::string value_name;
  std::string help;
  bool required = false;
  std::vector<std::string> choices;
  // Where users may expect all values to count: how to give several, or "".
  std::optional<std::string> advice_on_repeats;
  // Throws UsageError for a value that makes no sense.
  std::function<void(const std::string&)> store;
};

// Whether a long flag may be cut to a prefix that no other flag has.
enum class Prefixes : uint8_t { Accepted, Refused };

struct IntegerRange {
  int least = 0;
  int most = 1'000'000'000;
};

// What one command accepts. It drives the parser, --help, the manual page and shell completion.
// A variable keeps its value unless its flag is given, and a repeated flag's last value wins.
class Flags {
 public:
  // `--name` sets it and `--name=false` clears it.
  void toggle(std::string_view names, bool& on, std::string_view help);
  void toggle(std::string_view names, std::optional<bool>& on, std::string_view help);
  // Passes on the text after "=", or "true".
  void toggle(std::string_view names, std::function<void(const std::string&)> store,
              std::string_view help);
  void value(std::string_view names, std::string_view value_name, std::string& text,
             std::string_view help);
  void value(std::string_view names, std::string_view value_name,
             std::function<void(const std::string&)> store, std::string_view help);
  void integer(std::string_view names, int& number, IntegerRange range, std::string_view help);
  void integer(std::string_view names, std::optional<int>& number, IntegerRange range,
               std::string_view help);
  // Accepts any letter case, and stores the spelling in `choices`.
  void choice(std::string_view names, std::string& chosen, std::vector<std::string> choices,
              std::string_view help);
  // Passes on the position in `choices`.
  void choice(std::string_view names, std::vector<std::string> choices,
              std::function<void(size_t)> store, std::string_view help);
  // For the flag that was declared last.
  void warn_if_repeated(std::string_view advice = "") { flags_.back().advice_on_repeats = advice; }
  // Every occurrence counts.
  void repeated(std::string_view names, std::string_view value_name,
                std::vector<std::string>& values, std::string_view help);

  void input_file(std::string_view names, std::string& path, std::string_view help);
  void output_file(std::string_view names, std::string& path, std::string_view help);
  // For a path that another kind of flag stores.
  void note_output(std::string_view name, const std::string& path);

  // These two name an input.
  void positional(std::string_view name, std::string& text, std::string_view help);
  void optional_positional(std::string_view name, std::string& text, std::string_view help);
  void positional_word(std::string_view name, std::string& text, std::string_view help);
  void positionals(std::string_view name, std::vector<std::string>& values, std::string_view help);
  // Takes everything after "--", unparsed.
  void trailing(std::string_view name, std::vector<std::string>& values, std::string_view help);

  // For other tools' command lines: a long flag (declared as "--name") may have one dash.
  void accept_single_dash(Prefixes prefixes = Prefixes::Accepted) { single_dash_ = prefixes; }

  // Returns false, with nothing stored, if help was asked for. Throws UsageError, which names any
  // flag that is unknown, and any output that is also an input or another output.
  bool parse(Arguments arguments) const;

  // The trailing arguments come last.
  std::vector<Flag> all() const;

 private:
  Flag& add(Flag::Kind kind, std::string_view names, std::string_view value_name,
            std::string_view help);

  std::vector<Flag> flags_;
  FileArguments files_;
  std::optional<Flag> trailing_;
  std::optional<Prefixes> single_dash_;
};

}  // namespace portent
