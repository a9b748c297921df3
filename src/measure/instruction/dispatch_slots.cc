#include "measure/instruction/dispatch_slots.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/timing.h"

namespace portent {
namespace {

Copies as_nops(const Copies& copies) {
  Copies nops;
  for (const Recipe& part : copies.parts) nops.parts.push_back(part.as_nops());
  return nops;
}

}  // namespace

Dispatch measure_dispatch(Laboratory& laboratory) {
  // Where NOPs run this much faster than zeroing idioms, they are being fused.
  constexpr double kFusedNops = 1.4;
  // Noise must not choose between fillers that tie, since the counts differ with them.
  constexpr double kClearlyFaster = 1.03;
  const auto time_filler = [&](const char* filler) {
    return Dispatch{filler, 1 / median_of_runs([&] {
                              return laboratory.run("A filler alone", Recipe().add(filler), {});
                            })};
  };
  const Dispatch idiom = time_filler("xor r12d, r12d");
  Dispatch best = idiom;
  for (const char* nop : {"nop dword ptr [rax + 8]", "nop dword ptr [rax + rax + 8]"}) {
    const Dispatch tried = time_filler(nop);
    if (tried.rate >= kFusedNops * idiom.rate) return {idiom.filler, idiom.rate, true};
    if (tried.rate > kClearlyFaster * best.rate) best = tried;
  }
  // Zen 5's uop cache keeps up with its eight slots only while a line has at most twelve
  // instructions, which shorter NOPs barely do.
  constexpr double kWiderThanShortNopsAllow = 7.5;
  const Dispatch sparse = time_filler("nop dword ptr [rax + 256]");
  return sparse.rate > kWiderThanShortNopsAllow ? sparse : best;
}

bool stalls_decoders(Laboratory& laboratory, const Subject& subject, const Copies& copies) {
  constexpr double kSlowestUnstalled = 1.2;
  const Instruction& instruction = subject.instruction();
  if (!instruction.has(Trait::LengthChangingPrefix) || instruction.has(Trait::Locked)) return false;
  const Figure decoded =
      laboratory.run("From the decoders", copies.all(), copies.init, Arrangement::Unrolled);
  return decoded.value > kSlowestUnstalled * static_cast<double>(copies.parts.size());
}

std::optional<int> count_slots(Laboratory& laboratory, const Subject& subject, Values values,
                               double throughput, const Dispatch& dispatch) {
  // Few enough that half a slot shows.
  constexpr double kFewestCycles = 4;
  constexpr double kMostCycles = 10;
  constexpr int kMostCopies = 4;
  constexpr double kTolerance = 0.5;
  constexpr double kMostLoss = 1.08;
  const double cycles = std::max(kFewestCycles, std::ceil(1.5 * throughput) + 1);
  if (cycles > kMostCycles || needs_restoring(subject)) return std::nullopt;
  const int count = std::min(subject.most_copies(), kMostCopies);
  const Copies copies = make_copies(subject, count, values, Cut::Nothing);
  if (copies.helpers > 0) return std::nullopt;
  // In whole cycles, slots that have to be dispatched together leave no gaps.
  const double period = cycles * dispatch.width();
  // Long code loses a little in Zen 5's front end, with or without the copies.
  const std::optional<double> alone =
      time_mix(laboratory, "Whole cycles of NOPs", as_nops(copies), {dispatch.filler}, period - 1);
  if (!alone) return std::nullopt;
  const double expected = std::clamp(*alone * dispatch.width(), period, kMostLoss * period);
  for (int slots = 1; slots <= kMostDecodedUops; ++slots) {
    const std::string title = fmt::format("Whole cycles if it takes {} of their slots", slots);
    const auto time_excess = [&] {
      const auto taken = time_mix(laboratory, title, copies, {dispatch.filler}, period - slots);
      return taken.value_or(0) * dispatch.width() - expected;
    };
    // With a slot too few, Zen 5 often takes whole cycles as well, so one slow run must not decide.
    double excess = time_excess();
    for (int retry = 0; retry < 2 && excess >= kTolerance; ++retry) excess = time_excess();
    if (std::abs(excess) < kTolerance) return slots;
    if (excess < 0 || excess > 2 * dispatch.width()) break;
  }
  return std::nullopt;
}

std::optional<double> infer_slots(Laboratory& laboratory, const Subject& subject,
                                  const Copies& copies, double throughput,
                                  const Dispatch& dispatch) {
  // What keeps the x87 stack in order costs more than the NOPs that stand for it below.
  if (subject.form().encoding == Encoding::X87 && copies.helpers > 0) return std::nullopt;
  // While it drains the store buffer, an atomic instruction holds up whatever follows it.
  if (subject.instruction().has(Trait::Locked)) return std::nullopt;
  const double filler = std::ceil(1.25 * throughput * dispatch.width()) + 2;
  const auto cycles = time_mix(laboratory, "Dispatch slots", copies, {dispatch.filler}, filler);
  if (!cycles) return std::nullopt;
  // The same code with NOPs for the copies shows what the front end alone costs.
  const double alone =
      *time_mix(laboratory, "The same with NOPs", as_nops(copies), {dispatch.filler}, filler);
  const int fused_nops = dispatch.fuses_nops ? (copies.helpers + 2) / 2 : 0;
  // Two slots that cannot straddle dispatch groups leave gaps among the NOPs.
  const double dispatched = std::floor(1.1 * throughput * dispatch.width());
  return std::max(std::min(1 - fused_nops + (*cycles - alone) * dispatch.width(), dispatched), 1.0);
}

}  // namespace portent
