#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file_writer.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/decimal_flag.h"
#include "cli/file_arguments.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "profile/recording.h"
#include "report/html_report.h"
#include "report/profile_view.h"

namespace portent {
namespace {

class ReportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.optional_positional(
        "DIR", directory_, "The folder that `portent record` wrote to (default: portent-profile)");
    declare_one_core_flags(flags, options_.analysis, "the one that it was recorded on");
    flags.integer("--loops", loops_, {0, 100'000},
                  "Show the analysis of the N hottest loops (default: 3 in text, otherwise 50)");
    declare_decimal_flag(flags, "--min-coverage", "PERCENT", views_.min_coverage,
                         "Leave what has less out of the text (default: 0.5)");
    flags.toggle("--full", views_.full, "Show every metric and all of the advice for those loops");
    flags.repeated("--binaries", "DIR", options_.binary_dirs,
                   "Look here for files that have moved or were rebuilt");
    flags.toggle("--all-runs", options_.all_runs,
                 "Merge every run in the folder, not only the newest");
    output_.declare(flags);
  }

  int run() override {
    if (output_.path().ends_with(kRecordingExtension))
      fail_usage("-o {} names a recording, which is this command's input", output_.path());
    views_.loops = loops_.value_or(views_.loops);
    // The text's tables also say which of the loops that it does not show in full wait on memory.
    const int least_loops = output_.format() == "text" ? options_.hot_loops : 0;
    options_.hot_loops = std::max(loops_.value_or(options_.hot_loops), least_loops);
    if (output_.html()) options_.analysis.run.timeline_iterations = kHtmlTimelineIterations;
    for (const std::string& folder : options_.binary_dirs) {
      std::error_code error;
      if (!std::filesystem::is_directory(folder, error))
        print_warning(fmt::format("--binaries {} is not a folder", folder));
    }
    const Profile profile = read_directory();
    refuse_overwriting_the_program(profile);
    if (!output_.to_terminal() || output_.json()) {
      for (const std::string& warning : profile.warnings) print_warning(warning);
    }
    output_.write_view([&](const TextStyle& style) { return profile_text(profile, views_, style); },
                       [&] { return profile_json(profile); },
                       [&] { return profile_html(profile); });
    return kExitDone;
  }

 private:
  Profile read_directory() const {
    ProgressBar progress("Reading the profile");
    return read_profile(directory_, options_, progress.callback());
  }

  // These are inputs too, though only the recording names them.
  void refuse_overwriting_the_program(const Profile& profile) const {
    if (names_standard_output(output_.path())) return;
    for (const ProfiledModule& module : profile.modules) {
      const std::string& path = module.program ? module.program->name : module.path;
      if (would_overwrite(output_.path(), path))
        fail_usage("-o {} is the same file as the profiled {}", output_.path(), path);
    }
    for (const ProfiledLoop& loop : profile.loops) {
      const std::string& path = loop.shape.source.file;
      if (would_overwrite(output_.path(), path))
        fail_usage("-o {} is the same file as the profiled source {}", output_.path(), path);
    }
  }

  std::string directory_{kDefaultRecordingFolder};
  ProfileOptions options_;
  std::optional<int> loops_;
  ProfileViews views_;
  OutputFlags output_;
};

const RegisterCommand<ReportCommand> kReportCommand(
    {.name = "report",
     .summary = "Show a recorded run's hot functions and loops, with their analysis",
     .example = "portent report run1 -o run1.html"});

}  // namespace
}  // namespace portent
