#include "compare/function_groups.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "backend/demangle.h"

namespace portent {
namespace {

// "Box<void (int)>::sum(int*) const" gives "Box<void (int)>::sum".
std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

// A template's name starts with its return type, and some types leave a tag behind any name.
std::string without_signature(std::string_view name) {
  std::string plain(without_parameters(name));
  if (plain.size() == name.size()) return plain;
  for (size_t at = 0; (at = plain.find("[abi:")) != std::string::npos;)
    plain.erase(at, std::min(plain.find(']', at), plain.size() - 1) + 1 - at);
  if (!plain.ends_with('>')) return plain;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < std::min(plain.size(), plain.find("operator")); ++at) {
    // Those of the function around a lambda, which may end in " const".
    if (plain[at] == '(' && depth == 0) break;
    depth += (plain[at] == '<') - (plain[at] == '>');
    if (plain[at] == ' ' && depth == 0) start = at + 1;
  }
  return plain.substr(start);
}

// Of the C++ functions with one name, if just one went and one came, its signature changed.
void join_changed_signatures(FunctionGroups& functions,
                             const std::set<std::string>& in_both_builds) {
  using Entries = std::vector<FunctionGroups::iterator>;
  std::map<std::string, std::pair<Entries, Entries>> lone;
  for (auto entry = functions.begin(); entry != functions.end(); ++entry) {
    const auto& [old_loops, new_loops] = entry->second;
    if ((!old_loops.empty() && !new_loops.empty()) || in_both_builds.contains(entry->first))
      continue;
    auto& [gone, come] = lone[without_signature(entry->first)];
    (new_loops.empty() ? gone : come).push_back(entry);
  }
  for (const auto& [name, entries] : lone) {
    const auto& [gone, come] = entries;
    if (gone.size() != 1 || come.size() != 1) continue;
    come[0]->second.first = std::move(gone[0]->second.first);
    functions.erase(gone[0]);
  }
}

// A parallel region belongs to the function that it was written in.
std::string_view without_parallel_region(std::string_view name) {
  const size_t start = std::min(name.find("._omp_fn"), name.find(".omp_outlined"));
  return start == 0 ? name : name.substr(0, start);
}

// Compilers number lambdas in order. LLVM also numbers clones for several targets, and the static
// functions of one name that it links together.
std::string without_sequence_numbers(std::string_view numbered) {
  constexpr std::string_view kNumber = ".0123456789";
  std::string name(numbered);
  for (const std::string_view series : {"'lambda", ")#", "$_", "{closure#"}) {
    for (size_t at = 0; (at = name.find(series, at)) != std::string::npos;) {
      at += series.size();
      name.erase(at, name.find_first_not_of(kNumber, at) - at);
    }
  }
  return name.substr(0, name.find('.', name.find_last_not_of(kNumber) + 1));
}

using Series = std::vector<FunctionGroups::iterator>;

// The instructions of some loop have left their function, and turn up in another.
bool has_moved_loop(const Series& members) {
  using Owners = std::set<const std::string*>;
  std::map<std::vector<uint32_t>, std::pair<Owners, Owners>> owners;
  for (const auto& member : members) {
    for (const LoopTraits& loop : member->second.first)
      owners[loop.opcodes].first.insert(&member->first);
    for (const LoopTraits& loop : member->second.second)
      owners[loop.opcodes].second.insert(&member->first);
  }
  return std::ranges::any_of(owners | std::views::values, [](const auto& both) {
    return !std::ranges::includes(both.first, both.second) &&
           !std::ranges::includes(both.second, both.first);
  });
}

// If one of a series came or went, the others' numbers may have changed. A Rust hash passes to
// another instance only by way of a closure's number, which only the loops show.
bool may_be_renumbered(const Series& members) {
  if (members.size() == 1) return false;
  const auto lone = std::ranges::count_if(members, [](FunctionGroups::iterator member) {
    return member->second.first.empty() || member->second.second.empty();
  });
  const bool is_hashed = without_rust_hash(members[0]->first) != members[0]->first;
  return (lone > 0 && !is_hashed) || (lone < std::ssize(members) && has_moved_loop(members));
}

void join_renumbered(FunctionGroups& functions) {
  std::map<std::string, Series> series;
  for (auto entry = functions.begin(); entry != functions.end(); ++entry) {
    const auto& [was, is] = entry->second;
    // The number in a marked region's name is the user's.
    if ((was.empty() ? is : was).front().depth == 0) continue;
    const std::string_view name = without_parallel_region(without_rust_hash(entry->first));
    series[without_sequence_numbers(name)].push_back(entry);
  }
  for (const auto& [name, members] : series) {
    if (!may_be_renumbered(members)) continue;
    auto& [old_loops, new_loops] = members[0]->second;
    for (size_t i = 1; i < members.size(); ++i) {
      std::ranges::move(members[i]->second.first, std::back_inserter(old_loops));
      std::ranges::move(members[i]->second.second, std::back_inserter(new_loops));
      functions.erase(members[i]);
    }
  }
}

}  // namespace

FunctionGroups group_by_function(std::vector<LoopTraits> before, std::vector<LoopTraits> after,
                                 const std::set<std::string>& functions_in_both) {
  FunctionGroups functions;
  // Bare code has no function to go by.
  const auto is_bare = [](const LoopTraits& loop) { return loop.function.empty(); };
  const bool by_name =
      !std::ranges::all_of(before, is_bare) && !std::ranges::all_of(after, is_bare);
  for (LoopTraits& loop : before)
    functions[by_name ? loop.function : ""].first.push_back(std::move(loop));
  for (LoopTraits& loop : after)
    functions[by_name ? loop.function : ""].second.push_back(std::move(loop));
  join_renumbered(functions);
  join_changed_signatures(functions, functions_in_both);
  return functions;
}

}  // namespace portent
