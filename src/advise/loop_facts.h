#pragma once

#include <vector>

#include "advise/quality.h"
#include "predict/addresses.h"

namespace portent {

// What an instruction is in the loop for.
enum class Job : uint8_t {
  Step,     // advances a counter or a pointer
  Control,  // a branch, a call, or the test of a counter
  Address,  // works an address out from counters and constants
  Index,    // works an address out from data
  Data,
  Idle,  // a nop or a prefetch
};

// An instruction that needs the result of another.
struct Use {
  int producer = 0;
  int consumer = 0;
  // A position in the consumer's reads, or kThroughMemory.
  int read = 0;

  static constexpr int kThroughMemory = -1;
};

struct InstructionFacts {
  Job job = Job::Data;
  // Its value follows from counters and constants alone, so the compiler can count on it.
  bool predictable = false;
  // Counters that an access steps by itself, and false dependencies, are left out.
  std::vector<Use> inputs;
  std::vector<Use> outputs;

  // For an instruction with a memory operand.
  const AccessPattern* access = nullptr;
  TracedAccess traced;
  Walk walk = Walk::Fixed;
  // Of a record whose fields the loop takes in turn, as a pixel's colours; 1 for plain elements.
  int fields = 1;
};

enum class ChainKind : uint8_t {
  Reduction,     // a sum, product or extreme whose partial results nothing else needs
  PointerChase,  // each address comes from the load before
  False,         // only the hardware takes it for a dependency
  Serial,
};

// Recurrences that share an instruction, taken together. Counters are left out.
struct DataChain {
  ChainKind kind = ChainKind::Serial;
  // Of the slowest of them.
  double cycles = 0;
  bool through_memory = false;
  // Sorted.
  std::vector<int> instructions;

  bool holds(int instruction) const;
};

// How values flow through one path of a loop.
struct LoopFacts : PredictedPath {
  explicit LoopFacts(const PredictedPath& path);

  std::vector<InstructionFacts> of;
  // Slowest first.
  std::vector<DataChain> chains;
  // A rewritten loop lands wherever the compiler puts it. So that no gain or loss comes from that,
  // it is predicted at the start of a cache line, and compared with the original at the same place.
  PredictOptions aligned_options;
  Estimate aligned;
  Estimate well_placed;

  // Where Skylake cannot cache a branch that happens to touch a boundary, a later start is tried
  // too.
  Estimate clear_of_branch_erratum(std::span<const Instruction> loop,
                                   const Estimate& at_line_start) const;

  int size() const { return static_cast<int>(code.size()); }
  const Form& form(int i) const { return *code[i].form; }
  bool is_bookkeeping(int i) const { return of[i].job <= Job::Address; }
  // It loads or stores, other than as a call or a return.
  bool moves_data(int i) const;
  // It has the same address in each iteration.
  bool stays_in_place(int i) const;
  bool branches_on_data(int i) const;
  // It loads or stores at an address that depends on data, as a gather or scatter does too.
  bool is_addressed_by_data(int i) const;
  // The instructions whose results its memory operand uses.
  std::vector<int> address_producers(int i) const;
  // What tells an access's array from the others: the address register that the loop leaves alone,
  // or else the base.
  Register array_register(int i) const;
  // The data that it works on, on this core.
  int data_bits(int i) const;
  // The instruction whose result one of its reads gets, or -1.
  int producer(int i, int read) const;

  template <typename Predicate>
  std::vector<int> where(Predicate predicate) const {
    std::vector<int> found;
    for (int i = 0; i < size(); ++i) {
      if (predicate(i)) found.push_back(i);
    }
    return found;
  }
};

// Marks everything that can be reached from `open`. `next` calls its argument for each neighbour.
template <typename Next>
std::vector<bool> reachable_from(std::vector<int> open, int size, Next next) {
  std::vector<bool> reached(size);
  while (!open.empty()) {
    const int i = open.back();
    open.pop_back();
    if (reached[i]) continue;
    reached[i] = true;
    next(i, [&](int neighbour) { open.push_back(neighbour); });
  }
  return reached;
}

// It touches no vector or floating-point register.
bool is_scalar_integer(const Instruction& instruction);
// Among the data inputs, of the read at that place in Instruction::reads; of memory for -1.
int data_position(const Instruction& instruction, int read);
// The instruction that made a value, before any copies of it.
int origin_of(const LoopFacts& facts, int i);
bool comes_by_flags(const LoopFacts& facts, const Use& use);
std::vector<Use> inputs_from_chain(const LoopFacts& facts, const DataChain& chain, int i);
// An addition, multiplication, division or square root.
bool is_arithmetic(const Form& form);
bool is_division(const Form& form);

// The steps of the constructor that have files of their own.
void classify_walks(LoopFacts& facts);
std::vector<DataChain> find_data_chains(const LoopFacts& facts);

CodeMetrics measure_code(const LoopFacts& facts);

}  // namespace portent
