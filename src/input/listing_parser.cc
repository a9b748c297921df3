#include <algorithm>
#include <utility>

#include "base/text.h"
#include "input/dialect.h"
#include "input/listing.h"
#include "input/listing_dumpbin.h"
#include "input/listing_lines.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr size_t kLinesSampled = 200;

enum class ListingLayout : uint8_t {
  Addressed,
  // perf's view in which most rows have no address.
  Compact,
  Bare,
  // A paste that has lost its indentation.
  BareAtMargin,
};

// With neither an address nor indentation to go by.
bool is_plainly_row(std::string_view line) {
  const std::string_view whole = line;
  const bool has_bytes = !take_bytes(line).empty();
  // "50 iterations" has no columns.
  const std::string_view bytes = whole.substr(0, whole.size() - trim(line).size());
  if (has_bytes && (bytes.ends_with('\t') || bytes.ends_with("  "))) return true;
  line = without_listing_comment(line);
  return is_surely_instruction(line) || is_listed_branch(line) || is_short_instruction(line);
}

// No instruction has three words in a row with no sign between them, but for its prefixes.
bool is_prose(std::string_view line) {
  take_mnemonic(line);
  return split(line, " \t").size() >= 2 &&
         std::ranges::all_of(line, [](char each) { return is_word_char(each) || is_blank(each); });
}

// A literal pool's, which llvm-objdump gives an address and bytes whatever its options say.
bool is_data_row(std::string_view text) {
  return is_any_of(first_word(text), {".word", ".short", ".byte"});
}

int last_plain_row(std::span<const std::string_view> lines) {
  const auto last = std::find_if(lines.rbegin(), lines.rend(),
                                 [](std::string_view line) { return is_plainly_row(trim(line)); });
  return static_cast<int>(lines.rend() - last);
}

class ListingParser {
 public:
  ListingParser(ListingLayout layout, std::span<const std::string_view> lines)
      : rows_at_margin_(layout == ListingLayout::BareAtMargin) {
    listing_.compact = layout == ListingLayout::Compact;
    listing_.bare = layout == ListingLayout::Bare || rows_at_margin_;
    if (listing_.bare) last_plain_row_ = last_plain_row(lines);
    is_dumpbin_ = layout == ListingLayout::Addressed && std::ranges::any_of(lines, is_dumpbin_row);
    if (!is_dumpbin_) listing_.line_of_32_bit_format = first_32_bit_dumpbin_row(lines);
  }

  void read_line(std::string_view line, int number) {
    const bool indented = !line.empty() && is_blank(line[0]);
    const char* start = line.begin();
    // With bytes, perf --stdio2 shows no arrows. Its counts end before the column of the heading.
    if (listing_.bare && line.find_first_not_of("0123456789 ") >= heading_column_)
      line.remove_prefix(std::min(heading_column_, line.size()));
    line = trim(line);
    // objdump -F writes this behind every symbol.
    const size_t offset = line.rfind("> (File Offset: ");
    if (offset != std::string_view::npos && line.ends_with("):")) {
      const size_t open = line.find('<');
      next_.function = line.substr(open + 1, offset - open - 1);
      return;
    }
    if (offset != std::string_view::npos && line.find(')', offset) == line.size() - 1)
      line = line.substr(0, offset + 1);
    const bool has_percentage = is_percentage(first_word(line));
    take_margin(line);
    if (listing_.compact && !function_heading(line)) take_counts(line);
    if (starts_new_part(line)) {
      ++next_.part;
      constexpr std::string_view kHeading = "Disassembly of section ";
      if (line.starts_with(kHeading) && line.ends_with(':'))
        next_.section = line.substr(kHeading.size(), line.size() - kHeading.size() - 1);
      in_data_ = starts_data_section(line);
    }
    if (is_dumpbin_ && (line.empty() || line.starts_with("RAW DATA"))) in_data_ = !line.empty();
    if (in_data_) return;
    if (starts_otool_section(line)) listing_.symbolic = true;
    if (contains(line, "file format") && (contains(line, ".o:") || contains(line, ".obj:"))) {
      listing_.unlinked = true;
    }
    if (contains(line, "file format") && (line.ends_with("i386") || line.ends_with("arm"))) {
      listing_.line_of_32_bit_format = number;
    }
    if (const auto function = function_heading(line)) {
      // Where a Windows function goes on after a catch.
      if (!function->starts_with("$ehgcr")) next_.function = *function;
      heading_column_ = line.begin() - start;
      addressed_headings_ = true;
    } else if (line.starts_with("<L") && line.ends_with(">:") && is_digit(line[2])) {
      next_.label = line.substr(1, line.size() - 3);
    } else if (!indented && is_labelled_source(line)) {
      return;
    } else if (!starts_new_part(line) && !read_source_position(line) && !read_relocation(line) &&
               !read_row(line, number, has_percentage || is_bare_row(line, number, indented))) {
      read_other_line(line, number, indented);
    }
    if (!listing_.rows.empty() && listing_.rows.back().line == number) row_is_indented_ = indented;
  }

  Listing finish() {
    if (is_dumpbin_) find_dumpbin_functions(listing_.rows);
    listing_.unlinked |= !listing_.rows.empty() && listing_.rows[0].address == 0;
    // GDB's /m groups instructions by source line.
    for (auto begin = listing_.rows.begin(); !listing_.compact && begin != listing_.rows.end();) {
      const auto end = std::find_if(begin + 1, listing_.rows.end(), [&](const ListingRow& row) {
        return row.part != begin->part || !row.function.empty();
      });
      const std::string_view function = std::exchange(begin->function, "");
      std::ranges::stable_sort(begin, end, {}, &ListingRow::address);
      begin->function = function;
      begin = end;
    }
    return std::move(listing_);
  }

 private:
  // Where there may be source lines, only the margin tells them from rows.
  bool is_bare_row(std::string_view line, int number, bool indented) const {
    if (!listing_.bare || indented) return listing_.bare;
    if (!rows_at_margin_ && (bracketed_headings_ || addressed_headings_)) return false;
    if (is_plainly_row(line)) return true;
    // Prose may stand above and below the rows, and a heading has a colon.
    const bool has_begun =
        !listing_.rows.empty() || (!next_.function.empty() && first_word(line) == line);
    return has_begun && number < last_plain_row_ && !line.empty() && !line.ends_with(':') &&
           (!take_bytes(line).empty() || (line[0] >= 'a' && line[0] <= 'z' && !is_prose(line)));
  }

  // In objdump -S, "1: add %rax, %rdx" at the margin is a line of assembly language. A short
  // address would be padded.
  bool is_labelled_source(std::string_view line) const {
    constexpr size_t kLongestLabel = 3;
    return shows_source_ && row_is_indented_ && line.find(':') <= kLongestLabel &&
           take_address(line) && take_bytes(line).empty();
  }

  void read_other_line(std::string_view line, int number, bool indented) {
    // objdump leaves out runs of zeros, and GDB what lies between the parts of a function.
    if (line.ends_with("...") || line.starts_with("Address range ")) {
      next_.follows_break = true;
    } else if (line.ends_with(':')) {
      read_plain_heading(line.substr(0, line.size() - 1), indented);
    } else if (!line.empty() && line[0] != '#' && line[0] != ';' && !line.starts_with("//")) {
      listing_.skipped.push_back({number, line});
      shows_source_ |= !next_.function.empty();
    }
  }

  // Before a row is added.
  void place_skipped_lines() {
    const bool continues =
        !listing_.rows.empty() && next_.function.empty() && next_.part == listing_.rows.back().part;
    for (; placed_ < listing_.skipped.size(); ++placed_)
      listing_.skipped[placed_].between_rows = continues;
  }

  // "/src/k.c:3 (discriminator 1)", after a semicolon from llvm-objdump.
  bool read_source_position(std::string_view line) {
    take_prefix(line, ";");
    line = line.substr(0, line.find(" (discriminator"));
    const size_t colon = line.rfind(':');
    if (colon == std::string_view::npos || (!line.starts_with('/') && !line.starts_with('.')))
      return false;
    const auto number = parse_decimal(line.substr(colon + 1));
    if (number) next_.compiled_from = {listing_.files.number_of(line.substr(0, colon)), *number};
    return number.has_value();
  }

  // LLDB's "a.out`total:", otool's and Compiler Explorer's "total:", or objdump's "<total>:".
  void read_plain_heading(std::string_view name, bool indented) {
    if (is_dumpbin_) {
      // The demangled name may follow.
      if (!indented) next_.label = name.substr(0, name.find(" ("));
    } else if (contains(name, "`")) {
      next_.function = name.substr(name.find('`') + 1);
    } else if (listing_.bare && name.starts_with('<') && name.ends_with('>')) {
      next_.function = name.substr(1, name.size() - 2);
      bracketed_headings_ = true;
    } else if ((listing_.symbolic || (listing_.bare && !bracketed_headings_)) && !indented &&
               !is_generated_label(name)) {
      next_.function = name;
    }
  }

  // It belongs to the row before it.
  bool read_relocation(std::string_view text) {
    std::optional<RowRelocation> relocation = parse_relocation(text);
    if (!relocation) return false;
    // Behind "..." it is for zeros that were left out, such as a literal pool's.
    if (listing_.rows.empty() || next_.follows_break) return true;
    std::vector<RowRelocation>& relocations = listing_.rows.back().relocations;
    // Mach-O gives an addend as a relocation of its own, before the one that it is for.
    if (!relocations.empty() && relocations.back().type == "ARM64_RELOC_ADDEND") {
      const std::string_view addend = relocations.back().symbol;
      relocation->addend = parse_hex_number(addend.substr(addend.rfind(' ') + 1)).value_or(0);
      relocations.pop_back();
    }
    relocations.push_back(*relocation);
    return true;
  }

  // GDB's x/i names the function in each address, "0x1002 <total+2>:", and has no headings.
  void note_function(std::string_view address) {
    const size_t open = address.find('<');
    if (open == std::string_view::npos) return;
    std::string_view name = address.substr(open + 1, address.rfind('>') - open - 1);
    name = name.substr(0, name.rfind('+'));
    if (name.empty() || name == function_in_addresses_) return;
    function_in_addresses_ = name;
    if (next_.function.empty()) next_.function = name;
  }

  // Leaves those that the rows before it have.
  void skip_columns_of_data(std::string_view& text) const {
    std::string_view rest = text;
    if (listing_.rows.empty() || !take_address(rest)) return;
    const std::string_view with_bytes = rest;
    if (take_bytes(rest).empty() || !is_data_row(rest)) return;
    text = listing_.rows.back().bytes.empty() ? rest : with_bytes;
  }

  // Apple's otool puts no colon after an address.
  std::optional<uint64_t> take_row_address(std::string_view& text) const {
    if (listing_.bare) {
      skip_columns_of_data(text);
      return std::nullopt;
    }
    const bool plain =
        listing_.symbolic && first_word(text).size() == 16 && parse_hex_number(first_word(text));
    return plain ? parse_hex_number(take_word(text)) : take_address(text);
  }

  // `marked` says that the margin is that of an instruction.
  bool read_row(std::string_view text, int number, bool marked) {
    marked |= listing_.compact && take_arrows(text);
    const std::string_view whole = text;
    const std::optional<uint64_t> address = take_row_address(text);
    if (!address && is_dumpbin_) return append_wrapped_bytes(text, listing_.rows);
    if (!address && !listing_.compact && !(listing_.bare && marked)) return false;
    // LLDB shows an AArch64 instruction as a number.
    if (address && first_word(text).size() == 10 && text.size() > 10 &&
        is_letter(trim(text.substr(10))[0]))
      take_prefix(text, "0x");
    note_function(whole.substr(0, whole.size() - text.size()));
    marked |= take_arrows(text) || address;
    std::vector<uint8_t> bytes = take_bytes(text);
    // With no addresses, the wrapped bytes of a long instruction cannot be joined. The text serves.
    if (listing_.compact) {
      // Not those of ASCII: "c0 + c1" is source code.
      marked |= !bytes.empty() && text.starts_with('\xe2') && take_arrows(text);
      if (!address) bytes.clear();
    }
    std::vector<RowRelocation> relocations = take_trailing_relocations(text);
    text = without_listing_comment(text);
    if (text.empty() && !bytes.empty() && !listing_.rows.empty()) {
      // objdump wraps the bytes of a long instruction.
      std::vector<uint8_t>& earlier = listing_.rows.back().bytes;
      if (address && listing_.rows.back().address != *address - earlier.size()) return false;
      earlier.insert(earlier.end(), bytes.begin(), bytes.end());
      return true;
    }
    if (bytes.empty() && !(marked ? may_be_instruction(text) : is_surely_instruction(text)))
      return false;
    // Source code is indented too; it has no bytes where instructions do.
    if (listing_.bare && bytes.empty() &&
        (text == "..." || is_source_keyword(first_word(text)) ||
         (!listing_.rows.empty() && !listing_.rows.back().bytes.empty()))) {
      return false;
    }
    if (listing_.bare && !bytes.empty()) drop_rows_without_bytes();
    place_skipped_lines();
    ListingRow& row = listing_.rows.emplace_back(next_);
    row.line = number;
    row.address = address;
    row.bytes = std::move(bytes);
    row.text = text;
    row.relocations = std::move(relocations);
    next_.function = next_.label = next_.section = "";
    next_.follows_break = false;
    return true;
  }

  // Before the first row with bytes, source in assembly language passes for rows.
  void drop_rows_without_bytes() {
    for (auto& rows = listing_.rows; !rows.empty() && rows.back().bytes.empty(); rows.pop_back()) {
      if (next_.function.empty()) next_.function = rows.back().function;
    }
  }

  bool rows_at_margin_;
  int last_plain_row_ = 0;
  bool is_dumpbin_ = false;
  bool in_data_ = false;
  bool shows_source_ = false;
  bool row_is_indented_ = false;
  size_t heading_column_ = 0;
  // How many of the skipped lines have a row after them.
  size_t placed_ = 0;
  bool bracketed_headings_ = false;
  bool addressed_headings_ = false;
  Listing listing_;
  // What the lines since the last row say about the next.
  ListingRow next_;
  std::string_view function_in_addresses_;
};

}  // namespace

bool is_listing(std::span<const std::string_view> lines) {
  size_t sampled = 0;
  size_t rows = 0;
  GnuComments comments(lines);
  for (std::string_view line : lines) {
    if (is_dumpbin_heading(line) || is_dumpbin_row(line)) return true;
    line = trim(line);
    if (comments.code_of(line).empty() || line.starts_with(';')) continue;
    if (sampled == kLinesSampled) break;
    ++sampled;
    const bool has_margin = take_margin(line);
    if (starts_new_part(line) || function_heading(line) || is_listed_branch(line) ||
        (has_branch_arrow(line) && (has_margin || take_counts(line)))) {
      return true;
    }
    const bool long_address = line.starts_with("0x");
    if (first_word(line) == "Percent" || is_format_heading(line) || is_bare_relocation(line))
      return true;
    if (!take_address(line) || line.empty()) continue;
    // A short address alone could be one of GNU as's numbered labels.
    // So could a label before NASM's or MASM's data, as in "c1: dd 19". Those bytes start x87 code.
    const bool may_be_data = is_any_of(first_word(line), {"db", "dd"});
    const size_t bytes = take_bytes(line).size();
    const bool has_bytes = may_be_data ? bytes > 1 && line.starts_with('f') : bytes > 0;
    if (has_margin || long_address || has_bytes || line.ends_with('>')) return true;
    ++rows;
  }
  return rows >= 3 && rows * 4 >= sampled * 3;
}

Listing parse_listing(std::span<const std::string_view> lines) {
  const auto parse_as = [&](ListingLayout layout) {
    ListingParser parser(layout, lines);
    for (size_t i = 0; i < lines.size(); ++i) parser.read_line(lines[i], static_cast<int>(i + 1));
    return parser.finish();
  };
  if (std::ranges::any_of(lines, has_branch_arrow)) return parse_as(ListingLayout::Compact);
  Listing listing = parse_as(ListingLayout::Addressed);
  if (std::ranges::all_of(listing.rows, is_data_row, &ListingRow::text)) {
    Listing bare = parse_as(ListingLayout::Bare);
    const bool is_indented = std::ranges::any_of(
        bare.rows, [&](const ListingRow& row) { return is_blank(lines[row.line - 1][0]); });
    if (is_indented) return bare;
    return parse_as(ListingLayout::BareAtMargin);
  }
  // Under objdump -S --no-addresses, source lines with labels such as "1:" pass for rows.
  const auto has_bytes = [](const ListingRow& row) { return !row.bytes.empty(); };
  if (listing.rows.size() < listing.skipped.size() &&
      std::ranges::none_of(listing.rows, has_bytes)) {
    Listing bare = parse_as(ListingLayout::Bare);
    if (std::ranges::count_if(bare.rows, has_bytes) > std::ssize(listing.rows)) return bare;
  }
  return listing;
}

}  // namespace portent
