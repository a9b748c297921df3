#include "profile/gaps.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "analysis/region_builder.h"
#include "profile/sampler.h"

namespace portent {
namespace {

// The kernel splits time into user and system by its tick, so a small shortfall proves nothing.
bool misses_much_time(const SampleReach& reach) {
  constexpr double kLeastShare = 0.15;
  constexpr double kLeastSeconds = 0.05;
  constexpr double kLeastPeriods = 10;
  return reach.user_seconds - reach.sampled_seconds >=
         std::max({kLeastShare * reach.user_seconds, kLeastSeconds,
                   kLeastPeriods * reach.period_seconds});
}

std::string unsampled_time_warning(const SampleReach& reach) {
  constexpr double kHighestFrequency = 20'000;
  return fmt::format(
      "The samples cover no more than {:.2f} s of the {:.2f} s in user mode, so the shares may be "
      "far off. A thread or process is first sampled after {:.2g} ms of its own, and shorter ones "
      "are missed; record with a higher rate, such as -F {:.0f}.",
      reach.sampled_seconds, reach.user_seconds, 1000 / reach.frequency,
      std::min(10 * reach.frequency, kHighestFrequency));
}

bool is_status_of_signal(int status) {
  constexpr int kFirstSignalStatus = 128;
  return status > kFirstSignalStatus && status < kFirstSignalStatus + NSIG;
}

struct FailedRanks {
  size_t count = 0;
  // "134 on rank 1; 143 on rank 0 and 2 more", or just "134".
  std::string statuses;
};

// A launcher kills the other ranks once one has failed, so the rarest status comes first.
FailedRanks find_failed_ranks(const Profile& profile, bool by_signal) {
  std::map<int, std::vector<const ProfiledRank*>> by_status;
  for (const ProfiledRank& rank : profile.ranks) {
    const int status = rank.exit_status.value_or(0);
    if (status != 0 && is_status_of_signal(status) == by_signal) by_status[status].push_back(&rank);
  }
  FailedRanks failed;
  std::multimap<size_t, std::string> by_count;
  for (const auto& [status, ranks] : by_status) {
    const std::optional<int> number = ranks.front()->number;
    std::string text = std::to_string(status);
    if (number) text += fmt::format(" on rank {}", *number);
    if (number && ranks.size() > 1) text += fmt::format(" and {} more", ranks.size() - 1);
    by_count.emplace(ranks.size(), text);
    failed.count += ranks.size();
  }
  for (const auto& [count, text] : by_count)
    failed.statuses += (failed.statuses.empty() ? "" : "; ") + text;
  return failed;
}

std::string name_ranks(const Profile& profile, size_t count) {
  return profile.ranks.size() == 1 ? "The program"
                                   : fmt::format("{} of the {} ranks", count, profile.ranks.size());
}

void report_failures(Profile& profile) {
  if (const FailedRanks killed = find_failed_ranks(profile, true); killed.count > 0) {
    profile.warnings.push_back(fmt::format(
        "{} ended with a status such as a signal gives ({}), so the work may be unfinished.",
        name_ranks(profile, killed.count), killed.statuses));
  }
  if (const FailedRanks failed = find_failed_ranks(profile, false); failed.count > 0) {
    profile.notes.push_back(fmt::format("{} exited with status {}.",
                                        name_ranks(profile, failed.count), failed.statuses));
  }
}

// `workers` share the work; the others in `spread` only help now and then.
bool is_shared_unevenly(const Profile& profile, Distribution TimeSpent::* spread, size_t workers) {
  constexpr double kLeastCoverage = 10;
  constexpr double kUneven = 1.25;
  return std::ranges::any_of(profile.loops, [&](const ProfiledLoop& loop) {
    const Distribution& seconds = loop.time.*spread;
    const double even_share =
        seconds.mean * static_cast<double>(seconds.count) / static_cast<double>(workers);
    return loop.hot && loop.time.own.coverage >= kLeastCoverage &&
           seconds.maximum > kUneven * even_share;
  });
}

size_t count_busy_threads(const Profile& profile) {
  constexpr double kLeastShareOfBusiest = 0.1;
  double busiest = 0;
  for (const ProfiledThread& thread : profile.threads)
    busiest = std::max(busiest, thread.time.coverage);
  return std::ranges::count_if(profile.threads, [&](const ProfiledThread& thread) {
    return thread.time.coverage >= kLeastShareOfBusiest * busiest;
  });
}

bool threads_are_uneven(const Profile& profile) {
  constexpr double kLeastOverlap = 1.1;
  const auto ranks = static_cast<double>(profile.ranks.size());
  const size_t busy = count_busy_threads(profile);
  return busy > profile.ranks.size() &&
         profile.user_seconds > kLeastOverlap * ranks * profile.elapsed_seconds &&
         is_shared_unevenly(profile, &TimeSpent::threads, busy);
}

}  // namespace

void note_imbalance(Profile& profile) {
  // Separate runs do not wait for one another.
  const bool ranks_are_uneven =
      profile.ranks.front().number &&
      is_shared_unevenly(profile, &TimeSpent::ranks, profile.ranks.size());
  if (!ranks_are_uneven && !threads_are_uneven(profile)) return;
  profile.notes.push_back(fmt::format(
      "The {} spend unequal times in a hot loop. The gains for the whole run take their waiting "
      "for one another as fixed, so the elapsed time can gain more.",
      ranks_are_uneven ? "ranks" : "threads"));
}

void note_spin_waits(Profile& profile) {
  constexpr double kLeastCoverage = 1;
  double coverage = 0;
  for (const ProfiledLoop& loop : profile.loops) {
    if (loop.spin_waits) coverage += loop.time.own.coverage;
  }
  if (coverage < kLeastCoverage) return;
  profile.notes.push_back(fmt::format(
      "{:.1f}% of the samples are in loops that spin while they wait for another thread or rank. "
      "Those are not analysed; to shorten the wait, share the work more evenly.",
      coverage));
}

double nominal_period(const RecordingHeader& header) {
  return static_cast<double>(header.period) /
         (header.event == kClockEvent ? 1e9 : kNominalCyclesPerSecond);
}

void SampleReach::add(const RecordingHeader& header, uint64_t samples,
                      const std::optional<RunEnd>& end) {
  if (!end || header.period == 0) return;
  // No core runs below 1 GHz, so a cycle, like a unit of the clock, is at most a nanosecond.
  constexpr double kSecondsPerUnit = 1e-9;
  const auto period = static_cast<double>(header.period);
  const double user = static_cast<double>(end->user) * 1e-9;
  user_seconds += user;
  sampled_seconds += std::min(static_cast<double>(samples) * period * kSecondsPerUnit, user);
  period_seconds = std::max(period_seconds, period * kSecondsPerUnit);
  frequency = std::max(frequency, 1 / nominal_period(header));
}

void warn_of_gaps(const SampleReach& reach, Profile& profile) {
  constexpr uint64_t kFewSamples = 100;
  const auto cut_short =
      std::ranges::count(profile.ranks, std::optional<int>(), &ProfiledRank::exit_status);
  if (cut_short > 0) {
    profile.warnings.push_back(fmt::format(
        "{} cut short, by a kill or because the program still runs; the last samples are missing.",
        profile.ranks.size() == 1
            ? "The recording was"
            : fmt::format("{} of the {} recordings {}", cut_short, profile.ranks.size(),
                          cut_short == 1 ? "was" : "were")));
  }
  report_failures(profile);
  if (profile.lost_samples > 0) {
    profile.warnings.push_back(fmt::format(
        "The kernel dropped {} because a buffer was full; record with a lower --frequency or a "
        "higher `ulimit -l`.",
        counted(profile.lost_samples, "sample")));
  }
  if (misses_much_time(reach)) {
    profile.warnings.push_back(unsampled_time_warning(reach));
  } else if (profile.samples < kFewSamples) {
    profile.warnings.push_back(fmt::format(
        "The run gave {}, too few to trust; run longer or record with a higher --frequency.",
        counted(profile.samples, "sample")));
  }
}

}  // namespace portent
