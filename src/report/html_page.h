#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/assess.h"
#include "analysis/survey.h"
#include "report/html_sources.h"
#include "report/json.h"

namespace portent {

// A labelled sentence.
// The characters of a name that fit a card or the tree.
inline constexpr size_t kRoomForBriefName = 36;

struct PageFact {
  std::string label;
  std::string text;
};
Json page_facts_json(const std::vector<PageFact>& facts);

struct PageHeading {
  std::string title;
  std::string subtitle;
  // As in Analysis.
  std::string default_core_note;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Collects what web/types.js describes, and makes a page of it.
class HtmlPage {
 public:
  // `parent` is what this gave for the row above it in the tree, or -1.
  int add_row(Json row, int parent, std::string_view name);

  // Adds a loop's full analysis, with the members of `more`. Gives members for its row.
  Json add_detail(const RegionAnalysis& analysis, const CodeQuality& quality,
                  Json more = Json::object());

  // `more` has further members of the report.
  std::string finish(PageHeading heading, Json more = Json::object());

 private:
  Json rows_ = Json::array();
  int row_count_ = 0;
  // Each is a block of its own, which the page parses only when it is shown.
  std::string details_;
  int detail_count_ = 0;
  SourceExcerpts sources_;
};

// What a loop's row shows without its full analysis.
Json surveyed_loop_row(const SurveyedLoop& loop);

Json loop_detail_json(const RegionAnalysis& analysis, const CodeQuality& quality);

}  // namespace portent
