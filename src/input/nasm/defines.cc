#include "input/nasm/defines.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "input/nasm/expression.h"
#include "input/nasm/literals.h"

namespace portent {
namespace {

constexpr size_t kMaxDefineBytes = 256;
constexpr size_t kMaxReplacementsInLine = 256;

}  // namespace

void NasmDefines::define(std::string_view name, std::string text, bool ignore_case) {
  if (text.size() > kMaxDefineBytes) {
    fail("the value of {} is longer than {} characters", name, kMaxDefineBytes);
  }
  (ignore_case ? lower_case_[to_lower(name)] : exact_[std::string(name)]) = std::move(text);
}

void NasmDefines::undefine(std::string_view name) {
  exact_.erase(std::string(name));
  lower_case_.erase(to_lower(name));
}

const std::string* NasmDefines::find(std::string_view name) const {
  if (const auto found = exact_.find(std::string(name)); found != exact_.end())
    return &found->second;
  const auto found = lower_case_.find(to_lower(name));
  return found == lower_case_.end() ? nullptr : &found->second;
}

// "xmm %+ i" and "xmm%[i]" join two words into one.
bool NasmDefines::take_paste(std::string_view& text, Expansion& expansion) const {
  if (text.starts_with("%+")) {
    expansion.text.erase(expansion.text.find_last_not_of(" \t") + 1);
    text = trim(text.substr(2));
  } else if (const std::string_view name =
                 text.starts_with("%[") ? peek_nasm_name(text.substr(2)) : "";
             !name.empty() && text.substr(2 + name.size()).starts_with(']')) {
    append(name, expansion);
    text.remove_prefix(name.size() + 3);
  } else {
    return false;
  }
  return expansion.has_pasted = true;
}

void NasmDefines::append(std::string_view text, Expansion& expansion) const {
  while (!text.empty()) {
    if (take_paste(text, expansion)) continue;
    const std::string_view name = peek_nasm_name(text);
    const size_t length =
        is_nasm_quote(text[0]) ? skip_nasm_string(text, 0) : std::max<size_t>(name.size(), 1);
    const std::string* value = name.empty() ? nullptr : find(name);
    if (!value || std::ranges::count(expansion.open, value) > 0) {
      expansion.text += text.substr(0, length);
    } else if (++expansion.replacements > kMaxReplacementsInLine) {
      fail("the line needs more than {} replacements of %define names", kMaxReplacementsInLine);
    } else {
      expansion.open.push_back(value);
      append(*value, expansion);
      expansion.open.pop_back();
    }
    text.remove_prefix(length);
  }
}

std::string NasmDefines::paste(std::string_view text) const {
  Expansion expansion;
  append(text, expansion);
  return std::move(expansion.text);
}

std::string NasmDefines::expand(std::string_view text) const {
  Expansion expansion;
  append(text, expansion);
  // The new word may be a name too.
  if (expansion.has_pasted) append(std::exchange(expansion.text, ""), expansion);
  return std::move(expansion.text);
}

}  // namespace portent
