#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/instruction.h"
#include "isa/register.h"

namespace portent {

using Bytes = std::vector<uint8_t>;

constexpr Register kRax = Register::general(0);
constexpr Register kRcx = Register::general(1);
constexpr Register kRdx = Register::general(2);
constexpr Register kRsi = Register::general(6);
constexpr Register kRdi = Register::general(7);

// x86 condition codes, numbered as in the encoding. Flipping the lowest bit gives the opposite.
using Condition = uint8_t;
constexpr Condition kNotZero = 5;
constexpr Condition kConditions = 16;
constexpr Condition opposite_of(Condition condition) { return condition ^ 1; }

constexpr uint8_t kLoopOpcode = 0xe2;
constexpr uint8_t kJrcxzOpcode = 0xe3;

// The bytes of the harness's own Intel text. Short texts are remembered.
Bytes assemble_intel(const std::string& text);

// One NOP of 1 to 15 bytes.
Bytes long_nop(int length);
// Some decoders stall on the many prefixes of longer ones.
constexpr int kLongestFastNop = 10;

// x86-64 code under construction, for a known address. Throws Error if it outgrows the code area.
class MachineCode {
 public:
  explicit MachineCode(uint64_t address) : address_(address) {}

  uint64_t address() const { return address_; }
  uint64_t here() const { return address_ + bytes_.size(); }
  const Bytes& bytes() const { return bytes_; }

  void append(std::span<const uint8_t> bytes, uint64_t copies = 1);
  // The text must not depend on its address.
  void append(const std::string& intel_text) { append(assemble_intel(intel_text)); }
  void append_integer(uint64_t value, int size);
  void pad(uint64_t length);
  // Pads so that what follows the next `ahead` bytes starts `offset` past a 64-byte boundary.
  void align(uint64_t offset, uint64_t ahead = 0);

  void set_register(Register reg, uint64_t value);
  // Both take the short encoding where it reaches, unless the long one is asked for.
  void jump(uint64_t target, bool is_long = false);
  void jump_if(Condition condition, uint64_t target, bool is_long = false);
  // `loop` or `jrcxz`, to an earlier place.
  void jump_back_by_count(uint8_t opcode, uint64_t target);
  // A short jump, or `jrcxz` if there is no condition, to a place that `land` marks later. Returns
  // what `land` needs.
  uint64_t jump_ahead_if(std::optional<Condition> condition);
  void land(uint64_t jump);
  // Decrements memory_map::kTripsLeft and, unless that gives zero, jumps with every register and
  // flag as it was.
  void count_down_and_jump(uint64_t target);
  // The same with the count in a register.
  void count_down_and_jump(Register counter, uint64_t target);

  // Clears the x87, vector and mask registers, and sets MXCSR.
  void reset_vector_state(bool flush_denormals);
  // Loads a zero into each vector and MMX register that `code` reads. On Ice Lake, a one-cycle
  // operation takes four if an input is a zero that the renamer made, as after the reset. The
  // load is of a scalar, whose upper zeros Zen does not wait for.
  void load_vector_inputs(std::span<const Instruction> code);
  // Starts timing, with all registers and flags preserved. What follows the next `ahead` bytes
  // starts `offset` past a 64-byte boundary.
  void start_clock(uint64_t offset = 0, uint64_t ahead = 0);
  // The same, but nothing that follows is fetched before the clock starts.
  void start_clock_before_fetch(uint64_t offset, uint64_t ahead = 0);
  // Ends the step, once all earlier instructions are done.
  void stop_clock();

 private:
  void jump_unless_rcx_is_zero(const std::string& before_jump, uint64_t target);
  void append_branch(uint8_t short_opcode, const Bytes& near_opcode, uint64_t target, bool is_long);

  uint64_t address_;
  Bytes bytes_;
};

// What goes between the brackets.
std::string intel_address(const MemoryAccess& memory);

}  // namespace portent
