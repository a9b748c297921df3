#include "predict/simulation_view.h"

#include <utility>

#include "predict/simulator.h"

namespace portent {
namespace {

// In the order of StallCause.
constexpr Stall kStallNames[kStallCauses] = {
    {"front_end", "front end empty"},         {"reorder_buffer", "reorder buffer full"},
    {"scheduler", "scheduler full"},          {"load_queue", "load queue full"},
    {"store_queue", "store queue full"},      {"registers", "no free register"},
    {"dispatch_group", "dispatch group full"}};

class SimulationRecorder {
 public:
  SimulationRecorder(const Body& body, int timeline_iterations, Simulation& simulation)
      : body_(body), timeline_iterations_(timeline_iterations), simulation_(simulation) {}

  void on_stall(StallCause cause, int slots) {
    simulation_.stalls[static_cast<int>(cause)].cycles +=
        static_cast<double>(slots) / body_.pipeline.rename.dispatch_width;
  }

  void on_frozen_cycle() { ++simulation_.frozen_cycles; }
  void on_wasted_picks(int picks) { simulation_.wasted_picks += picks; }
  void on_turn_for_result() { ++simulation_.turns_for_results; }
  void on_held_load() { ++simulation_.held_loads; }
  void on_turns_without_read_port(int turns) { simulation_.turns_without_read_port += turns; }

  void on_port(int step, int port, int cycles) {
    const double each = cycles / static_cast<double>(simulation_.iterations);
    simulation_.instruction_ports[step][port] += each;
    simulation_.ports[port] += each;
    entry_.ports |= port_bit(port);
    is_microcode_turn_ = on_port_ && port_bit(port) == body_.pipeline.front_end.microcode_unit;
  }

  void on_uop(int64_t dispatched, int64_t ready, int64_t issued, int64_t done, bool uses_port) {
    // It holds up retirement, and no result.
    if (std::exchange(is_microcode_turn_, false)) return;
    const int64_t frozen = simulation_.frozen_cycles;
    if (!started_) entry_.dispatched = dispatched + frozen;
    if (!started_ || (uses_port && !on_port_)) {
      entry_.ready = ready + frozen;
      entry_.issued = issued + frozen;
    }
    entry_.executed = std::max(entry_.executed, done + frozen);
    started_ = true;
    on_port_ |= uses_port;
  }

  void on_retire(int step, int64_t cycle) {
    if (iteration_ < timeline_iterations_) {
      // A fused branch has no uop of its own, and goes with the instruction before it.
      if (!started_ && !simulation_.timeline.empty()) entry_ = simulation_.timeline.back();
      entry_.iteration = iteration_;
      entry_.instruction = step;
      entry_.retired = cycle + simulation_.frozen_cycles;
      simulation_.timeline.push_back(entry_);
    }
    entry_ = {};
    started_ = on_port_ = false;
    iteration_ += step + 1 == body_.size();
  }

 private:
  const Body& body_;
  int timeline_iterations_;
  Simulation& simulation_;
  TimelineEntry entry_;
  int iteration_ = 0;
  bool started_ = false;
  bool on_port_ = false;
  bool is_microcode_turn_ = false;
};

}  // namespace

Simulation observe_simulation(const Body& body, const SimulationPlan& plan, double front_end_cycles,
                              int iterations, int timeline_iterations) {
  Simulation simulation{.iterations = iterations,
                        .instructions = static_cast<int64_t>(iterations) * body.size()};
  simulation.ports.resize(body.core.ports().size());
  simulation.instruction_ports.assign(body.steps.size(), simulation.ports);
  simulation.stalls.assign(std::begin(kStallNames), std::end(kStallNames));

  SimulationRecorder recorder(body, timeline_iterations, simulation);
  Simulator simulator(body, plan, front_end_cycles, recorder);
  constexpr int kFewestForPace = 8;
  const int half = iterations / 2;
  double half_way = 0;
  for (int i = 0; i < iterations - half; ++i) half_way = simulator.run_iteration();
  double end = half_way;
  for (int i = 0; i < half; ++i) end = simulator.run_iteration();
  if (half >= kFewestForPace) simulation.final_pace = (end - half_way) / half;
  simulation.total_cycles = simulator.last_retirement() + 1;
  return simulation;
}

}  // namespace portent
