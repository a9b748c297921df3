#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.h"

namespace portent {

// What an instruction computes. A plain load or store, with or without extension, is a Move.
enum class Operation : uint8_t {
  Other,
  Nop,
  Move,
  Add,  // and subtract
  Logic,
  Shift,
  Compare,
  Select,  // conditional moves, blends, minimum and maximum
  Multiply,
  MultiplyAdd,
  Divide,
  SquareRoot,
  Convert,
  Shuffle,  // broadcasts, inserts and extracts too
  Address,  // lea, adr, adrp
  Branch,
  Prefetch,
  System,  // privileged, serializing, or entering the kernel
};

enum class Encoding : uint8_t { Plain, LegacySse, Vex, Evex, X87, Mmx, Neon, Sve };

// What all instructions with one mnemonic and one set of operand kinds share. Forms are made by the
// decoder and live as long as the program.
struct Form {
  // Dense, and unique among the forms of both ISAs.
  uint32_t id = 0;
  Isa isa = Isa::X86;
  // LLVM's number and name ("VADDPSYrm").
  uint32_t opcode = 0;
  std::string_view opcode_name;

  // Lower case, with the condition where there is one: "vaddps", "jne", "b.ne". x86 uses Intel's.
  std::string mnemonic;
  // Operand kinds, destination first: "ymm,ymm,m256", "r64,imm", "v.4s,v.4s,v.4s", "x,m".
  std::vector<std::string> operands;

  Operation operation = Operation::Other;
  Encoding encoding = Encoding::Plain;
  bool floating_point = false;
  // Works on more than one element. An SVE form counts as 128 bits wide here; see
  // Core::scalable_vector_bits.
  bool packed = false;
  uint16_t element_bits = 0;
  // The data it works on: 64 for addsd and for add rax, 256 for vaddps ymm.
  uint16_t data_bits = 0;
  // The products that a floating-point multiply-add sums into each element of its result; for
  // a complex product, its operations for each.
  uint8_t products = 1;
  // Its widest register operand: 128 for addsd.
  uint16_t register_bits = 0;
  // x87 registers pushed (1) or popped (-1, -2). Reads and writes name the registers as they are
  // before a pop and, for the write, after a push.
  int8_t register_stack_change = 0;
  // It swaps two whole registers, or one with memory.
  bool exchanges = false;
  // It loads from one place and stores to another, of which only one is its memory operand.
  bool copies_memory = false;
  // It faults unless its address is a multiple of the size of its access.
  bool demands_alignment = false;
  // Its stores go through write-combining buffers to memory, even if the line is in a cache.
  bool bypasses_caches = false;
  // A vector register says which elements it loads or stores, as in vmaskmovps.
  bool masks_by_vector = false;

  // The extensions it needs, by LLVM's feature names ("avx512vl", "sve2").
  std::vector<std::string_view> extensions;

  // `test` is an `and` that keeps only the flags.
  bool is_bitwise() const { return operation == Operation::Logic || mnemonic == "test"; }
  bool uses_x87_registers() const { return encoding == Encoding::X87 || encoding == Encoding::Mmx; }
  bool hints_at_waiting() const {
    return mnemonic == "pause" || mnemonic == "yield" || mnemonic == "wfe" || mnemonic == "isb";
  }
  // Of the operations that are not linear.
  bool commutes() const {
    return operation == Operation::Multiply ||
           (operation == Operation::Logic &&
            (mnemonic == "and" || mnemonic == "or" || mnemonic == "xor" || mnemonic == "orr" ||
             mnemonic == "eor"));
  }
  bool compares_by_subtracting() const { return mnemonic == "cmp"; }
};

}  // namespace portent
