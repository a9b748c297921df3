#include "measure/calibration/form_uops.h"

#include <gmock/gmock.h>

#include "measure/calibration/form_survey.h"
#include "measure/calibration/pipeline_survey.h"
#include "model/catalog.h"

namespace portent {
namespace {

// The throughput of `text` in a model whose rule for it was fitted to `cycles`.
double throughput_after_fitting(const std::string& base, const std::string& text, double cycles) {
  ModelDraft draft(find_core(base), base);
  const Instruction instruction = first_instruction_of(text);
  const Core& core = load_core(draft.text(), "before.toml");
  FormUops uops(core, core.timing(instruction));
  uops.fit_to_throughput(cycles);
  draft.add_form_rule(std::string(instruction.form->opcode_name), uops.rule_keys() + ", slots = 1");
  const Core& fitted = load_core(draft.text(), "after.toml");
  return modelled_throughput(fitted, fitted.timing(instruction));
}

TEST(FormUops, TheUnitsOfAnAccessAreCountedOnce) {
  // Timed on Zen 3, where a vector load and a vector store each hold a unit.
  EXPECT_NEAR(throughput_after_fitting("znver3", "pand mm0, [rdi]", 0.5), 0.5, 0.01);
  EXPECT_NEAR(throughput_after_fitting("znver3", "fild dword ptr [rdi]", 1.34), 1.34, 0.01);
  EXPECT_NEAR(throughput_after_fitting("znver3", "fst dword ptr [rdi]", 1), 1, 0.01);
}

TEST(FormUops, AnOlderCoreSMicrocodeIsDropped) {
  // LLVM's table has 66 uops for a division that Ice Lake makes in four, and four ALUs.
  const Core& core = find_core("llvm:icelake-server");
  FormUops uops(core, core.timing(first_instruction_of("idiv ecx")));
  uops.limit_operation(4);
  EXPECT_NEAR(uops.bound(), 1, 0.01);
}

TEST(FormSurvey, AFalseDependencyMustShowTwice) {
  const FormFindings waits = {4, 0.5, "false_dependency = true", true};
  const FormFindings plain = {4.02, 0.5};
  const Core& core = find_core("llvm:icelake-server");
  EXPECT_TRUE(
      needs_confirming(waits, core.timing(first_instruction_of("vaddpd ymm0, ymm1, ymm2"))));
  EXPECT_EQ(less_disturbed(waits, plain).correction, "");
  EXPECT_EQ(less_disturbed(plain, waits).correction, "");
}

TEST(FormUops, MicrocodeIsNarrowerThanDispatch) {
  ModelDraft draft(find_core("icelake-server"), "icelake-server");
  draft.add_form_rule("PAUSE", R"(uops = "p6", slots = 40)");
  const Core& core = load_core(draft.text(), "test.toml");
  // Four uops a cycle, after two cycles to enter it.
  EXPECT_EQ(modelled_throughput(core, core.timing(first_instruction_of("pause"))), 40.0 / 4 + 2);
}

TEST(FormUops, AnAccessThatIsTooSlowIsShortened) {
  // LLVM's table holds an address unit for three cycles.
  EXPECT_NEAR(throughput_after_fitting("llvm:znver3", "mov ax, [rdi]", 0.33), 0.33, 0.02);
}

TEST(FormUops, AChainThatATableGivesAsAHeldPortIsReleased) {
  // LLVM's table holds one of four ALUs for four cycles, which is the pace of the carry chain.
  const Core& core = find_core("llvm:znver3");
  FormUops uops(core, core.timing(first_instruction_of("adc rbx, rcx")));
  EXPECT_NEAR(uops.bound(), 1, 0.01);
  uops.pipeline_operation();
  EXPECT_NEAR(uops.bound(), 0.25, 0.01);
}

TEST(FormUops, AFormOfAnyKindTakesTheTimeThatWasMeasured) {
  for (const char* base : {"znver3", "skylake", "llvm:znver4", "llvm:icelake-server"}) {
    for (const char* text : {"add eax, ebx", "add [rdi], eax", "vdivps ymm0, ymm1, [rdi]",
                             "vmovups [rdi], ymm0", "vpextrd [rdi], xmm0, 1"}) {
      for (const double cycles : {0.5, 1.0, 3.0, 20.0}) {
        EXPECT_NEAR(throughput_after_fitting(base, text, cycles), cycles, 0.1 * cycles + 0.015)
            << text << " on " << base;
      }
    }
  }
}

}  // namespace
}  // namespace portent
