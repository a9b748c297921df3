#include "report/batch_rows.h"

#include <fmt/format.h>

#include "base/csv.h"
#include "report/json.h"
#include "report/plain_page.h"
#include "report/text_style.h"

namespace portent {
namespace {

void append_batch_csv(std::string& text, const BatchRow& row, const BatchLayout& layout) {
  append_csv_text(text, row.hex);
  text += ',';
  if (row.estimate) text += format_cycles(row.estimate->cycles);
  text += ',';
  if (row.estimate) text += bottleneck_key(row.estimate->bottleneck);
  text += ',';
  append_csv_text(text, row.error);
  if (layout.with_measured) text += ',' + (row.measured ? format_cycles(*row.measured) : "");
  if (layout.with_cpu) append_csv_text(text += ',', row.cpu);
  text += '\n';
}

Json batch_row_json(const BatchRow& row, const BatchLayout& layout) {
  Json json = Json::object(
      {{"hex", row.hex},
       {"cycles", row.estimate ? Json(row.estimate->cycles) : Json()},
       {"bottleneck", row.estimate ? Json(bottleneck_key(row.estimate->bottleneck)) : Json()},
       {"error", row.error.empty() ? Json() : Json(row.error)},
       {"cpu", row.cpu}});
  json.set("warnings", row.warnings);
  if (layout.with_measured) {
    json.set("measured", row.measured);
    json.set("measured_spread", row.measured_spread);
    json.set("measured_caveats", row.caveats);
  }
  return json;
}

}  // namespace

std::string BatchLayout::opening() const {
  if (format == Format::Json) return fmt::format(R"({{"schema": {}, "rows": [)", kJsonSchema);
  return fmt::format("{}hex,cycles,bottleneck,error{}{}\n",
                     format == Format::Html ? kPlainPageStart : "",
                     with_measured ? ",measured" : "", with_cpu ? ",cpu" : "");
}

void BatchLayout::append(std::string& text, const BatchRow& row, bool is_first) const {
  if (format == Format::Csv) {
    append_batch_csv(text, row, *this);
  } else if (format == Format::Json) {
    text += (is_first ? "\n" : ",\n") + batch_row_json(row, *this).dump_compact();
  } else {
    std::string line;
    append_batch_csv(line, row, *this);
    text += escape_html(line);
  }
}

std::string BatchLayout::closing() const {
  if (format == Format::Json) return "\n]}\n";
  return std::string(format == Format::Html ? kPlainPageEnd : "");
}

}  // namespace portent
