#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "input/hex.h"
#include "input/snippet.h"
#include "model/catalog.h"
#include "report/instruction_view.h"

namespace portent {
namespace {

// As tables of instructions do: ADD (R64, M64), or VPADDD_YMM_YMM_YMM.
bool names_operand_kinds(std::string_view text) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(split(lower, " ,_()"), [](std::string_view word) {
    return fits_any(word, "r32 r64 xmm ymm zmm m32 m64 m128 m256 m512 imm imm8 i8");
  });
}

void measure_instructions(std::span<InstructionReport> reports) {
  InstructionTimer timer;
  ProgressBar progress("Measuring");
  for (size_t i = 0; i < reports.size(); ++i) {
    reports[i].measured = timer.measure(reports[i].instruction);
    progress.update(i + 1, reports.size());
  }
}

int measurement_status(std::span<const InstructionReport> reports) {
  int status = kExitDone;
  for (const InstructionReport& report : reports) {
    if (!report.measured || report.measured->problem.empty()) continue;
    print_error(fmt::format("cannot measure {}: {}", report.text, report.measured->problem));
    status = kExitFailed;
  }
  return status;
}

class InstrCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.positionals("TEXT", words_, "An instruction, or several separated by ;");
    declare_core_flags(flags, options_, "all that have a model");
    flags.toggle("--measure", measure_, "Also measure it on this machine");
    flags.toggle("--verbose", verbose_, "With --measure, show each experiment's code and result");
    flags.toggle("--hex", options_.load.hex, "TEXT is machine code in hexadecimal");
    declare_syntax_flag(flags, options_.load);
    output_.declare(flags);
  }

  int run() override {
    if (words_.empty()) fail_usage("give an instruction, as in: portent instr 'imul rax, rbx'");
    if (verbose_ && !measure_) print_warning("--verbose has no effect without --measure");
    const Snippet code = read_code();
    for (const std::string& warning : code.warnings) print_warning(warning);
    const std::vector<const Core*> cores = cores_for(code.isa);
    std::vector<InstructionReport> reports;
    for (const Instruction& instruction : decode_all(code.isa, code.bytes)) {
      InstructionReport& report =
          reports.emplace_back(InstructionReport{print(instruction, code.syntax), instruction});
      for (const Core* core : cores)
        report.cores.push_back(
            {core,
             predict(*core, {&instruction, 1}, {.mode = Mode::Unrolled}).instructions.front()});
    }
    if (reports.empty()) fail("'{}' holds no instruction", join(words_, " "));
    if (measure_) measure_instructions(reports);
    const int status = measurement_status(reports);
    if (status != kExitDone && output_.replaces_file()) {
      fail("{} is left as it was", output_.path());
    }
    output_.write_view(
        [&](const TextStyle& style) { return instructions_text(reports, verbose_, style); },
        [&] { return instructions_json(reports, verbose_); });
    return status;
  }

 private:
  bool names_cores() const { return !options_.cpus.empty() || !options_.model.empty(); }

  Snippet read_code() const {
    const std::string text = join(words_, " ");
    const Isa named_isa =
        names_cores() ? choose_cores(options_, std::nullopt).front()->isa() : Isa::X86;
    if (options_.load.hex) {
      Snippet code{named_isa, options_.load.syntax.value_or(Syntax::Att),
                   parse_hex(text, named_isa)};
      if (looks_like_words(text, named_isa)) code.warnings.emplace_back(kWordOrderWarning);
      return code;
    }
    // "nop" and "ret" are instructions of both ISAs.
    const bool is_ambiguous = names_cores() && text.find(' ') == std::string::npos;
    try {
      return assemble_snippet(text, is_ambiguous ? std::optional(named_isa) : std::nullopt,
                              options_.load.syntax);
    } catch (const Error& error) {
      if (!names_operand_kinds(text)) throw;
      fail("{}; give real operands, as in 'add rax, [rdi]', in place of their kinds", error.what());
    }
  }

  std::vector<const Core*> cores_for(Isa isa) const {
    std::vector<const Core*> cores = names_cores() ? choose_cores(options_, isa) : modelled_cores();
    std::erase_if(cores, [&](const Core* core) { return core->isa() != isa; });
    for (const Core* core : cores) {
      if (names_cores() && !core->identity().caveat.empty()) print_warning(core->identity().caveat);
    }
    return cores;
  }

  std::vector<std::string> words_;
  AnalysisOptions options_;
  bool measure_ = false;
  bool verbose_ = false;
  OutputFlags output_;
};

const RegisterCommand<InstrCommand> kInstrCommand(
    {.name = "instr",
     .summary = "Show one instruction's uops, ports, latencies and throughput across cores",
     .example = "portent instr 'vfmadd231pd ymm0, ymm1, [rdi]'"});

}  // namespace
}  // namespace portent
