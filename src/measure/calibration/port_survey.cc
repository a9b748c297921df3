#include "measure/calibration/port_survey.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "measure/instruction/port_inference.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// Each blocker keeps the base's ports if there are as many as its rate shows. Otherwise it loses
// the last ones or gains some, from the widest set of its side where that has any to spare.
// Returns the integer ports.
PortMask survey_execution_ports(PipelineSurvey& survey) {
  PortMask widest[2] = {};
  for (const Blocker& blocker : blocker_candidates()) {
    const Instruction instruction = first_instruction_of(blocker.text);
    const Timing& timing = survey.base.timing(instruction);
    const auto uop = std::ranges::find(timing.uops, UopKind::Compute, &Uop::kind);
    if (blocker.kind != UopKind::Compute || uop == timing.uops.end()) continue;
    const double time = survey.clock.cycles(blocker.text);
    const int count = time > 0 ? static_cast<int>(std::lround(1 / time)) : 0;
    if (count == 0 || std::abs(count * time - 1) > 0.15) continue;

    PortMask& pool = widest[blocker.on_vector_side ? 1 : 0];
    PortMask ports = count == std::popcount(pool) ? pool : lowest_ports(uop->ports, count);
    for (PortMask spare = pool & ~ports; spare != 0 && std::popcount(ports) < count;) {
      ports |= std::bit_floor(spare);
      spare &= ~ports;
    }
    ports |= survey.draft.add_ports("Extra", count - std::popcount(ports));
    // Whatever else runs on the side's general ports runs on the new ones too.
    if (pool == 0 && ports != uop->ports) {
      survey.draft.add_rule(fmt::format("move_ports = {{ \"{}\" = \"{}\" }}",
                                        survey.draft.port_list(uop->ports),
                                        survey.draft.port_list(ports)));
    }
    pool |= ports;
    if (survey.differs(fmt::format("ports for {}", instruction.form->mnemonic), count,
                       1 / port_bound(timing.uops))) {
      survey.draft.add_rule(fmt::format("match = \"{}\", uops = \"{}\"",
                                        instruction.form->opcode_name,
                                        survey.draft.port_list(ports)));
    }
  }
  return widest[0];
}

// AMD's tables give branches a unit of their own, but one takes an ALU's turn all the same.
void survey_branch_ports(PipelineSurvey& survey, PortMask integer) {
  const std::vector<Uop>& uops = survey.base_timing("jnz .").uops;
  if (uops.empty() || integer == 0 || (uops[0].ports & ~integer) == 0) return;
  // With `dec` and `jnz` as one, these are a uop too many for the integer ports.
  const int alus = std::popcount(integer);
  const std::vector<std::string> tests(alus, "test r13, r14");
  const double trip = survey.clock.loop_cycles(join(tests, "; "));
  if (trip < 1 + 0.8 / alus) return;
  survey.differs("ports for integer operations and branches", alus,
                 std::popcount(integer | uops[0].ports));
  PortMask ports = uops[0].ports & integer;
  while (std::popcount(ports) < std::min(std::popcount(uops[0].ports), alus)) {
    ports |= std::bit_floor(integer & ~ports);
  }
  survey.draft.add_rule(fmt::format(R"(when = "branch", move_ports = {{ "{}" = "{}" }})",
                                    survey.draft.port_list(uops[0].ports),
                                    survey.draft.port_list(ports)));
}

}  // namespace

void survey_ports(PipelineSurvey& survey) {
  const PortMask integer = survey_execution_ports(survey);
  if (survey.base.identity().has_model_file) return;
  if (integer != 0) survey.draft.set_ports("rename", "integer_ports", integer);
  survey_branch_ports(survey, integer);
}

}  // namespace portent
