#include "measure/calibration/form_rules.h"

#include <algorithm>
#include <cmath>

#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "base/text.h"
#include "measure/calibration/form_survey.h"
#include "measure/calibration/form_uops.h"
#include "model/catalog.h"
#include "predict/predict.h"

namespace portent {
namespace {

// Slower copies leave the schedulers time enough.
constexpr double kSlowestThatLosesTurns = 1.5;

bool has_idiom(const Core& core, const Instruction& instruction) {
  const std::vector<NamedRegister> named = x86_named_registers(instruction);
  if (named.size() < 2 || instruction.memory) return false;
  std::vector<Register> same;
  same.reserve(named.size());
  for (const NamedRegister& one : named) {
    same.push_back(one.reg.file() == named.back().reg.file() ? named.back().reg : one.reg);
  }
  const std::optional<Instruction> idiom = x86_rewrite(instruction, same, {});
  return idiom && core.timing(*idiom).breaks_dependency;
}

// Leaves to the base those uses of the form whose cost differs from that of the one measured.
void add_correction(ModelDraft& draft, const Core& core, const Instruction& instruction,
                    const std::string& correction) {
  const Form& form = *instruction.form;
  std::vector<std::string> unless;
  std::vector<std::string> when;
  if (has_idiom(core, instruction)) unless.emplace_back("same_sources");
  if (correction.starts_with("eliminated")) unless.emplace_back("self_move");
  if (form.encoding == Encoding::Plain && instruction.memory && !instruction.has(Trait::Locked)) {
    unless.emplace_back("locked repeated");
  }
  if (instruction.has(Trait::Locked)) when.emplace_back("locked");
  if (form.operation == Operation::Address) {
    (instruction.has(Trait::ScaledIndex) ? when : unless).emplace_back("scaled_index");
    (instruction.has(Trait::ThreePartAddress) ? when : unless).emplace_back("three_part_address");
  }
  std::string selector;
  if (!when.empty()) selector += fmt::format("when = \"{}\", ", join(when, " "));
  if (!unless.empty()) selector += fmt::format("unless = \"{}\", ", join(unless, " "));
  // One opcode stands for every condition.
  const bool conditional = fits_any(form.opcode_name, "SETCC* CMOV*");
  if (conditional) selector += fmt::format("operands = \"{}\", ", join(form.operands, ","));
  draft.add_form_rule(conditional ? form.mnemonic : std::string(form.opcode_name),
                      selector + correction);
}

// Of the copies that were timed, with and without NOPs; the quicker comes first.
std::pair<double, double> simulated_throughputs(const Core& core, const Instruction& instruction) {
  constexpr int kCopiesToNop = 3;
  const Subject subject(instruction);
  const Copies copies =
      make_copies(subject, subject.most_copies(), typical_values(subject), Cut::SharedOperands);
  Recipe dense;
  for (int round = 0; round < kCopiesToNop; ++round) dense.add(copies.all());
  const auto cycles = [&](const Recipe& code) {
    return estimate(core, decode_all(Isa::X86, code.bytes()), {}).cycles /
           static_cast<double>(kCopiesToNop * copies.parts.size());
  };
  return std::minmax({cycles(dense), cycles(copies.spaced(kCopiesToNop))});
}

// Nothing if its rule has no such unit behind other uops.
std::optional<std::string> with_slow_unit_for(double share, const FormCorrection& correction) {
  const size_t unit = correction.keys.find(" " + kSlowUnit);
  if (unit == std::string::npos || correction.throughput == 0 ||
      correction.throughput > kSlowestThatLosesTurns)
    return std::nullopt;
  const std::string held =
      share == 0 ? "" : fmt::format(" {}:{:.2f}", kSlowUnit, share * correction.throughput);
  return std::string(correction.keys).replace(unit, correction.keys.find('"', unit) - unit, held);
}

}  // namespace

void set_form_rules(ModelDraft& draft, const Core& core,
                    std::span<const FormCorrection> corrections) {
  draft.clear_form_rules();
  for (const FormCorrection& each : corrections)
    add_correction(draft, core, *each.instruction, each.keys);
}

void set_fitted_form_rules(ModelDraft& draft, const Core& core,
                           std::span<const FormCorrection> corrections) {
  constexpr double kClearlyNearer = 0.02;
  std::vector<FormCorrection> best(corrections.begin(), corrections.end());
  std::vector<std::optional<double>> least_errors(best.size());
  for (const double share : {1.0, 0.0, 0.85}) {
    std::vector<FormCorrection> trial(corrections.begin(), corrections.end());
    std::vector<size_t> changed;
    for (size_t i = 0; i < trial.size(); ++i) {
      const std::optional<std::string> keys = with_slow_unit_for(share, trial[i]);
      if (!keys) continue;
      trial[i].keys = *keys;
      changed.push_back(i);
    }
    if (changed.empty()) break;
    set_form_rules(draft, core, trial);
    const Core& tried = load_core(draft.text(), "the calibrated model");
    for (const size_t i : changed) {
      const double error = std::abs(
          simulated_throughputs(tried, *trial[i].instruction).first / trial[i].throughput - 1);
      if (least_errors[i] && error > *least_errors[i] - kClearlyNearer) continue;
      if (least_errors[i]) best[i] = trial[i];
      least_errors[i] = error;
    }
  }
  set_form_rules(draft, core, best);
}

bool schedulers_explain(const Core& core, const Instruction& instruction, double throughput) {
  if (throughput > kSlowestThatLosesTurns ||
      throughput <= modelled_throughput(core, core.timing(instruction)))
    return false;
  const auto [quicker, slower] = simulated_throughputs(core, instruction);
  return throughputs_agree(throughput, std::clamp(throughput, quicker, slower));
}

}  // namespace portent
