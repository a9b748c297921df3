#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "input/dialect.h"
#include "input/listing.h"
#include "input/listing_addresses.h"
#include "input/listing_checks.h"
#include "input/listing_operands.h"
#include "input/listing_relocations.h"
#include "input/respell.h"
#include "input/words.h"

// A listing becomes assembly text again: rows with bytes as those bytes, and the others as
// written. Branch targets become labels, so that rows may be missing or of uncertain length. Each
// function keeps its offset within a cache line.

namespace portent {
namespace {

constexpr uint64_t kMaxRowBytes = 15;
constexpr uint64_t kCacheLineBytes = 64;
constexpr std::string_view kLostTarget =
    "the listing shows no addresses, so the target of this branch is not known; disassemble with "
    "addresses, or give the object";

// The mnemonic of an x86 branch, such that it assembles to the length that it had.
std::string branch_of_length(std::string_view prefixes_and_mnemonic, uint64_t length) {
  std::string_view mnemonic = split(prefixes_and_mnemonic, " \t").back();
  if (mnemonic == "jmpq") mnemonic = "jmp";
  const bool is_jump = mnemonic.starts_with('j');
  const bool is_short = length < 5;
  if (is_short && (!is_jump || contains(mnemonic, "cxz"))) return std::string(mnemonic);
  const uint64_t plain_length = is_short ? 2 : is_jump && !mnemonic.starts_with("jmp") ? 6 : 5;
  std::string text;
  // Linkers and thread-local calls pad with prefixes that do nothing, and a hint is one too.
  for (uint64_t i = plain_length; i < length; ++i) text += ".byte 0x2e; ";
  return fmt::format("{}{}{}", text, is_jump && !is_short ? "{disp32} " : "", mnemonic);
}

void respell_x86_rows(std::vector<ListingRow>& rows, Source& source) {
  std::string_view function;
  for (ListingRow& row : rows) {
    if (!row.function.empty()) function = row.function;
    if (auto text = with_hint_as_prefix(row.text)) row.text = trim(source.keep(std::move(*text)));
    if (auto text = with_rip_operand(row, function, source.options.syntax)) {
      row.text = trim(source.keep(std::move(*text)));
    }
  }
}

class ListingTranslator {
 public:
  ListingTranslator(Listing& listing, Source& source)
      : rows_(listing.rows), symbolic_(listing.symbolic), source_(source) {}

  void translate() {
    index_rows();
    std::vector<std::string> texts;
    texts.reserve(rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i) texts.push_back(statement_for(i));
    for (size_t i = 0; i < rows_.size(); ++i) {
      const ListingRow& row = rows_[i];
      source_.line = row.line;
      source_.compiled_from = row.compiled_from;
      if (i == 0 || !row.function.empty() || row.part != rows_[i - 1].part) start_function(row);
      if (targeted_.contains(i)) source_.add_made(label_of(i) + ":");
      if (row.target_lost) {
        source_.add_fault(kLostTarget, row.text);
        continue;
      }
      source_.add_made(std::move(texts[i]), row.text);
      source_.statements.back().is_instruction = true;
      if (source_.options.isa == Isa::X86 && row.bytes.empty())
        source_.statements.back().listed_length = length_of(i);
    }
    end_function();
  }

 private:
  void index_rows() {
    std::string_view function;
    size_t start = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      ListingRow& row = rows_[i];
      if (!row.function.empty()) {
        function = row.function;
        start = i;
        if (row.address) function_addresses_.emplace(function, *row.address);
        // Static functions may share a name, and stripped code has that of its section.
        const int count = ++function_counts_[function];
        if (count > 1 || (function.starts_with('.') && !function.starts_with(kClangOutlined)))
          row.function = source_.keep(fmt::format("{} #{}", function, count));
      }
      if (!row.section.empty()) parts_of_sections_[row.section].push_back(row.part);
      function_starts_.push_back(start);
      listed_functions_.push_back(function);
      if (row.address) by_address_.emplace(std::pair(row.part, *row.address), i);
      if (!row.label.empty()) by_label_.emplace(std::pair(start, row.label), i);
    }
  }

  // 0 if unknown.
  uint64_t length_of(size_t i) const {
    if (!rows_[i].bytes.empty()) return rows_[i].bytes.size();
    if (i + 1 == rows_.size() || !rows_[i].address || !rows_[i + 1].address) return 0;
    const uint64_t length = *rows_[i + 1].address - *rows_[i].address;
    return length <= kMaxRowBytes ? length : 0;
  }

  std::string label_of(size_t i) const {
    const ListingRow& row = rows_[i];
    if (!row.address) return fmt::format(".Lline{}", row.line);
    return row.part == std::min(rows_[0].part, 1)
               ? fmt::format(".L{:x}", *row.address)
               : fmt::format(".L{:x}.{}", *row.address, row.part);
  }

  // In an unlinked object, a branch to another section shows the address of the next instruction
  // on x86, and 0 or its own on AArch64.
  bool is_unresolved(size_t i, const RowTarget& target, size_t found) const {
    if (source_.options.isa == Isa::X86) return found == i + 1 && length_of(i) >= 5;
    const bool names_symbol = !target.name.empty() && !contains(target.name, "+");
    return found == i ||
           (names_symbol && target.address == 0 && rows_[found].function != target.name);
  }

  // A relocation names a static function by its section.
  std::optional<size_t> function_in_section(const RowRelocation& relocation) const {
    const auto parts = parts_of_sections_.find(relocation.symbol);
    if (parts == parts_of_sections_.end() || parts->second.size() > 1) return std::nullopt;
    const uint64_t field_bytes = source_.options.isa == Isa::X86 ? 4 : 0;
    const auto found = by_address_.find({parts->second[0], relocation.addend + field_bytes});
    if (found == by_address_.end() || rows_[found->second].function.empty()) return std::nullopt;
    return found->second;
  }

  std::optional<size_t> row_at(size_t i, const RowTarget& target) const {
    if (!rows_[i].relocations.empty()) {
      const bool is_elf = rows_[i].relocations.back().type.starts_with("R_");
      return is_elf ? function_in_section(rows_[i].relocations.back()) : std::nullopt;
    }
    std::optional<uint64_t> address = target.address;
    if (!address) {
      const auto found = by_label_.find({function_starts_[i], target.name});
      if (found != by_label_.end()) return found->second;
      const auto offset = offset_within(listed_functions_[i], target.name);
      const auto start = rows_[function_starts_[i]].address;
      if (!offset || !start) return std::nullopt;
      address = *start + *offset;
    }
    const auto found = by_address_.find({rows_[i].part, *address});
    if (found == by_address_.end() || is_unresolved(i, target, found->second)) {
      return std::nullopt;
    }
    return found->second;
  }

  std::string target_symbol(size_t i, const RowTarget& target) {
    if (const auto row = row_at(i, target)) {
      targeted_.insert(*row);
      return label_of(*row);
    }
    const std::string_view name =
        rows_[i].relocations.empty() ? target.name : rows_[i].relocations.back().symbol;
    if (name.empty()) return quote_symbol(fmt::format("at {:#x}", target.address.value_or(0)));
    return listed_symbol(name);
  }

  std::string statement_for(size_t i) {
    const ListingRow& row = rows_[i];
    const bool x86 = source_.options.isa == Isa::X86;
    const uint64_t length = length_of(i);
    const auto target = find_target(row.text, source_.options.isa);
    if (!target || (!x86 && !is_branch_mnemonic(first_word(row.text)))) {
      if (auto relocated = relocated_statement(row, length, source_.options)) return *relocated;
    }
    if (target) {
      return fmt::format(
          "{} {}", x86 ? branch_of_length(target->before, length) : std::string(target->before),
          target_symbol(i, *target));
    }
    // otool's text names the symbol where its bytes hold a zero.
    const bool names_symbol =
        symbolic_ &&
        (x86 ? contains(row.text, "_") && contains(row.text, "rip") : contains(row.text, "@"));
    if (!row.bytes.empty() && !names_symbol) return byte_directive(row.bytes);
    std::string_view operands = row.text;
    const bool is_nop =
        contains(take_mnemonic(operands), "nop") || operands == "%ax,%ax" || operands == "ax,ax";
    if (x86 && is_nop && length > 0) return fmt::format(".nops {0}, {0}", length);
    return spell_row(symbolic_ && x86 ? without_false_symbols(row.text) : std::string(row.text),
                     source_.options);
  }

  // otool prints any number that equals the address of a function as its name: "_f(%rax)" for 0.
  std::string without_false_symbols(std::string_view text) const {
    if (contains(text, "rip")) return std::string(text);
    return rewrite_words(text, [&](std::string_view word, std::string_view) {
      const size_t sign = word.starts_with('$') ? 1 : 0;
      const auto found = function_addresses_.find(word.substr(sign));
      if (found == function_addresses_.end() || word.data() == text.data())
        return std::string(word);
      return fmt::format("{}{}", word.substr(0, sign), found->second);
    });
  }

  void start_function(const ListingRow& row) {
    end_function();
    if (row.address) {
      source_.add(".p2align 6");
      source_.add_made(fmt::format(".skip {}", *row.address % kCacheLineBytes));
    }
    function_ = row.function;
    if (!function_.empty()) source_.open_function(function_);
  }

  void end_function() {
    if (!function_.empty()) source_.close_function(function_);
  }

  std::vector<ListingRow>& rows_;
  bool symbolic_;
  Source& source_;
  std::string_view function_;
  std::vector<size_t> function_starts_;
  std::vector<std::string_view> listed_functions_;
  std::map<std::string_view, uint64_t> function_addresses_;
  std::map<std::string_view, int> function_counts_;
  std::map<std::pair<int, uint64_t>, size_t> by_address_;
  std::map<std::string_view, std::vector<int>> parts_of_sections_;
  std::map<std::pair<size_t, std::string_view>, size_t> by_label_;
  std::set<size_t> targeted_;
};

}  // namespace

Program program_from_listing(const std::string& name, Listing listing, const LoadOptions& options) {
  std::vector<std::string_view> texts;
  for (const ListingRow& row : listing.rows) {
    // Its bytes would be decoded as other instructions: inc and dec become prefixes.
    if (listing.line_of_32_bit_format != 0 && !row.bytes.empty()) {
      fail("{}:{}: this is a listing of a 32-bit file, and only 64-bit code can be analysed", name,
           listing.line_of_32_bit_format);
    }
    // A bare address such as "d0" would pass for a register.
    if (!is_branch_mnemonic(first_word(row.text))) texts.push_back(row.text);
  }
  Source source{name, assembly_options(recognise_dialect(texts), options)};
  source.files = std::move(listing.files);
  if (source.options.isa == Isa::X86) respell_x86_rows(listing.rows, source);
  if (listing.bare) recover_addresses(listing.rows, source.options);
  if (const int line = listing.symbolic ? 0 : guess_relocations(listing, source.options)) {
    source.warnings.push_back(fmt::format(
        "{}:{}: the code is not linked, so each unresolved address counts as a variable of its "
        "own; `objdump -dr` would show which are the same",
        name, line));
  }
  ListingTranslator(listing, source).translate();
  const AssemblyOptions assembling = source.options;
  Program program = program_from_source(std::move(source));
  check_listing(listing, assembling, program);
  return program;
}

}  // namespace portent
