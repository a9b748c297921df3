#include "analysis/find_functions.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/function_name.h"
#include "backend/decoder.h"
#include "backend/demangle.h"
#include "base/error.h"
#include "base/text.h"
#include "flow/page_addresses.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr size_t kMaxFunctionsSuggested = 8;

[[noreturn]] void fail_no_function(const Program& program, std::string_view pattern) {
  std::vector<std::string> names;
  for (const Function& function : program.image.functions) {
    if (names.size() > kMaxFunctionsSuggested) break;
    const std::string_view label = program.image.symbol_at(function.range.begin);
    if (!function.symbol.empty()) {
      names.push_back(program.function_name(function));
    } else if (!label.empty()) {
      names.emplace_back(label);
    }
  }
  if (names.size() > kMaxFunctionsSuggested) names.back() = "others";
  fail("{}: no function matches '{}'; {}", program.name, pattern,
       names.empty() ? "the input names none" : "it has " + join_as_prose(names));
}

auto symbols_of(const Program& program, const Function& function) {
  return std::ranges::equal_range(program.image.symbols, function.range.begin, {},
                                  &Symbol::address);
}

// Fortran ignores case, and its compilers write a name in small letters.
bool fits_as_fortran(std::string_view symbol, const std::string& pattern) {
  if (symbol.starts_with("_Z") || !(symbol.ends_with('_') || contains(symbol, "_MOD_")))
    return false;
  std::string wanted = to_lower(pattern);
  if (const size_t scope = wanted.find("::"); scope != std::string::npos)
    wanted = "__" + wanted.replace(scope, 2, "_MOD_");
  return name_fits(std::string(symbol), symbol, wanted);
}

bool symbol_fits(std::string_view symbol, const std::string& pattern) {
  return name_fits(demangle(symbol), symbol, pattern) || fits_as_fortran(symbol, pattern) ||
         (!before_rust_hash(symbol).empty() &&
          (name_fits(demangle(symbol, true), symbol, pattern) ||
           name_fits(demangle_as_cpp(symbol), symbol, pattern)));
}

bool function_fits(const Program& program, const Function& function, const std::string& pattern) {
  const bool is_stripped = function.symbol.empty();
  return (is_stripped ? name_fits(program.function_name(function), "", pattern)
                      : symbol_fits(function.symbol, pattern)) ||
         std::ranges::any_of(symbols_of(program, function), [&](const Symbol& symbol) {
           return symbol.name != function.symbol && symbol_fits(symbol.name, pattern);
         });
}

// "f" for "f._omp_fn.0" or "f.avx2". Code that seldom runs is left to those who ask for it.
std::string_view whole_of(std::string_view symbol) {
  const size_t dot = symbol.find('.');
  const bool is_part =
      dot != std::string_view::npos && symbol.find(".cold") == std::string_view::npos;
  return is_part ? symbol.substr(0, dot) : "";
}

std::vector<uint64_t> addresses_named_in(const Image& image, AddressRange code) {
  if (image.isa != Isa::X86) return addresses_formed_in(image, code);
  std::vector<uint64_t> addresses;
  while (const auto instruction = decode(image.isa, image.bytes(code), code.begin)) {
    if (instruction->linear) addresses.push_back(instruction->linear->constant);
    if (instruction->immediate) addresses.push_back(*instruction->immediate);
    code.begin = instruction->end();
  }
  return addresses;
}

// An older Clang's parallel region is known only by its address, which the function hands over.
void add_unnamed_regions(const Image& image, std::vector<const Function*>& found) {
  std::map<uint64_t, const Function*> regions;
  for (const Function& function : image.functions) {
    if (function.symbol.starts_with(kClangOutlined)) regions[function.range.begin] = &function;
  }
  for (const Function* function : found) regions.erase(function->range.begin);
  for (size_t i = 0; i < found.size() && !regions.empty(); ++i) {
    for (const uint64_t address : addresses_named_in(image, found[i]->range)) {
      if (const auto region = regions.extract(address)) found.push_back(region.mapped());
    }
  }
}

}  // namespace

std::vector<const Function*> find_functions(const Program& program, std::string_view pattern) {
  std::vector<const Function*> found;
  for (const Function& function : program.image.functions) {
    // Bare code goes by the label at its start.
    const bool by_label =
        function.symbol.empty() && program.image.symbol_at(function.range.begin) == pattern;
    const bool by_number = function.namesake != 0 &&
                           pattern == fmt::format("{}#{}", function.symbol, function.namesake);
    if (pattern.empty() || function.symbol == pattern || by_label || by_number)
      found.push_back(&function);
  }
  if (pattern.empty() || !found.empty()) return found;
  const std::string wanted(pattern);
  for (const Function& function : program.image.functions) {
    if (function_fits(program, function, wanted)) found.push_back(&function);
  }
  if (found.empty()) fail_no_function(program, pattern);
  return found;
}

std::vector<const Function*> find_functions_and_parts(const Program& program,
                                                      std::string_view pattern) {
  std::vector<const Function*> found = find_functions(program, pattern);
  if (pattern.empty()) return found;
  const std::set<const Function*> named(found.begin(), found.end());
  std::set<std::string_view> symbols;
  for (const Function* function : found) symbols.insert(function->symbol);
  symbols.erase("");
  for (const Function& function : program.image.functions) {
    if (!named.contains(&function) && symbols.contains(whole_of(function.symbol)))
      found.push_back(&function);
  }
  add_unnamed_regions(program.image, found);
  return found;
}

std::vector<std::string> names_of(const Program& program, const Function& function) {
  std::vector<std::string> names = {program.function_name(function)};
  for (const Symbol& symbol : symbols_of(program, function)) {
    if (symbol.name.starts_with('.')) continue;
    if (!before_rust_hash(symbol.name).empty()) names.push_back(demangle(symbol.name, true));
    if (symbol.name != function.symbol) names.push_back(demangle(symbol.name));
  }
  return names;
}

}  // namespace portent
