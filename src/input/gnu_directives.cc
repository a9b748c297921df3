#include "input/gnu_directives.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view each) { return text.starts_with(each); });
}

// None of these changes the bytes of the code. Every extension is always on.
bool is_idle_directive(std::string_view name) {
  return starts_with_any(name, {".cfi_", ".seh_", ".cv_", ".addrsig", ".aeabi_", ".weak_def"}) ||
         is_any_of(
             name,
             {".arch", ".arch_extension", ".cpu", ".symver", ".reloc", ".print", ".warning",
              ".cg_profile", ".pseudoprobe", ".loc_label", ".gnu_attribute", ".eabi_attribute",
              ".variant_pcs", ".title", ".sbttl", ".psize", ".list", ".nolist", ".largecomm",
              ".stabs", ".stabn", ".stabd", ".code64", ".func", ".endfunc",
              // Mach-O
              ".build_version", ".macosx_version_min", ".ios_version_min", ".loh",
              ".private_extern", ".no_dead_strip", ".alt_entry", ".zerofill", ".tbss",
              ".data_region", ".end_data_region", ".weak_reference", ".linker_option",
              // COFF
              ".def", ".scl", ".endef", ".linkonce", ".secrel32", ".secidx", ".rva", ".safeseh",
              // An undefined symbol serves as well as reserved space.
              ".comm", ".lcomm", ".local"});
}

// Whether the symbol that a directive starts with is spelt as in C++: "A::f(int, int)".
bool starts_with_demangled_name(std::string_view operands) {
  const std::string_view head = trim(operands.substr(0, operands.find(',')));
  return !contains(head, "\"") && !contains(head, "\\") &&
         (head.find_first_of("(<[") != std::string_view::npos || contains(head, "::") ||
          contains(head, " for "));
}

// Commas do not part such names, and an alias may demangle as its target does. A function with no
// size ends at the next.
bool describes_demangled_symbol(std::string_view name, std::string_view operands) {
  return is_any_of(name,
                   {".size", ".set", ".globl", ".global", ".weak", ".hidden", ".protected"}) &&
         (starts_with_demangled_name(operands) || contains(operands, "::"));
}

// GNU as takes a fill of 0x90 to mean nops of any length.
std::optional<std::string> without_nop_fill(std::string_view name, std::string_view operands) {
  if (!is_any_of(name, {".p2align", ".balign", ".align"})) return std::nullopt;
  const std::vector<std::string_view> parts = split_operands(operands);
  if (parts.size() < 2 || !is_any_of(parts[1], {"0x90", "144"})) return std::nullopt;
  if (parts.size() == 2) return fmt::format("{} {}", name, parts[0]);
  return fmt::format("{} {},,{}", name, parts[0], parts[2]);
}

// GNU as needs no comma in ".irp r %rax %rbx".
std::optional<std::string> with_comma_before_list(std::string_view name,
                                                  std::string_view operands) {
  if (name != ".irp" && name != ".irpc") return std::nullopt;
  const std::string_view parameter = take_word(operands);
  if (contains(parameter, ",") || operands.starts_with(',')) return std::nullopt;
  return fmt::format("{} {}, {}", name, parameter, operands);
}

bool is_data_directive(std::string_view name) {
  return is_any_of(name, {".byte", ".long", ".uleb128", ".sleb128", ".quad", ".value", ".short",
                          ".string", ".asciz", ".ascii", ".2byte", ".4byte", ".8byte", ".word",
                          ".hword", ".xword", ".zero", ".space"});
}

bool is_ignored_section(std::string_view name) {
  return starts_with_any(name, {".debug", ".zdebug", ".eh_frame", ".gcc_except_table", ".note",
                                ".comment", ".gnu.lto", ".gnu.debuglto", ".xdata", ".pdata",
                                ".drectve", "__DWARF", "__LD", "__TEXT.__gcc_except_tab"});
}

}  // namespace

void GnuDirectives::add(std::string_view statement) {
  std::string_view operands = statement;
  const std::string_view written = take_word(operands);
  const std::string name = to_lower(written);
  names_sections_ |= is_any_of(name, {".section", ".pushsection", ".text", ".data"});
  aligns_ |= is_any_of(name, {".align", ".p2align", ".balign"});
  open_conditions_ += name.starts_with(".if") - (name == ".endif" && open_conditions_ > 0);
  source_.is_compiled |= name == ".file" || name == ".ident";
  if (is_any_of(name, {".extern", ".globl", ".global", ".weak", ".comm", ".lcomm"})) {
    for (const std::string_view symbol : split_operands(operands)) source_.declared.insert(symbol);
  }
  if (is_data_directive(name)) {
    follows_data_ = true;
    note_data(name);
  }
  if (in_ignored_section() && is_data_directive(name)) {
    if (source_.producer.empty() || producer_goes_on_) note_producer(name, operands);
  } else if (name == ".loc") {
    const int file = parse_decimal(take_word(operands)).value_or(0);
    source_.compiled_from = {file, parse_decimal(take_word(operands)).value_or(0)};
  } else if (name == ".file") {
    add_file(operands);
  } else if (is_any_of(name, {".ident", ".addrsig", ".subsections_via_symbols"})) {
    source_.options.like_clang |=
        name != ".ident" || contains(operands, "clang") || contains(operands, "rustc");
  } else if (name == ".seh_handlerdata") {
    enter_section(".section", ".xdata");
  } else if (name == ".struct" || name == ".offset") {
    fail("{}:{}: {} is not supported; give the object", source_.name, source_.line, name);
  } else if (const auto listing = with_comma_before_list(name, operands)) {
    source_.add_made(*listing, statement);
  } else if (name == ".eqv") {
    source_.add_made(fmt::format(".set {}", operands), statement);
  } else if (const auto aligning = without_nop_fill(name, operands);
             aligning && source_.options.isa == Isa::X86) {
    source_.add_made(*aligning, statement);
  } else if (name == ".type") {
    // Linux writes ".type f STT_FUNC".
    const size_t end = operands.find_last_of(contains(operands, ",") ? "," : " \t");
    if (end == std::string_view::npos || !contains(to_lower(operands.substr(end)), "func")) return;
    std::string symbol(operands.substr(0, end));
    if (starts_with_demangled_name(symbol)) symbol = quote_symbol(trim(symbol));
    source_.add_made(fmt::format(".type {}, %function", symbol), statement);
  } else if (!is_idle_directive(name) && !describes_demangled_symbol(name, operands) &&
             !add_section_change(name, operands)) {
    if (name == ".macro") ++macro_depth_;
    if ((name == ".endm" || name == ".endmacro") && macro_depth_ > 0) --macro_depth_;
    // A name with lower-case letters in it may be a macro's or a symbol's.
    const bool shouted = std::ranges::none_of(written, [](char c) { return c >= 'a' && c <= 'z'; });
    const bool lowers = shouted && name != written && !operands.starts_with('=');
    source_.add(lowers ? source_.keep(fmt::format("{} {}", name, operands)) : statement, statement);
  }
}

// Compiler Explorer hides sections and alignment, which leaves strings and tables among the code.
void GnuDirectives::note_label(std::string_view statement) {
  const bool follows_data = std::exchange(follows_data_, false);
  const bool is_x86 = source_.options.isa == Isa::X86;
  labels_constant_ = starts_with_any(statement, {".LC", "LCPI"});
  if (names_sections_ || macro_depth_ > 0 || place_for_alignment_ ||
      (is_x86 ? aligns_ : !follows_data))
    return;
  place_for_alignment_ = source_.statements.size();
  source_.add("");
}

void GnuDirectives::note_instruction(std::string_view statement) {
  code_has_ended_ = is_any_of(take_mnemonic(statement), {"ret", "retq", "jmp", "jmpq", "ud2"});
  const auto place = std::exchange(place_for_alignment_, std::nullopt);
  if (place && source_.options.isa == Isa::AArch64) source_.statements[*place].text = ".p2align 2";
}

// Other data may spell an instruction.
void GnuDirectives::note_data(std::string_view directive) {
  const auto place = std::exchange(place_for_alignment_, std::nullopt);
  if (place && source_.options.isa == Isa::X86 &&
      (labels_constant_ || (code_has_ended_ && directive != ".byte")))
    source_.statements[*place].text = ".p2align 6";
}

bool GnuDirectives::add_section_change(const std::string& name, std::string_view operands) {
  if (name == ".section" || name == ".pushsection") {
    enter_section(name, operands);
    return true;
  }
  if (is_any_of(name,
                {".const", ".cstring", ".const_data", ".literal4", ".literal8", ".literal16"})) {
    enter_section(".section", ".rodata");
    return true;
  }
  SectionPair& top = sections_.back();
  if (name == ".text" || name == ".data" || name == ".bss") top = {false, top.current};
  if (name == ".previous") std::swap(top.current, top.previous);
  if (name == ".popsection" && sections_.size() > 1) sections_.pop_back();
  return false;
}

// Groups and merging are for the linker, so a section needs only its name and its kind.
void GnuDirectives::enter_section(std::string_view directive, std::string_view operands) {
  std::vector<std::string_view> parts = split_operands(operands);
  parts.resize(std::max<size_t>(parts.size(), 2));
  std::string name = parts[0].starts_with('"') ? *take_string(parts[0]) : std::string(parts[0]);
  const bool has_flags = parts[1].starts_with('"');
  if (name.starts_with("__") && !has_flags) name += "." + std::string(parts[1]);
  const bool code = has_flags
                        ? contains(parts[1], "x")
                        : starts_with_any(name, {".text", "__TEXT.__text", ".init", ".fini"}) &&
                              !contains(name, "_array");
  const bool reserved = starts_with_any(name, {".bss", ".tbss", ".lbss"});
  if (directive == ".pushsection") sections_.push_back(sections_.back());
  const bool is_ignored = is_ignored_section(name);
  sections_.back() = {is_ignored && !may_be_skipped(), sections_.back().current};
  if (is_ignored) name = "ignored";
  // LLVM has fixed flags for the names that it knows.
  if (name != ".text") name = ":" + name;
  const std::string quoted = macro_depth_ > 0 ? '"' + name + '"' : quote_symbol(name);
  source_.add_made(fmt::format("{} {},\"{}\",%{}", directive, quoted,
                               code || name == ".text" ? "ax" : "aw",
                               reserved ? "nobits" : "progbits"));
}

// .file 1 "k.c", or with its folder: .file 0 "/src" "k.c"
void GnuDirectives::add_file(std::string_view operands) {
  const std::optional<int> number = parse_decimal(first_word(operands));
  std::optional<std::string> path = take_string(operands);
  if (!number || !path) return;
  if (trim(operands).starts_with('"')) {
    const std::string name = *take_string(operands);
    if (*number == 0) compilation_folder_ = *path;
    path = name.starts_with('/') || path->empty() ? name : *path + "/" + name;
  }
  if (!path->starts_with('/') && !compilation_folder_.empty()) {
    path = compilation_folder_ + "/" + *path;
  }
  source_.files.set(*number, *path);
}

// GCC writes a long one, as for -march=native, in pieces.
void GnuDirectives::note_producer(std::string_view directive, std::string_view operands) {
  if (producer_goes_on_ || operands.starts_with("\"GNU ") || contains(operands, "clang version ") ||
      contains(operands, "(rustc version ")) {
    producer_goes_on_ = directive == ".ascii" && !operands.ends_with("\\0\"");
    source_.producer += take_string(operands).value_or("");
  }
}

}  // namespace portent
