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

}  // namespace

bool is_dumpbin_heading(std::string_view line) { return line.starts_with("Dump of file "); }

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
  std::set<std::string_view> labels;
  for (const ListingRow& row : rows) {
    anywhere.note(row);
    labels.insert(row.label);
  }
  BranchTargets so_far;
  int part = 0;
  Ending last = Ending::Exit;
  for (size_t i = 0; i < rows.size(); ++i) {
    ListingRow& row = rows[i];
    const bool starts_section = i == 0 || row.address <= rows[i - 1].address;
    part += starts_section;
    row.part = part;
    const bool is_apart = last == Ending::Padding || (last == Ending::Exit && !so_far.has(row)) ||
                          (last == Ending::JumpWithin && !anywhere.has(row));
    if (!is_generated_label(row.label) && (starts_section || is_apart))
      row.function = std::exchange(row.label, "");
    so_far.note(row);
    last = ending_after(last, row.text, labels);
  }
}

}  // namespace portent
