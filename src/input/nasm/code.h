#pragma once

#include <span>
#include <string>
#include <string_view>

#include "input/nasm/symbols.h"
#include "input/source.h"

namespace portent {

struct NasmLine {
  int number = 0;
  // Tells the passes through a %rep apart.
  size_t serial = 0;
  std::string label;
  // With %define names replaced.
  std::string_view statement;
  std::string_view written;
  std::string_view comment;
  std::string_view scope;
  // 0 for the first section of code.
  int section = 0;
  bool default_relative = false;

  // What "$" stands for.
  std::string own_label() const;
};

// The second pass: adds the lines of the code sections, once all symbols are known.
void add_nasm_code(std::span<const NasmLine> lines, NasmSymbols& symbols, bool long_nops,
                   Source& source);

}  // namespace portent
