#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "input/source.h"

namespace portent {

enum class Assembler : uint8_t { Gnu, Masm, Nasm };

struct Dialect {
  // Unset where the text does not tell.
  std::optional<Isa> isa;
  std::optional<Syntax> syntax;
  Assembler assembler = Assembler::Gnu;
  // Has directives that only GNU as, or Clang for ELF, would take.
  bool surely_gnu = false;
  // Has directives for Mach-O.
  bool is_for_apple = false;
};

// Goes by the registers and directives in the first few thousand lines, and by the ISA if the user
// named it.
Dialect recognise_dialect(std::span<const std::string_view> lines,
                          std::optional<Isa> isa = std::nullopt);

// What the options say, or else the dialect, or else the defaults.
AssemblyOptions assembly_options(const Dialect& dialect, const LoadOptions& options);

// Is given the lines of a text in turn.
class GnuComments {
 public:
  explicit GnuComments(std::span<const std::string_view> lines);

  // The first stretch of the line that is outside comments, trimmed, and cut at a string.
  std::string_view code_of(std::string_view line);

 private:
  bool any_ends_;
  bool is_open_ = false;
};

// Of either ISA.
bool names_register(std::string_view operands);

struct Semicolons {
  // Otherwise each starts a comment.
  bool separate = true;
  // As on Apple's AArch64, %% separates statements in their place.
  bool gives_way_to_percents = false;
  // Sorted. On these lines one starts a comment in any case.
  std::vector<int> lines_with_remark;
};

// Each adds the statements of `lines` to a source whose name and options are set.
struct GnuReading {
  Semicolons semicolons;
  std::span<const std::string> include_dirs;
};
void read_gnu(std::span<const std::string_view> lines, const GnuReading& reading, Source& source);
void read_masm(std::span<const std::string_view> lines, Source& source);
void read_nasm(std::span<const std::string_view> lines, Source& source);

}  // namespace portent
