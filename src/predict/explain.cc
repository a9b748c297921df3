#include "predict/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"
#include "predict/port_mask.h"
#include "predict/upper_zeros.h"

namespace portent {
namespace {

std::string cycles_in_words(double cycles) {
  return fmt::format("{:g} cycle{}", static_cast<double>(std::lround(cycles * 100)) / 100,
                     cycles == 1 ? "" : "s");
}

std::string job_of_ports(const Study& study, PortMask ports) {
  const MemoryParameters& memory = study.body.pipeline.memory;
  if (ports == memory.store_commit_unit) return "writing stores to the cache";
  if (ports == memory.throttle_unit) return "the cache's reduced rate in 512-bit code";
  bool loads = false, stores = false, divides = false, computes = false;
  for (const Node& node : study.graph.nodes) {
    const bool on_port = node.ports != 0 && is_within(node.ports, ports);
    if (!on_port && (node.unit == 0 || !is_within(node.unit, ports))) continue;
    const Instruction& instruction = *study.body.steps[node.step].instruction;
    if (!on_port && instruction.has(Trait::Repeated)) return "a string instruction's microcode";
    const Operation operation = instruction.form->operation;
    const bool dividing =
        !on_port && (operation == Operation::Divide || operation == Operation::SquareRoot);
    loads |= node.kind == UopKind::Load;
    stores |= node.kind == UopKind::StoreAddress || node.kind == UopKind::StoreData;
    (dividing ? divides : computes) |= node.kind == UopKind::Compute;
  }
  if (computes) return "";
  if (divides) return "division and square root";
  return loads && stores ? "loads and stores" : loads ? "loads" : "stores";
}

std::string explain_ports(const Study& study, const Prediction& prediction) {
  const Core& core = study.body.core;
  const std::vector<std::string> names = core.port_names(prediction.busiest_ports);
  bool only_units = true;
  for_each_port(prediction.busiest_ports,
                [&](int port) { only_units &= core.ports()[port].is_unit; });
  const std::string job = job_of_ports(study, prediction.busiest_ports);
  const bool several = names.size() > 1;
  return fmt::format("{}{} {}{} {} busy for {}{}.", only_units ? "Unit" : "Port",
                     several ? "s" : "", join_as_prose(names), job.empty() ? "" : " (" + job + ")",
                     several ? "are" : "is", cycles_in_words(prediction.bounds.ports),
                     several ? " each" : "");
}

std::string explain_dependencies(const Prediction& prediction) {
  if (prediction.recurrences.empty()) return "Each iteration waits for the one before it.";
  const Recurrence& slowest = prediction.recurrences.front();
  const size_t count = slowest.instructions.size();
  return fmt::format(
      "A recurrence of {} instruction{}{} takes {}{}{}.", count, count == 1 ? "" : "s",
      slowest.failed_forwarding ? ", through a failed store forward,"
      : slowest.through_memory  ? ", through memory,"
                                : "",
      cycles_in_words(slowest.latency),
      slowest.iterations > 1 ? fmt::format(" over {} iterations", slowest.iterations) : "",
      slowest.delays >= 0.5 ? fmt::format(", with {} of delays between a result and its use",
                                          cycles_in_words(slowest.delays))
                            : "");
}

std::string explain_vector_slots(const Study& study) {
  const RenameParameters& rename = study.body.pipeline.rename;
  const DispatchBound& bound = study.dispatch;
  int slots = 0;
  bool has_x87 = false;
  for (const BodyStep& step : study.body.steps) {
    slots += step.vector_slots();
    has_x87 |= step.instruction->form->uses_x87_registers();
  }
  std::string loss;
  if (bound.vector_slots_and_loads > bound.vector_slots) {
    loss = fmt::format(", of which the loads of a cycle take {}", rename.vector_load_slots);
  } else if (bound.vector_slots * rename.vector_dispatch_width > slots + 0.01) {
    loss = has_x87 && rename.x87_slots > 0
               ? fmt::format(
                     ", but x87 and MMX code can take only the first {}, in a cycle that it begins",
                     rename.x87_slots)
               : ", and starts a new cycle where other instructions break up a run of its own";
  }
  return fmt::format("The vector side has {} slots a cycle{}, so dispatch takes {}.",
                     rename.vector_dispatch_width, loss, cycles_in_words(bound.cycles()));
}

std::string explain_dispatch(const Study& study) {
  const Body& body = study.body;
  const DispatchBound& bound = study.dispatch;
  const std::string cycles = cycles_in_words(bound.cycles());
  if (std::ranges::any_of(body.steps, &BodyStep::merges_alone)) {
    return fmt::format(
        "A register is read after its high byte was written, and the uop that merges "
        "them is dispatched alone. With that, dispatch takes {}.",
        cycles);
  }
  const int width = body.pipeline.rename.dispatch_width;
  std::string need = fmt::format("The core dispatches {} slots a cycle, and an iteration needs {}.",
                                 width, body.slots);
  if (bound.cycles() <= static_cast<double>(body.slots) / width + 0.01) return need;
  if (bound.cycles() == bound.groups) {
    return fmt::format("{} Not every instruction can go in a cycle's last slot, so that takes {}.",
                       need, cycles);
  }
  if (bound.cycles() > bound.kinds) return explain_vector_slots(study);
  return fmt::format("The core dispatches only so many uops of one kind a cycle, which takes {}.",
                     cycles);
}

std::string explain_bottleneck(const Study& study, const Prediction& prediction) {
  switch (prediction.bottleneck) {
    case Bottleneck::Ports: return explain_ports(study, prediction);
    case Bottleneck::Dependencies: return explain_dependencies(prediction);
    case Bottleneck::Dispatch: return explain_dispatch(study);
    case Bottleneck::FrontEnd:
      return fmt::format("In the front end, {} takes {}.", study.front_end.limit,
                         cycles_in_words(prediction.bounds.front_end));
    case Bottleneck::Scheduling: break;
  }
  return "No single bound is reached: the core cannot overlap the iterations well enough.";
}

bool lengthens_recurrence_with_move(const Study& study, const Prediction& prediction) {
  if (prediction.recurrences.empty() ||
      prediction.bounds.dependencies < prediction.bounds.largest()) {
    return false;
  }
  return std::ranges::any_of(prediction.recurrences.front().instructions, [&](int step) {
    const std::vector<double>& ports = prediction.simulation.instruction_ports[step];
    return study.body.steps[step].timing->eliminated_move &&
           !study.body.steps[step].move_executes && std::ranges::max(ports) > 0;
  });
}

// 0 unless uops other than plain branches need the units that test conditions.
double cycles_to_test_conditions(const Study& study) {
  const BackEndParameters& back_end = study.body.pipeline.back_end;
  int beside_alus = 0;
  int branches = 0;
  for (const SimulationPlan::Operation& operation : study.plan.operations) {
    beside_alus += operation.tests_condition;
    branches += (operation.ports & back_end.condition_ports) != 0;
  }
  if (beside_alus == 0) return 0;
  return static_cast<double>(beside_alus + branches) / std::popcount(back_end.writing_branch_ports);
}

// With little slack of its own, it cannot make up for a wait there.
bool recurrence_needs_busiest_port(const Study& study, const Prediction& prediction) {
  const Bounds& bounds = prediction.bounds;
  if (bounds.ports != bounds.largest() || 2 * bounds.dependencies <= bounds.ports ||
      prediction.recurrences.empty()) {
    return false;
  }
  const std::vector<int>& steps = prediction.recurrences.front().instructions;
  return std::ranges::any_of(study.graph.nodes, [&](const Node& node) {
    return std::has_single_bit(node.ports) && is_within(node.ports, prediction.busiest_ports) &&
           std::ranges::binary_search(steps, node.step);
  });
}

// A divider takes no other operation for several cycles.
bool recurrence_shares_divider(const Study& study, const Prediction& prediction) {
  const auto divides = [&](int step) {
    const Operation operation = study.body.steps[step].instruction->form->operation;
    return operation == Operation::Divide || operation == Operation::SquareRoot;
  };
  const Bounds& bounds = prediction.bounds;
  if (bounds.dependencies != bounds.largest() || 2 * bounds.ports <= bounds.dependencies ||
      prediction.recurrences.empty())
    return false;
  // Those of one chain never compete.
  const auto own = std::ranges::count_if(prediction.recurrences.front().instructions, divides);
  return own > 0 && std::ranges::count_if(std::views::iota(0, study.body.size()), divides) > own;
}

std::string cause_of_excess(const Study& study, const Prediction& prediction) {
  const Simulation& simulation = prediction.simulation;
  const Bounds& bounds = prediction.bounds;
  const double gap = prediction.cycles - bounds.largest();
  if (const int width = study.body.pipeline.rename.retire_width;
      width > 0 && static_cast<double>(study.body.slots) / width > bounds.largest() + gap / 2) {
    return fmt::format("the core retires only {} slot{} a cycle", width, width == 1 ? "" : "s");
  }
  if (study.delayed_cycles > std::max(study.colliding_cycles, study.steady_state.cycles)) {
    return "a result of the recurrence is a cycle late whenever a floating-point sum finishes with "
           "it";
  }
  if (study.colliding_cycles > study.steady_state.cycles) {
    return "a quick operation of the recurrence waits whenever a longer one finishes on its pipe";
  }
  if (static_cast<double>(simulation.frozen_cycles) >
      gap / 2 * static_cast<double>(simulation.iterations)) {
    return fmt::format(
        "execution stands still for a cycle whenever the uops that start read more than {} general "
        "registers",
        study.body.pipeline.back_end.general_read_ports);
  }
  if (static_cast<double>(simulation.turns_without_read_port) >
      gap / 2 * static_cast<double>(simulation.iterations)) {
    return "a third input, such as a multiply-add's addend, is read through a port by which vector "
           "values are also stored or moved out, so uops take turns at it";
  }
  if (2 * simulation.held_loads > simulation.iterations) {
    return fmt::format("a store's address comes late, and only {} loads can go ahead of it",
                       study.body.pipeline.memory.loads_past_unknown_stores);
  }
  if (recurrence_shares_divider(study, prediction))
    return "a division of the recurrence waits while another holds the divider";
  const double alus = std::popcount(study.body.pipeline.rename.integer_ports);
  if (static_cast<double>(simulation.wasted_picks + simulation.turns_for_results) >
      gap / 4 * alus * static_cast<double>(simulation.iterations)) {
    return simulation.wasted_picks >= simulation.turns_for_results
               ? "uops are picked before their inputs are there, which wastes turns of the ALUs"
               : "the results of multiplications are written in turns of the other ALUs";
  }
  if (lengthens_recurrence_with_move(study, prediction)) {
    return "a move in the recurrence is at times dispatched in the slot that cannot eliminate it";
  }
  if (const double testing = cycles_to_test_conditions(study);
      testing > bounds.largest() + gap / 2) {
    return fmt::format(
        "branches, conditional moves and sets share the units that test conditions, for {}",
        cycles_in_words(testing));
  }
  const auto busiest = std::ranges::max_element(simulation.ports);
  if (*busiest > bounds.largest() + gap / 2) {
    const bool at_issue = study.body.pipeline.back_end.port_choice == PortChoice::AtIssue;
    return fmt::format("{}, so {} is busy for {}",
                       at_issue ? "uops that have a choice take a port that others need"
                                : "uops get their ports at rename, unevenly",
                       study.body.core.ports()[busiest - simulation.ports.begin()].name,
                       cycles_in_words(std::min(*busiest, prediction.cycles)));
  }
  if (study.body.pipeline.back_end.in_order) {
    return "the core runs in order, so an instruction that waits holds up the ones behind it";
  }
  if (bounds.dependencies == bounds.largest() || recurrence_needs_busiest_port(study, prediction)) {
    return "uops of the recurrence find their port taken by older uops";
  }
  const auto stall = std::ranges::max_element(simulation.stalls, {}, &Stall::cycles);
  if (stall->key == "front_end") return "the front end delivers too slowly to make up for stalls";
  if (stall->key == "dispatch_group") return "dispatch groups close before they are full";
  return fmt::format(
      "an iteration's chain of {} keeps uops waiting, and dispatch stops ({}) while ports are idle",
      cycles_in_words(prediction.critical_path), stall->description);
}

// Only where the cache's write port then sets the pace, and two of the stores could share a line.
bool stores_at_unknown_stride(const Study& study, const Prediction& prediction) {
  const MemoryParameters& memory = study.body.pipeline.memory;
  const Bounds& bounds = prediction.bounds;
  if ((prediction.busiest_ports & memory.store_commit_unit) == 0 ||
      bounds.ports <= std::max({bounds.dependencies, bounds.dispatch, bounds.front_end}))
    return false;
  return std::ranges::any_of(prediction.accesses, [&](const AccessPattern& access) {
    const Instruction& instruction = *study.body.steps[access.instruction].instruction;
    return access.register_stride && instruction.stores() &&
           instruction.memory->bytes < memory.line_bytes;
  });
}

std::vector<std::string> list_assumptions(const Study& study, const Prediction& prediction) {
  bool loads = false, stores = false;
  for (const BodyStep& step : study.body.steps) {
    loads |= step.instruction->loads();
    stores |= step.instruction->stores();
  }
  std::vector<std::string> assumptions;
  if (loads && stores) {
    assumptions.emplace_back(
        fmt::format("A load depends on a store only where {} shows that their addresses overlap; "
                    "separate pointers, and addresses read from memory, are assumed not to alias.",
                    study.body.entry_values ? "the loop or the code before it" : "the code"));
  }
  if (std::ranges::any_of(study.body.steps,
                          [](const BodyStep& step) { return step.instruction->is_call(); })) {
    assumptions.emplace_back(
        "A callee is assumed to write no memory that is read here, and its result not to wait for "
        "its arguments.");
  }
  if (std::ranges::any_of(prediction.accesses, [&](const AccessPattern& access) {
        const auto is_masked = [&](int step) {
          return study.body.steps[step].instruction->masks_access();
        };
        return access.store >= 0 && (is_masked(access.instruction) || is_masked(access.store));
      })) {
    assumptions.emplace_back("A masked access is assumed to cover all of its vector.");
  }
  if (loads || stores) {
    const auto splits = std::ranges::count_if(
        prediction.accesses, [](const AccessPattern& access) { return access.split_share > 0; });
    assumptions.push_back(fmt::format(
        "Base addresses are assumed to be aligned to a cache line{}{}.",
        study.memory.has_unaligned_base ? ", but for those that an aligned access shows not to be"
                                        : "",
        splits == 0 ? ""
                    : fmt::format("; even so, {} of the accesses {} split at times", splits,
                                  splits == 1 ? "is" : "are")));
  }
  if (stores_at_unknown_stride(study, prediction)) {
    assumptions.emplace_back(
        "A stride in a register is assumed to lead each store to another cache line. With a "
        "shorter one, stores may be twice as fast.");
  }
  if (const Register reg = register_assumed_scalar(study.body)) {
    assumptions.push_back(fmt::format(
        "The upper part of {} is assumed to start as zeros, as scalar code leaves it. After vector "
        "code, a scalar result has to wait for that part, which can chain the iterations.",
        register_name(study.body.core.isa(), reg, 128)));
  }
  return assumptions;
}

}  // namespace

void explain(const Study& study, Prediction& prediction) {
  prediction.explanation = explain_bottleneck(study, prediction);
  if (const double gap = prediction.cycles - prediction.bounds.largest(); gap > 0.005) {
    prediction.excess = fmt::format("The {} beyond the largest bound: {}.", cycles_in_words(gap),
                                    cause_of_excess(study, prediction));
  }
  prediction.assumptions = list_assumptions(study, prediction);
}

}  // namespace portent
