#include "measure/calibration/memory_survey.h"

#include <algorithm>
#include <cmath>

#include "model/pipeline.h"

namespace portent {
namespace {

double modelled_latency(const PipelineSurvey& survey, const std::string& text) {
  return survey.base_timing(text).total_latency();
}

void survey_load_latency(PipelineSurvey& survey) {
  const std::string load = "mov r13, [r14 + r13]";
  const std::string scaled = "mov r13, [r14 + 8*r13]";
  const double plain = std::round(survey.clock.cycles(load, {"mov [r14], r13"}));
  const double indexed = std::round(survey.clock.cycles(scaled, {"mov [r14], r13"}));
  const bool plain_differs = survey.differs("load latency", plain, modelled_latency(survey, load));
  if (plain_differs) {
    survey.draft.add_rule(fmt::format("unless = \"vector\", load_latency = {}", plain));
  }
  if (survey.differs("load latency with a scaled index", indexed,
                     modelled_latency(survey, scaled)) ||
      (plain_differs && indexed != plain)) {
    survey.draft.add_rule(
        fmt::format("when = \"scaled_index\", unless = \"vector\", load_latency = {}", indexed));
  }
}

// A vector load and the two moves between the register files can be timed only in two chains. So
// the load keeps the base's latency, if it can, and the moves get what is left.
void survey_transfers(PipelineSurvey& survey) {
  const std::string load = "movq xmm15, [r14 + r13]";
  const std::string back = "movq r13, xmm15";
  const std::string forth = "movq xmm15, r13";
  const double by_load = std::round(survey.clock.cycles(load + "; " + back, {"mov [r14], r13"}));
  const double by_move = std::round(survey.clock.cycles(forth + "; " + back));
  const bool load_differs =
      survey.differs("vector load and move to an integer register", by_load,
                     modelled_latency(survey, load) + modelled_latency(survey, back));
  const bool move_differs =
      survey.differs("move to a vector register and back", by_move,
                     modelled_latency(survey, forth) + modelled_latency(survey, back));
  if (!load_differs && !move_differs) return;
  const double way_back =
      std::max(std::min(by_load - modelled_latency(survey, load), by_move - 1), 1.0);
  if (by_load - way_back != modelled_latency(survey, load)) {
    survey.draft.add_rule(fmt::format("when = \"vector\", load_latency = {}", by_load - way_back));
  }
  for (const auto& [operands, latency] :
       {std::pair("r*,xmm", way_back), std::pair("xmm,r*", by_move - way_back)}) {
    survey.draft.add_rule(fmt::format(
        "match = \"{{v,}}mov{{d,q}}\", operands = \"{}\", latency = {}", operands, latency));
  }
}

// Zen forwards to an update in place sooner than to other loads. Intel replays it, and is later.
void survey_update(PipelineSurvey& survey, double forwarded) {
  const MemoryParameters& memory = survey.base.pipeline().memory;
  // No core renames a 16-bit word.
  const double trip = survey.clock.loop_cycles("add word ptr [r14], ax");
  const int latency = memory.update_forwarding_latency > 0 ? memory.update_forwarding_latency
                                                           : memory.forwarding_latency;
  if (trip > forwarded + 1.6) {
    survey.differs("cycles of an update in place", trip,
                   std::max(memory.shortest_forwarding_trip, latency + 1.0));
    survey.draft.set("memory", "shortest_forwarding_trip", fmt::format("{:.1f}", trip));
  } else if (trip < forwarded + 0.4 && trip > 3) {
    survey.set_parameter("memory", "update_forwarding_latency", trip - 1, latency);
  }
}

// With a multiplication in the chain, the data is late enough for no replay to add to its way.
void survey_forwarding(PipelineSurvey& survey) {
  const MemoryParameters& memory = survey.base.pipeline().memory;
  const auto forwarding = [&](const std::string& pair, const std::string& multiply) {
    return survey.clock.cycles(pair + "; " + multiply) - survey.clock.cycles(multiply);
  };
  // Only a core that learns the pair renames a load with another index, and these are too many.
  const double forwarded = forwarding("mov [r14], rax; mov rax, [r14 + r13]", "imul rax, rax");
  survey.set_parameter("memory", "forwarding_latency", forwarded, memory.forwarding_latency);
  survey.set_parameter("memory", "vector_forwarding_latency",
                       forwarding("movups [r14], xmm15; movups xmm15, [r14]", "mulps xmm15, xmm15"),
                       memory.vector_forwarding_latency);
  survey_update(survey, forwarded);
  // A load that is wider than the store waits for it to reach the cache, and so does the next.
  survey.set_parameter("memory", "failed_forwarding_latency",
                       survey.clock.cycles("mov [r14], eax; mov rax, [r14]"),
                       memory.failed_forwarding_latency);
  survey.set_parameter("memory", "failed_forwarding_block",
                       survey.clock.cycles("mov [r14], ecx; mov rax, [r14]"),
                       memory.failed_forwarding_block);
  // Zen 3 learns which store feeds which load, and only a few such pairs.
  const bool renames = survey.clock.loop_cycles("mov [r14], rax; mov rax, [r14]; not rax") < 3;
  survey.differs("renames_memory", renames ? 1 : 0,
                 survey.base.pipeline().rename.renames_memory ? 1 : 0);
  survey.draft.set("rename", "renames_memory", renames ? "true" : "false");
}

}  // namespace

void survey_memory(PipelineSurvey& survey) {
  survey_load_latency(survey);
  survey_transfers(survey);
  survey_forwarding(survey);
}

}  // namespace portent
