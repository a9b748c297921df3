#include "input/listing_dumpbin.h"

#include <set>
#include <utility>

#include "base/text.h"
#include "input/listing_lines.h"
#include "input/words.h"

namespace portent {
namespace {

// Of conditional branches only, since a jump may be a tail call.
class BranchTargets {
 public:
  void note(const ListingRow& row) {
    const std::string_view mnemonic = first_word(row.text);
    if (!is_branch_mnemonic(mnemonic) || is_any_of(mnemonic, {"jmp", "call", "b", "bl"})) return;
    const std::string_view place = row.text.substr(row.text.find_last_of(" ,") + 1);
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

}  // namespace

bool is_dumpbin_row(std::string_view line) {
  constexpr size_t kDigits = 16;
  return line.starts_with("  ") && line.find(':') == 2 + kDigits && line[2] != ' ' &&
         line[3] != 'x' && parse_hex_number(line.substr(2, kDigits));
}

bool append_wrapped_bytes(std::string_view line, std::vector<ListingRow>& rows) {
  const std::vector<uint8_t> more = take_bytes(line);
  if (more.empty() || !line.empty() || rows.empty() || rows.back().bytes.empty()) return false;
  rows.back().bytes.insert(rows.back().bytes.end(), more.begin(), more.end());
  return true;
}

void find_dumpbin_functions(std::span<ListingRow> rows) {
  BranchTargets anywhere;
  for (const ListingRow& row : rows) anywhere.note(row);
  BranchTargets so_far;
  int part = 0;
  std::string_view last = "ret";
  for (size_t i = 0; i < rows.size(); ++i) {
    ListingRow& row = rows[i];
    const bool starts_section = i == 0 || row.address <= rows[i - 1].address;
    part += starts_section;
    row.part = part;
    // A jump may lead into a loop that starts right behind it.
    const bool is_apart = (is_any_of(last, {"ret", "int", "brk"}) && !so_far.has(row)) ||
                          (is_any_of(last, {"jmp", "b", "br"}) && !anywhere.has(row));
    if (!is_generated_label(row.label) && (starts_section || is_apart))
      row.function = std::exchange(row.label, "");
    so_far.note(row);
    std::string_view operands = row.text;
    if (const std::string_view mnemonic = take_mnemonic(operands);
        !is_any_of(mnemonic, {"nop", "xchg"}))
      last = mnemonic;
  }
}

}  // namespace portent
