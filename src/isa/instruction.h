#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/inline_vector.h"
#include "isa/form.h"
#include "isa/register.h"

namespace portent {

enum class ReadRole : uint8_t {
  Data,
  Address,    // the base or index of the memory operand
  StoreData,  // goes to memory untouched
  Merge,      // the destination, read only because part of it survives
  Mask,       // a write mask or governing predicate
};

struct Read {
  Register reg;
  ReadRole role = ReadRole::Data;
  // Not named in the assembly text.
  bool implicit = false;
  // ah, bh, ch or dh.
  bool high_byte = false;
  uint16_t bits = 0;
  // Position among the uses that LLVM's scheduling tables number, or -1.
  int8_t table_index = -1;
};

enum class WriteRole : uint8_t {
  Result,
  WriteBack,     // the updated base of a pre- or post-indexed access
  StackPointer,  // the implicit step of push, pop, call and ret
};

struct Write {
  Register reg;
  WriteRole role = WriteRole::Result;
  bool implicit = false;
  bool high_byte = false;
  uint16_t bits = 0;
  // Position among the definitions that LLVM's scheduling tables number, or -1.
  int8_t table_index = -1;
};

// The memory at base + index * scale + displacement, with the registers as they are before the
// instruction. A PC-relative operand has no base, and its target as displacement.
struct MemoryAccess {
  int64_t displacement = 0;
  Register base;
  Register index;
  uint8_t scale = 1;
  bool loads = false;
  bool stores = false;
  // x86 encodes a displacement for it, even if that is 0.
  bool is_displaced = false;
  // A gather or scatter: `base` or `index` is a vector, and `bytes` is the sum over its elements.
  bool scattered = false;
  // Relative to fs or gs.
  bool thread_local_segment = false;
  uint16_t bytes = 0;
  // It moves SVE vectors, and its size is for 128 bits. Its displacement may be too.
  bool scalable = false;
  bool displaced_by_vectors = false;

  // On a core whose SVE vectors are `granules` times that long.
  int bytes_with(int granules) const { return scalable ? bytes * granules : bytes; }
  int64_t displacement_with(int granules) const {
    return displaced_by_vectors ? displacement * granules : displacement;
  }
  void displace(uint64_t distance, int granules) {
    displacement = static_cast<int64_t>(displacement_with(granules) + distance);
    displaced_by_vectors = false;
  }
};

// destination = first * first_factor + second * second_factor + constant. Describes the copies,
// extensions and steps through which addresses are followed, write-back and push included.
struct LinearUpdate {
  Register destination;
  Register first;
  Register second;
  // The loaded value stands for `second`. With no destination, the sum goes back to memory.
  bool second_is_memory = false;
  int32_t first_factor = 1;
  int32_t second_factor = 1;
  int64_t constant = 0;
  // The constant grows with SVE's vector length, and is for 128 bits.
  bool scalable = false;
  // The constant is the outcome of a comparison, as in all trips of its loop but the last.
  bool conditional = false;

  int64_t constant_with(int granules) const { return scalable ? constant * granules : constant; }
};

enum class Flow : uint8_t {
  Next,
  Jump,
  ConditionalJump,
  IndirectJump,
  Call,
  IndirectCall,
  Return,
  Trap,  // ud2, hlt, int3, brk, udf
};

// Facts about one instruction's operands or encoding that change its cost. Model files test them
// by name (docs/models.md).
enum class Trait : uint8_t {
  SameSources,           // xor eax, eax: all data inputs are one register
  SelfMove,              // mov eax, eax
  ZeroSource,            // the only input is the constant 0 or the zero register
  Indexed,               // the address has an index register
  ScaledIndex,           // ...multiplied by more than 1
  ThreePartAddress,      // base, index and displacement
  PcRelative,            //
  Masked,                // has a write mask or a governing predicate
  Broadcast,             // EVEX embedded broadcast
  Locked,                // atomic
  Repeated,              // rep prefix
  HighByte,              // names ah, bh, ch or dh
  LengthChangingPrefix,  // 66h before a 16-bit immediate
  WideImmediate,         // a 64-bit immediate
  Shifted,               // an AArch64 operand is shifted or extended
  WriteBack,             // pre- or post-indexed, as a string instruction is
  TwoConstants,          // an x86 immediate, and an address that is encoded with a displacement
};

class Traits {
 public:
  constexpr void set(Trait trait, bool on = true) {
    if (on) bits_ |= 1U << static_cast<unsigned>(trait);
  }
  constexpr bool has(Trait trait) const { return (bits_ >> static_cast<unsigned>(trait)) & 1U; }
  constexpr bool has_all(Traits other) const { return (bits_ & other.bits_) == other.bits_; }
  constexpr bool has_any(Traits other) const { return (bits_ & other.bits_) != 0; }
  constexpr uint32_t bits() const { return bits_; }

 private:
  uint32_t bits_ = 0;
};

// One decoded instruction of any ISA. It knows nothing about any core.
struct Instruction {
  const Form* form = nullptr;
  uint64_t address = 0;
  uint8_t length = 0;
  std::array<uint8_t, 15> encoded{};

  Flow flow = Flow::Next;
  Traits traits;
  // LLVM's scheduling class before a core resolves its variants.
  uint16_t table_class = 0;
  // Where a direct jump or call goes.
  // For a call through a register in a function's flow graph: the slot that it was loaded from.
  uint64_t target = 0;
  // The first immediate operand that is not part of an address or a branch target.
  std::optional<int64_t> immediate;
  // A digest of AArch64's other immediates, such as shift amounts and the ends of a bit field.
  uint32_t modifiers = 0;
  // Of a call: a bit for each of return_registers() that the callee was seen to leave alone.
  uint8_t kept_by_callee = 0;
  // The bytes that markers take in its loop, at lower addresses.
  uint16_t marker_bytes_before = 0;

  InlineVector<Read, 10> reads;
  InlineVector<Write, 8> writes;
  // Absent for lea and nop, which touch no memory. A prefetch neither loads nor stores.
  std::optional<MemoryAccess> memory;
  std::optional<LinearUpdate> linear;

  Isa isa() const { return form->isa; }
  uint64_t end() const { return address + length; }
  // Where it lies in the build without markers.
  uint64_t unmarked_address() const { return address - marker_bytes_before; }
  // Whether the access waits for it: an address, or the mask of a gather or an SVE load, which
  // says which loads to make.
  bool needs_for_access(const Read& read) const {
    return read.role == ReadRole::Address ||
           (read.role == ReadRole::Mask && memory &&
            (memory->scattered || (form->encoding == Encoding::Sve && memory->loads)));
  }
  // The constant of an `and` if it has at most 31 bits, and so gives one result at any width.
  std::optional<int64_t> short_mask() const {
    const bool masks = form->mnemonic == "and" && form->encoding == Encoding::Plain && !memory &&
                       immediate > 0 && immediate <= INT32_MAX && writes[0].bits >= 32;
    return masks ? immediate : std::nullopt;
  }
  // Its inputs are one register and cancel as integers do, as in xor and sub but not in add.
  bool cancels_inputs() const {
    const auto names = [&](const char* part) {
      return form->mnemonic.find(part) != std::string::npos;
    };
    return has(Trait::SameSources) && (names("xor") || names("eor") || names("cmp") ||
                                       (names("sub") && !form->floating_point) || names("sbb"));
  }
  bool swaps_registers() const { return form->exchanges && !memory && writes.size() == 2; }
  std::span<const uint8_t> bytes() const { return {encoded.data(), length}; }
  bool has(Trait trait) const { return traits.has(trait); }
  bool is_destination(Register reg) const { return !writes.empty() && writes[0].reg == reg; }
  bool loads() const { return memory && memory->loads; }
  bool stores() const { return memory && memory->stores; }
  bool masks_access() const { return memory && (has(Trait::Masked) || form->masks_by_vector); }
  // As push, pop, call and ret do.
  bool moves_stack() const {
    return std::ranges::count(writes, WriteRole::StackPointer, &Write::role) > 0;
  }
  bool is_call() const { return flow == Flow::Call || flow == Flow::IndirectCall; }
  // The return takes back what `linear` pushes, unless the call only fetches its own address.
  int64_t bytes_popped_by_callee() const {
    const bool returns = is_call() && (flow == Flow::IndirectCall || target != end());
    return returns && linear ? -linear->constant : 0;
  }
};

}  // namespace portent
