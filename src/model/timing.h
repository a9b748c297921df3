#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/inline_vector.h"
#include "model/bypass.h"

namespace portent {

// Bit i stands for Core::ports()[i].
using PortMask = uint64_t;

// Where a figure comes from, from most to least trusted.
enum class Origin : uint8_t { Measured, Published, Llvm, Borrowed, Guessed };

// "measured", "published", "llvm", "borrowed" or "guessed".
std::string_view origin_name(Origin origin);

enum class UopKind : uint8_t {
  Compute,
  Load,
  StoreAddress,
  StoreData,
  // Not a uop: a unit behind a port, such as a divider, that the instruction keeps busy.
  Unit,
};

struct Uop {
  // It runs on any one of these...
  PortMask ports = 0;
  // ...and keeps it busy for this long.
  float cycles = 1;
  UopKind kind = UopKind::Compute;
};

// What an instruction does with the zeros above the lowest bits of a vector register, on a core
// whose renamer keeps track of them.
struct UpperZeros {
  // Ignored is as Kept, and it does not wait for a first source that has them.
  enum class Effect : uint8_t { Lost, Made, Kept, Ignored };
  Effect effect = Effect::Lost;
  uint8_t above = 0;
};

// Where only the first decoder is complex, more than these come from microcode.
constexpr int kMostDecodedUops = 4;

// What one instruction costs on one core.
struct Timing {
  std::vector<Uop> uops;
  // Uops as the decoders emit them, and as the renamer counts them (after un-lamination).
  uint16_t decoded_uops = 1;
  uint16_t slots = 1;
  // Those that go to the vector side; not the ones that microcode leaves empty.
  int vector_slots = 0;
  // If not 0, it starts a read of the uop cache, and takes this many more entries of that read.
  uint8_t uop_cache_padding = 0;

  // From the last input to each of Instruction::writes, without the load.
  InlineVector<float, 8> write_latency;
  // How much later than the others each of Instruction::reads is needed, as an accumulator is.
  InlineVector<float, 10> read_slack;
  // The slack holds only for a result forwarded from the same kind of accumulation, or a product.
  bool slack_needs_like_producer = false;
  // The slowest of write_latency, or the work done before a store.
  float latency = 0;
  // From the address to the loaded data; 0 without a load.
  float load_latency = 0;
  Domain domain = Domain::Any;
  // Its unit feeds itself this much sooner than it feeds instructions that have no such delay.
  float exit_delay = 0;
  // It takes this much longer if a bitwise operation wrote the flags that it reads.
  float logic_flags_delay = 0;
  // What the microcode of a long string takes to begin on whole lines.
  float bulk_start_cycles = 0;
  // A string of fewer bytes has a quick way through microcode, whatever its length.
  uint16_t short_string_bytes = 0;
  UpperZeros upper_zeros;

  // The renamer points the destination at the source's physical register.
  bool eliminated_move = false;
  // The result does not depend on the data inputs (xor eax, eax).
  bool breaks_dependency = false;
  // Waits for the old value of a destination that it overwrites.
  bool false_dependency = false;
  // The zeros that a gather leaves in its mask wait for nothing.
  bool clears_mask_apart = false;
  // Its unit cannot add the constant that the renamer has folded into an input.
  bool unfolds_inputs = false;
  // Its load can take the register of a store, on a core that renames memory.
  bool renames_load = false;
  // Only the first decoder takes it, however few its uops.
  bool complex_decoder = false;
  bool microcoded = false;
  bool micro_fused = false;
  // Bit i is set if it is the first, or the second, of the core's i-th fusible pair.
  uint32_t fuses_as_first = 0;
  uint32_t fuses_as_second = 0;

  Origin origin = Origin::Llvm;
  // The document or core that the figures come from.
  std::string_view source;

  // Uops executed (unfused).
  int executed_uops() const;
  // From the slowest input to the result, the load included.
  double total_latency() const { return load_latency + latency; }
};

}  // namespace portent
