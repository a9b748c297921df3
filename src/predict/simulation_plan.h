#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "predict/lent_read_port.h"
#include "predict/macro_ops.h"
#include "predict/uop_graph.h"

namespace portent {

enum class StallCause : uint8_t {
  FrontEnd,
  ReorderBuffer,
  Scheduler,
  LoadQueue,
  StoreQueue,
  Registers,
  DispatchGroup,
};
constexpr int kStallCauses = 7;

// The uop graph in the form that the simulator's inner loop reads. Durations are in eighths of a
// cycle, which the simulator rounds up and down in turn.
struct SimulationPlan {
  static constexpr int kFractionBits = 3;

  struct Input {
    // How many nodes earlier the producer ran.
    uint32_t back;
    int32_t latency : 24;
    // For how long a value that would need a scarce read port stays on the bypass; otherwise 0.
    int32_t bypass_cycles : 8;
  };
  // A uop a little later in the program that can use only some of the same ports.
  struct Rival {
    PortMask ports;
    int slots_ahead;
  };
  // How a uop gets its port; see PortChoice.
  enum class Binding : uint8_t { Late, InTurn, Counted, Rotating, Dealt, BySlot, Picked, Emptiest };
  struct Operation {
    PortMask ports = 0;
    PortMask unit = 0;
    int32_t cycles = 0;
    int32_t unit_cycles = 0;
    int32_t latency = 0;
    uint32_t first_input = 0;
    uint32_t first_rival = 0;
    // For an eliminated move: how far on its executed form lies in `operations`, or 0.
    uint32_t executed_move = 0;
    // For a store's address: in how many of eight iterations it reads the rest of a word.
    uint8_t merges = 0;
    uint8_t inputs = 0;
    uint8_t general_reads = 0;
    uint8_t rivals = 0;
    // The slots that it is the first to occupy.
    uint16_t slots = 0;
    // Bit i: it counts against the core's i-th dispatch limit.
    uint16_t dispatch_limits = 0;
    // Uops whose ports overlap are of one kind, named by its lowest port.
    uint8_t kind = 0;
    Binding binding = Binding::Late;
    ReadPortRole read_port_role = ReadPortRole::None;
    // Its `unit` is one for branches, which it needs only if its scheduler has that.
    bool tests_condition = false;
    bool is_limited = false;
    // No other uop is dispatched in its cycle.
    bool is_alone = false;
    bool is_staged = false;
    // Once it has its port, it needs one cycle of that and nothing else.
    bool is_simple = false;
    bool shares_result_bus = false;
    bool is_address = false;
    bool is_load = false;
    // A store's data that waits in the scheduler of the store's address.
    bool joins_address = false;
    // It waits in its macro-op's entry, and is the last of those that do.
    bool shares_entry = false;
    bool closes_entry = false;
    bool returns_result = false;
  };
  struct Entry {
    int operations;
    int slots;
    // The instruction this many earlier must retire first, to free the buffer named by `shortage`.
    uint32_t window;
    StallCause shortage;
    // It leaves the uop queue as one uop, and is dispatched as two.
    bool unlaminates = false;
    // See BodyStep::room.
    int room = 1;
    // Those that count against the vector side's own width, if it has one.
    int vector_slots = 0;
    bool uses_x87_registers = false;
    // The cycles for which its store holds the cache's write port.
    float commit_cycles = 0;
  };

  std::vector<Entry> entries;
  // Those of the entries in turn, and then the executed forms of moves.
  std::vector<Operation> operations;
  std::vector<Input> inputs;
  std::vector<Rival> rivals;
  // One for each slot, on a core that deals whole groups to its queues.
  std::vector<MacroOp> macro_ops;
  // The work on each port if every uop chose evenly.
  std::array<float, 64> port_demand{};
  uint32_t farthest_input = 0;
  uint32_t widest_window = 0;
  bool counts_waiting_uops = false;
  bool has_pickers = false;

  std::span<const Input> inputs_of(const Operation& operation) const {
    return {inputs.data() + operation.first_input, operation.inputs};
  }
  std::span<const Rival> rivals_of(const Operation& operation) const {
    return {rivals.data() + operation.first_rival, operation.rivals};
  }
};

SimulationPlan plan_simulation(const Body& body, const MemoryBehaviour& memory,
                               const UopGraph& graph);

}  // namespace portent
