#include "measure/calibration/dispatch_survey.h"

#include "backend/decoder.h"
#include "measure/calibration/front_end_survey.h"
#include "measure/instruction/dispatch_slots.h"
#include "model/pipeline.h"

namespace portent {
namespace {

void survey_width(PipelineSurvey& survey) {
  const double width = survey.clock.remembered(
      "dispatch width", [&] { return measure_dispatch(survey.laboratory).width(); });
  survey.set_parameter("rename", "dispatch_width", width,
                       survey.base.pipeline().rename.dispatch_width);
}

// The same instructions are timed with the pair side by side, and with a NOP between them.
bool fuses_among(PipelineSurvey& survey, const std::string& filler, const std::string& first,
                 const std::string& title) {
  const std::string nop = survey.clock.slot_filler(filler) + ";";
  const auto time_with = [&](const std::string& key, const std::string& start) {
    const Recipe code = Recipe().add(start).add(nop, 8);
    return survey.clock.cycles(first + key + title, code, {"mov r11, r14"});
  };
  return time_with(" beside jz", first + "; jz 1f; 1:" + nop) <
         0.96 * time_with(" apart from jz", first + ";" + nop + "jz 1f; 1:");
}

// Short NOPs make each copy 32 bytes, so that no branch meets Skylake's JCC erratum.
bool host_fuses(PipelineSurvey& survey, const std::string& first) {
  return (!has_jcc_erratum(survey.clock) &&
          fuses_among(survey, "nop dword ptr [rax + rax + 8]", first, "")) ||
         fuses_among(survey, "nop dword ptr [rax]", first, " in 32 bytes");
}

void survey_fusion(PipelineSurvey& survey) {
  std::string fusing;
  bool disagrees = false;
  for (const std::string first :
       {"cmp r11, r13", "test r11, r11", "add r11, r14", "sub r11, r13", "and r11, r14",
        "or r11, r14", "xor r11, r13", "inc r11", "dec r11"}) {
    const std::vector<Instruction> pair =
        decode_all(Isa::X86, assemble_intel(first + "; jz 1f; 1:"));
    const std::string& mnemonic = pair[0].form->mnemonic;
    const bool fuses = host_fuses(survey, first);
    if (fuses) fusing += mnemonic + " ";
    disagrees |= survey.differs("slots of " + mnemonic + " and a branch", fuses ? 1 : 2,
                                survey.base.fuses(pair[0], pair[1]) ? 1 : 2);
  }
  // A model file knows finer rules than these.
  if (!disagrees || fusing.empty() || survey.base.identity().has_model_file) return;
  survey.draft.add_fusion(
      fmt::format("first = {{ match = \"{}\", unless = \"store\" }}, "
                  "second = \"j{{o,no,b,ae,e,ne,be,a,s,ns,p,np,l,ge,le,g}}\"",
                  fusing));
}

bool takes_one_slot(PipelineSurvey& survey, const std::string& text) {
  const auto among_nops = [&](const std::string& one) {
    const Recipe code = Recipe().add(one).add(survey.clock.slot_filler("nop dword ptr [rax]"), 7);
    return survey.clock.cycles(one + " among NOPs", code, {});
  };
  // Nine slots in place of eight take an eighth longer.
  return among_nops(text) < 1.06 * among_nops("add r12, r13");
}

// LLVM's tables for Intel count a load and the operation on it as two.
void survey_micro_fusion(PipelineSurvey& survey) {
  const std::string folded = "add r12, [r14]";
  const int modelled = survey.base_timing(folded).slots;
  if (modelled == 1 || !takes_one_slot(survey, folded)) return;
  survey.differs("slots of an operation on memory", 1, modelled);
  survey.draft.add_rule(R"(when = "memory", fold_load = true)");
}

}  // namespace

void survey_dispatch(PipelineSurvey& survey) {
  survey_width(survey);
  survey_fusion(survey);
  survey_micro_fusion(survey);
}

}  // namespace portent
