#include "measure/calibration/front_end_survey.h"

#include <algorithm>
#include <cmath>

#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// Each experiment repeats one window of the uop cache, with a branch that is not taken.
constexpr int kWindowBytes = 32;
constexpr int kHalfWindow = kWindowBytes / 2;
constexpr int kBranchBytes = 5;
const char* const kBranch = "test r14, r14; jz 1f; 1:";

// So many NOPs, of nearly one length, that fill `bytes`.
Recipe nops_filling(int bytes, int count) {
  Recipe nops;
  for (int index = 0; index < count; ++index) nops.add(long_nop((bytes + index) / count));
  return nops;
}

double cycles_with_branch_last(CoreClock& clock) {
  return clock.cycles("a branch on a boundary",
                      nops_filling(kWindowBytes - kBranchBytes, 3).add(kBranch), {});
}

// The second half of the window ends in the branch, and so the decoders get the first.
double decoded_cycles(CoreClock& clock, const std::string& key, Recipe first_half) {
  first_half.add(nops_filling(kHalfWindow - kBranchBytes, 1)).add(kBranch);
  return clock.cycles(key + ", decoded", first_half, {});
}

// The most instructions in one fetch that take no longer than two do.
int predecode_width(CoreClock& clock, double sparse_cycles) {
  constexpr int kWidest = 8;
  for (int width = 2; width < kWidest; ++width) {
    const double cycles = decoded_cycles(clock, fmt::format("{} NOPs", width + 1),
                                         nops_filling(kHalfWindow, width + 1));
    if (cycles > sparse_cycles + 0.5) return width;
  }
  return kWidest;
}

void survey_decoders(PipelineSurvey& survey) {
  const auto set = [&](const char* key, double value) {
    survey.set_parameter("front_end", key, value, 0);
  };
  const double sparse = cycles_with_branch_last(survey.clock);
  set("fetch_bytes", kWindowBytes / std::max(std::round(sparse), 1.0));
  set("predecode_width", predecode_width(survey.clock, sparse));
  const Recipe stalling = Recipe().add("cmp bx, 0x1234").add(nops_filling(kHalfWindow - 5, 1));
  set("length_changing_prefix_cycles",
      decoded_cycles(survey.clock, "a 16-bit immediate", stalling) - sparse);
}

// Only Skylake's front end has the erratum, so what cannot be timed is taken from its model.
void borrow_from_skylake(ModelDraft& draft) {
  const FrontEndParameters& skylake = find_core("skylake").pipeline().front_end;
  const auto set = [&](const char* key, auto value) {
    draft.set("front_end", key, fmt::to_string(value));
  };
  set("decoders", skylake.decoders);
  set("branch_ends_decoding", skylake.branch_ends_decoding);
  set("uop_cache_uops", skylake.uop_cache_uops);
  set("uop_cache_window_bytes", skylake.uop_cache_window_bytes);
  set("uop_cache_lookup_bytes", skylake.uop_cache_lookup_bytes);
  set("uop_cache_line_uops", skylake.uop_cache_line_uops);
  set("uop_cache_shared_tail", skylake.uop_cache_shared_tail);
  set("uop_cache_banks_by_window", skylake.uop_cache_banks_by_window);
  set("caches_whole_lines", skylake.caches_whole_lines);
}

}  // namespace

bool has_jcc_erratum(CoreClock& clock) {
  // Four slots take a cycle from the uop cache, and 32 bytes two from the decoders.
  constexpr double kClearlySlower = 1.5;
  const Recipe branch_first =
      Recipe().add(kBranch).add(nops_filling(kWindowBytes - kBranchBytes, 3));
  return cycles_with_branch_last(clock) >
         kClearlySlower * clock.cycles("a branch off the boundary", branch_first, {});
}

void survey_front_end(PipelineSurvey& survey) {
  const bool has_erratum = has_jcc_erratum(survey.clock);
  const bool modelled = survey.base.pipeline().front_end.jcc_erratum;
  if (!survey.differs("jcc_erratum", has_erratum ? 1 : 0, modelled ? 1 : 0)) return;
  survey.draft.set("front_end", "jcc_erratum", has_erratum ? "true" : "false");
  if (survey.base.identity().has_model_file) return;
  survey_decoders(survey);
  borrow_from_skylake(survey.draft);
}

}  // namespace portent
