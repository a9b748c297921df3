#include "base/csv.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace portent {
namespace {

constexpr std::string_view kCsvByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kMostLinesAboveHeader = 1000;
// The separator of a file with one column, whose cells may then hold commas.
constexpr char kNoSeparator = '\n';

bool ends_csv_line(char byte) { return byte == '\n' || byte == '\r'; }

// Where the quoted field at `start` closes; npos if the quote is a stray one, which then must not
// swallow the rows below it.
size_t closing_quote(std::string_view text, size_t start, char separator) {
  size_t quote = text.find('"', start + 1);
  while (quote != std::string_view::npos && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  if (quote == std::string_view::npos) return quote;
  const size_t after = text.find_first_not_of(' ', quote + 1);
  const bool closes =
      after == std::string_view::npos || text[after] == separator || ends_csv_line(text[after]);
  return closes ? quote : std::string_view::npos;
}

// The fields of the first row, trimmed and without their outer quotes. Returns the row's length.
size_t split_csv_row(std::string_view text, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  for (size_t start = 0;;) {
    while (start < text.size() && text[start] == ' ') ++start;
    const bool opens = start < text.size() && text[start] == '"';
    const size_t quote = opens ? closing_quote(text, start, separator) : std::string_view::npos;
    const bool quoted = quote != std::string_view::npos;
    size_t end = quoted ? quote : start;
    while (end < text.size() && text[end] != separator && !ends_csv_line(text[end])) ++end;
    fields.push_back(
        trim(quoted ? text.substr(start + 1, quote - start - 1) : text.substr(start, end - start)));
    if (end == text.size()) return end;
    if (ends_csv_line(text[end])) return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    start = end + 1;
  }
}

// A quoted field has its quotes doubled.
std::string with_single_quotes(std::string_view field) {
  std::string text;
  for (size_t quote = 0; (quote = field.find("\"\"")) != std::string_view::npos;
       field.remove_prefix(quote + 2))
    text += field.substr(0, quote + 1);
  return text += field;
}

bool names_column(std::string_view field, std::string_view column) {
  if (field.starts_with(kCsvByteOrderMark)) field.remove_prefix(kCsvByteOrderMark.size());
  field = without_text_guard(field);
  if (field.starts_with('#')) field = trim(field.substr(1));
  return field.size() == column.size() && to_lower(field) == column;
}

}  // namespace

CsvColumnReader::CsvColumnReader(const std::string& name, std::FILE* file, std::string column)
    : name_(name), file_(file), column_(std::move(column)) {
  if (lookahead().starts_with(kCsvByteOrderMark)) position_ = kCsvByteOrderMark.size();
  if (lookahead().substr(0, 64).find('\0') != std::string_view::npos) {
    fail("{}: this is not UTF-8 text; save it as CSV in UTF-8", name_);
  }
  find_header();
}

std::string_view CsvColumnReader::lookahead() {
  if (buffer_.size() - position_ <= kMaxLineBytes && !std::feof(file_)) {
    discarded_ += position_;
    buffer_.erase(0, position_);
    position_ = 0;
    const size_t kept = buffer_.size();
    buffer_.resize(2 * kMaxLineBytes + 1);
    buffer_.resize(kept + std::fread(buffer_.data() + kept, 1, buffer_.size() - kept, file_));
    if (std::ferror(file_)) fail("{}: {}", name_, std::strerror(errno));
  }
  return std::string_view(buffer_).substr(position_);
}

void CsvColumnReader::skip_row(size_t length) {
  if (length > kMaxLineBytes) {
    fail("{}:{}: the row is longer than the limit of {} MiB", name_, line_,
         kMaxLineBytes / kMebibyte);
  }
  const std::string_view row = std::string_view(buffer_).substr(position_, length);
  line_ += std::max<size_t>(1, std::ranges::count(row, '\n'));
  position_ += length;
}

bool CsvColumnReader::take_as_header(std::string_view text, char separator) {
  const size_t length = split_csv_row(text, separator, fields_);
  const auto is_column = [&](std::string_view field) { return names_column(field, column_); };
  const auto matches = std::ranges::count_if(fields_, is_column);
  if (matches == 0) return false;
  if (matches > 1) fail("{}:{}: {} columns are named {}", name_, line_, matches, column_);
  column_index_ = std::ranges::find_if(fields_, is_column) - fields_.begin();
  header_fields_ = fields_.size();
  separator_ = separator;
  skip_row(length);
  return true;
}

// A title may hold the column's name too. Then the row below it has a word where data would be.
bool CsvColumnReader::may_replace_header(std::string_view text) {
  split_csv_row(text, separator_, fields_);
  if (column_index_ >= fields_.size()) return true;
  const std::string_view cell = fields_[column_index_];
  const bool may_be_number = cell.find_first_of("0123456789") != std::string_view::npos ||
                             cell.find_first_not_of("abcdefABCDEF ") == std::string_view::npos;
  return cell.empty() || !may_be_number;
}

void CsvColumnReader::find_header() {
  bool found = false;
  for (std::string_view text; line_ <= kMostLinesAboveHeader && !(text = lookahead()).empty();) {
    if (found && !may_replace_header(text)) return;
    const auto takes = [&](char separator) { return take_as_header(text, separator); };
    if (std::ranges::any_of(std::array{kNoSeparator, ',', ';', '\t', '|'}, takes)) {
      found = true;
      continue;
    }
    const size_t length = split_csv_row(text, kNoSeparator, fields_);
    if (found && fields_.front().find_first_not_of(",;\t| ") != std::string_view::npos) return;
    skip_row(length);
  }
  if (!found) fail("{}: no header row has a column named {}", name_, column_);
}

// Two stray quotes, such as ditto marks, make one field of all that lies between them.
bool CsvColumnReader::continues_like_rows(std::string_view row) const {
  if (separator_ == kNoSeparator || row.find('"') == std::string_view::npos) return false;
  const std::vector<std::string_view> lines = split(row, "\r\n");
  return lines.size() > 1 && std::ranges::all_of(lines, [&](std::string_view line) {
           std::string unquoted(line);
           std::erase(unquoted, '"');
           std::vector<std::string_view> fields;
           split_csv_row(unquoted, separator_, fields);
           return fields.size() == header_fields_ && !fields[column_index_].empty() &&
                  fields[column_index_].find_first_not_of("0123456789abcdefABCDEF ") ==
                      std::string_view::npos;
         });
}

std::optional<CsvCell> CsvColumnReader::next() {
  for (std::string_view text; !(text = lookahead()).empty();) {
    const size_t line = line_;
    const size_t length = split_csv_row(text, separator_, fields_);
    skip_row(length);
    while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
    const std::string_view cell = column_index_ < fields_.size() ? fields_[column_index_] : "";
    // Files that were joined repeat their header.
    if (fields_.empty() || names_column(cell, column_)) continue;
    const std::string_view row = text.substr(0, length);
    return CsvCell{
        .text = with_single_quotes(cell),
        .line = line,
        .in_long_row = fields_.size() > header_fields_,
        .is_first_in_row = column_index_ == 0,
        .is_whole_row = separator_ == kNoSeparator && row.find('"') == std::string_view::npos,
        .may_hide_rows = continues_like_rows(row)};
  }
  return std::nullopt;
}

std::string_view without_text_guard(std::string_view cell) {
  if (cell.starts_with('\'')) cell.remove_prefix(1);
  if (!cell.starts_with("=\"") || !cell.ends_with('"')) return cell;
  const size_t first = std::min(cell.find_first_not_of('"', 1), cell.size());
  return cell.substr(first, cell.find_last_not_of('"') + 1 - first);
}

void append_csv_text(std::string& row, std::string_view text) {
  const bool quoted = std::ranges::any_of(
      text, [](char byte) { return byte == ',' || byte == '"' || ends_csv_line(byte); });
  if (quoted) row += '"';
  if (text.substr(0, 1).find_first_of("=+-@\t\r") == 0) row += '\'';
  if (!quoted) {
    row += text;
    return;
  }
  for (const char byte : text) row.append(byte == '"' ? 2 : 1, byte);
  row += '"';
}

}  // namespace portent
