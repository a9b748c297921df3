#include "measure/gauges.h"

#include <gmock/gmock.h>

#include "backend/decoder.h"
#include "model/catalog.h"
#include "model/pipeline.h"
#include "predict/predict.h"

namespace portent {
namespace {

double cycles_with_window(const std::string& core, int entries, const WindowProbe& probe) {
  const Core& narrowed = load_core(
      fmt::format("version = 1\nextends = \"{}\"\n[back_end]\nreorder_buffer = {}", core, entries),
      "window.toml");
  return estimate(narrowed, decode_all(Isa::X86, probe.code), {}).cycles;
}

TEST(Gauges, TheWindowProbeOutlastsItsChainOnlyInHalfAReorderBuffer) {
  for (const std::string core :
       {"ivybridge", "haswell", "skylake", "icelake-server", "sapphirerapids"}) {
    const int entries = find_core(core).pipeline().back_end.reorder_buffer;
    const WindowProbe probe(entries);
    EXPECT_LT(cycles_with_window(core, entries, probe), 0.9 * probe.chain_cycles) << core;
    EXPECT_GT(cycles_with_window(core, entries / 2, probe), probe.chain_cycles) << core;
  }
}

// InstLatX64 has 0.09 cycles for a NOP on Zen 4, which dispatches six operations in a cycle.
TEST(Gauges, TheWidthProbeTakesASlotOnEveryCore) {
  constexpr int kCopies = 120;
  for (const std::string name : {"skylake", "znver2", "znver3", "znver4", "znver5"}) {
    const Core& core = find_core(name);
    MachineCode code(0);
    code.append(width_probes(&core).front(), kCopies);
    const Bounds bounds = estimate(core, decode_all(Isa::X86, code.bytes()), {}).bounds;
    EXPECT_NEAR(kCopies / bounds.dispatch, core.pipeline().rename.dispatch_width, 0.01) << name;
    EXPECT_LE(bounds.front_end, bounds.dispatch) << name;
  }
  EXPECT_NE(width_probes(&find_core("znver4")).front(), long_nop(3));
}

}  // namespace
}  // namespace portent
