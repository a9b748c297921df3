#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "report/hot_loop_text.h"
#include "report/html_page.h"
#include "report/html_report.h"
#include "report/phrases.h"
#include "report/survey_view.h"

namespace portent {
namespace {

Json time_columns(const TimeSpent& time) {
  return Json::object({{"coverage", time.total.coverage},
                       {"own", time.own.coverage},
                       {"seconds", time.total.seconds}});
}

std::vector<PageFact> time_facts(const TimeSpent& time) {
  std::vector<PageFact> facts = {
      {"Time", fmt::format("{} of the run: {:.2f} s in {}", format_coverage(time.total.coverage),
                           time.total.seconds, count_of(time.total.samples, "sample"))}};
  for (const auto& [noun, spread] :
       {std::pair("thread", &time.threads), std::pair("rank", &time.ranks)}) {
    if (spread->count < 2) continue;
    facts.push_back(
        {"Over " + count_of(spread->count, noun),
         fmt::format("minimum {:.2f} s, 10% {:.2f}, 25% {:.2f}, median {:.2f}, mean {:.2f}, 75% "
                     "{:.2f}, 90% {:.2f}, maximum {:.2f}",
                     spread->minimum, spread->p10, spread->p25, spread->median, spread->mean,
                     spread->p75, spread->p90, spread->maximum)});
  }
  return facts;
}

Json profiled_function_row(const Profile& profile, const ProfiledFunction& function) {
  constexpr size_t kMostCallers = 5;
  const ProfiledModule& module = profile.modules[function.module];
  std::vector<PageFact> facts = time_facts(function.time);
  for (const CallChain& chain :
       std::span(function.callers).first(std::min(function.callers.size(), kMostCallers))) {
    facts.push_back({"Called from", fmt::format("{} ({})", join(chain.functions, " < "),
                                                format_coverage(chain.time.coverage))});
  }
  if (!module.problem.empty()) facts.push_back({"Not analysed", module.problem});
  Json row = time_columns(function.time);
  row.merge(Json::object({{"brief", profiled_function_label(profile, function, kRoomForBriefName)},
                          {"place", file_name_of(module.path)},
                          {"facts", page_facts_json(facts)}}));
  return row;
}

Json sample_shares(const ProfiledLoop& loop) {
  const double samples = std::max<uint64_t>(loop.time.own.samples, 1);
  Json shares = Json::array();
  for (size_t i = 0; i < loop.hot->hot_path.path().code.size(); ++i)
    shares.push(100 * static_cast<double>(loop.hot->samples_behind(i)) / samples);
  return shares;
}

// The gains beside these figures are for the hot path, so the slowest path's are left out.
Json hot_path_row(const ProfiledLoop& loop) {
  SurveyedLoop outline = loop.shape;
  const std::optional<Estimate> slowest = std::exchange(outline.estimate, std::nullopt);
  Json row = surveyed_loop_row(outline);
  if (slowest) row.set("width", outline.vector_bits);
  if (loop.hot_path_cycles) row.set("hot_path_cycles", *loop.hot_path_cycles);
  if (loop.hot) {
    row.set("bottleneck", bottleneck_label(loop.hot->hot_path.prediction().bottleneck));
  } else if (slowest && outline.paths == 1) {
    row.set("bottleneck", bottleneck_label(slowest->bottleneck));
  }
  return row;
}

Json profiled_loop_row(const ProfiledLoop& loop, HtmlPage& page) {
  Json row = hot_path_row(loop);
  row.merge(time_columns(loop.time));
  std::vector<PageFact> facts = time_facts(loop.time);
  if (loop.hot_path_cycles && loop.shape.estimate && loop.shape.paths > 1) {
    facts.push_back({"Hot path", fmt::format("{} cycles, where the slowest of {} paths takes {}",
                                             format_cycles(*loop.hot_path_cycles), loop.shape.paths,
                                             format_cycles(loop.shape.estimate->cycles))});
  }
  if (loop.spin_waits) {
    facts.push_back({"Spin-wait", "It waits for another thread or rank, so it is not analysed."});
    row.set("spin_wait", true);
  }
  row.set("facts", page_facts_json(facts));
  if (!loop.hot) return row;
  row.merge(page.add_detail(loop.hot->hot_path, loop.hot->quality,
                            Json::object({{"samples", sample_shares(loop)}})));
  if (loop.hot->memory_wait) row.set("memory_wait", loop.hot->memory_wait->evidence);
  return row;
}

Json overall_gains_json(const Profile& profile) {
  Json gains = Json::array();
  const auto add = [&](std::string_view label, std::optional<Scenario> scenario) {
    gains.push(Json::object({{"label", label}, {"speedup", run_speedup(profile, scenario)}}));
  };
  add("by each loop's top advice", std::nullopt);
  for (size_t i = 0; i < kScenarioNames.size(); ++i) {
    add(kScenarioNames[i].label, static_cast<Scenario>(i));
  }
  return gains;
}

}  // namespace

std::string profile_html(const Profile& profile) {
  HtmlPage page;
  std::vector<int> row_of_loop(profile.loops.size());
  for (const ProfiledFunction& function : profile.functions) {
    const int function_row = page.add_row(profiled_function_row(profile, function), -1,
                                          function.name + module_suffix(profile, function));
    for (const size_t position : function.loops) {
      const ProfiledLoop& loop = profile.loops[position];
      row_of_loop[position] = page.add_row(profiled_loop_row(loop, page),
                                           loop.parent ? row_of_loop[*loop.parent] : function_row,
                                           fmt::format("loop {}", loop_number(loop.shape)));
    }
  }
  const std::string subtitle =
      fmt::format("{:.2f} s on {}: {} of {} in {}{}", profile.elapsed_seconds,
                  core_label(*profile.core), count_of(profile.samples, "sample"), profile.event,
                  count_of(profile.threads.size(), "thread"),
                  profile.ranks.size() > 1 ? " of " + count_of(profile.ranks.size(), "rank") : "");
  return page.finish({join(profile.command, " "), subtitle, profile.default_core_note,
                      profile.notes, profile.warnings},
                     Json::object({{"overall", overall_gains_json(profile)}}));
}

}  // namespace portent
