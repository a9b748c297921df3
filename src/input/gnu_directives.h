#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/source.h"

namespace portent {

// Translates the directives of ELF, Mach-O and COFF assembly into the few that matter for the bytes
// of the code. It takes source lines from .file and .loc, and leaves out debug and unwind data.
class GnuDirectives {
 public:
  explicit GnuDirectives(Source& source) : source_(source) {}

  void add(std::string_view statement);
  // Before each is added. If the text has no sections, AArch64 code after data is aligned, with its
  // labels, and so is x86 data.
  void note_label(std::string_view statement);
  void note_instruction(std::string_view statement);
  // Whether labels and data are being left out.
  bool in_ignored_section() const { return sections_.back().current && macro_depth_ == 0; }
  // In a condition or a macro's body, of which only the assembler knows whether it counts.
  bool may_be_skipped() const { return open_conditions_ > 0 || macro_depth_ > 0; }

 private:
  // Whether they are ignored.
  struct SectionPair {
    bool current = false;
    bool previous = false;
  };

  void note_data(std::string_view directive);
  bool add_section_change(const std::string& name, std::string_view operands);
  void enter_section(std::string_view directive, std::string_view operands);
  void add_file(std::string_view operands);
  void note_producer(std::string_view directive, std::string_view operands);

  Source& source_;
  std::vector<SectionPair> sections_{1};
  int macro_depth_ = 0;
  int open_conditions_ = 0;
  bool names_sections_ = false;
  bool aligns_ = false;
  bool follows_data_ = false;
  bool code_has_ended_ = false;
  bool labels_constant_ = false;
  bool producer_goes_on_ = false;
  std::optional<size_t> place_for_alignment_;
  std::string compilation_folder_;
};

}  // namespace portent
