#include "profile/merge.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "profile/gaps.h"

namespace portent {
namespace {

// Ranks may run copies of one program, each from a folder of its node.
ModuleIdentity wherever_copied(ModuleIdentity module) {
  if (!module.build_id.empty()) module.path.erase(0, module.path.rfind('/') + 1);
  return module;
}

double to_seconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

uint64_t samples_taken(const Recording& recording) {
  uint64_t samples = recording.counts.lost;
  for (const auto& [id, stacks] : recording.counts.samples) {
    for (const auto& [stack, count] : stacks) samples += count;
  }
  return samples;
}

double seconds_per_sample(const Recording& recording) {
  if (recording.header.event == kClockEvent) return to_seconds(recording.header.period);
  const uint64_t samples = samples_taken(recording);
  const uint64_t kernel =
      std::min(recording.end ? recording.end->kernel : 0, recording.clock.processor);
  return samples == 0
             ? 0
             : to_seconds(recording.clock.processor - kernel) / static_cast<double>(samples);
}

class RecordingMerger {
 public:
  explicit RecordingMerger(Profile& profile) : profile_(profile) {}

  void add(const Recording& recording) {
    add_rank(recording);
    reach_.add(recording.header, samples_taken(recording), recording.end);
    number_modules(recording);
    add_samples(recording);
    for (const auto& [place, count] : recording.counts.misses) {
      merged_.places[renumbered(place)].misses +=
          static_cast<double>(count) * static_cast<double>(recording.header.miss_period);
    }
    for (const auto& [place, motion] : recording.counts.motion)
      merged_.places[renumbered(place)].motion.add(motion);
  }

  MergedSamples finish() {
    for (uint32_t thread = 0; thread < profile_.threads.size(); ++thread) {
      TimeShare& time = profile_.threads[thread].time;
      time = share_of(profile_, {{thread, time.samples}});
      TimeShare& rank = profile_.ranks[profile_.threads[thread].rank].time;
      rank = {rank.samples + time.samples, rank.coverage + time.coverage,
              rank.seconds + time.seconds};
      profile_.seconds += time.seconds;
    }
    for (size_t rank = 0; rank < profile_.ranks.size(); ++rank)
      profile_.user_seconds += std::max(user_seconds_[rank], profile_.ranks[rank].time.seconds);
    warn_of_gaps(reach_, profile_);
    if (programs_.size() > 1) {
      profile_.notes.push_back(fmt::format(
          "The recordings are of {} programs; the title names the first.", programs_.size()));
    }
    for (const auto& [core, ranks] : ranks_by_core_) merged_.cores.push_back(core);
    std::ranges::stable_sort(merged_.cores, std::greater(),
                             [&](const std::string& core) { return ranks_by_core_[core]; });
    return std::move(merged_);
  }

 private:
  void add_rank(const Recording& recording) {
    const RecordingHeader& header = recording.header;
    if (profile_.ranks.empty()) {
      profile_.command = header.command;
      profile_.event = header.event;
    }
    if (!header.command.empty()) programs_.insert(header.command.front());
    ProfiledRank rank{.number = header.rank,
                      .host = header.host,
                      .seconds_per_sample = seconds_per_sample(recording),
                      .weight_of_sample = std::max(std::round(1e9 * nominal_period(header)), 1.0),
                      .elapsed_seconds = to_seconds(recording.clock.elapsed)};
    if (recording.end) {
      rank.exit_status = recording.end->status;
      profile_.kernel_seconds += to_seconds(recording.end->kernel);
    }
    user_seconds_.push_back(recording.end ? to_seconds(recording.end->user) : 0);
    profile_.has_miss_counter |= header.miss_period > 0;
    profile_.lost_samples += recording.counts.lost;
    profile_.elapsed_seconds = std::max(profile_.elapsed_seconds, rank.elapsed_seconds);
    profile_.ranks.push_back(std::move(rank));
    if (!header.core.empty()) ++ranks_by_core_[header.core];
  }

  void number_modules(const Recording& recording) {
    numbers_.clear();
    for (const ModuleIdentity& module : recording.modules) {
      const auto [entry, added] =
          known_modules_.try_emplace(wherever_copied(module), merged_.modules.size());
      if (added) merged_.modules.push_back(module);
      ModuleIdentity& kept = merged_.modules[entry->second];
      if (kept.path != module.path) kept.copies.insert(module.path);
      numbers_.push_back(entry->second);
    }
  }

  CodePlace renumbered(CodePlace place) const { return {numbers_[place.module], place.offset}; }

  SampleStack renumbered(SampleStack stack) const {
    stack.place = renumbered(stack.place);
    if (stack.link) stack.link = renumbered(*stack.link);
    for (CodePlace& place : stack.returns) place = renumbered(place);
    return stack;
  }

  void add_samples(const Recording& recording) {
    const RecordingHeader& header = recording.header;
    const double cycles_per_sample =
        header.miss_period > 0 ? static_cast<double>(header.period) : 0;
    for (const auto& [id, stacks] : recording.counts.samples) {
      const auto thread = static_cast<uint32_t>(profile_.threads.size());
      profile_.threads.push_back({profile_.ranks.size() - 1, id.process, id.thread});
      for (const auto& [number, count] : stacks) {
        const SampleStack stack = renumbered(recording.stacks[number]);
        PlaceSamples& place = merged_.places[stack.place];
        place.stacks[stack][thread] += count;
        place.tally[thread] += count;
        place.samples += count;
        place.cycles += static_cast<double>(count) * cycles_per_sample;
        profile_.threads.back().time.samples += count;
        profile_.samples += count;
        profile_.weight += static_cast<double>(count) * profile_.ranks.back().weight_of_sample;
      }
    }
  }

  Profile& profile_;
  MergedSamples merged_;
  SampleReach reach_;
  std::set<std::string> programs_;
  // By rank.
  std::vector<double> user_seconds_;
  std::map<ModuleIdentity, uint32_t> known_modules_;
  std::map<std::string, int> ranks_by_core_;
  // For the modules of the recording at hand.
  std::vector<uint32_t> numbers_;
};

}  // namespace

MergedSamples merge_recordings(std::span<const std::string> paths, Profile& profile,
                               const ProgressCallback& progress) {
  RecordingMerger merger(profile);
  for (size_t i = 0; i < paths.size(); ++i) {
    try {
      merger.add(read_recording(paths[i]));
    } catch (const Error& error) {
      // One rank's damaged file does not cost the others.
      if (i + 1 == paths.size() && profile.ranks.empty()) throw;
      profile.warnings.push_back(fmt::format("{}. It is left out.", error.what()));
    }
    if (progress) progress(i + 1, paths.size());
  }
  return merger.finish();
}

}  // namespace portent
