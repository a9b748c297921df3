#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"
#include "profile/record.h"
#include "report/text_style.h"

namespace portent {
namespace {

// As it must be typed in a shell.
std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_./-+:@,").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

class RecordCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.value("-o,--output", "DIR", options_.directory,
                "The folder to add the recording to (default: portent-profile)");
    flags.choice(
        "--event", {"auto", std::string(kCyclesEvent), std::string(kClockEvent)},
        [this](size_t chosen) { options_.sampling.source = static_cast<SampleSource>(chosen); },
        "What to sample (default: cycles where there is a PMU)");
    flags.integer("-F,--frequency", options_.sampling.frequency, {1, 20'000},
                  "Samples a second in each thread (default: 397)");
    flags.toggle("-q,--quiet", quiet_, "Print nothing when all went well");
    flags.trailing("PROGRAM", options_.command, "The program to run, and its arguments");
  }

  int run() override {
    if (options_.command.empty()) fail_usage("name the program to run after --");
    if (options_.directory.empty() || options_.directory == "-") fail_usage("-o takes a folder");
    const RecordOutcome outcome = record_program(options_, print_warning);
    if (!outcome.problem.empty()) {
      print_error(outcome.problem + "; the recording is cut short");
      return outcome.status != 0 ? outcome.status : kExitFailed;
    }
    if (!quiet_ && outcome.header.rank.value_or(0) == 0) {
      print_note(fmt::format("{} of {}{}; see `portent report {}`",
                             count_of(outcome.samples, "sample"), outcome.header.event,
                             outcome.header.rank ? " on rank 0" : "",
                             shell_word(options_.directory)));
    }
    return outcome.status;
  }

 private:
  RecordOptions options_{.directory = std::string(kDefaultRecordingFolder)};
  bool quiet_ = false;
};

const RegisterCommand<RecordCommand> kRecordCommand(
    {.name = "record",
     .summary = "Run a program and sample where it spends its time",
     .example = "mpirun -n 2 portent record -o run1 -- ./app input.dat"});

}  // namespace
}  // namespace portent
