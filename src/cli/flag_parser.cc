// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/output.h"

namespace portent {
namespace {

// The flag that `word` (without dashes) spells or begins, as declared; "" if there is none.
std::string declared_spelling(std::string_view word, std::span<const Flag> flags,
                              Prefixes prefixes) {
  std::vector<std::string> candidates;
  for (const Flag& flag : flags) {
    for (const std::string_view name : split(flag.names, ",")) {
      if (!name.starts_with('-')) continue;
      const std::string_view bare = name.substr(name.find_first_not_of('-'));
      if (bare == word) return std::string(name);
      if (prefixes == Prefixes::Accepted && word.size() > 1 && bare.starts_with(word))
        candidates.emplace_back(name);
    }
  }
  if (word == "help" || word == "h") return "--help";
  if (candidates.size() > 1) fail_usage("-{} could be {}", word, join(candidates, " or "));
  return candidates.empty() ? "" : candidates.front();
}

bool flag_takes_value(std::string_view spelling, std::span<const Flag> flags) {
  return std::ranges::any_of(flags, [&](const Flag& flag) {
    return flag.kind != Flag::Kind::Switch && std::ranges::count(split(flag.names, ","), spelling);
  });
}

// Rewrites another tool's command line as CLI11 expects it.
std::vector<std::string> with_declared_spellings(Arguments arguments, std::span<const Flag> flags,
                                                 Prefixes prefixes) {
  std::vector<std::string> words;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const size_t start = argument.find_first_not_of('-');
    if (start == 0 || start == std::string::npos) {
      words.push_back(argument);
      continue;
    }
    const size_t equals = argument.find('=');
    words.push_back(declared_spelling(argument.substr(start, equals - start), flags, prefixes));
    if (words.back().empty() && prefixes == Prefixes::Accepted &&
        flag_takes_value(argument.substr(0, 2), flags)) {
      words.back() = argument;
      continue;
    }
    if (words.back().empty()) fail_usage("{} is not supported", argument.substr(0, equals));
    if (!flag_takes_value(words.back(), flags)) {
      if (equals != std::string::npos) words.back() += argument.substr(equals);
    } else if (equals != std::string::npos) {
      words.push_back(argument.substr(equals + 1));
    } else if (i + 1 < arguments.size()) {
      words.push_back(arguments[++i]);
    }
  }
  return words;
}

void add_to_parser(CLI::App& parser, const Flag& flag) {
  CLI::Option* option = flag.kind == Flag::Kind::Switch
                            ? parser.add_flag(flag.names)
                            : parser.add_option(flag.names, CLI::callback_t());
  option->required(flag.required);
  if (flag.kind == Flag::Kind::Positionals) option->expected(0, -1)->allow_extra_args();
  if (flag.kind != Flag::Kind::Positional) option->take_all();
}

void refuse_leftovers(const std::vector<std::string>& leftovers) {
  for (const std::string& word : leftovers) {
    if (word.starts_with('-') && word != "--") fail_usage("unknown flag {}", word);
  }
  for (const std::string& word : leftovers) {
    if (word != "--") fail_usage("unexpected argument '{}'", word);
  }
}

void warn_of_lost_values(const Flag& flag, const std::vector<std::string>& given) {
  if (!flag.advice_on_repeats || given.size() < 2) return;
  const std::string& advice = *flag.advice_on_repeats;
  print_warning(
      fmt::format("only the last {} counts{}{}", flag.names, advice.empty() ? "" : "; ", advice));
}

// As from a variable that is not set. Code may well be empty, unlike a file's name or a choice.
void warn_of_empty_value(const Flag& flag, const std::vector<std::string>& given) {
  const bool needs_text = flag.advice_on_repeats || flag.value_name == "FILE";
  if (needs_text && !given.empty() && given.back().empty())
    print_warning(fmt::format("{} is empty, and is ignored", split(flag.names, ",").back()));
}

}  // namespace

bool Flags::parse(Arguments arguments) const {
  const auto dashes = trailing_ ? std::ranges::find(arguments, "--") : arguments.end();
  std::vector<std::string> words(arguments.begin(), dashes);
  if (single_dash_) words = with_declared_spellings(words, flags_, *single_dash_);
  std::ranges::reverse(words);

  CLI::App parser;
  parser.allow_extras();
  for (const Flag& flag : flags_) add_to_parser(parser, flag);
  try {
    parser.parse(words);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::RequiredError& error) {
    fail_usage("{}{}", error.what(), dashes == arguments.end() ? "" : " before --");
  } catch (const CLI::ParseError& error) {
    fail_usage("{}", error.what());
  }
  refuse_leftovers(parser.remaining());

  for (const Flag& flag : flags_) {
    const auto& given = parser.get_option(std::string(split(flag.names, ",").front()))->results();
    const bool keeps_all =
        flag.kind == Flag::Kind::Repeated || flag.kind == Flag::Kind::Positionals;
    warn_of_lost_values(flag, given);
    if (!given.empty())
      std::for_each(keeps_all ? given.begin() : given.end() - 1, given.end(), flag.store);
    warn_of_empty_value(flag, given);
  }
  if (dashes != arguments.end()) std::for_each(dashes + 1, arguments.end(), trailing_->store);
  files_.refuse_overwriting();
  return true;
}

}  // namespace portent
