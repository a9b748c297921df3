#include "measure/calibration/calibrate.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "report/calibration_view.h"

namespace portent {
namespace {

class CalibrateCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.value("-o,--output", "FILE", options_.path, "The model file to write");
    flags.value("--extends", "CORE", options_.base,
                "The core to start from (default: the host's); llvm:CORE for LLVM's table alone");
    flags.value(
        "--only", "MNEMONICS", [this](const std::string& list) { store_mnemonics(list); },
        "Measure only these, as in 'vdiv*,imul'");
    flags.warn_if_repeated("put commas between mnemonics");
    flags.choice("--format", format_, {"text", "json"}, "How to list the disagreements");
  }

  int run() override {
    if (options_.path == "-") fail_usage("-o must name a file, since progress is kept beside it");
    if (options_.path.empty()) {
      fail_usage("name the model file to write, with -o FILE.toml");
    }
    const Calibration calibration = calibrate_with_progress();
    write_output("", format_ == "json" ? calibration_json(calibration, options_.path).dump()
                                       : calibration_text(calibration, options_.path, {}));
    if (calibration.disturbed_forms > 0) {
      print_warning(fmt::format(
          "the machine never went quiet for {}, left as in the base; run the same command again to "
          "measure only those",
          count_of(calibration.disturbed_forms, "form")));
    }
    return kExitDone;
  }

 private:
  void store_mnemonics(const std::string& list) {
    options_.only = fmt::to_string(fmt::join(split(list, ", "), " "));
    if (options_.only.empty()) print_warning("--only names nothing, so every form is measured");
  }

  // A bar on a terminal; in a log, a line for each thousand forms.
  Calibration calibrate_with_progress() const {
    constexpr size_t kFormsInLine = 1000;
    ProgressBar bar("Calibrating");
    size_t logged = 0;
    return calibrate(options_, [&](size_t done, size_t total) {
      bar.update(done, total);
      if (isatty(STDERR_FILENO) != 0 || done / kFormsInLine == logged) return;
      logged = done / kFormsInLine;
      fmt::print(stderr, "Calibrating: {} of {} forms\n", done, total);
    });
  }

  CalibrationOptions options_ = {.warn = print_warning};
  std::string format_;
};

const RegisterCommand<CalibrateCommand> kCalibrateCommand(
    {.name = "calibrate",
     .summary = "Measure this core and write a model of it for --model",
     .example = "portent calibrate -o my-core.toml"});

}  // namespace
}  // namespace portent
