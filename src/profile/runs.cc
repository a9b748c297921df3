#include "profile/runs.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "analysis/region_builder.h"
#include "base/error.h"
#include "base/file.h"
#include "profile/recording.h"

namespace portent {
namespace {

struct FoundRecording {
  std::string path;
  RecordingHeader header;
};

std::vector<std::string> recording_paths(const std::string& directory) {
  if (is_regular_file(directory)) return {directory};
  std::vector<std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (entry.path().extension() == kRecordingExtension && is_regular_file(entry.path())) {
      paths.push_back(entry.path());
    }
  }
  if (error) fail("{}: {}", directory, error.message());
  if (paths.empty()) fail("{}: there is no recording here; `portent record` makes one", directory);
  std::ranges::sort(paths);
  return paths;
}

// Newest first. One rank's unreadable file does not cost the others.
std::vector<FoundRecording> read_headers(const std::string& directory,
                                         std::vector<std::string>& warnings) {
  std::vector<FoundRecording> found;
  for (const std::string& path : recording_paths(directory)) {
    try {
      found.push_back({path, read_recording_header(path)});
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
  }
  if (found.empty()) fail("{}", warnings.front());
  for (std::string& warning : warnings) warning += ". It is left out.";
  std::ranges::stable_sort(found, std::greater(),
                           [](const FoundRecording& each) { return each.header.started; });
  return found;
}

bool ended_before(const FoundRecording& found, uint64_t time) {
  try {
    return found.header.started + read_recording(found.path).clock.elapsed < time;
  } catch (const Error&) {
    // Merging names the damage.
    return false;
  }
}

std::vector<FoundRecording> newest_run(const std::vector<FoundRecording>& found) {
  const RecordingHeader& newest = found.front().header;
  if (!newest.rank) return {found.front()};
  std::vector<FoundRecording> run;
  std::set<int> ranks;
  // A rank that comes twice shows an earlier run. Launches in one allocation can share their job.
  const RecordingHeader* earlier = nullptr;
  for (const FoundRecording& each : found) {
    const RecordingHeader& header = each.header;
    if (!header.rank || header.job != newest.job || header.ranks != newest.ranks) continue;
    if (ranks.insert(*header.rank).second) {
      run.push_back(each);
    } else if (!earlier) {
      earlier = &header;
      if (newest.job.empty()) break;
    }
  }
  if (!earlier) return run;
  std::erase_if(run, [&](const FoundRecording& other) {
    return other.header.started < std::midpoint(earlier->started, newest.started) &&
           ended_before(other, newest.started);
  });
  return run;
}

}  // namespace

ChosenRecordings choose_recordings(const std::string& directory, bool all_runs) {
  ChosenRecordings chosen;
  const std::vector<FoundRecording> found = read_headers(directory, chosen.warnings);
  std::vector<FoundRecording> run = all_runs ? found : newest_run(found);
  if (run.size() < found.size()) {
    chosen.notes.push_back(fmt::format("This is the newest run; --all-runs adds {} from before it.",
                                       counted(found.size() - run.size(), "recording")));
  }
  if (const int ranks = run.front().header.ranks; std::ssize(run) < ranks) {
    chosen.warnings.push_back(
        fmt::format("The job had {} ranks, and this holds only {} of them.", ranks, run.size()));
  }
  std::ranges::stable_sort(run, {}, [](const FoundRecording& each) { return each.header.rank; });
  for (FoundRecording& each : run) chosen.paths.push_back(std::move(each.path));
  return chosen;
}

}  // namespace portent
