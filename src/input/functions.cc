#include "input/functions.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "backend/decoder.h"
#include "backend/demangle.h"
#include "isa/control.h"

namespace portent {
namespace {

// In a linked file, less than this after a function is alignment.
constexpr uint64_t kMaxLinkerPadding = 64;
constexpr uint64_t kFunctionAlignment = 16;
// Hand-written kernels also branch to one another on a condition, and into one another's middle.
constexpr int kFunctionsThatNoBranchJoins = 8;
constexpr uint64_t kReachOfSwitch = 8192;

// What one pass over unclaimed code finds.
struct CodeSurvey {
  // A run of instructions that nothing before it falls into, without padding and data.
  struct Run {
    AddressRange range;
    bool follows_call = false;
    // And no jump through a table is near, whose case it could be.
    bool follows_return = false;
  };
  struct Branch {
    uint64_t from = 0;
    uint64_t to = 0;
    bool conditional = false;
  };
  std::vector<Run> runs;
  std::vector<Branch> branches;
  std::unordered_set<uint64_t> called;
  std::unordered_set<uint64_t> branched_to;
  // From the instruction before, as unoptimised code does.
  std::unordered_set<uint64_t> jumped_on_to;
};

// A named address that earlier code calls.
std::optional<uint64_t> entry_within(const Image& image, const CodeSurvey& survey,
                                     AddressRange range) {
  const auto symbol = std::ranges::lower_bound(image.symbols, range.begin, {}, &Symbol::address);
  const bool is_entry = symbol != image.symbols.end() && symbol->address < range.end &&
                        survey.called.contains(symbol->address);
  return is_entry ? std::optional(symbol->address) : std::nullopt;
}

CodeSurvey survey_code(const Image& image, AddressRange range, bool starts_with_code) {
  CodeSurvey survey;
  bool reached = starts_with_code;
  bool after_call = false;
  bool after_return = false;
  uint64_t end_of_cases = 0;
  size_t run_length = 0;
  if (reached) survey.runs.push_back({{range.begin, range.begin}});
  for (uint64_t address = range.begin; address < range.end;) {
    if (const AddressRange* data = reached ? nullptr : image.data_at(address)) {
      address = image.code_after(*data);
      continue;
    }
    const auto next = decode(image.isa, image.bytes({address, range.end}), address);
    const uint64_t end =
        next ? next->end() : std::min(range.end, address + (image.isa == Isa::X86 ? 1 : 4));
    if (const auto entry = entry_within(image, survey, {address + 1, end})) {
      // These bytes are data.
      reached = false;
      address = *entry;
      continue;
    }
    const bool named = (!reached || after_call) && has_own_name(image, address);
    const bool idle = next ? is_filler(*next) : !reached;
    if (named || (!reached && !idle)) {
      survey.runs.push_back({{address, end}, reached, after_return && address >= end_of_cases});
      reached = true;
      run_length = 0;
    }
    if (reached && ++run_length > kMaxFunctionInstructions) {
      // It will be refused if it is chosen, so there is no need to find its end.
      survey.runs.back().range.end = range.end;
      break;
    }
    if (reached) survey.runs.back().range.end = end;
    if (next && next->flow == Flow::Call) survey.called.insert(next->target);
    if (next && is_direct_branch(*next) && range.contains(next->target)) {
      survey.branches.push_back({address, next->target, next->flow == Flow::ConditionalJump});
      survey.branched_to.insert(next->target);
      if (next->target == end) survey.jumped_on_to.insert(end);
    }
    after_call = next && (next->is_call() || (after_call && idle));
    if (next && next->flow == Flow::IndirectJump) end_of_cases = end + kReachOfSwitch;
    after_return = (next && next->flow == Flow::Return) || (after_return && idle);
    reached &= !next || falls_through(*next);
    address = end;
  }
  return survey;
}

// For each run, whether a function starts with it.
std::vector<bool> find_starts(const Image& image, const CodeSurvey& survey) {
  const auto& runs = survey.runs;
  std::vector<bool> starts(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    const uint64_t address = runs[i].range.begin;
    const bool aligned_apart = image.linked && !image.lists_every_function && i > 0 &&
                               address % kFunctionAlignment == 0 &&
                               !survey.jumped_on_to.contains(address);
    // Perlasm's local labels stay in an object, and its tables have them too.
    const bool may_be_table =
        image.symbol_at(address).starts_with("L$") && !survey.branched_to.contains(address);
    starts[i] = (has_own_name(image, address) || may_be_table || survey.called.contains(address) ||
                 aligned_apart) &&
                !(runs[i].follows_call && survey.branched_to.contains(address));
  }
  const auto runs_up_to = [&](uint64_t address) {
    return std::ranges::upper_bound(runs, address, {},
                                    [](const auto& run) { return run.range.begin; }) -
           runs.begin();
  };
  // Those before each run that no branch leads to, and that are unlike the cases of a switch.
  std::vector<int> lone_starts(runs.size() + 1);
  for (size_t i = 0; i < runs.size(); ++i) {
    const bool is_lone =
        starts[i] && runs[i].follows_return && !survey.branched_to.contains(runs[i].range.begin);
    lone_starts[i + 1] = lone_starts[i] + is_lone;
  }
  // The sum up to a run is the number of branches that cross its start.
  std::vector<int> crossings(runs.size() + 1);
  for (const CodeSurvey::Branch& branch : survey.branches) {
    const auto to = runs_up_to(branch.to);
    const bool is_tail_call =
        !branch.conditional && to > 0 && starts[to - 1] && runs[to - 1].range.begin == branch.to;
    const auto from = runs_up_to(branch.from);
    if (is_tail_call ||
        std::abs(lone_starts[to] - lone_starts[from]) >= kFunctionsThatNoBranchJoins)
      continue;
    ++crossings[std::min(to, from)];
    --crossings[std::max(to, from)];
  }
  int crossing = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    crossing += crossings[i];
    starts[i] = i == 0 || (starts[i] && crossing == 0);
  }
  return starts;
}

// In the first function. A jump there from another is a tail call.
bool loops_back_to_start(const CodeSurvey& survey, const std::vector<bool>& starts) {
  const auto last = std::find(starts.begin() + 1, starts.end(), true) - starts.begin() - 1;
  return std::ranges::any_of(survey.branches, [&](const CodeSurvey::Branch& branch) {
    return branch.to == survey.runs[0].range.begin && branch.from < survey.runs[last].range.end;
  });
}

class FunctionCompleter {
 public:
  explicit FunctionCompleter(const Image& image) : image_(image) {}

  std::vector<Function> complete() {
    auto known = image_.functions.begin();
    for (const Section& section : image_.sections) {
      if (!section.executable || section.name.starts_with(".plt") || section.name == "__stubs")
        continue;
      const uint64_t end = section.range().end;
      const auto next_start = [&] {
        return known == image_.functions.end() ? end : std::min(end, known->range.begin);
      };
      add_unclaimed({section.address, next_start()}, next_start() == end);
      while (next_start() < end) {
        const Function& function = *known++;
        if (function.range.size() == 0) {
          divide({function.range.begin, next_start()}, &function, true);
        } else {
          functions_.push_back(function);
          add_unclaimed({function.range.end, next_start()}, false);
        }
      }
    }
    return std::move(functions_);
  }

 private:
  void add_unclaimed(AddressRange range, bool whole_section) {
    if (range.size() == 0 || (image_.linked && !whole_section && range.size() < kMaxLinkerPadding))
      return;
    divide(range, nullptr, whole_section && !image_.data_at(range.begin) && !image_.linked);
  }

  void divide(AddressRange range, const Function* first, bool starts_with_code) {
    const CodeSurvey survey = survey_code(image_, range, starts_with_code);
    const std::vector<bool> starts = find_starts(image_, survey);
    for (size_t i = 0; i < survey.runs.size(); ++i) {
      const AddressRange run = survey.runs[i].range;
      if (!starts[i]) {
        functions_.back().range.end = run.end;
      } else if (i == 0 && first) {
        functions_.push_back({first->symbol, run});
      } else {
        // A pasted loop starts with its own label, which names no function.
        const bool is_loop_label =
            i == 0 && loops_back_to_start(survey, starts) && !survey.called.contains(run.begin);
        const bool named = has_own_name(image_, run.begin) && !is_loop_label;
        functions_.push_back({named ? image_.symbol_at(run.begin) : "", run});
      }
    }
  }

  const Image& image_;
  std::vector<Function> functions_;
};

void mark_rust_namesakes(Image& image) {
  std::unordered_map<std::string_view, Function*> first;
  for (Function& function : image.functions) {
    const std::string_view path = before_rust_hash(function.symbol);
    if (path.empty()) continue;
    const auto [earlier, is_new] = first.try_emplace(path, &function);
    if (!is_new) earlier->second->needs_hash = function.needs_hash = true;
  }
}

void number_namesakes(Image& image) {
  std::unordered_map<std::string_view, Function*> latest;
  for (Function& function : image.functions) {
    if (function.symbol.empty()) continue;
    Function* earlier = std::exchange(latest[function.symbol], &function);
    if (!earlier) continue;
    earlier->namesake = std::max<uint32_t>(earlier->namesake, 1);
    function.namesake = earlier->namesake + 1;
  }
}

}  // namespace

bool has_own_name(const Image& image, uint64_t address) {
  const std::string_view name = image.symbol_at(address);
  return !name.empty() && !is_generated_label(name);
}

void complete_functions(Image& image) {
  image.functions = FunctionCompleter(image).complete();
  number_namesakes(image);
  mark_rust_namesakes(image);
}

}  // namespace portent
