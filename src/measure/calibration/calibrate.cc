#include "measure/calibration/calibrate.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "backend/host_features.h"
#include "backend/name_pattern.h"
#include "base/file.h"
#include "base/file_writer.h"
#include "base/text.h"
#include "measure/calibration/access_survey.h"
#include "measure/calibration/dispatch_survey.h"
#include "measure/calibration/form_rules.h"
#include "measure/calibration/form_survey.h"
#include "measure/calibration/form_uops.h"
#include "measure/calibration/front_end_survey.h"
#include "measure/calibration/loop_survey.h"
#include "measure/calibration/memory_survey.h"
#include "measure/calibration/port_survey.h"
#include "measure/calibration/x86_forms.h"
#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// Enough for whole cycles and port counts, and quick enough for ten thousand forms.
constexpr Effort kFormEffort = {.samples = 7, .patience = 20, .time_limit = 1};

// The fields of a form's line in the journal.
enum FormField { ProblemField, LatencyField, ThroughputField, CorrectionField, FormFields };

std::string describe_form(const Instruction& instruction) {
  const Form& form = *instruction.form;
  return fmt::format("{}{}{}{}{}{}{}{}", form.mnemonic, form.operands.empty() ? "" : " ",
                     join(form.operands, ","), instruction.has(Trait::Masked) ? " {k}" : "",
                     instruction.has(Trait::Broadcast) ? " {1toN}" : "",
                     instruction.has(Trait::ScaledIndex) ? " scaled" : "",
                     instruction.has(Trait::ThreePartAddress) ? " three-part" : "",
                     instruction.has(Trait::Locked) ? " locked" : "");
}

std::string journal_key(const Instruction& instruction) {
  return fmt::format("{} {}", instruction.form->opcode_name, describe_form(instruction));
}

std::vector<Instruction> forms_to_measure(const std::string& only) {
  std::vector<Instruction> forms = sample_x86_forms();
  const std::vector<std::string_view> patterns = split(only, " ");
  std::erase_if(forms, [&](const Instruction& one) {
    return (!patterns.empty() && !fits_any(one.form->mnemonic, only)) ||
           !std::ranges::all_of(one.form->extensions, host_has_feature);
  });
  for (const std::string_view pattern : patterns) {
    const auto fits = [&](const Instruction& one) { return fits_any(one.form->mnemonic, pattern); };
    if (std::ranges::none_of(forms, fits)) {
      fail("this processor has no instruction called {} in Intel disassembly", pattern);
    }
  }
  return forms;
}

class FormRecorder {
 public:
  FormRecorder(Laboratory& laboratory, const Core& core, Journal& journal)
      : laboratory_(laboratory), core_(core), journal_(journal), survey_(laboratory, core) {}

  // Returns false, with nothing recorded, if the form is to be measured again.
  bool record(const Instruction& instruction) {
    const std::string key = journal_key(instruction);
    Journal::Fields fields(FormFields);
    laboratory_.begin(false);
    try {
      FormFindings findings = survey_.measure(instruction);
      if (!laboratory_.quiet()) return false;
      if (const auto earlier = unconfirmed_.find(key); earlier != unconfirmed_.end()) {
        findings = less_disturbed(earlier->second, findings);
      } else if (needs_confirming(findings, core_.timing(instruction))) {
        unconfirmed_[key] = findings;
        return false;
      }
      fields = {"", number(findings.latency), number(findings.throughput), findings.correction};
    } catch (const SandboxLost&) {
      throw;
    } catch (const Error& error) {
      fields[ProblemField] = error.what();
    }
    unconfirmed_.erase(key);
    journal_.add(key, std::move(fields));
    return true;
  }

  size_t awaiting_confirmation() const { return unconfirmed_.size(); }

 private:
  static std::string number(std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : "";
  }

  Laboratory& laboratory_;
  const Core& core_;
  Journal& journal_;
  FormSurvey survey_;
  std::map<std::string, FormFindings> unconfirmed_;
};

void note_disagreements(const Core& core, const Instruction& instruction,
                        const Journal::Fields& fields, std::vector<Disagreement>& found) {
  const Timing& timing = core.timing(instruction);
  const auto check = [&](FormField field, const char* quantity, double modelled, auto agree) {
    const double measured = std::strtod(fields[field].c_str(), nullptr);
    if (fields[field].empty() || agree(measured, modelled)) return;
    found.push_back({describe_form(instruction), quantity, measured, modelled});
  };
  check(LatencyField, "latency", timing.latency, latencies_agree);
  check(ThroughputField, "throughput", modelled_throughput(core, timing),
        [&](double measured, double modelled) {
          return throughputs_agree(measured, modelled) ||
                 schedulers_explain(core, instruction, measured);
        });
  // Those of microcode are too rough to list.
  const std::string keys = fields[CorrectionField] + ",";
  for (int slots = 1; slots <= kMostDecodedUops; ++slots) {
    if (slots == timing.slots || keys.find(slots_key(slots) + ",") == std::string::npos) continue;
    found.push_back({describe_form(instruction), "slots", 1.0 * slots, 1.0 * timing.slots});
  }
  const bool waits = !timing.false_dependency;
  if (fields[CorrectionField].find(false_dependency_key(waits)) != std::string::npos) {
    const double latency = std::strtod(fields[LatencyField].c_str(), nullptr);
    found.push_back({describe_form(instruction), "false dependency", waits ? latency : 0,
                     waits ? 0.0 : timing.latency});
  }
}

// What an interrupted run found about other forms stays, for that run to resume from.
void close_journal(Journal& journal, const std::vector<Instruction>& finished) {
  std::vector<std::string> keys;
  std::ranges::transform(finished, std::back_inserter(keys), journal_key);
  journal.forget(keys);
  if (!journal.has_entry_with(FormFields)) journal.remove_file();
}

std::vector<Disagreement> survey_pipeline(PipelineSurvey survey) {
  survey_front_end(survey);
  survey_dispatch(survey);
  survey_memory(survey);
  survey_accesses(survey);
  survey_ports(survey);
  return std::move(survey.disagreements);
}

// A full calibration took minutes, and a model written by hand longer.
void keep_fuller_model(const CalibrationOptions& options) {
  if (!is_regular_file(options.path)) return;
  const std::string text = read_file(options.path);
  if (text.empty() || text.starts_with(ModelDraft::kHeadingOfFewForms)) return;
  std::string kept = options.path + ".full";
  for (int number = 2; is_regular_file(kept) && read_file(kept) != text; ++number)
    kept = fmt::format("{}.full{}", options.path, number);
  write_file(kept, text);
  std::error_code ignored;
  std::filesystem::permissions(kept, std::filesystem::status(options.path).permissions(), ignored);
  options.warn(
      fmt::format("{} now holds only these forms; what it held is in {}", options.path, kept));
}

// Before the minutes that measuring takes. The journal tries the folder.
void check_writable(const std::string& path) {
  if (std::error_code error; std::filesystem::is_directory(path, error))
    fail("cannot write {}: it is a folder", path);
  if (is_regular_file(path)) const FileWriter trial(path);
}

const Core& choose_base(const std::string& name) {
  const Core& base = name.empty() ? default_core(Isa::X86) : find_core(name);
  if (base.isa() != Isa::X86) fail_usage("{} is not an x86-64 core", base.name());
  return base;
}

}  // namespace

Calibration calibrate(const CalibrationOptions& options, const ProgressCallback& progress) {
  const Core& base = choose_base(options.base);
  check_writable(options.path);
  Calibration result = {.base = (base.identity().has_model_file ? "" : "llvm:") + base.name()};
  Stopwatch stopwatch;
  Laboratory laboratory(stopwatch, kFormEffort);
  const std::vector<Instruction> forms = forms_to_measure(to_lower(options.only));
  Journal journal(options.path + ".progress",
                  fmt::format("{} extends {}", default_core(Isa::X86).name(), result.base));
  if (!journal.warning().empty()) options.warn(journal.warning());

  ModelDraft draft(base, result.base, !options.only.empty());
  CoreClock clock(laboratory, journal);
  result.disagreements = survey_pipeline({laboratory, clock, base, draft});
  const Core& core = load_core(draft.text(), options.path);
  // A model file knows these already, and they can be told only once all forms are right.
  const bool surveys_loops = !base.identity().has_model_file && options.only.empty();
  const LoopFindings loops =
      surveys_loops ? survey_loops(clock, core.pipeline().rename) : LoopFindings();
  FormRecorder recorder(laboratory, core, journal);

  const auto recorded = [&](const Instruction& one) {
    return journal.find(journal_key(one), FormFields);
  };
  const size_t resumed = std::ranges::count_if(
      forms, [&](const Instruction& one) { return recorded(one) != nullptr; });
  size_t done = resumed;
  // The later passes take the forms that were disturbed, or are to be confirmed.
  for (int pass = 0; pass < 3; ++pass) {
    for (const Instruction& instruction : forms) {
      if (recorded(instruction) != nullptr) continue;
      progress(done + recorder.awaiting_confirmation() / 2, forms.size());
      done += recorder.record(instruction) ? 1 : 0;
    }
  }
  result.resumed_forms = resumed;
  result.disturbed_forms = forms.size() - done;

  std::vector<FormCorrection> corrections;
  for (const Instruction& instruction : forms) {
    const Journal::Fields* fields = recorded(instruction);
    if (fields == nullptr) continue;
    ++((*fields)[ProblemField].empty() ? result.measured_forms : result.unrunnable_forms);
    note_disagreements(base, instruction, *fields, result.disagreements);
    if ((*fields)[CorrectionField].empty()) continue;
    corrections.push_back({&instruction, (*fields)[CorrectionField],
                           std::strtod((*fields)[ThroughputField].c_str(), nullptr)});
  }
  set_form_rules(draft, core, corrections);
  std::ranges::copy(apply_loop_findings(loops, draft), std::back_inserter(result.disagreements));
  set_fitted_form_rules(draft, core, corrections);
  const std::string text = draft.text();
  const Core& calibrated = load_core(text, options.path);
  for (const Instruction& instruction : forms) {
    if (const Journal::Fields* fields = recorded(instruction)) {
      note_disagreements(calibrated, instruction, *fields, result.remaining);
    }
  }
  if (!options.only.empty()) keep_fuller_model(options);
  write_file(options.path, text);
  if (result.disturbed_forms == 0) close_journal(journal, forms);
  return result;
}

}  // namespace portent
