#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace portent {

struct CsvCell {
  std::string text;
  // From 1.
  size_t line = 0;
  // Its row has more fields than the header.
  bool in_long_row = false;
  bool is_first_in_row = false;
  // It has no quotes, and the header has one column, so no separator splits the row.
  bool is_whole_row = false;
  // A quoted field of its row spans lines that could be rows themselves.
  bool may_hide_rows = false;
};

// Streams one column of a CSV file as people save it: with any line ends, any of , ; tab and | as
// the separator, a byte-order mark, titles above the header, and empty rows.
class CsvColumnReader {
 public:
  // Reads up to the header that names `column` (given in lower case). Throws Error if none does.
  CsvColumnReader(const std::string& name, std::FILE* file, std::string column);

  // Nothing at the end. Throws Error for a failed read or a line past kMaxLineBytes.
  std::optional<CsvCell> next();

  uint64_t bytes_read() const { return discarded_ + position_; }

 private:
  // The unread text: all of it, or more than the longest row.
  std::string_view lookahead();
  void skip_row(size_t length);
  void find_header();
  bool may_replace_header(std::string_view text);
  bool take_as_header(std::string_view text, char separator);
  bool continues_like_rows(std::string_view row) const;

  std::string name_;
  std::FILE* file_;
  std::string column_;
  std::string buffer_;
  size_t position_ = 0;
  uint64_t discarded_ = 0;
  size_t line_ = 1;
  char separator_ = ',';
  size_t column_index_ = 0;
  size_t header_fields_ = 0;
  std::vector<std::string_view> fields_;
};

// Quotes where needed, and puts an apostrophe before what a spreadsheet would run as a formula.
void append_csv_text(std::string& row, std::string_view text);

// Takes off the ' or ="..." that keeps a spreadsheet from reading 4801e8 as a number.
std::string_view without_text_guard(std::string_view cell);

}  // namespace portent
