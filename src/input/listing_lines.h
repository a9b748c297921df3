#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "input/listing.h"

// The parts of one line of a listing. What is taken is removed from the text.

namespace portent {

bool take_prefix(std::string_view& text, std::string_view prefix);

// With a decimal point or comma.
bool is_percentage(std::string_view word);

// perf's percentages and rules, and a debugger's arrow. Returns whether there were any.
bool take_margin(std::string_view& line);

// The samples or periods of `perf annotate --stdio2`, which draws no rule behind them. Returns
// whether there were any.
bool take_counts(std::string_view& line);

// The arrows that perf and objdump --visualize-jumps draw. Returns whether there were any.
bool take_arrows(std::string_view& text);

// "1002:", "0x1002 <+2>:", "a.out[0x1002] <+2>:" or "0000000000001002 <total+0x2>".
std::optional<uint64_t> take_address(std::string_view& line);

// Single bytes, or one AArch64 word.
std::vector<uint8_t> take_bytes(std::string_view& text);

std::string_view without_listing_comment(std::string_view text);

bool may_be_instruction(std::string_view text);

bool is_source_keyword(std::string_view word);

// For a line with neither an address nor a percentage, which may as well be source code.
bool is_surely_instruction(std::string_view text);
// A mnemonic of either ISA and at most one more word, as in "fsqrt" or "dmb ish".
bool is_short_instruction(std::string_view text);

// "0000000000001000 <total>:", or GDB's "Dump of assembler code for function total:".
std::optional<std::string_view> function_heading(std::string_view line);

// "k.o:     file format elf64-x86-64"
bool is_format_heading(std::string_view line);

// "(__TEXT,__text) section"
bool starts_otool_section(std::string_view line);

// "jne 401110 <f>" or "jne <f+0x2>", which no assembler takes.
bool is_listed_branch(std::string_view line);

// "R_X86_64_PC32 g-0x4", with no address before it.
bool is_bare_relocation(std::string_view line);

// "1f: R_X86_64_PLT32 foo-0x4", with or without the address.
std::optional<RowRelocation> parse_relocation(std::string_view text);

// objdump -w puts relocations on the line of their instruction, each after a tab.
std::vector<RowRelocation> take_trailing_relocations(std::string_view& text);

bool starts_new_part(std::string_view line);

// objdump -D prints the sections that hold no code as instructions too.
bool starts_data_section(std::string_view line);

bool has_branch_arrow(std::string_view line);

}  // namespace portent
