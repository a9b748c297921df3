#include "measure/loop/loop_timer.h"

#include <algorithm>
#include <bitset>

#include "backend/decoder.h"
#include "measure/code_habits.h"
#include "measure/loop/data_indices.h"
#include "measure/loop/layout_timer.h"
#include "measure/loop/loop_routine.h"
#include "measure/loop/memory_links.h"
#include "measure/loop/shifted_positions.h"
#include "measure/x87_values.h"

namespace portent {
namespace {

// The code behind moves that give new values to the registers which it reads and then overwrites;
// empty if there are none.
std::vector<Instruction> with_inputs_reloaded(std::span<const Instruction> code) {
  const LoopLayout layout = choose_layout(code, {});
  std::bitset<Register::kCount> inputs;
  std::bitset<Register::kCount> written;
  for (const Instruction& instruction : code) {
    for (const Read& read : instruction.reads) {
      if (!written[read.reg.id()]) inputs.set(read.reg.id());
    }
    for (const Write& write : instruction.writes) written.set(write.reg.id());
  }
  std::vector<Instruction> reloaded;
  for (int number = 0; number < 16; ++number) {
    const Register reg = Register::general(number);
    if (!inputs[reg.id()] || !written[reg.id()]) continue;
    const Bytes move = assemble_intel(
        fmt::format("mov {}, {}", register_name(Isa::X86, reg, 32), layout.registers[number]));
    reloaded.push_back(*decode(Isa::X86, move, code.front().address));
  }
  if (!reloaded.empty()) reloaded.insert(reloaded.end(), code.begin(), code.end());
  return reloaded;
}

// Code that is no loop may feed itself ever larger addresses when it is repeated.
std::vector<TimedLayout> time_or_reload(Stopwatch& stopwatch, std::span<const Instruction> code,
                                        const PredictOptions& options, LoopBody& body) {
  try {
    return time_layouts(stopwatch, body, {.entry_values = options.entry_values});
  } catch (const SandboxLost&) {
    throw;
  } catch (const Error&) {
    const std::vector<Instruction> reloaded = with_inputs_reloaded(code);
    if (body.closes_itself || reloaded.empty()) throw;
    body = make_loop_body(reloaded, options.mode, static_cast<int>(body.alignment));
    body.notes.push_back(fmt::format(
        "Repeated as it is, it faults; {} of its input registers were set anew each time.",
        reloaded.size() - code.size()));
    return time_layouts(stopwatch, body, {});
  }
}

bool divides_integers(const Instruction& instruction) {
  return instruction.form->operation == Operation::Divide && !instruction.form->floating_point;
}

bool repeats_by_count(const Instruction& instruction) {
  return instruction.has(Trait::Repeated) && instruction.memory;
}

bool gathers_and_scatters(std::span<const Instruction> code) {
  const auto has = [&](bool stores) {
    return std::ranges::any_of(code, [&](const Instruction& each) {
      return each.memory && each.memory->scattered && each.stores() == stores;
    });
  };
  return has(true) && has(false);
}

bool accesses_memory(const Instruction& instruction) { return instruction.memory.has_value(); }

// Slowest first.
std::vector<size_t> other_paths(const RegionAnalysis& analysis) {
  std::vector<size_t> others;
  for (size_t index = 0; index < analysis.predictions.size(); ++index) {
    if (&analysis.region->paths[index] != &analysis.path()) others.push_back(index);
  }
  std::ranges::stable_sort(others, std::greater(),
                           [&](size_t index) { return analysis.predictions[index].cycles; });
  return others;
}

std::string_view describe_steering(Steering steering) {
  switch (steering) {
    case Steering::OwnConditions: return "Its other branches were made to follow this path.";
    case Steering::OtherConditions:
      return "Its other branches were made to follow this path, some by other conditions, which "
             "may fuse differently.";
    case Steering::Impossible: break;
  }
  return "On made-up data one of its branches may go both ways, so the run may differ from this "
         "path.";
}

std::vector<std::string> list_caveats(const LoopBody& body, const TimedLayout& timed) {
  const DataDependence data = find_data_dependence(body.code);
  std::vector<std::string> caveats;
  if (timed.pins_store) {
    caveats.emplace_back(
        "On made-up data a store keeps to one address and is read back. If yours moves, the loop "
        "may be several times faster or slower.");
  } else if (data.indexes_stores) {
    caveats.emplace_back(
        "It stores at indices taken from made-up data, which may repeat more or less often than "
        "yours do.");
  } else if (gathers_and_scatters(body.code)) {
    caveats.emplace_back(
        "Its vector indices start as zeros, so a gather may read what a scatter has just stored. "
        "With yours it may be twice as fast.");
  }
  if (!timed.pins_store && updates_at_shifted_position(body.code)) {
    caveats.emplace_back(
        "Its position moves by a long made-up step. If yours is short, each trip reads what the "
        "last stored, which can be several times slower.");
  }
  if (std::ranges::any_of(body.code, loads_x87_control_word)) {
    caveats.emplace_back(
        "It loads a made-up x87 control word. What a change costs can depend on the code's "
        "address, tenfold.");
  }
  if (timed.has_open_link) {
    caveats.emplace_back(
        "On made-up addresses a load misses the store that it is predicted to read, so a chain "
        "through memory may be lost.");
  }
  if (data.relinks) {
    caveats.emplace_back(
        "It rewrites the links that it follows. The made-up list is a short ring, so it reads them "
        "back sooner than yours may.");
  }
  if (std::ranges::any_of(body.code, repeats_by_count)) {
    caveats.emplace_back("The count of its `rep` may be made up, and the time grows with it.");
  }
  if (std::ranges::any_of(body.code, divides_integers)) {
    caveats.emplace_back("It divides made-up numbers, and yours may take more or less time.");
  }
  if (timed.trips_before_fault > 0) {
    caveats.push_back(fmt::format(
        "On made-up data it faults after {} trips. Shorter runs were timed, which is less exact.",
        timed.trips_before_fault));
  }
  if (!timed.fits_in_cache) {
    caveats.emplace_back("Even a few trips touch more data than the L1 cache or TLB holds.");
  } else if (timed.barely_fits_in_cache) {
    caveats.emplace_back(
        "Fewer than a dozen trips fit the L1 cache and TLB, so the figure is rough. A real run "
        "probably misses them.");
  }
  if (!timed.skipped_pages_are_mapped) {
    caveats.emplace_back(fmt::format(
        "With made-up data it {} addresses that cannot be mapped, which may be far slower.",
        std::ranges::any_of(body.code, is_prefetch) ? "prefetches" : "masks off"));
  }
  return caveats;
}

void add_run_notes(LoopMeasurement& result, const LoopBody& body,
                   const std::vector<TimedLayout>& timed) {
  if (!result.own_exit_test && body.copies == 1) {
    result.notes.push_back(fmt::format(
        "{}, so `dec` and `jnz` {}{}.",
        body.closes_itself ? "The trip count cannot be set through the loop's own exit test"
                           : "The code has no exit test",
        body.closes_itself ? "took its place" : "were added",
        unused_register(body.code) ? "" : ", with the counter in memory"));
  }
  if (body.branches.size() > (body.closes_itself ? 1U : 0U)) {
    result.notes.emplace_back(describe_steering(timed.front().steering));
  }
  for (std::string& caveat : list_caveats(body, timed.front())) {
    result.notes.push_back(caveat);
    result.caveats.push_back(std::move(caveat));
  }
  if (result.is_unsteady()) {
    result.notes.emplace_back(
        "It has more than one steady state on this machine, so no one figure holds.");
  }
  if (timed.size() < 2 || !timed.back().readings.quiet || two_fastest_agree(timed)) return;
  const double slowest = std::ranges::max_element(timed, {}, &TimedLayout::cycles)->cycles();
  if (slowest == timed.front().cycles()) return;
  if (std::ranges::any_of(body.code, accesses_memory)) {
    result.notes.push_back(fmt::format(
        "Its speed depends on where its data lies: other layouts took up to {:.2f}.", slowest));
  } else if (!result.is_unsteady()) {
    result.caveats.push_back(
        fmt::format("It has more than one steady state: other runs took up to {:.2f}.", slowest));
    result.notes.push_back(result.caveats.back());
  }
}

}  // namespace

bool LoopMeasurement::is_unsteady() const { return cycles && quiet && !is_steady(*cycles, spread); }

LoopTimer::LoopTimer() : stopwatch_(std::make_unique<Stopwatch>()) {}

LoopTimer::~LoopTimer() = default;

LoopMeasurement LoopTimer::measure(std::span<const Instruction> code,
                                   const PredictOptions& options) {
  try {
    if (!stopwatch_) stopwatch_ = std::make_unique<Stopwatch>();
    LoopBody body = make_loop_body(code, options.mode, options.alignment);
    body.links = find_links(body, options.entry_values);
    const std::vector<TimedLayout> timed = time_or_reload(*stopwatch_, code, options, body);
    const TimedLayout& best = timed.front();
    if (best.readings.quiet && best.cycles() <= 0)
      return {.problem = "too few of its trips fit the L1 cache and TLB to be timed"};
    LoopMeasurement result = {.cycles = two_fastest_agree(timed)
                                            ? (best.cycles() + timed[1].cycles()) / 2
                                            : best.cycles(),
                              .spread = best.readings.figures.front().spread,
                              .quiet = best.readings.quiet,
                              .own_exit_test = best.own_exit_test,
                              .notes = body.notes};
    if (!result.quiet) {
      result.problem = std::ranges::any_of(code, may_trap)
                           ? "a hypervisor or the kernel takes over one of its instructions"
                           : "the machine never went quiet";
    }
    add_run_notes(result, body, timed);
    return result;
  } catch (const SandboxLost& error) {
    stopwatch_.reset();
    return {.problem = fmt::format("was not run to the end: {}", error.what())};
  } catch (const Error& error) {
    return {.problem = fmt::format("cannot be run: {}", error.what())};
  }
}

LoopMeasurement LoopTimer::measure(const RegionAnalysis& analysis, const Path& path) {
  if (analysis.region->kind != RegionKind::Loop ||
      std::ranges::count(path.code, Flow::IndirectJump, &Instruction::flow) == 0) {
    return measure(path.code, analysis.options_for(path));
  }
  LoopMeasurement result = measure(with_direct_jumps(path.code), analysis.options_for(path));
  if (result.cycles) {
    result.caveats.emplace_back(
        "A direct jump to this path's case took the place of the indirect one, which in use may be "
        "mispredicted.");
    result.notes.push_back(result.caveats.back());
  }
  return result;
}

LoopMeasurement LoopTimer::measure(const RegionAnalysis& analysis) {
  LoopMeasurement result = measure(analysis, analysis.path());
  if (result.cycles) return result;
  // That is often a path for rare values: a complex product's call for NaNs, or a negative index.
  for (const size_t other : other_paths(analysis)) {
    const LoopMeasurement instead = measure(analysis, analysis.region->paths[other]);
    if (!instead.cycles) continue;
    result.notes.push_back(fmt::format(
        "Path {}, the slowest that can be run, measures {:.2f} cycles{}; predicted {:.2f}.",
        other + 1, *instead.cycles, instead.quiet ? "" : " (DISTURBED)",
        analysis.predictions[other].cycles));
    std::ranges::copy(instead.notes, std::back_inserter(result.notes));
    break;
  }
  return result;
}

LoopMeasurement LoopTimer::measure_hex(std::string_view hex, const Core& core,
                                       const RunOptions& options) {
  try {
    const Program program =
        load_program("hex", Buffer(std::string(hex)), {.isa = core.isa(), .hex = true});
    std::vector<std::string> warnings;
    std::optional<RegionAnalysis> slowest;
    for (Region& region : select_regions(program, {}, warnings)) {
      RegionAnalysis analysis =
          analyze_region(std::make_shared<const Region>(std::move(region)), core, options);
      if (!slowest || analysis.cycles() > slowest->cycles()) slowest = std::move(analysis);
    }
    return measure(*slowest);
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

}  // namespace portent
