#include "input/program.h"

#include <algorithm>
#include <array>

#include "backend/cpu_names.h"
#include "backend/decoder.h"
#include "backend/demangle.h"
#include "backend/object_file.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "input/compiler.h"
#include "input/dialect.h"
#include "input/functions.h"
#include "input/hex.h"
#include "input/line_markers.h"
#include "input/listing.h"
#include "input/semicolons.h"
#include "input/words.h"

namespace portent {
namespace {

// A null byte this early means that a file is not text.
constexpr size_t kTextProbeBytes = 256;

Program program_from_object(const std::string& name, const Buffer& contents,
                            const LoadOptions& options) {
  LoadedObject object =
      load_object(contents, name, options.isa.value_or(options.likely_isa), options.debug_folders);
  Program program{name, std::move(object.image), options.syntax.value_or(Syntax::Att)};
  program.debug_info = std::move(object.debug_info);
  if (!object.other_slices.empty()) {
    program.warnings.push_back(fmt::format(
        "{}: this is a universal binary; its {} slice is analysed, and not {} (see --isa)", name,
        object.slice, join_as_prose(object.other_slices)));
  }
  complete_functions(program.image);
  return program;
}

Program program_from_bytes(const std::string& name, const Buffer& bytes, Isa isa,
                           const LoadOptions& options) {
  Program program{name, {.isa = isa}, options.syntax.value_or(Syntax::Att)};
  program.image.storage.push_back(bytes);
  if (bytes.bytes().empty()) return program;
  program.image.sections.push_back({"", 0, bytes.bytes(), true});
  program.image.functions.push_back({"", program.image.sections[0].range()});
  return program;
}

Buffer bytes_from_hex(const std::string& name, std::string_view text, Isa isa) {
  try {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    const std::vector<uint8_t> bytes = parse_hex(text, isa);
    return Buffer({bytes.begin(), bytes.end()});
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

bool has_null(std::string_view text) { return text.find('\0') != std::string_view::npos; }

// A few instructions need not hold a zero, but seldom lack a control character or have a line end.
bool is_snippet_of_machine_code(std::string_view text) {
  const auto is_control = [](char byte) {
    return byte > 0 && byte < 26 && (byte < 9 || byte > 13);
  };
  return text.size() <= kTextProbeBytes && !contains(text, "\n") &&
         std::ranges::any_of(text, is_control);
}

// Web pages turn spaces into no-break spaces, Clang -g writes null bytes into its comments, and
// disassemblers colour their output.
Buffer as_plain_text(const Buffer& contents) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  constexpr std::string_view kColour = "\x1b[";
  std::string_view rest = contents.text();
  if (!contains(rest, kNoBreakSpace) && !contains(rest, kColour) && !has_null(rest))
    return contents;
  std::string text;
  while (!rest.empty()) {
    if (rest.starts_with(kColour)) {
      rest.remove_prefix(std::min(rest.size() - 1, rest.find_first_not_of("0123456789;", 2)) + 1);
    } else {
      const bool no_break = rest.starts_with(kNoBreakSpace);
      text += no_break || rest[0] == '\0' ? ' ' : rest[0];
      rest.remove_prefix(no_break ? kNoBreakSpace.size() : 1);
    }
  }
  return Buffer(std::move(text));
}

std::vector<std::string_view> checked_lines(const std::string& name, std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    fail("{}: larger than the limit of {} MiB for text", name, kMaxTextBytes / kMebibyte);
  }
  if (std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) > kMaxTextLines) {
    fail("{}: more than the limit of {} lines", name, kMaxTextLines);
  }
  std::vector<std::string_view> lines = split_lines(text);
  const auto too_long = std::ranges::find_if(
      lines, [](std::string_view line) { return line.size() > kMaxLineBytes; });
  if (too_long != lines.end()) {
    fail("{}:{}: the line is longer than the limit of {} MiB", name, too_long - lines.begin() + 1,
         kMaxLineBytes / kMebibyte);
  }
  return lines;
}

Source read_assembly(const std::string& name, std::span<const std::string_view> lines,
                     const LoadOptions& options, bool is_preprocessed) {
  const Dialect dialect = recognise_dialect(lines, options.isa);
  Source source{name, assembly_options(dialect, options)};
  if (is_preprocessed) source.original_lines = lines_before_preprocessing(lines);
  if (dialect.assembler == Assembler::Masm) {
    read_masm(lines, source);
  } else if (dialect.assembler == Assembler::Nasm) {
    read_nasm(lines, source);
  } else if (source.options.isa == Isa::AArch64 && (dialect.is_for_apple || options.is_for_apple)) {
    read_gnu(lines, {{.separate = false, .gives_way_to_percents = true}, options.include_dirs},
             source);
  } else {
    read_gnu(
        lines,
        {dialect.surely_gnu ? Semicolons() : read_semicolons(lines, source), options.include_dirs},
        source);
  }
  return source;
}

Program program_from_text(const std::string& name, const Buffer& contents,
                          const LoadOptions& options, bool is_preprocessed = false) {
  const Buffer text = contents.text().size() > kMaxTextBytes ? contents : as_plain_text(contents);
  const std::vector<std::string_view> lines = checked_lines(name, text.text());
  Program program = is_listing(lines)
                        ? program_from_listing(name, parse_listing(lines), options)
                        : program_from_source(read_assembly(name, lines, options, is_preprocessed));
  program.image.storage.push_back(text);
  complete_functions(program.image);
  return program;
}

// This machine's compiler defines its own ISA's macros.
void check_preprocessor_target(std::string_view contents, Program& program) {
  if (program.image.isa != Isa::AArch64 || llvm_host_cpu(Isa::AArch64) || std::getenv("CC") ||
      !(contains(contents, "__aarch64__") || contains(contents, "__ARM_")))
    return;
  const std::string problem = fmt::format(
      "{}: cc does not define AArch64's macros, which this file tests; set CC to a compiler such "
      "as aarch64-linux-gnu-gcc",
      program.name);
  if (program.statements.empty()) fail("{}", problem);
  program.warnings.push_back(problem);
}

Program program_from_compiler(const std::string& path, std::string_view contents,
                              const LoadOptions& options) {
  std::vector<std::string> warnings;
  Compiled compiled = compile_to_assembly(path, options.compiler_arguments, warnings);
  const Buffer text(std::move(compiled.assembly));
  if (path.ends_with(".S")) {
    Program program = program_from_text(path, text, options, true);
    program.is_preprocessed = true;
    check_preprocessor_target(contents, program);
    return program;
  }
  // The compiler chooses its own syntax, so the user's can only be the one to show.
  LoadOptions as_compiled = options;
  as_compiled.syntax.reset();
  Program program = program_from_text(path + " (compiled)", text, as_compiled);
  if (program.image.isa == Isa::X86 && options.syntax.value_or(program.syntax) != program.syntax) {
    program.syntax = *options.syntax;
    for (Statement& statement : program.statements) statement.text = {};
  }
  program.name = path;
  program.compiler_flags = std::move(compiled.flags);
  // The user does not see the lines of the assembly.
  program.is_text = false;
  program.warnings.insert(program.warnings.begin(), warnings.begin(), warnings.end());
  return program;
}

[[noreturn]] void fail_not_code(const std::string& name, std::string_view contents) {
  if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff")) {
    fail("{}: this is UTF-16 text; save it as UTF-8", name);
  }
  if (contents.starts_with("BC\xc0\xde")) {
    fail(
        "{}: this is LLVM bitcode, as -flto writes it; there is no machine code until it is linked",
        name);
  }
  fail(
      "{}: not assembly text, an object file, or bytes with IACA markers; for bare machine code, "
      "give --raw",
      name);
}

}  // namespace

const Statement* Program::statement_at(uint64_t address) const {
  return find_by_address(statements, address, &Statement::range);
}

std::span<const Fault> Program::faults_in(AddressRange range) const {
  return {std::ranges::lower_bound(faults, range.begin, {}, &Fault::address),
          std::ranges::lower_bound(faults, range.end, {}, &Fault::address)};
}

std::string Program::describe_place(uint64_t address) const {
  const Statement* statement = is_text ? statement_at(address) : nullptr;
  return statement ? fmt::format("{}:{}", name, statement->line)
                   : fmt::format("{}: address {:#x}", name, address);
}

SourceLocation Program::source_at(uint64_t address) const {
  return debug_info ? debug_info->location(address) : SourceLocation();
}

std::string Program::function_name(const Function& function) const {
  if (!function.symbol.empty()) return demangle(function.symbol, function.needs_hash);
  return image.linked ? fmt::format("sub_{:x}", function.range.begin) : "";
}

Program load_program(const std::string& name, const Buffer& contents, const LoadOptions& options) {
  const std::string_view text = contents.text();
  const Isa isa = options.isa.value_or(options.likely_isa);
  if (options.hex) {
    Program program = program_from_bytes(name, bytes_from_hex(name, text, isa), isa, options);
    if (looks_like_words(text, isa)) program.warnings.emplace_back(kWordOrderWarning);
    return program;
  }
  if (options.raw) return program_from_bytes(name, contents, isa, options);
  if (is_object_file(text)) return program_from_object(name, contents, options);
  if (text.size() <= kMaxTextBytes) {
    for (const Isa each : {Isa::X86, Isa::AArch64}) {
      if (has_byte_marker(each, contents.bytes()))
        return program_from_bytes(name, contents, each, options);
    }
    if (has_null(text.substr(0, kTextProbeBytes)) || is_snippet_of_machine_code(text))
      fail_not_code(name, text);
    // Distributions install one under the name of the library, as for libm.so.
    if (text.starts_with("/* GNU ld script") || text.starts_with("INPUT("))
      fail("{}: this is a linker script; give one of the libraries that it names", name);
  }
  return program_from_text(name, contents, options);
}

Program load_program(const std::string& path, const LoadOptions& options) {
  const Buffer contents = map_file(path, options.hex ? kMaxTextBytes : kMaxBinaryBytes);
  if (!options.hex && !options.raw && needs_compiler(path, contents.text())) {
    return program_from_compiler(path, contents.text(), options);
  }
  if (!options.compiler_arguments.empty() && !path.ends_with(".S")) {
    fail_usage("the arguments after -- are for a compiler, but {} is not C, C++ or Fortran source",
               display_name(path));
  }
  return load_program(display_name(path), contents, options);
}

}  // namespace portent
