#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace portent {

// The names that %define gives to text.
class NasmDefines {
 public:
  void define(std::string_view name, std::string text, bool ignore_case);
  void undefine(std::string_view name);
  // Throws Error, with no place, if the text grows absurdly.
  std::string expand(std::string_view text) const;
  // The same, but for the words that it has joined.
  std::string paste(std::string_view text) const;

 private:
  struct Expansion {
    std::string text;
    // A name is not replaced within its own text.
    std::vector<const std::string*> open;
    size_t replacements = 0;
    bool has_pasted = false;
  };

  const std::string* find(std::string_view name) const;
  bool take_paste(std::string_view& text, Expansion& expansion) const;
  void append(std::string_view text, Expansion& expansion) const;

  std::unordered_map<std::string, std::string> exact_;
  std::unordered_map<std::string, std::string> lower_case_;
};

}  // namespace portent
