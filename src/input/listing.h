#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/assembler.h"
#include "input/line_table.h"
#include "input/program.h"

// The text that objdump, llvm-objdump, otool, dumpbin, GDB, LLDB and perf annotate print.

namespace portent {

struct RowRelocation {
  // Of the field, if the listing shows addresses.
  std::optional<uint64_t> address;
  std::string_view type;
  // Empty if it is not known.
  std::string_view symbol;
  int64_t addend = 0;
};

struct ListingRow {
  int line = 0;
  // perf's compact view gives it only for the targets of branches.
  std::optional<uint64_t> address;
  std::vector<uint8_t> bytes;
  // Without comments.
  std::string_view text;
  // The function that starts here, and a label of this row, such as llvm-objdump makes up.
  std::string_view function;
  std::string_view label;
  // The section that starts here, if the listing names it.
  std::string_view section;
  std::vector<RowRelocation> relocations;
  // A branch whose target cannot be told for want of addresses.
  bool target_lost = false;
  // The listing says that it leaves something out before this row.
  bool follows_break = false;
  SourceLine compiled_from;
  // Rows of different parts may have the same address: each section of an object starts at 0.
  int part = 0;
};

// A line that is not a row, a heading or a comment. Most are source code.
struct SkippedLine {
  int line = 0;
  std::string_view text;
  // Of one function.
  bool between_rows = false;
};

struct Listing {
  std::vector<ListingRow> rows;
  std::vector<SkippedLine> skipped;
  SourceFiles files;
  // It shows no addresses at all.
  bool bare = false;
  // It is perf's view in which most rows have no address.
  bool compact = false;
  // In otool's layout, whose operands name symbols.
  bool symbolic = false;
  // It surely is of an object that is not linked.
  bool unlinked = false;
  // The line that names a 32-bit file format, or 0.
  int line_of_32_bit_format = 0;
};

// Goes by the first lines.
bool is_listing(std::span<const std::string_view> lines);

// Within each part, rows come out in address order.
Listing parse_listing(std::span<const std::string_view> lines);

// The caller keeps the input text alive, in Image::storage.
Program program_from_listing(const std::string& name, Listing listing, const LoadOptions& options);

}  // namespace portent
