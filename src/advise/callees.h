#pragma once

#include <cstdint>
#include <string_view>

#include "advise/loop_facts.h"

namespace portent {

// Why a compiler emits a call, as far as the callee's name tells.
enum class CalleeKind : uint8_t {
  SetsErrno,           // an instruction would do, but for errno
  MissingInstruction,  // stands in for an instruction that the build's target lacks
  Atomic,              // the same, for an atomic instruction that the core may lack too
  VectorMath,          // the C library has a version for vectors
  VectorVersion,       // it is that version
  StrictMath,          // an instruction would do, but for NaNs or halfway cases
  ComplexArithmetic,   // sorts out infinities and NaNs
  Allocation,          // takes memory from the heap
  Runtime,             // any other part of the compiler's or the C library
  Other,
};

CalleeKind kind_of_callee(std::string_view name);

// GCC makes one scalar call of the two.
bool calls_sine_and_cosine(const LoopFacts& facts);

// The loop makes calls, and none that -fno-math-errno would leave.
bool calls_only_for_errno(const LoopFacts& facts);

}  // namespace portent
