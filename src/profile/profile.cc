#include "profile/profile.h"

#include <algorithm>
#include <numeric>

#include "analysis/assess.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/attribution.h"
#include "profile/gaps.h"
#include "profile/memory_wait.h"
#include "profile/runs.h"

namespace portent {
namespace {

std::optional<Isa> isa_of_modules(const Profile& profile) {
  for (const ProfiledModule& module : profile.modules) {
    if (module.program) return module.program->image.isa;
  }
  return std::nullopt;
}

void choose_profile_core(const AnalysisOptions& options,
                         std::span<const std::string> recorded_cores, Profile& profile) {
  const std::optional<Isa> isa = isa_of_modules(profile);
  if (options.cpus.empty() && options.model.empty() && !recorded_cores.empty()) {
    try {
      profile.core = &choose_one_core({.cpus = {recorded_cores.front()}}, isa);
      profile.default_core_note =
          fmt::format("No --cpu was given, so this is for {}, the core that it was recorded on.",
                      profile.core->name());
    } catch (const UsageError&) {
      profile.warnings.push_back(fmt::format(
          "It was recorded on {}, which this portent does not know.", recorded_cores.front()));
    }
  }
  if (!profile.core) {
    profile.core = &choose_one_core(options, isa);
    profile.default_core_note = default_core_note(options, *profile.core);
  }
  if (recorded_cores.size() > 1) {
    profile.warnings.push_back(fmt::format("The ranks ran on {}; all predictions are for {}.",
                                           join_as_prose(recorded_cores), profile.core->name()));
  }
}

void check_module_isas(const Profile& profile) {
  for (const ProfiledModule& module : profile.modules) {
    if (module.program && module.program->image.isa != profile.core->isa()) {
      fail("{}: the recordings mix x86-64 and AArch64 code; report on each by itself", module.path);
    }
  }
}

void warn_of_unread_modules(Profile& profile) {
  for (const ProfiledModule& module : profile.modules) {
    if (module.problem.empty()) continue;
    profile.warnings.push_back(fmt::format("{:.1f}% of the samples have no function or loop: {}",
                                           module.time.coverage, module.problem));
  }
}

void sort_loops_by_time(Profile& profile, std::vector<ProfiledLoopPlace>& origins) {
  std::vector<size_t> order(profile.loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return profile.loops[i].time.total.coverage; });
  std::vector<size_t> new_position(order.size());
  std::vector<ProfiledLoop> loops;
  std::vector<ProfiledLoopPlace> sorted_origins;
  for (const size_t old_position : order) {
    new_position[old_position] = loops.size();
    ProfiledLoop& loop = loops.emplace_back(std::move(profile.loops[old_position]));
    // A parent has at least as many samples, so it has been placed.
    if (loop.parent) loop.parent = new_position[*loop.parent];
    sorted_origins.push_back(std::move(origins[old_position]));
  }
  for (ProfiledFunction& function : profile.functions) {
    for (size_t& loop : function.loops) loop = new_position[loop];
  }
  profile.loops = std::move(loops);
  origins = std::move(sorted_origins);
}

HotLoop analyze_hot_loop(const Program& program, const ProfiledLoopPlace& origin, const Core& core,
                         const RunOptions& options) {
  const FunctionFlow flow = trace_function(program, *origin.function);
  Region whole = loop_region(program, flow, origin.loop);
  Region path = hot_path_region(program, flow, origin.loop, origin.evidence, core);
  path.name = whole.name;
  if (std::ranges::find_first_of(whole.errno_calls, path.paths[0].code, {}, {},
                                 &Instruction::address) != whole.errno_calls.end()) {
    path.notes.emplace_back(
        "This path sets errno, so the square root's argument is often negative. The loop's own "
        "cycles leave it out.");
  }
  HotLoop hot{analyze_loop(program, std::move(whole), core, options),
              analyze_loop(program, std::move(path), core, options)};
  for (const auto& [address, place] : origin.evidence.samples) {
    if (place->samples > 0) hot.samples.push_back({address, place->samples});
  }
  hot.quality = assess_path_of_loop(program, hot.hot_path, *hot.analysis.region,
                                    !flow.forest.loops[origin.loop].innermost());
  // A rewrite would take the inner loop for straight code.
  if (enters_inner_loop(flow, origin.loop, hot.hot_path.path()))
    hot.quality = {hot.quality.metrics};
  hot.memory_wait = find_memory_wait(hot.hot_path, origin.evidence.samples);
  return hot;
}

void analyze_hot_loops(std::span<const ProfiledLoopPlace> origins, const ProfileOptions& options,
                       Profile& profile) {
  std::vector<size_t> hottest = loops_by_own_time(profile);
  hottest.resize(std::min<size_t>(hottest.size(), options.hot_loops));
  for (const size_t i : hottest) {
    ProfiledLoop& loop = profile.loops[i];
    loop.hot = analyze_hot_loop(*profile.module_of(loop).program, origins[i], *profile.core,
                                options.analysis.run);
  }
}

}  // namespace

uint64_t HotLoop::samples_at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(samples, address, {}, &InstructionSamples::address);
  return found != samples.end() && found->address == address ? found->samples : 0;
}

uint64_t HotLoop::samples_behind(size_t position) const {
  const std::vector<Instruction>& code = hot_path.path().code;
  // An interrupt stops a repeated instruction half way, so its samples land on itself.
  const Instruction& own = code[position];
  const Instruction& next = code[(position + 1) % code.size()];
  return (own.has(Trait::Repeated) ? samples_at(own.address) : 0) +
         (next.has(Trait::Repeated) ? 0 : samples_at(next.address));
}

std::vector<size_t> loops_by_own_time(const Profile& profile) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < profile.loops.size(); ++i) {
    if (profile.loops[i].hot_path_cycles && !profile.loops[i].spin_waits) positions.push_back(i);
  }
  std::ranges::stable_sort(positions, std::greater(),
                           [&](size_t i) { return profile.loops[i].time.own.coverage; });
  return positions;
}

double run_speedup(const Profile& profile, std::optional<Scenario> scenario) {
  std::vector<CoveredSpeedup> parts;
  for (const ProfiledLoop& loop : profile.loops) {
    if (!loop.hot) continue;
    const CodeQuality& quality = loop.hot->quality;
    parts.push_back({loop.time.own.coverage,
                     scenario ? quality.speedup(*scenario) : quality.advised_speedup()});
  }
  return overall_speedup(parts);
}

double run_speedup(const ProfiledLoop& loop) {
  const CoveredSpeedup part{loop.time.own.coverage, loop.hot->quality.advised_speedup()};
  return overall_speedup({&part, 1});
}

Profile read_profile(const std::string& directory, const ProfileOptions& options,
                     const ProgressCallback& progress) {
  ChosenRecordings chosen = choose_recordings(directory, options.all_runs);
  Profile profile{.directory = directory,
                  .notes = std::move(chosen.notes),
                  .warnings = std::move(chosen.warnings)};
  const MergedSamples merged = merge_recordings(chosen.paths, profile, progress);
  ModuleFiles files(merged.modules, options.binary_dirs);
  std::vector<FunctionSamples> functions = sampled_functions(merged, files, profile);
  warn_of_unread_modules(profile);
  choose_profile_core(options.analysis, merged.cores, profile);
  check_module_isas(profile);

  CallerFinder callers(files);
  std::vector<ProfiledLoopPlace> origins;
  std::map<const Function*, CalleeSamples> callees = callers.samples_in_brief_callees(merged);
  for (FunctionSamples& function : functions) {
    function.callees = std::move(callees[function.function]);
    attribute_function(function, callers, options.analysis.run, profile, origins);
    if (progress) progress(profile.functions.size(), functions.size());
  }
  sort_loops_by_time(profile, origins);
  analyze_hot_loops(origins, options, profile);
  note_imbalance(profile);
  note_spin_waits(profile);
  return profile;
}

}  // namespace portent
