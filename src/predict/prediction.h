#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/register.h"
#include "model/timing.h"

namespace portent {

// Instructions are named by their position in the analysed code, from 0. Figures by port are in
// the order of Core::ports(). Cycles are per iteration.

enum class Bottleneck : uint8_t { Ports, Dependencies, Dispatch, FrontEnd, Scheduling };

// "ports", "dependencies", "dispatch", "front_end" or "scheduling".
std::string_view bottleneck_key(Bottleneck bottleneck);

// The cycles that an iteration would take if only that part of the core held it back.
struct Bounds {
  double ports = 0;
  double dependencies = 0;
  double dispatch = 0;
  double front_end = 0;

  double largest() const;
};

struct Estimate {
  // The best estimate: never below a bound. Rounded to two decimals.
  double cycles = 0;
  Bottleneck bottleneck = Bottleneck::Ports;
  Bounds bounds;
};

struct InstructionCost {
  // Executed (unfused), and as the renamer counts them. A fused pair counts on its first.
  int uops = 0;
  int slots = 0;
  // From the slowest input to the result.
  double latency = 0;
  // Cycles for each of many independent copies.
  double reciprocal_throughput = 0;
  // Cycles on each port in an optimal assignment.
  std::vector<double> ports;
  Origin origin = Origin::Llvm;

  // Set on both instructions of a pair.
  bool macro_fused = false;
  bool micro_fused = false;
  // Handled by the renamer: a move, a zero idiom or a nop that needs no port.
  bool eliminated = false;
  bool microcoded = false;
  // The stack engine inserts a uop before it.
  bool stack_sync = false;
  bool on_critical_path = false;
  bool on_recurrence = false;
  // What it adds to the critical path, and to the slowest recurrence.
  double critical_path_cycles = 0;
  double recurrence_cycles = 0;
};

struct Dependency {
  int from = 0;
  int to = 0;
  // From the result of `from` to the result of `to`.
  double latency = 0;
  // How many iterations later `to` runs.
  int distance = 0;
  // What carries the value; none if it goes through memory.
  Register reg;
};

struct Recurrence {
  // latency / iterations.
  double cycles = 0;
  double latency = 0;
  int iterations = 1;
  // The part of the latency between one instruction's result and the next one's start.
  double delays = 0;
  // In program order.
  std::vector<int> instructions;
  bool through_memory = false;
  // One of its loads has to wait until a store has reached the cache.
  bool failed_forwarding = false;
};

enum class Forwarding : uint8_t {
  None,       // reads nothing that the code stored recently
  Forwarded,  // from the store buffer
  Renamed,    // the renamer hands over the stored register
  Failed,     // not within one store, so it waits until the stores reach the cache
};

// A store that ran `distance` iterations before a load.
struct EarlierStore {
  int step = 0;
  int distance = 0;
};
using EarlierStores = InlineVector<EarlierStore, 3>;

// How one instruction walks through memory.
struct AccessPattern {
  int instruction = 0;
  // Bytes from one iteration to the next, if that is a constant.
  std::optional<int64_t> stride;
  // Otherwise: the step is the same each time, but is held in a register.
  bool register_stride = false;
  // A fixed place in the stack frame.
  bool on_stack = false;
  // The share of iterations in which it crosses a cache line, given aligned bases.
  double split_share = 0;
  Forwarding forwarding = Forwarding::None;
  // The store that a load reads, and how many iterations before it ran.
  int store = -1;
  int store_distance = 0;
  // How far past that store's address it starts.
  int offset_in_store = 0;
  // The youngest of those that wrote the rest of its bytes.
  EarlierStores other_stores;
  // That store covers part of a word, whose rest the cache has to merge in before the load can run.
  bool waits_for_merge = false;
};

// One execution of one instruction, in cycles from the start.
struct TimelineEntry {
  int iteration = 0;
  int instruction = 0;
  int64_t dispatched = 0;
  int64_t ready = 0;
  int64_t issued = 0;
  int64_t executed = 0;
  int64_t retired = 0;
  PortMask ports = 0;
};

struct Stall {
  // "front_end", "reorder_buffer", "scheduler", "load_queue", "store_queue", "registers" or
  // "dispatch_group".
  std::string_view key;
  // The same for a reader: "reorder buffer full".
  std::string_view description;
  // Over the whole run; a cycle that dispatched half its width counts half.
  double cycles = 0;
};

// A run of the pipeline from empty to drained.
struct Simulation {
  int64_t iterations = 0;
  int64_t total_cycles = 0;
  // Cycles an iteration over its second half; 0 if that is too short to tell.
  double final_pace = 0;
  // Those in which execution stood still for want of read ports.
  int64_t frozen_cycles = 0;
  // Turns of an ALU that went to a uop whose inputs were not there yet.
  int64_t wasted_picks = 0;
  // And those in which it only wrote the result of another.
  int64_t turns_for_results = 0;
  // Turns of a vector pipe that went to a uop whose read port was taken.
  int64_t turns_without_read_port = 0;
  // Loads that waited for the addresses of older stores.
  int64_t held_loads = 0;
  int64_t instructions = 0;
  int64_t uops = 0;
  // Cycles an iteration on the ports that the renamer chose: [instruction][port], and their sums.
  std::vector<std::vector<double>> instruction_ports;
  std::vector<double> ports;
  std::vector<Stall> stalls;
  std::vector<TimelineEntry> timeline;
};

struct Prediction : Estimate {
  // The bottleneck in a sentence. Where `cycles` exceeds every bound, `excess` gives the cause.
  std::string explanation;
  std::string excess;
  // "uop cache", "decoders" or "loop buffer"; empty if the front end is not modelled.
  std::string_view uop_source;

  std::vector<InstructionCost> instructions;
  std::vector<double> ports;
  // The ports that set the port bound.
  PortMask busiest_ports = 0;

  double critical_path = 0;
  // Slowest first.
  std::vector<Recurrence> recurrences;
  std::vector<Dependency> dependencies;
  std::vector<AccessPattern> accesses;

  Simulation simulation;
  // What was assumed about the data and the registers, a sentence each.
  std::vector<std::string> assumptions;
};

}  // namespace portent
