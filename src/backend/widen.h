#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "isa/instruction.h"

// What a rewritten loop is made of. All of these may be called from any thread.
namespace portent {

enum class WorkAccess : uint8_t { None, Load, Store };

// What an instruction is to do, for any ISA.
struct Work {
  Operation operation = Operation::Other;
  bool floating_point = false;
  int element_bits = 0;
  // The width of the vector, or 0 for scalar work.
  int vector_bits = 0;
  WorkAccess access = WorkAccess::None;
  // The integers of a conversion, or the factors of a product, fit 32 bits, whatever registers it
  // names.
  bool has_narrow_integers = false;

  auto operator<=>(const Work&) const = default;
};

// An instruction that does the work, on arbitrary registers: `like` itself at that width where the
// ISA has it, and otherwise the plainest of its kind. Null if there is none. It lives as long as
// the program.
const Instruction* stand_in(const Form& like, const Work& work);

// Which of a multiply-add's data registers is added, from 0. Its memory operand counts as the last.
int addend_position(const Form& form);
// Of a vector instruction with three inputs, the one that its two-input kin lack: an addend, a
// mask, an index or a kept destination. No register if that is loaded.
std::optional<Register> third_input_of(const Instruction& instruction);

// Whether the register is read only for bits that a scalar result leaves as they were, as a bit
// scan of zero leaves all.
bool is_only_passed_through(const Instruction& instruction, size_t read);

// Whether the low bits of its integer result follow from as many low bits of its inputs.
bool carries_only_upwards(const Instruction& instruction);

// As x86's horizontal additions do, by two shuffles. They have no 512-bit forms.
bool adds_neighbouring_lanes(const Form& form);

// How many whole vectors of fields it takes records apart into, or makes them of, as `ld3` does;
// otherwise 0. Its stand-in is a shuffle with an access.
int interleaved_vectors(const Form& form);

bool is_exclusive_store(const Form& form);
// That, or a compare-and-swap: it fails if another thread has written first.
bool may_lose_race(const Form& form);

// SVE's `whilelo` and its kin turn a counter and its bound into a mask.
bool masks_by_counter(const Form& form);

// In which its packed kin works: x86 has no product of bytes.
int narrowest_lane_bits(const Form& form);

// Which of a division's named registers is the divisor, as a position in its reads.
size_t divisor_read(const Instruction& instruction);

// So that nothing waits for its old value; in words that follow a verb.
std::string_view how_to_clear_register(Isa isa);

// It is part of SME, and makes the SVE around it run in streaming mode.
bool is_matrix_extension(const Form& form);

// Its vectors are as long as the core makes them.
bool is_scalable(const Form& form);

// How many times wider the data is than the form says, on a core with such scalable vectors.
int scalable_factor(const Form& form, int scalable_vector_bits);

// In code that repeats: the legacy SSE instructions that run while the upper halves of the vector
// registers are in use, and the instructions that put them to use. In order.
std::vector<int> find_sse_avx_mix(std::span<const Instruction> code);

// A conversion, other than rounding to a whole number of the same type.
bool changes_type(const Form& form);

// Of a vector's lanes, so that it multiplies them.
bool shifts_lanes_left(const Form& form);

// x86's floor, ceil or trunc of one number; rint and nearbyint follow the control register.
bool rounds_in_fixed_direction(const Instruction& instruction);

}  // namespace portent
