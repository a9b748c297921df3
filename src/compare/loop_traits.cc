#include "compare/loop_traits.h"

#include <algorithm>

#include "backend/widen.h"
#include "isa/vector_work.h"

namespace portent {
namespace {

// "f.constprop.0" and "f() [clone .isra.0]" are still f.
std::string without_clone_suffix(const std::string& function) {
  // Older Clangs number the parallel regions of all functions in one series.
  if (function.starts_with(kClangOutlined)) return std::string(kClangOutlined);
  size_t end = std::string::npos;
  for (const char* suffix : {" [clone ", " (.", ".constprop", ".isra", ".part.", ".lto_priv",
                             ".llvm.", ".specialized"}) {
    end = std::min(end, function.find(suffix));
  }
  return function.substr(0, end);
}

void count_instructions(const Path& path, const Core& core, LoopTraits& traits) {
  traits.instructions = static_cast<int>(path.code.size());
  for (const Instruction& instruction : path.code) {
    const Form& form = *instruction.form;
    traits.bytes.insert(traits.bytes.end(), instruction.bytes().begin(), instruction.bytes().end());
    traits.divisions +=
        form.operation == Operation::Divide || form.operation == Operation::SquareRoot;
    if (!works_on_vectors(instruction)) continue;
    traits.vector_bits = std::max(
        traits.vector_bits, form.data_bits * scalable_factor(form, core.scalable_vector_bits()));
  }
}

WorkMix mix_of(WorkMix work) {
  double total = 0;
  for (const auto& [kind, amount] : work) total += amount;
  for (auto& [kind, amount] : work) amount /= total;
  return work;
}

// Where a function with a loop is not inlined, the loop around its call is an innermost one.
bool calls_in_place_of(const LoopTraits& caller, const LoopTraits& inlined) {
  const std::string& written_in = inlined.origin.function;
  if (!written_in.empty() && written_in == caller.origin.function) return false;
  const auto is_likelier = [&](const WorkMix& work) {
    return similarity(work, inlined.work) > similarity(caller.work, inlined.work);
  };
  return std::ranges::any_of(caller.calls, [&](const std::string& callee) {
    if (std::ranges::count(inlined.calls, callee) > 0) return false;
    if (!written_in.empty() && name_in_source(callee) == written_in) return true;
    const auto found = caller.work_of_callees.find(callee);
    return caller.depth < inlined.depth && found != caller.work_of_callees.end() &&
           std::ranges::any_of(*found->second, is_likelier);
  });
}

// A loop that gains work, such as a division, still has its instructions. A far longer one has them
// by chance.
double share_kept_in_edit(const LoopTraits& before, const LoopTraits& after) {
  constexpr size_t kInstructionsAroundDivision = 4;
  const bool is_far_longer =
      after.opcodes.size() > 2 * before.opcodes.size() + kInstructionsAroundDivision;
  return is_far_longer ? 0 : kept_opcodes(before, after).share();
}

}  // namespace

std::vector<uint32_t> opcodes_of_work(std::span<const Instruction> code) {
  std::vector<uint32_t> opcodes;
  for (const Instruction& each : code) {
    const bool may_be_step = each.linear && !each.memory;
    if (each.flow == Flow::Next && each.form->operation != Operation::Nop && !may_be_step)
      opcodes.push_back(each.form->opcode);
  }
  std::ranges::sort(opcodes);
  return opcodes;
}

LoopTraits loop_traits(const RegionAnalysis& analysis, const LoopOrigin& origin,
                       const LoopRows& rows) {
  const Region& region = *analysis.region;
  const Prediction& prediction = analysis.prediction();
  LoopTraits traits{.function = region.marked && region.function.empty()
                                    ? region.name
                                    : without_clone_suffix(region.function),
                    .id = region.loop_id.empty() ? region.name : region.loop_id,
                    .source = region.source,
                    .origin = origin,
                    .address = analysis.path().code.front().address,
                    .estimate = static_cast<const Estimate&>(prediction),
                    .busiest_ports = analysis.core->port_names(prediction.busiest_ports),
                    .recurrence_through_memory = !prediction.recurrences.empty() &&
                                                 prediction.recurrences.front().through_memory,
                    .calls = region.calls,
                    .warnings = analysis.warnings,
                    .pace = loop_pace(analysis),
                    .depth = region.depth,
                    .paths = region.paths.size() + region.paths_left_out};
  traits.pace.rows = rows;
  traits.work = mix_of(traits.pace.work);
  count_instructions(analysis.path(), *analysis.core, traits);
  traits.opcodes = opcodes_of_work(analysis.path().code);
  for (const AccessPattern& access : prediction.accesses) {
    traits.stack_accesses += access.on_stack && !analysis.path().code[access.instruction].is_call();
    traits.failed_forwards += access.forwarding == Forwarding::Failed;
  }
  if (analysis.fastest != analysis.slowest) {
    RegionAnalysis fastest = analysis;
    fastest.slowest = analysis.fastest;
    LoopTraits shortcut = loop_traits(fastest, origin, rows);
    // It may skip the work that shows how many elements an iteration has.
    shortcut.pace = traits.pace;
    traits.fastest_path = std::make_shared<const LoopTraits>(std::move(shortcut));
  }
  return traits;
}

double similarity(const WorkMix& first, const WorkMix& second) {
  if (first.empty() && second.empty()) return 1;
  double shared = 0;
  for (const auto& [kind, share] : first) {
    if (const auto other = second.find(kind); other != second.end())
      shared += std::min(share, other->second);
  }
  return shared;
}

bool same_work(const LoopTraits& first, const LoopTraits& second) {
  constexpr double kSameWork = 0.95;
  return similarity(first.work, second.work) >= kSameWork;
}

KeptOpcodes kept_opcodes(const LoopTraits& before, const LoopTraits& after) {
  KeptOpcodes opcodes;
  for (auto next = before.opcodes.begin(); next != before.opcodes.end();
       next = std::upper_bound(next, before.opcodes.end(), *next)) {
    ++opcodes.all;
    opcodes.kept += std::ranges::binary_search(after.opcodes, *next);
  }
  return opcodes;
}

// The same code is the best evidence, then the same work and calls. A line only breaks ties, since
// a loop that is added or deleted puts another on it.
double pairing_score(const LoopTraits& before, const LoopTraits& after) {
  if (calls_in_place_of(before, after) || calls_in_place_of(after, before)) return -1;
  const LoopOrigin& was = before.origin;
  return 1 + (before.bytes == after.bytes ? 1 : 0) + (before.opcodes == after.opcodes ? 1 : 0) +
         2 * share_kept_in_edit(before, after) + 2 * similarity(before.work, after.work) +
         (!before.calls.empty() && before.calls == after.calls ? 2 : 0) +
         (was.line > 0 && was.line == after.origin.line ? 0.1 : 0) +
         (!was.calls.empty() && was.calls == after.origin.calls ? 1 : 0);
}

}  // namespace portent
