#include "measure/calibration/uop_cache_survey.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "model/catalog.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// Zen 4 fuses NOPs, but no core fuses zeroing idioms.
std::vector<std::string> short_bodies(int dispatch_width) {
  std::vector<std::string> bodies;
  for (int uops = dispatch_width; uops < 3 * dispatch_width; ++uops) {
    bodies.push_back(join(std::vector<std::string>(uops, "xor eax, eax"), "; "));
  }
  return bodies;
}

// With the five bytes of `dec` and `jnz`, 64 bytes and 65.
std::vector<std::string> line_long_bodies() {
  const std::string first_nops = ".nops 45, 15; ";
  return {first_nops + ".nops 14, 14", first_nops + ".nops 15, 15"};
}

// Three bytes each, since Skylake cannot cache code that is denser.
double uops_in_a_cycle(CoreClock& clock, int uops) {
  const Recipe body = Recipe().add("xor r12d, r12d", uops);
  return uops / clock.loop_cycles(fmt::format("{} zeroing idioms", uops), body);
}

Design cache_of_width(int width, bool shares_tails) {
  Design design = {"front_end", {{"uop_cache_width", fmt::to_string(width)}}};
  if (shares_tails) {
    const int tail = find_core("icelake-server").pipeline().front_end.uop_cache_shared_tail;
    design.values.emplace_back("uop_cache_line_uops", fmt::to_string(width));
    design.values.emplace_back("uop_cache_shared_tail", fmt::to_string(tail));
  }
  return design;
}

// Dense code is slow there even from the cache, so the long loops cannot tell its capacity.
Design cache_of_zen5() {
  const FrontEndParameters& zen = find_core("znver5").pipeline().front_end;
  return {"front_end",
          {{"uop_cache_entry_instructions", fmt::to_string(zen.uop_cache_entry_instructions)},
           {"microcode_entry_places", fmt::to_string(zen.microcode_entry_places)},
           {"constants_per_cycle", fmt::to_string(zen.constants_per_cycle)},
           {"uop_cache_windows_per_cycle", fmt::to_string(zen.uop_cache_windows_per_cycle)},
           {"uop_cache_width", fmt::to_string(zen.uop_cache_width)},
           {"uop_cache_uops", fmt::to_string(zen.uop_cache_uops)},
           {"taken_branches", fmt::to_string(zen.taken_branches)},
           {"decoders", fmt::to_string(zen.decoders)}}};
}

// A loop that overflows the cache also loses cycles in switching to the decoders and back.
void add_capacity(const UopCacheFindings& findings, Design& design) {
  constexpr double kNoise = 0.2;
  design.values.emplace_back("uop_cache_uops", fmt::to_string(findings.held_uops));
  design.values.emplace_back(
      "decoders", fmt::to_string(std::lround(std::ceil(findings.decoded_rate - kNoise))));
}

}  // namespace

UopCacheFindings survey_uop_cache(CoreClock& clock, int dispatch_width) {
  constexpr int kLengths[] = {256, 512, 1024, 1536, 2048, 3072, 4096, 6144, 8192};
  UopCacheFindings findings = {.short_loops = time_loops(clock, short_bodies(dispatch_width)),
                               .line_long_loops = time_loops(clock, line_long_bodies())};
  for (const int uops : kLengths) {
    if (uops_in_a_cycle(clock, uops) < 0.9 * dispatch_width) {
      findings.decoded_rate = uops_in_a_cycle(clock, 2 * uops);
      break;
    }
    findings.held_uops = uops;
  }
  return findings;
}

std::vector<Disagreement> apply_uop_cache_findings(const UopCacheFindings& findings,
                                                   ModelDraft& draft) {
  const Pipeline& pipeline = load_core(draft.text(), "the calibrated model").pipeline();
  const int narrowest = pipeline.rename.dispatch_width;
  std::vector<Design> designs;
  std::vector<int> widths;
  for (const bool shares_tails : {false, true}) {
    for (int width = narrowest; width <= 2 * narrowest; ++width) {
      designs.push_back(cache_of_width(width, shares_tails));
      widths.push_back(width);
      if (pipeline.front_end.uop_cache_uops == 0) add_capacity(findings, designs.back());
    }
  }
  designs.push_back(cache_of_zen5());
  widths.push_back(find_core("znver5").pipeline().front_end.uop_cache_width);
  const std::optional<size_t> nearest = adopt_nearest(designs, findings.short_loops, draft);
  if (!nearest) return {};
  std::vector<Disagreement> found = {
      {"uop_cache_width", "", static_cast<double>(widths[*nearest]), 0}};
  const Design whole_branch = {"front_end", {{"fetches_to_end_of_branch", "true"}}};
  if (adopt_nearest({&whole_branch, 1}, findings.line_long_loops, draft))
    found.push_back({"fetches_to_end_of_branch", "", 1, 0});
  return found;
}

}  // namespace portent
