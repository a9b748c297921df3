#include "measure/expectation.h"

#include <algorithm>

#include "analysis/analyze.h"
#include "backend/decoder.h"
#include "measure/code_habits.h"
#include "model/pipeline.h"
#include "predict/predict.h"

namespace portent {
namespace {

std::optional<double> cycles_with_renamed_loads(const Core& core, std::span<const Instruction> once,
                                                double cycles_as_run) {
  if (core.pipeline().rename.renamed_loads == 0) return std::nullopt;
  const Prediction alone = predict(core, once, {.mode = Mode::Loop});
  const bool renames = std::ranges::any_of(alone.accesses, [](const AccessPattern& access) {
    return access.forwarding == Forwarding::Renamed;
  });
  return renames && cycles_as_run > 2 * alone.cycles ? std::optional(alone.cycles) : std::nullopt;
}

}  // namespace

std::optional<ExpectedCycles> expected_cycles(const Core& core, const Benchmark& benchmark,
                                              const Measurement& measurement) {
  // Enough copies that the loop around them no longer matters.
  constexpr size_t kMostBytes = 2048;
  if (benchmark.code.size() > 64 * kMostBytes) return std::nullopt;

  MachineCode copy(0);
  copy.append(benchmark.code);
  copy.pad(benchmark.padding);
  const int copies =
      std::clamp(static_cast<int>(kMostBytes / copy.bytes().size()), 1, measurement.unroll);
  MachineCode body(benchmark.alignment);
  body.append(copy.bytes(), copies);
  try {
    const std::vector<Instruction> once = decode_all(Isa::X86, benchmark.code);
    const auto branches = [](const Instruction& one) { return one.flow != Flow::Next; };
    if (std::ranges::any_of(once, branches)) return std::nullopt;
    const std::vector<Instruction> padded = decode_all(Isa::X86, copy.bytes(), benchmark.alignment);
    const int cached_uops = core.pipeline().front_end.uop_cache_uops;
    if (cached_uops > 0 && std::ssize(padded) * measurement.unroll > cached_uops) {
      return ExpectedCycles{core.name(), estimate(core, padded, {.mode = Mode::Unrolled}).cycles,
                            std::nullopt, core_warnings(core, once)};
    }
    const Register counter = unused_register(once);
    if (benchmark.baseline == Baseline::FewerTrips && counter) {
      body.append("dec " + register_name(Isa::X86, counter));
      body.jump_if(kNotZero, body.address());
    }
    const std::vector<Instruction> code = decode_all(Isa::X86, body.bytes(), body.address());
    const double cycles = estimate(core, code, {}).cycles / copies;
    return ExpectedCycles{
        core.name(), cycles,
        benchmark.unroll ? std::nullopt : cycles_with_renamed_loads(core, once, cycles),
        core_warnings(core, once)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace portent
