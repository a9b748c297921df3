#include "analysis/region_warnings.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "analysis/region_builder.h"
#include "backend/demangle.h"
#include "backend/name_pattern.h"
#include "backend/widen.h"
#include "base/error.h"
#include "base/text.h"
#include "flow/no_return.h"
#include "isa/string_lengths.h"

namespace portent {
namespace {

constexpr size_t kMaxCallsNamed = 5;
// These enter the kernel or a hypervisor, drain the pipeline, or wait for other cores or devices.
constexpr std::string_view kWaitingMnemonics =
    "syscall sysenter int cpuid serialize lfence sfence mfence rdrand rdseed clflush* clwb *mwait* "
    "tpause svc hvc smc dmb dsb isb sys wf? wf?t";

std::string callee_name(const Program& program, const Instruction& call) {
  const std::string_view symbol = callee_symbol(program.image, call);
  if (!symbol.empty()) return demangle(symbol);
  return call.flow == Flow::Call ? fmt::format("{:#x}", call.target) : "a function pointer";
}

void list_calls(const Program& program, Region& region) {
  std::unordered_set<std::string> seen;
  for (const Path& path : region.paths) {
    for (const Instruction& instruction : path.code) {
      if (!instruction.is_call()) continue;
      std::string name = callee_name(program, instruction);
      if (seen.insert(name).second) region.calls.push_back(std::move(name));
    }
  }
  if (region.calls.empty()) return;
  std::vector<std::string> names = region.calls;
  if (names.size() > kMaxCallsNamed) {
    names.resize(kMaxCallsNamed - 1);
    names.push_back(counted(region.calls.size() - names.size(), "other"));
  }
  region.warnings.push_back(fmt::format(
      "The code calls {}; the time spent there is left out of the figure.", join_as_prose(names)));
}

// Simple 32-bit code is valid 64-bit code too, but no 64-bit compiler addresses memory this way.
void warn_of_32_bit_code(Region& region) {
  bool narrow = false;
  bool wide = false;
  for (const Path& path : region.paths) {
    for (const Instruction& each : path.code) {
      if (each.isa() != Isa::X86) return;
      for (const Read& read : each.reads) {
        if (read.role == ReadRole::Address && !read.implicit)
          (read.bits == 32 ? narrow : wide) = true;
      }
    }
  }
  if (!narrow || wide) return;
  region.warnings.emplace_back(
      "All addresses use 32-bit registers. If this is 32-bit code, the figures are off: it was "
      "read as 64-bit code.");
}

void warn_of_unbounded_instructions(Region& region) {
  std::set<std::string> repeated;
  std::set<std::string> waiting;
  std::set<std::string> streaming;
  std::set<std::string> exclusive;
  for (const Path& path : region.paths) {
    const std::vector<int64_t> lengths = string_lengths(path.code);
    for (size_t index = 0; index < path.code.size(); ++index) {
      const Instruction& each = path.code[index];
      const Form& form = *each.form;
      if (each.has(Trait::Repeated) && each.memory) {
        if (lengths.empty() || lengths[index] == 0) repeated.insert("rep " + form.mnemonic);
      } else if (form.operation == Operation::System &&
                 fits_any(form.mnemonic, kWaitingMnemonics)) {
        waiting.insert(form.mnemonic == "sys" ? "a cache operation such as dc" : form.mnemonic);
      } else if (is_exclusive_store(form)) {
        exclusive.insert(form.mnemonic);
      } else if (form.bypasses_caches) {
        streaming.insert(form.mnemonic);
      }
    }
  }
  const auto listed = [](const std::set<std::string>& names) {
    return join_as_prose(std::vector(names.begin(), names.end()));
  };
  if (!repeated.empty()) {
    region.warnings.push_back(
        fmt::format("The time of {} grows with the count in rcx, which is left out of the figure.",
                    listed(repeated)));
  }
  if (!waiting.empty()) {
    region.warnings.push_back(fmt::format(
        "The figure leaves out what {} may wait for: earlier work, the kernel or other cores.",
        listed(waiting)));
  }
  if (!exclusive.empty()) {
    region.warnings.push_back(fmt::format(
        "The figure takes {} for a plain store, so it is too low to hold against an atomic "
        "instruction's.",
        listed(exclusive)));
  }
  if (!streaming.empty()) {
    region.warnings.push_back(fmt::format(
        "The stores of {} bypass the caches; the time that memory takes for them is left out of "
        "the figure.",
        listed(streaming)));
  }
}

void warn_of_sse_avx_mix(Region& region) {
  const auto mixes = [](const Path& path) { return !find_sse_avx_mix(path.code).empty(); };
  if (std::ranges::none_of(region.paths, mixes)) return;
  region.warnings.emplace_back(
      "Legacy SSE runs while AVX has the registers' upper halves in use. On some cores that takes "
      "hundreds of cycles, which the figure leaves out.");
}

void warn_of_matrix_extension(Region& region) {
  const auto uses_it = [](const Path& path) {
    return std::ranges::any_of(
        path.code, [](const Instruction& each) { return is_matrix_extension(*each.form); });
  };
  if (std::ranges::none_of(region.paths, uses_it)) return;
  region.warnings.emplace_back(
      "SME is not modelled: its tiles count as one register, and its unit and vector length are "
      "unknown. Do not rely on the figure or the advice.");
}

void warn_of_paths_left_out(Region& region) {
  if (region.paths_left_out == 0) return;
  region.warnings.push_back(fmt::format(
      "Only the {} longest paths and the shortest were analysed; {}{} {} left out, and may be "
      "slower.",
      region.paths.size() - 1,
      region.paths_left_out + region.paths.size() >= kMaxPathCount ? "at least " : "",
      counted(region.paths_left_out, "path"), region.paths_left_out == 1 ? "was" : "were"));
}

}  // namespace

void warn_of_paths(const Program& program, Region& region) {
  warn_of_paths_left_out(region);
  list_calls(program, region);
  warn_of_instructions(region);
}

void warn_of_instructions(Region& region) {
  warn_of_unbounded_instructions(region);
  warn_of_sse_avx_mix(region);
  warn_of_matrix_extension(region);
  warn_of_32_bit_code(region);
}

}  // namespace portent
