#include "analysis/errno_calls.h"

#include <algorithm>
#include <set>

#include "backend/name_pattern.h"
#include "base/error.h"
#include "base/text.h"
#include "flow/no_return.h"

namespace portent {
namespace {

// "" unless it calls the C library's square root.
std::string_view root_called_by(const Image& image, const Instruction& instruction) {
  if (!instruction.is_call()) return {};
  const std::string_view symbol = callee_symbol(image, instruction);
  return fits_any(symbol.substr(0, symbol.find('@')), "sqrt sqrtf sqrtl") ? symbol : "";
}

bool takes_root(const Instruction& instruction) {
  return instruction.form->operation == Operation::SquareRoot;
}

}  // namespace

std::vector<int> find_errno_calls(const Image& image, const FlowGraph& graph,
                                  std::span<const int> blocks) {
  const auto has_root = [&](int block) {
    return std::ranges::any_of(graph.code(block), takes_root);
  };
  if (std::ranges::none_of(blocks, has_root)) return {};
  const auto calls_root = [&](const Instruction& each) {
    return !root_called_by(image, each).empty();
  };
  std::vector<int> found;
  for (const int block : blocks) {
    if (std::ranges::any_of(graph.code(block), calls_root)) found.push_back(block);
  }
  std::ranges::sort(found);
  return found;
}

void note_errno_calls(const Image& image, const FlowGraph& graph, std::span<const int> blocks,
                      Region& region) {
  std::set<std::string> names;
  for (const int block : blocks) {
    region.errno_calls.push_back(graph.range(block).begin);
    for (const Instruction& each : graph.code(block)) {
      if (const std::string_view name = root_called_by(image, each); !name.empty())
        names.emplace(name);
    }
  }
  if (names.empty()) return;
  region.calls.insert(region.calls.end(), names.begin(), names.end());
  region.notes.push_back(
      fmt::format("Left out: the paths that call {}, which only set errno for a negative argument.",
                  join_as_prose(std::vector(names.begin(), names.end()))));
}

}  // namespace portent
