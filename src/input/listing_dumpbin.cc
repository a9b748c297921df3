#include "input/listing_dumpbin.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "input/listing_lines.h"
#include "input/words.h"

namespace portent {
namespace {

std::string_view place_of_branch(const ListingRow& row) {
  return row.text.substr(row.text.find_last_of(" ,") + 1);
}

// Of conditional branches only, since a jump may be a tail call.
class BranchTargets {
 public:
  void note(const ListingRow& row) {
    const std::string_view mnemonic = first_word(row.text);
    if (!is_branch_mnemonic(mnemonic) || is_any_of(mnemonic, {"jmp", "call", "b", "bl"})) return;
    const std::string_view place = place_of_branch(row);
    names_.insert(place);
    if (const auto address = parse_hex_number(place)) addresses_.insert(*address);
  }
  bool has(const ListingRow& row) const {
    return names_.contains(row.label) || (row.address && addresses_.contains(*row.address));
  }

 private:
  std::set<std::string_view> names_;
  std::set<uint64_t> addresses_;
};

enum class Ending : uint8_t {
  RunsOn,
  // It may lead into a loop that starts right behind it.
  JumpWithin,
  Exit,
  // Traps behind an exit fill the room between functions.
  Padding,
};

Ending ending_after(Ending before, std::string_view text,
                    const std::set<std::string_view>& labels) {
  const std::string_view mnemonic = take_mnemonic(text);
  if (is_any_of(mnemonic, {"nop", "xchg"})) return before;
  if (is_any_of(mnemonic, {"int", "brk"}))
    return before == Ending::RunsOn ? Ending::Exit : Ending::Padding;
  if (is_any_of(mnemonic, {"ret", "rep ret", "ud2"})) return Ending::Exit;
  if (!is_any_of(mnemonic, {"jmp", "b", "br"})) return Ending::RunsOn;
  const std::string_view place = trim(text);
  // Shorter names are registers, which may hold the address of a case.
  const bool is_external = place.size() > 3 && first_word(place) == place &&
                           !labels.contains(place) && !parse_hex_number(place);
  return is_external ? Ending::Exit : Ending::JumpWithin;
}

// For each row, the last one that branches back to it, or 0.
std::vector<size_t> find_last_branches_back(std::span<const ListingRow> rows) {
  std::map<std::string_view, size_t> by_label;
  std::map<std::optional<uint64_t>, size_t> by_address;
  std::vector<size_t> last(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i > 0 && rows[i].address <= rows[i - 1].address) by_address.clear();
    by_label[rows[i].label] = by_address[rows[i].address] = i;
    const std::string_view mnemonic = first_word(rows[i].text);
    if (!is_branch_mnemonic(mnemonic) || is_any_of(mnemonic, {"call", "bl"})) continue;
    const std::string_view place = place_of_branch(rows[i]);
    if (const auto named = by_label.find(place); named != by_label.end()) last[named->second] = i;
    if (const auto at = by_address.find(parse_hex_number(place)); at != by_address.end())
      last[at->second] = i;
  }
  return last;
}

bool is_row_of_digits(std::string_view line, size_t digits) {
  return line.starts_with("  ") && line.find(':') == 2 + digits && line[2] != ' ' &&
         line[3] != 'x' && parse_hex_number(line.substr(2, digits));
}

}  // namespace

bool is_dumpbin_heading(std::string_view line) { return line.starts_with("Dump of file "); }

bool is_dumpbin_row(std::string_view line) { return is_row_of_digits(line, 16); }

int first_32_bit_dumpbin_row(std::span<const std::string_view> lines) {
  bool has_heading = false;
  for (size_t i = 0; i < lines.size() && !lines[i].starts_with("RAW DATA"); ++i) {
    has_heading |= is_dumpbin_heading(lines[i]);
    if (has_heading && is_row_of_digits(lines[i], 8)) return static_cast<int>(i + 1);
  }
  return 0;
}

bool append_wrapped_bytes(std::string_view line, std::vector<ListingRow>& rows) {
  const std::vector<uint8_t> more = take_bytes(line);
  if (more.empty() || !line.empty() || rows.empty() || rows.back().bytes.empty()) return false;
  rows.back().bytes.insert(rows.back().bytes.end(), more.begin(), more.end());
  return true;
}

void find_dumpbin_functions(std::span<ListingRow> rows) {
  BranchTargets anywhere;
  std::set<std::string_view> labels;
  for (const ListingRow& row : rows) {
    anywhere.note(row);
    labels.insert(row.label);
  }
  BranchTargets so_far;
  const std::vector<size_t> last_branch_back = find_last_branches_back(rows);
  // The last branch back into the function, and to its start, which may be a tail call.
  size_t back_into = 0;
  size_t back_to_start = 0;
  int part = 0;
  Ending last = Ending::Exit;
  for (size_t i = 0; i < rows.size(); ++i) {
    ListingRow& row = rows[i];
    const bool starts_section = i == 0 || row.address <= rows[i - 1].address;
    part += starts_section;
    row.part = part;
    const bool is_apart = last == Ending::Padding || (last == Ending::Exit && !so_far.has(row)) ||
                          (last == Ending::JumpWithin && !anywhere.has(row));
    const bool is_in_loop = so_far.has(row) ? std::max(back_into, back_to_start) >= i
                                            : back_into >= i && last != Ending::Padding;
    if (!row.label.empty() && !is_generated_label(row.label) &&
        (starts_section || (is_apart && !is_in_loop))) {
      row.function = std::exchange(row.label, "");
      back_to_start = last_branch_back[i];
      last = Ending::RunsOn;
    } else {
      back_into = std::max(back_into, last_branch_back[i]);
    }
    so_far.note(row);
    last = ending_after(last, row.text, labels);
  }
}

}  // namespace portent
