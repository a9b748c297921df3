#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/image.h"
#include "isa/instruction.h"
#include "isa/stand_in.h"

namespace portent {

// How one instruction is shown.
struct ListingLine {
  // As the input spells it, or disassembled.
  std::string text;
  // The line of the input text; for binary input, the position in the region, from 1.
  int line = 0;
  SourceLocation source;
};

// One way through a region, in the order in which it runs. Never empty.
struct Path {
  std::vector<Instruction> code;
  // One for each of `code`; empty until add_listing().
  std::vector<ListingLine> listing;
  // Before its first instruction, if the code that leads there is known.
  std::optional<EntryValues> entry_values;
  // Those are for SVE vectors of 128 bits. These may be absent if the length makes no difference.
  std::optional<EntryValues> entry_values_at_256_bits;
};

enum class RegionKind : uint8_t { Loop, Block };

// The source lines of a region, in the file that most of it comes from. `file` may be empty.
struct SourceSpan {
  std::string file;
  int first_line = 0;
  int last_line = 0;
};

// A piece of code to predict. It knows nothing about any core.
struct Region {
  // The marker's name, the loop's label or id, or the function. Never empty.
  std::string name;
  // Demangled; empty for bare code.
  std::string function;
  // "SYMBOL:NUMBER", or "NUMBER" in bare code. Empty unless it is a loop of the function's forest.
  std::string loop_id;
  RegionKind kind = RegionKind::Block;
  // How many loops of the function's forest it lies in, itself included.
  int depth = 0;
  // Chosen by markers or by lines.
  bool marked = false;
  // The compiler also made a loop with wider vectors of the same source.
  bool has_wider_version = false;
  // From its lowest instruction to its highest.
  AddressRange range;
  SourceSpan source;

  // Longest first. Never empty.
  std::vector<Path> paths;
  uint64_t paths_left_out = 0;
  // The registers that come in with a constant of more than 32 bits.
  std::vector<Register> wide_constants;
  // What is addressed through it is then not on the stack.
  bool frame_pointer_holds_data = false;
  // What the paths call, each once, and then what only sets errno. The callees' time is left out of
  // every figure.
  std::vector<std::string> calls;
  // Where the code starts that only sets errno, and that the paths avoid.
  std::vector<uint64_t> errno_calls;
  // Sentences. Notes say what was analysed; warnings, why a figure may mislead.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

}  // namespace portent
