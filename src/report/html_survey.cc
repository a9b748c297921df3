#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/brief_name.h"
#include "report/html_page.h"
#include "report/html_report.h"
#include "report/phrases.h"
#include "report/survey_view.h"

namespace portent {
namespace {

// Every loop has a row, but a page with all of a library's listings would be too large to open.
constexpr size_t kMostDetailedLoops = 2000;

// Positions of loops, by the position of their function.
using LoopsByFunction = std::map<size_t, std::set<int>>;

// With no profile, the loops most likely to be hot are the most deeply nested.
LoopsByFunction choose_detailed_loops(const Survey& survey, std::vector<LoopPosition> loops,
                                      bool in_order_already) {
  std::erase_if(loops, [&](LoopPosition position) { return !survey.loop(position).estimate; });
  if (!in_order_already) {
    std::ranges::stable_sort(loops, std::greater(), [&](LoopPosition position) {
      const SurveyedLoop& loop = survey.loop(position);
      return std::pair(!loop.calls, loop.depth);
    });
  }
  LoopsByFunction chosen;
  for (const LoopPosition position :
       std::span(loops).first(std::min(loops.size(), kMostDetailedLoops))) {
    chosen[position.function].insert(position.loop);
  }
  return chosen;
}

// The loops with those that hold them.
LoopsByFunction with_outer_loops(const Survey& survey, std::span<const LoopPosition> loops) {
  LoopsByFunction shown;
  for (LoopPosition position : loops) {
    while (position.loop >= 0 && shown[position.function].insert(position.loop).second) {
      position.loop = survey.loop(position).parent;
    }
  }
  return shown;
}

Json surveyed_function_row(const SurveyedFunction& function, const Core& core) {
  const OutsideLoops& outside = function.outside;
  std::vector<PageFact> facts = {
      {"Outside its loops",
       fmt::format("{}, {} loaded and {} stored: at least {} cycles, bound by {}.",
                   count_of(outside.instructions, "instruction"),
                   count_of(outside.bytes_loaded, "byte"), outside.bytes_stored,
                   format_cycles(outside.bound.estimate.cycles), bound_label(outside, core))}};
  for (const std::string& warning : function.warnings) facts.push_back({"Warning", warning});
  return Json::object({{"facts", page_facts_json(facts)}});
}

void add_surveyed_function(const Survey& survey, const SurveyedFunction& function,
                           const std::set<int>& shown, const std::set<int>& detailed,
                           HtmlPage& page) {
  const Program& program = *survey.program;
  const std::optional<FunctionFlow> flow =
      detailed.empty() ? std::nullopt : std::optional(trace_function(program, *function.function));
  RunOptions run = survey.run;
  run.timeline_iterations = kHtmlTimelineIterations;
  std::map<int, int> row_of;
  Json function_row = surveyed_function_row(function, *survey.core);
  if (function.name.size() > kRoomForBriefName)
    function_row.set("brief", brief_function_name(function.name, kRoomForBriefName));
  row_of[-1] = page.add_row(std::move(function_row), -1,
                            function.name.empty() ? program.name : function.name);
  for (const int position : shown) {
    const SurveyedLoop& loop = function.loops[position];
    Json row = surveyed_loop_row(loop);
    if (detailed.contains(position)) {
      const RegionAnalysis analysis =
          analyze_loop(program, loop_region(program, *flow, position), *survey.core, run);
      row.merge(page.add_detail(analysis, assess_region(program, analysis)));
    }
    row_of[position] = page.add_row(std::move(row), row_of[loop.parent],
                                    fmt::format("loop {}", loop_number(loop)));
  }
}

}  // namespace

std::string survey_html(const Survey& survey, const LoopQuery& query, bool all_functions) {
  const std::vector<LoopPosition> loops = query_loops(survey, query);
  LoopsByFunction detailed = choose_detailed_loops(survey, loops, query.order.has_value());
  HtmlPage page;
  LoopsByFunction rows = with_outer_loops(survey, loops);
  for (size_t function = 0; all_functions && function < survey.functions.size(); ++function) {
    if (survey.functions[function].loops.empty()) rows.try_emplace(function);
  }
  for (const auto& [function, shown] : rows) {
    add_surveyed_function(survey, survey.functions[function], shown, detailed[function], page);
  }
  std::vector<std::string> notes;
  if (loops.size() > kMostDetailedLoops) {
    notes.push_back(fmt::format(
        "Only {} loops have their full analysis here; --function, --sort and the filters choose "
        "others.",
        kMostDetailedLoops));
  }
  const std::string subtitle =
      fmt::format("{} on {}", count_of(loops.size(), "innermost loop"), core_label(*survey.core));
  return page.finish(
      {survey.program->name, subtitle, survey.default_core_note, notes, survey.warnings});
}

}  // namespace portent
