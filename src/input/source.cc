#include "input/source.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "input/data_among_code.h"
#include "input/intel_arithmetic.h"
#include "input/later_constants.h"
#include "input/respell.h"
#include "input/stray_names.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr size_t kMaxQuotedBytes = 120;
constexpr size_t kMaxReasonBytes = 200;

constexpr std::string_view kUnknownListing =
    "this looks like a listing in a layout that is not supported; give the source or the binary";

// As the rows of WinDbg, Visual Studio, Ghidra, ndisasm and assemblers' own listings do.
bool starts_with_address(std::string_view text) {
  const std::string_view first = take_word(text);
  return !text.empty() && is_digit(first[0]) && parse_hex_number(first.substr(0, first.find('`')));
}

Assembly assemble_once(const Source& source) {
  std::vector<std::string_view> texts;
  texts.reserve(source.statements.size());
  for (const SourceStatement& statement : source.statements) texts.push_back(statement.text);
  Assembly assembly = assemble(texts, source.options, objection_to_intel_addresses);
  if (assembly.failure) fail("{}", describe_fault(source, *assembly.failure));
  return assembly;
}

bool respell_faults(Source& source, const Assembly& assembly) {
  bool changed = false;
  for (const AssemblyFault& fault : assembly.faults) {
    SourceStatement& statement = source.statements[fault.statement];
    if (statement.text.starts_with(".error")) continue;
    std::string other = respell_refused(statement.text, source.options.isa);
    if (other == statement.text) continue;
    statement.text = source.keep(std::move(other));
    changed = true;
  }
  return changed;
}

bool take_second_readings(Source& source, const Assembly& assembly) {
  bool changed = false;
  for (const AssemblyFault& fault : assembly.faults) {
    const auto reading = source.second_readings.extract(fault.statement);
    if (reading) source.statements[fault.statement].text = reading.mapped();
    changed |= !reading.empty();
  }
  return changed;
}

// Refusing it before it is assembled saves seconds.
void reject_endless_code(const Source& source) {
  size_t run = 0;
  for (const SourceStatement& statement : source.statements) {
    run = statement.written.empty() || statement.written.starts_with('.') ? 0 : run + 1;
    if (run <= kMaxFunctionInstructions) continue;
    fail("{}:{}: the code runs on past the limit of {} instructions in a function", source.name,
         statement.line, kMaxFunctionInstructions);
  }
}

// Text does not tell a long encoding from a short one, and all that follows would move within its
// cache line. A segment prefix changes nothing but the length.
bool pad_to_listed_lengths(Source& source, const Assembly& assembly) {
  constexpr uint64_t kMostPrefixes = 3;
  std::vector<uint64_t> lengths(source.statements.size());
  for (const AssembledPiece& piece : assembly.pieces)
    lengths[piece.statement] += piece.range.size();
  for (const AssemblyFault& fault : assembly.faults) lengths[fault.statement] = 0;
  bool changed = false;
  for (size_t i = 0; i < lengths.size(); ++i) {
    SourceStatement& statement = source.statements[i];
    if (lengths[i] == 0 || statement.listed_length <= lengths[i]) continue;
    const uint64_t missing = statement.listed_length - lengths[i];
    if (missing > kMostPrefixes) continue;
    const std::vector<int> prefixes(missing, 0x2e);
    statement.text =
        source.keep(fmt::format(".byte {}; {}", fmt::join(prefixes, ","), statement.text));
    changed = true;
  }
  return changed;
}

Statement::Kind statement_kind(AssembledPiece::Kind kind) {
  if (kind == AssembledPiece::Kind::Instruction) return Statement::Kind::Instruction;
  return kind == AssembledPiece::Kind::Padding ? Statement::Kind::Padding : Statement::Kind::Data;
}

void add_statements(const Source& source, std::span<const AssembledPiece> pieces,
                    Program& program) {
  auto lines = std::make_shared<LineTable>(source.files, source.producer);
  for (const AssembledPiece& piece : pieces) {
    if (piece.range.size() == 0) continue;
    const SourceStatement& origin = source.statements[piece.statement];
    const auto kind =
        origin.is_instruction ? Statement::Kind::Instruction : statement_kind(piece.kind);
    const bool spelt_out = kind == Statement::Kind::Instruction && !piece.from_macro &&
                           !contains(origin.written, "\\");
    program.statements.push_back({piece.range, origin.line, kind, spelt_out ? origin.written : ""});
    lines->add(piece.range, origin.compiled_from);
  }
  if (!lines->empty()) program.debug_info = std::move(lines);
}

std::vector<Marker> placed_markers(const Source& source, std::span<const AssembledPiece> pieces) {
  std::vector<Marker> markers;
  for (const AssembledPiece& piece : pieces) {
    const int marker = source.statements[piece.statement].marker;
    if (marker >= 0) markers.emplace_back(source.markers[marker]).range = piece.range;
  }
  return markers;
}

void add_faults(const Source& source, const Assembly& assembly, Program& program) {
  for (const AssemblyFault& fault : assembly.faults) {
    // A fault in data is in no region; it comes last.
    program.faults.push_back({fault.address.value_or(UINT64_MAX - 1),
                              source.statements[fault.statement].line,
                              describe_fault(source, fault)});
  }
  std::ranges::stable_sort(program.faults, {}, &Fault::address);
}

}  // namespace

bool Source::add_comment(std::string_view comment) {
  std::optional<Marker> marker = parse_comment_marker(comment);
  if (!marker) return false;
  add("");
  statements.back().marker = static_cast<int>(markers.size());
  marker->line = line;
  markers.push_back(std::move(*marker));
  return true;
}

void Source::add_fault(std::string_view reason, std::string_view written) {
  add_made(".error " + quote_symbol(reason), written);
  statements.back().is_instruction = true;
}

void Source::open_function(std::string_view function) {
  add_made(fmt::format(".type {}, %function", quote_symbol(function)));
  add_made(quote_symbol(function) + ":");
}

void Source::close_function(std::string_view function) {
  add_made(fmt::format(".size {0}, .-{0}", quote_symbol(function)));
}

std::string describe_line(const Source& source, int line, std::string_view reason,
                          std::string_view text) {
  std::string quoted(text.substr(0, kMaxQuotedBytes));
  std::ranges::replace_if(quoted, [](unsigned char c) { return c < ' '; }, ' ');
  if (text.size() > quoted.size()) quoted += "...";
  reason = reason.substr(0, kMaxReasonBytes);
  if (source.name.empty()) return fmt::format("{}: {}", reason, quoted);
  return fmt::format("{}:{}: {}: {}", source.name, line, reason, quoted);
}

std::string describe_fault(const Source& source, const AssemblyFault& fault) {
  if (fault.statement >= source.statements.size()) return source.name + ": " + fault.reason;
  const SourceStatement& statement = source.statements[fault.statement];
  const std::string_view text = statement.written.empty() ? statement.text : statement.written;
  return describe_line(source, statement.line,
                       starts_with_address(text) ? kUnknownListing : fault.reason, text);
}

Assembly assemble_source(Source& source) {
  fill_in_intel_operands(source);
  Assembly assembly = assemble_once(source);
  for (const auto try_again :
       {respell_faults, fill_in_later_constants, take_second_readings, pad_to_listed_lengths}) {
    if (try_again(source, assembly)) assembly = assemble_once(source);
  }
  return assembly;
}

Program program_from_source(Source source) {
  reject_endless_code(source);
  Assembly assembly = assemble_source(source);
  warn_of_stray_names(source, assembly);
  Program program{source.name, std::move(assembly.image), source.options.syntax, true};
  program.warnings = source.warnings;
  const std::vector<Marker> markers = placed_markers(source, assembly.pieces);
  std::ranges::stable_sort(assembly.pieces, {},
                           [](const AssembledPiece& piece) { return piece.range.begin; });
  add_statements(source, assembly.pieces, program);
  program.image.data_in_code = find_data_among_code(source, assembly.pieces, program.image);
  add_faults(source, assembly, program);
  program.comment_regions = pair_markers(program, markers, program.warnings);
  // The statements' text may point into these.
  program.image.storage.emplace_back(
      std::make_shared<std::deque<std::string>>(std::move(source.kept)), "");
  return program;
}

}  // namespace portent
