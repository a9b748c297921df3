#include "analysis/select.h"

#include <algorithm>
#include <charconv>

#include "analysis/byte_markers.h"
#include "analysis/find_functions.h"
#include "analysis/function.h"
#include "analysis/line_ranges.h"
#include "analysis/marked_loops.h"
#include "analysis/region_builder.h"
#include "base/error.h"
#include "base/text.h"
#include "input/markers.h"

namespace portent {
namespace {

std::optional<uint64_t> parse_whole_number(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// A loop is named by its number in a function, or by a place in it.
struct LoopChoice {
  std::string_view function;
  uint64_t number = 0;
  std::vector<uint64_t> addresses;
  // Which of the functions with that name, or 0 for all.
  uint64_t namesake = 0;
};

LoopChoice parse_loop_choice(const Program& program, std::string_view text) {
  const size_t colon = text.rfind(':');
  if (const auto number = parse_whole_number(text.substr(colon + 1), 10)) {
    const std::string_view function = colon == std::string_view::npos ? "" : text.substr(0, colon);
    const size_t hash = function.rfind('#');
    const auto namesake = hash == std::string_view::npos
                              ? std::nullopt
                              : parse_whole_number(function.substr(hash + 1), 10);
    return {namesake ? function.substr(0, hash) : function, *number, {}, namesake.value_or(0)};
  }
  LoopChoice choice;
  if (const auto address =
          text.starts_with("0x") ? parse_whole_number(text.substr(2), 16) : std::nullopt) {
    choice.addresses.push_back(*address);
  }
  for (const Symbol& symbol : program.image.symbols) {
    if (symbol.name == text) choice.addresses.push_back(symbol.address);
  }
  return choice;
}

class RegionChooser {
 public:
  RegionChooser(const Program& program, std::vector<std::string>& warnings)
      : program_(program), warnings_(warnings) {}

  std::vector<Region> choose(const Selection& selection) {
    if (!selection.lines.empty()) {
      add_lines(selection.lines);
    } else if (!selection.loop.empty()) {
      add_chosen_loop(selection);
    } else {
      const std::vector<const Function*> functions =
          find_functions_and_parts(program_, selection.function);
      const bool marked = add_marked(selection.function.empty() ? nullptr : &functions);
      if (!marked && selection.whole && !functions.empty()) add_whole();
      if (!marked && !selection.whole) add_functions(functions);
    }
    if (regions_.empty()) {
      reject_faults(program_, {0, UINT64_MAX});
      fail("{}: no instructions to analyse{}", program_.name,
           program_.is_text ? ""
           : program_.image.linked
               ? " (if it is a separate debug file, name its program or library)"
               : " (an object built with -flto has none until it is linked)");
    }
    return std::move(regions_);
  }

 private:
  void add_chosen(Region region, std::string name) {
    const Function* function = program_.image.function_at(region.range.begin);
    if (function) region.function = program_.function_name(*function);
    if (name.empty()) name = program_.image.symbol_at(region.range.begin);
    region.name = name.empty() ? fmt::format("region {}", regions_.size() + 1) : std::move(name);
    region.marked = true;
    regions_.push_back(std::move(region));
  }

  void add_lines(std::string_view lines) {
    const std::vector<AddressRange> ranges = code_on_lines(program_, lines);
    add_chosen(ranges.size() == 1 ? fragment_region(program_, {ranges[0], ranges[0].begin})
                                  : straight_region(program_, ranges),
               fmt::format("lines {}", lines));
  }

  void warn_of_empty(const MarkedRegion& marked) {
    const bool has_line = marked.line > 0 && program_.is_text;
    const std::string place = has_line ? fmt::format("{}:{}", program_.name, marked.line)
                                       : program_.describe_place(marked.marker);
    warnings_.push_back(place + ": the marked region holds no instructions");
    if (program_.compiler_flags.empty()) return;
    warnings_.back() += fmt::format("; the compiler may have moved the work of {} past a marker",
                                    marked.name.empty() ? "that" : marked.name);
  }

  bool add_marked(const std::vector<const Function*>* only_in) {
    const std::vector<MarkedRegion> all = marked_regions(program_, warnings_);
    for (const MarkedRegion& marked : all) {
      const Function* function = program_.image.function_at(marked.range.begin);
      if (only_in && std::ranges::find(*only_in, function) == only_in->end()) continue;
      if (marked.range.size() == 0) {
        warn_of_empty(marked);
      } else {
        add_chosen(marked_region(function, marked), marked.name);
      }
    }
    if (!only_in && !all.empty() && regions_.empty()) {
      fail("{}: there are no instructions between the markers", program_.name);
    }
    return !regions_.empty();
  }

  Region marked_region(const Function* function, MarkedRegion marked) {
    if (!function) return fragment_region(program_, {marked.range, marked.marker});
    if (!around_markers_ || around_markers_->function != function) {
      try {
        around_markers_ = trace_function(program_, *function);
      } catch (const Error&) {
        // The code outside the markers need not be readable.
        around_markers_ = FunctionFlow{function};
      }
    }
    marked.marker = behind_own_trap(around_markers_->graph, {marked.marker, marked.range.begin});
    return fit_to_loop(program_, *around_markers_, marked,
                       fragment_region(program_, {marked.range, marked.marker}));
  }

  void add_whole() {
    regions_.push_back(straight_region(program_, all_code(program_)));
    regions_.back().name = name_by_place(program_, regions_.back().range);
  }

  void add_functions(const std::vector<const Function*>& functions) {
    for (const Function* function : functions) {
      const FunctionFlow flow = trace_function(program_, *function);
      const bool is_one_of_many =
          (!program_.is_text || program_.is_preprocessed) && functions.size() > 1;
      const std::vector<Loop>& loops = flow.forest.loops;
      if (loops.empty())
        add_if_readable(is_one_of_many, flow.name, [&] { return function_region(program_, flow); });
      for (int loop = 0; loop < std::ssize(loops); ++loop) {
        if (!loops[loop].innermost()) continue;
        add_if_readable(is_one_of_many, "loop " + flow.loop_id(loop),
                        [&] { return loop_region(program_, flow, loop); });
      }
    }
  }

  // One function of a binary that turns out to be a table should not hide all the others.
  template <typename MakeRegion>
  void add_if_readable(bool is_one_of_many, const std::string& name, MakeRegion make_region) {
    try {
      regions_.push_back(make_region());
    } catch (const Error& error) {
      if (!is_one_of_many) throw;
      warnings_.push_back(
          fmt::format("{}, so {} is left out", error.what(), name.empty() ? "that code" : name));
    }
  }

  void add_innermost(const FunctionFlow& flow, size_t begin, size_t end) {
    for (size_t loop = begin; loop < end; ++loop) {
      if (!flow.forest.loops[loop].innermost()) continue;
      regions_.push_back(loop_region(program_, flow, static_cast<int>(loop)));
    }
  }

  void add_loop(const FunctionFlow& flow, size_t loop) {
    const std::vector<Loop>& loops = flow.forest.loops;
    if (loop >= loops.size()) return;
    size_t end = loop + 1;
    while (end < loops.size() && loops[end].depth > loops[loop].depth) ++end;
    if (!loops[loop].innermost()) {
      warnings_.push_back(fmt::format("loop {} holds other loops; the innermost ones were analysed",
                                      flow.loop_id(static_cast<int>(loop))));
    }
    add_innermost(flow, loop, end);
  }

  void add_chosen_loop(const Selection& selection) {
    const LoopChoice choice = parse_loop_choice(program_, selection.loop);
    const std::string_view pattern = choice.function.empty() ? selection.function : choice.function;
    add_loops_of(find_functions(program_, pattern), choice);
    if (regions_.empty() && choice.function.empty())
      add_loops_of(find_functions_and_parts(program_, pattern), choice);
    if (regions_.empty()) {
      fail("{}: there is no loop '{}'; 'portent loops' lists them", program_.name, selection.loop);
    }
  }

  void add_loops_of(const std::vector<const Function*>& functions, const LoopChoice& choice) {
    for (const Function* function : functions) {
      const auto address = std::ranges::find_if(
          choice.addresses, [&](uint64_t each) { return function->range.contains(each); });
      if (choice.number == 0 && address == choice.addresses.end()) continue;
      if (choice.namesake != 0 && choice.namesake != function->namesake) continue;
      const FunctionFlow flow = trace_function(program_, *function);
      if (choice.number > 0) {
        add_loop(flow, choice.number - 1);
      } else if (const int block = flow.graph.block_at(*address); block >= 0) {
        add_loop(flow, flow.forest.loop_of_block[block]);
      }
    }
  }

  const Program& program_;
  std::optional<FunctionFlow> around_markers_;
  std::vector<std::string>& warnings_;
  std::vector<Region> regions_;
};

}  // namespace

std::vector<Region> select_regions(const Program& program, const Selection& selection,
                                   std::vector<std::string>& warnings) {
  std::vector<Region> regions = RegionChooser(program, warnings).choose(selection);
  for (Region& region : regions) add_listing(program, region);
  if (!program.faults.empty()) {
    warnings.push_back(fmt::format("{} outside the analysed code did not assemble; the first is {}",
                                   counted(program.faults.size(), "line"),
                                   program.faults[0].message));
  }
  return regions;
}

}  // namespace portent
