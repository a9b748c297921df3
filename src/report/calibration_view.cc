#include "report/calibration_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/text.h"
#include "report/text_table.h"

namespace portent {
namespace {

// Forms that disagree in the same way.
struct DisagreementGroup {
  const Disagreement* first = nullptr;
  size_t forms = 0;
  std::vector<std::string> mnemonics;
};

// Whole cycles for a latency, and two digits for a throughput.
std::string rounded_measurement(const Disagreement& one) {
  const bool whole = one.quantity == "latency" || one.measured >= 10;
  return whole ? fmt::format("{:.0f}", one.measured) : fmt::format("{:.2g}", one.measured);
}

std::vector<DisagreementGroup> group_disagreements(const std::vector<Disagreement>& all) {
  std::map<std::tuple<std::string, std::string, std::string>, DisagreementGroup> by_figures;
  for (const Disagreement& one : all) {
    if (one.quantity.empty()) continue;
    DisagreementGroup& group =
        by_figures[{one.quantity, rounded_measurement(one), format_short(one.modelled)}];
    if (group.forms++ == 0) group.first = &one;
    const std::string mnemonic = one.subject.substr(0, one.subject.find(' ')) +
                                 (one.subject.ends_with(" locked") ? "(locked)" : "");
    if (std::ranges::count(group.mnemonics, mnemonic) == 0) group.mnemonics.push_back(mnemonic);
  }
  std::vector<DisagreementGroup> groups;
  groups.reserve(by_figures.size());
  for (auto& [figures, group] : by_figures) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), &DisagreementGroup::forms);
  return groups;
}

std::string pipeline_disagreements(const Calibration& calibration, const TextStyle& style) {
  TextTable table({{"Pipeline"}, {"Measured", Align::Right}, {"Model", Align::Right}});
  bool any = false;
  for (const Disagreement& one : calibration.disagreements) {
    if (!one.quantity.empty()) continue;
    table.add_row({one.subject, format_short(one.measured), format_short(one.modelled)});
    any = true;
  }
  return any ? "\n" + table.render(style) : "";
}

std::string form_disagreements(const Calibration& calibration, const TextStyle& style) {
  const std::vector<DisagreementGroup> groups = group_disagreements(calibration.disagreements);
  if (groups.empty()) return "";
  TextTable table({{"Figure"},
                   {"Measured", Align::Right},
                   {"Model", Align::Right},
                   {"Forms", Align::Right},
                   {"Of"}});
  for (const DisagreementGroup& group : groups) {
    table.add_row({group.first->quantity, rounded_measurement(*group.first),
                   format_short(group.first->modelled), std::to_string(group.forms),
                   group.forms == 1 ? group.first->subject : join(group.mnemonics, " ")});
  }
  return "\n" + table.render(style) + "\n--format json lists each form.\n";
}

}  // namespace

std::string calibration_text(const Calibration& calibration, const std::string& path,
                             const TextStyle& style) {
  std::string text = wrap(fmt::format(
      "Wrote {}, which extends {}. Measured {}; {} more cannot run on their own in user mode.",
      path, calibration.base, count_of(calibration.measured_forms, "form"),
      calibration.unrunnable_forms));
  if (calibration.resumed_forms > 0) {
    text += wrap(fmt::format("Resumed with {} done.", count_of(calibration.resumed_forms, "form")));
  }
  text += wrap(fmt::format("This machine disagrees with {} on {}, and with the new model on {}.",
                           calibration.base, count_of(calibration.disagreements.size(), "figure"),
                           calibration.remaining.size()));
  return text + pipeline_disagreements(calibration, style) + form_disagreements(calibration, style);
}

Json calibration_json(const Calibration& calibration, const std::string& path) {
  const auto disagreement_json = [](const Disagreement& one) {
    return Json::object({{"subject", one.subject},
                         {"quantity", one.quantity.empty() ? "pipeline" : one.quantity},
                         {"measured", one.measured},
                         {"model", one.modelled}});
  };
  return Json::document(
      {{"model", path},
       {"extends", calibration.base},
       {"forms_measured", calibration.measured_forms},
       {"forms_resumed", calibration.resumed_forms},
       {"forms_unrunnable", calibration.unrunnable_forms},
       {"forms_disturbed", calibration.disturbed_forms},
       {"disagreements", Json::array_of(calibration.disagreements, disagreement_json)},
       {"remaining_disagreements", Json::array_of(calibration.remaining, disagreement_json)}});
}

}  // namespace portent
