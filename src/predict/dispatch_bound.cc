#include "predict/dispatch_bound.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "predict/port_mask.h"
#include "predict/vector_renamer.h"

namespace portent {
namespace {

// A group of dispatch, filled in program order.
class GroupPacker {
 public:
  explicit GroupPacker(int width) : width_(width) {}

  int64_t cycle() const { return cycle_; }
  int state() const { return taken_; }

  void pass(const BodyStep& step) {
    if (taken_ > 0 && taken_ + step.room > width_) taken_ = width_;
    taken_ += step.slots;
    cycle_ += taken_ / width_;
    taken_ %= width_;
  }

 private:
  const int width_;
  int64_t cycle_ = 0;
  int taken_ = 0;
};

// Runs iterations through a stage until it is in a state in which it has been before.
template <typename Stage, typename Pass>
double cycles_in_stage(const Body& body, Stage stage, Pass pass) {
  std::vector<std::pair<decltype(stage.state()), int64_t>> seen;
  for (;;) {
    const auto same = std::ranges::find_if(
        seen, [&](const auto& earlier) { return earlier.first == stage.state(); });
    if (same != seen.end()) {
      return static_cast<double>(stage.cycle() - same->second) /
             static_cast<double>(seen.end() - same);
    }
    seen.emplace_back(stage.state(), stage.cycle());
    for (const BodyStep& step : body.steps) pass(stage, step);
  }
}

// A merge that is dispatched alone also ends the group before it.
double cycles_between_merges(const Body& body, ptrdiff_t first_merge) {
  const double width = body.pipeline.rename.dispatch_width;
  double cycles = 0;
  int slots = 0;
  for (int count = 0; count < body.size(); ++count) {
    const BodyStep& step = body.steps[(first_merge + count) % body.size()];
    if (step.merges_alone) cycles += std::ceil(std::exchange(slots, -1) / width) + 1;
    slots += step.slots;
  }
  return cycles + std::ceil(slots / width);
}

double cycles_for_groups(const Body& body) {
  const int width = body.pipeline.rename.dispatch_width;
  const auto merge = std::ranges::find(body.steps, true, &BodyStep::merges_alone);
  if (merge != body.steps.end()) return cycles_between_merges(body, merge - body.steps.begin());
  if (std::ranges::none_of(body.steps, [](const BodyStep& step) { return step.room > 1; })) {
    return static_cast<double>(body.slots) / width;
  }
  return cycles_in_stage(body, GroupPacker(width),
                         [](GroupPacker& packer, const BodyStep& step) { packer.pass(step); });
}

double cycles_for_vector_slots(const Body& body) {
  return cycles_in_stage(body, VectorRenamer(body.pipeline.rename),
                         [](VectorRenamer& renamer, const BodyStep& step) {
                           renamer.pass(step.slots, step.vector_slots(),
                                        step.instruction->form->uses_x87_registers(), 0);
                         });
}

// In a cycle in which loads return, they take their slots of the vector side whether they are one
// or two. Unless they have to, they do not return together.
double cycles_with_vector_loads(const Body& body) {
  const RenameParameters& rename = body.pipeline.rename;
  const double width = rename.vector_dispatch_width;
  int others = 0;
  int loads = 0;
  for (const BodyStep& step : body.steps) {
    const int load = step.vector_slots() > 0 && step.instruction->loads() ? 1 : 0;
    loads += load;
    others += step.vector_slots() - load;
  }
  const double with_loads_apart = (others + loads * rename.vector_load_slots) / width;
  const double with_loads_in_each = others / std::max(width - rename.vector_load_slots, 1.0);
  return std::min(with_loads_apart, with_loads_in_each);
}

double cycles_for_kinds(const Body& body, const UopGraph& graph) {
  const auto cycles_for = [&](PortMask ports, int width) {
    const auto uops = std::ranges::count_if(graph.nodes, [&](const Node& node) {
      return node.ports != 0 && is_within(node.ports, ports);
    });
    return static_cast<double>(uops) / width;
  };
  const int uop_width = body.pipeline.rename.uop_dispatch_width;
  double cycles = uop_width > 0 ? cycles_for(~PortMask{0}, uop_width) : 0;
  for (const PortLimit& limit : body.pipeline.back_end.dispatch_limits) {
    cycles = std::max(cycles, cycles_for(limit.ports, limit.count));
  }
  return cycles;
}

}  // namespace

DispatchBound bound_dispatch(const Body& body, const UopGraph& graph, double front_end_cycles) {
  DispatchBound bound{.groups = cycles_for_groups(body), .kinds = cycles_for_kinds(body, graph)};
  if (body.pipeline.rename.vector_dispatch_width == 0) return bound;
  bound.vector_slots = cycles_for_vector_slots(body);
  // A load costs more only if its data returns before it is renamed, so behind a backlog.
  constexpr double kRounding = 1e-6;
  if (bound.vector_slots > std::max(bound.groups, front_end_cycles) + kRounding) {
    bound.vector_slots_and_loads = cycles_with_vector_loads(body);
  }
  return bound;
}

}  // namespace portent
