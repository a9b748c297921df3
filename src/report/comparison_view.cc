#include "report/comparison_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/phrases.h"
#include "report/region_json.h"
#include "report/text_table.h"

namespace portent {
namespace {

TableCell verdict_cell(const LoopChange& change) {
  if (change.verdict == Verdict::Slower)
    return {fmt::format("slower {:+.1f}%", change.percent), Tone::Bad};
  if (change.verdict == Verdict::Faster)
    return {fmt::format("faster {:+.1f}%", change.percent), Tone::Good};
  return std::string(verdict_key(change.verdict));
}

// "4.00", or "4.00/8" where the builds differ in their elements per iteration.
std::string build_cycles(const std::optional<LoopTraits>& loop, double elements, bool per_element) {
  if (!loop) return "-";
  return format_cycles(loop->estimate.cycles) + (per_element ? "/" + format_short(elements) : "");
}

std::string changed_loop_label(const LoopChange& change, bool with_core) {
  constexpr size_t kRoomForFunction = 48;
  const LoopTraits& loop = change.latest();
  const size_t number = loop.id.rfind(':');
  std::string label = loop.function.empty()
                          ? loop.id
                          : shorten(loop.function, kRoomForFunction) +
                                (number == std::string::npos ? "" : loop.id.substr(number));
  if (!loop.source.file.empty()) label += ", " + source_label(loop.source);
  return with_core ? label + " on " + change.core->name() : label;
}

std::string changes_table(const Comparison& comparison, bool list_all, const TextStyle& style) {
  TextTable table(
      {{"Change", Align::Left, 0}, {"Old", Align::Right}, {"New", Align::Right}, {"Loop"}});
  bool any_row = false;
  bool any_per_element = false;
  for (const LoopChange& change : comparison.loops) {
    if (change.verdict == Verdict::Unchanged && change.reasons.empty() && !list_all) continue;
    const bool per_element = change.elements_before != change.elements_after;
    table.add_row({verdict_cell(change),
                   build_cycles(change.before, change.elements_before, per_element),
                   build_cycles(change.after, change.elements_after, per_element),
                   {changed_loop_label(change, comparison.cores.size() > 1), Tone::Strong}});
    for (const ChangeReason& reason : change.reasons)
      table.add_row({"", "", "", "- " + reason.text});
    any_row = true;
    any_per_element |= per_element;
  }
  if (!any_row) return "";
  return table.render(style) +
         style.paint(Tone::Faint, any_per_element ? "Cycles per iteration; 4.00/8 is 4 cycles for "
                                                    "8 elements, and is compared per element."
                                                  : "Cycles per iteration.") +
         "\n\n";
}

std::string comparison_totals(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const Verdict verdict :
       {Verdict::Slower, Verdict::Faster, Verdict::Unchanged, Verdict::Added, Verdict::Removed}) {
    if (const size_t count = comparison.count(verdict))
      counts.push_back(fmt::format("{} {}", count, verdict_key(verdict)));
  }
  std::string text = count_of(comparison.loops.size(), "loop") +
                     (counts.empty() ? "." : ": " + join(counts, ", ") + ".");
  if (comparison.remainder_loops > 0)
    text += fmt::format(" Left out: {} beside a wider version of the same loop.",
                        count_of(comparison.remainder_loops, "remainder loop"));
  return wrap(text);
}

Json build_json(const std::optional<LoopTraits>& loop, double elements) {
  if (!loop) return {};
  Json json = Json::object({{"id", loop->id}, {"source", source_span_json(loop->source)}});
  json.merge(estimate_json(loop->estimate));
  json.merge(Json::object({{"elements", elements},
                           {"cycles_per_element", loop->estimate.cycles / elements},
                           {"vector_bits", loop->vector_bits},
                           {"instructions", loop->instructions},
                           {"stack_accesses", loop->stack_accesses},
                           {"calls", loop->calls}}));
  return json;
}

Json loop_change_json(const LoopChange& change) {
  const auto reason_json = [](const ChangeReason& reason) {
    return Json::object({{"key", reason.key}, {"text", reason.text}});
  };
  return Json::object({{"function", change.latest().function},
                       {"cpu", change.core->name()},
                       {"verdict", verdict_key(change.verdict)},
                       {"change_percent", change.matched() ? Json(change.percent) : Json()},
                       {"old", build_json(change.before, change.elements_before)},
                       {"new", build_json(change.after, change.elements_after)},
                       {"reasons", Json::array_of(change.reasons, reason_json)}});
}

}  // namespace

std::string comparison_text(const Comparison& comparison, std::optional<double> threshold,
                            bool list_all, const TextStyle& style) {
  std::string text = wrap(fmt::format("{} -> {} on {}", comparison.name_before,
                                      comparison.name_after, cores_label(comparison.cores)));
  if (!comparison.default_core_note.empty()) text += wrap(comparison.default_core_note);
  text += style.paint(Tone::Faint, kStandingAssumption) + "\n\n";
  text += changes_table(comparison, list_all, style) + comparison_totals(comparison);
  if (comparison.yardstick == Yardstick::LargestBound)
    text += wrap("Each figure is the loop's largest bound, without what scheduling adds.");
  if (!comparison.scheduling_note.empty()) text += wrap(comparison.scheduling_note);
  for (const std::string& warning : comparison.warnings) {
    if (warning != comparison.scheduling_note)
      text += style.paint(Tone::Warning, fact("Warning", warning));
  }
  if (!threshold) return text;
  const Tone tone = comparison.count_slower_than(*threshold) == 0 ? Tone::Good : Tone::Bad;
  return text + style.paint(tone, gate_verdict(comparison, *threshold)) + "\n";
}

std::string gate_verdict(const Comparison& comparison, double threshold) {
  const size_t over = comparison.count_slower_than(threshold);
  if (over == 0) return fmt::format("Passed: no loop slowed by more than {:g}%.", threshold);
  return fmt::format("Failed: {} slowed by more than {:g}%.", count_of(over, "loop"), threshold);
}

Json comparison_json(const Comparison& comparison, std::optional<double> threshold) {
  return Json::document({{"old", comparison.name_before},
                         {"new", comparison.name_after},
                         {"fail_above", threshold},
                         {"bounds_only", comparison.yardstick == Yardstick::LargestBound},
                         {"failed", threshold && comparison.count_slower_than(*threshold) > 0},
                         {"loops", Json::array_of(comparison.loops, loop_change_json)},
                         {"remainder_loops", comparison.remainder_loops},
                         {"assumptions", std::vector{kStandingAssumption}},
                         {"warnings", comparison.warnings}});
}

}  // namespace portent
