#include "profile/launcher.h"

#include <unistd.h>

#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"

namespace portent {
namespace {

// Only the leading digits count: Slurm writes "64(x2)".
std::optional<int> first_number_in_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    const std::string_view text = value ? value : "";
    int number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec == std::errc() && number >= 0)
      return number;
  }
  return std::nullopt;
}

}  // namespace

JobRank rank_from_environment() {
  JobRank place{
      first_number_in_environment({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                   "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"})};
  if (!place.rank) return place;
  place.ranks = first_number_in_environment({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                             "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"})
                    .value_or(0);
  const auto add_to_job = [&](const char* name) {
    const char* value = std::getenv(name);
    if (value) place.job.append(place.job.empty() ? "" : "/").append(value);
    return value != nullptr;
  };
  const bool names_launch = add_to_job("PMIX_NAMESPACE") || add_to_job("PALS_APID");
  add_to_job("SLURM_JOB_ID");
  // Open MPI starts only the ranks of other nodes in a step.
  if (!names_launch) add_to_job("SLURM_STEP_ID");
  return place;
}

std::optional<int> ranks_on_this_node() {
  const auto ranks = first_number_in_environment({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                                  "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                                  "SLURM_STEP_TASKS_PER_NODE"});
  return ranks == 0 ? std::nullopt : ranks;
}

bool parent_signals_groups() {
  constexpr const char* kRank = "OMPI_COMM_WORLD_RANK";
  if (!std::getenv(kRank)) return false;
  try {
    // A wrapper between the launcher and this process has a rank too.
    return read_file(fmt::format("/proc/{}/environ", getppid())).find(kRank) == std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace portent
