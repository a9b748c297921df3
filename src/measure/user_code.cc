#include "measure/user_code.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/select.h"
#include "backend/decoder.h"
#include "base/error.h"
#include "base/text.h"
#include "input/hex.h"
#include "input/snippet.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

constexpr const char* kAbsoluteLabel =
    "a label's absolute address is only its offset in the code; write [rip + label]";

void require_x86(Isa isa) {
  if (isa != Isa::X86) fail("this is {} code, and only x86-64 can be measured", isa_name(isa));
}

// The first instruction that depends on where the region lies in its file.
const Instruction* first_outside_reference(const std::vector<Instruction>& code,
                                           AddressRange range) {
  const auto found = std::ranges::find_if(code, [&](const Instruction& instruction) {
    const bool branches = instruction.flow == Flow::Jump || instruction.flow == Flow::Call ||
                          instruction.flow == Flow::ConditionalJump;
    if (branches) return instruction.target < range.begin || instruction.target > range.end;
    return instruction.has(Trait::PcRelative) && instruction.memory &&
           !range.contains(instruction.memory->displacement);
  });
  return found == code.end() ? nullptr : &*found;
}

bool runs_one_copy(const Benchmark& benchmark) {
  return benchmark.unroll == 1 && benchmark.baseline == Baseline::FewerTrips;
}

std::optional<std::string> padding_warning(const Program& program, AddressRange range,
                                           const Benchmark& benchmark) {
  constexpr uint64_t kLine = memory_map::kLineBytes;
  const auto pads_the_code = [&](const Statement& statement) {
    return statement.kind == Statement::Kind::Padding && range.contains(statement.range.begin);
  };
  const uint64_t start = range.begin % kLine;
  const uint64_t padding =
      runs_one_copy(benchmark) ? benchmark.padding % kLine : -range.size() % kLine;
  if (std::ranges::none_of(program.statements, pads_the_code) ||
      (std::cmp_equal(benchmark.alignment, start) && benchmark.padding % kLine == padding))
    return std::nullopt;
  return fmt::format(
      "the code's alignment directives were worked out for its place in the file; --align {} "
      "--pad {} gives every copy that place",
      start, padding);
}

std::optional<std::string> alignment_warning(std::string_view text, const Snippet& snippet,
                                             const Benchmark& benchmark, PaddedBy padded_by) {
  constexpr uint64_t kLine = memory_map::kLineBytes;
  if (to_lower(text).find("align") == std::string::npos) return std::nullopt;
  const auto is_alike_at = [&](uint64_t offset) {
    const uint64_t skipped = kLine + offset % kLine;
    const std::string moved = fmt::format(".skip {}, 0x90\n{}", skipped, text);
    return std::ranges::equal(
        snippet.bytes,
        assemble_snippet(moved, Isa::X86, snippet.syntax).bytes | std::views::drop(skipped));
  };
  if (!is_alike_at(benchmark.alignment))
    return "the code does not start where its alignment directives hold";
  const uint64_t end = benchmark.alignment + snippet.bytes.size();
  if (runs_one_copy(benchmark) || is_alike_at(end + benchmark.padding)) return std::nullopt;
  int padding = 0;
  while (!is_alike_at(end + padding)) ++padding;
  return "the copies follow one another, so only some keep the alignment that the code asks for; " +
         (padded_by == PaddedBy::Flags
              ? fmt::format("--pad {} keeps it for all, and --loop N runs one", padding)
              : fmt::format("`.nops {}` at its end keeps it for all", padding));
}

}  // namespace

Bytes runnable_assembly(std::string_view text, std::optional<Syntax> syntax) {
  if (trim(text).empty()) return {};
  Snippet snippet = assemble_snippet(text, std::nullopt, syntax);
  require_x86(snippet.isa);
  if (!snippet.externals.empty()) {
    fail("the code cannot be run, because it does not define {}", join_as_prose(snippet.externals));
  }
  return std::move(snippet.bytes);
}

Bytes runnable_hex(std::string_view hex) {
  Bytes bytes = parse_hex(hex);
  // A cut-off instruction would swallow the start of the next copy.
  decode_all(Isa::X86, bytes);
  return bytes;
}

Bytes runnable_file(const std::string& path, const LoadOptions& options, const Benchmark& benchmark,
                    std::vector<std::string>& warnings) {
  const Program program = load_program(path, options);
  require_x86(program.image.isa);
  std::vector<std::string> on_analysis;
  const std::vector<Region> regions = select_regions(program, {.whole = true}, on_analysis);
  if (regions.size() > 1) {
    fail("{}: holds {} regions; mark one, or time them all with `portent analyze --measure`",
         program.name, regions.size());
  }
  const AddressRange range = regions.front().range;
  const std::span<const uint8_t> bytes = program.image.bytes(range);
  const std::vector<Instruction> code = decode_all(Isa::X86, bytes, range.begin);
  if (const Instruction* reference = first_outside_reference(code, range)) {
    const Statement* statement = program.statement_at(reference->address);
    const bool has_line = statement && program.is_text;
    fail(
        "{}{}: `{}` refers to something outside the code, so it cannot run as written; "
        "`portent analyze --measure` runs code taken from a program",
        program.name, has_line ? fmt::format(":{}", statement->line) : "",
        statement && !statement->text.empty() ? std::string(statement->text)
                                              : print(*reference, program.syntax));
  }
  if (!std::ranges::all_of(program.image.relocations_in(range), &Relocation::relative))
    warnings.emplace_back(kAbsoluteLabel);
  if (auto warning = padding_warning(program, range, benchmark))
    warnings.push_back(std::move(*warning));
  return {bytes.begin(), bytes.end()};
}

std::optional<std::string> placement_warning(std::string_view text, std::optional<Syntax> syntax,
                                             const Benchmark& benchmark, PaddedBy padded_by) {
  if (trim(text).empty()) return std::nullopt;
  const Snippet snippet = assemble_snippet(text, std::nullopt, syntax);
  if (snippet.is_tied_to_address) return kAbsoluteLabel;
  return alignment_warning(text, snippet, benchmark, padded_by);
}

}  // namespace portent
