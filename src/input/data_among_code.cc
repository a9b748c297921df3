#include "input/data_among_code.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_set>

#include "backend/decoder.h"
#include "input/words.h"
#include "isa/control.h"

namespace portent {
namespace {

// Instructions that an assembler does not know are written as .byte or .inst. So are AArch64's
// jump tables, but as distances between labels.
bool may_spell_instruction(std::string_view statement) {
  return !statement.starts_with('.') ||
         (is_any_of(first_word(statement), {".byte", ".inst", ".nops"}) &&
          !contains(statement, "(.L"));
}

// A fill is code if it is of nops, or if there is no other code that it could be the data of.
bool fills_with_code(std::string_view statement, std::span<const uint8_t> bytes, Isa isa,
                     bool has_other_code) {
  if (!is_any_of(first_word(statement), {".fill", ".skip", ".space"})) return false;
  const auto first = decode(isa, bytes, 0);
  if (!first || std::ranges::all_of(first->bytes(), [](uint8_t byte) { return byte == 0; }))
    return false;
  return !has_other_code || (is_filler(*first) && first->flow != Flow::Trap);
}

class DataFinder {
 public:
  DataFinder(const Source& source, std::span<const AssembledPiece> pieces, const Image& image)
      : source_(source), image_(image) {
    for (const AssembledPiece& piece : pieces) {
      if (piece.range.size() > 0) pieces_.push_back(&piece);
      has_instructions_ |= piece.kind == AssembledPiece::Kind::Instruction;
    }
  }

  // Backwards, since bytes that lead on to code are code.
  std::vector<AddressRange> find() {
    std::vector<AddressRange> data;
    bool code_follows = false;
    for (auto end = pieces_.end(); end != pieces_.begin();) {
      auto first = end - 1;
      while (first != pieces_.begin() && !is_labelled(**first) && !is_instruction(**first) &&
             !is_instruction(*first[-1]))
        --first;
      const Run run(first, end);
      const bool stands_alone = has_instructions_ && is_in_doubt(run) &&
                                (end == pieces_.end() || is_labelled(**end)) &&
                                (first != pieces_.begin() || is_labelled(**first));
      const bool is_all_data =
          stands_alone && (is_byte_variable(run) || is_table(run, code_follows));
      for (const AssembledPiece* piece : std::views::reverse(run)) {
        const std::string_view text = text_of(*piece);
        code_follows =
            !is_data(*piece) || (!is_all_data && may_spell_instruction(text)) ||
            fills_with_code(text, image_.bytes(piece->range), image_.isa, has_instructions_);
        if (!code_follows) data.push_back(piece->range);
      }
      end = first;
    }
    std::ranges::reverse(data);
    return data;
  }

 private:
  // One instruction, or what lies between instructions and labels.
  using Run = std::span<const AssembledPiece* const>;

  std::string_view text_of(const AssembledPiece& piece) const {
    return source_.statements[piece.statement].text;
  }
  bool is_instruction(const AssembledPiece& piece) const {
    return piece.kind == AssembledPiece::Kind::Instruction ||
           source_.statements[piece.statement].is_instruction;
  }
  bool is_data(const AssembledPiece& piece) const {
    return !is_instruction(piece) && piece.kind != AssembledPiece::Kind::Padding;
  }
  bool is_labelled(const AssembledPiece& piece) const {
    return !image_.symbol_at(piece.range.begin).empty();
  }

  // Otherwise each of its directives tells what it is.
  bool is_in_doubt(Run run) const {
    const auto has = [&](std::string_view directive) {
      return std::ranges::any_of(run, [&](const AssembledPiece* piece) {
        const std::string_view text = text_of(*piece);
        return is_data(*piece) && first_word(text) == directive && may_spell_instruction(text);
      });
    };
    return has(".byte") && !has(".inst");
  }

  // Compiler Explorer hides the sections, so a variable of one byte seems to be in the code.
  bool is_byte_variable(Run run) const {
    return is_labelled(*run[0]) && first_word(text_of(*run[0])) == ".byte" &&
           std::ranges::all_of(run, [&](const AssembledPiece* piece) {
             return text_of(*piece).starts_with('.') && !contains(text_of(*piece), ",");
           });
  }

  // Hand-written code keeps masks and banners between its functions.
  bool is_table(Run run, bool code_follows) {
    constexpr uint64_t kMostSpeltBytes = 1 << 16;
    const AddressRange all{run.front()->range.begin, run.back()->range.end};
    uint64_t address = all.begin;
    for (const AssembledPiece* piece : run) {
      while (address < std::min(piece->range.end, all.begin + kMostSpeltBytes)) {
        const auto next = decode(image_.isa, image_.bytes({address, all.end}), address);
        if (!next) return !is_branched_to(all.begin);
        address = next->end();
        if (address == piece->range.end && !is_filler(*next) && !falls_through(*next)) return false;
      }
    }
    const bool leads_on = address == all.end && (is_data(*run.back()) || has_local_label(all.end));
    return !(code_follows && leads_on) && !is_branched_to(all.begin);
  }

  // What is aligned under any other label is the next function. NASM's are spelt "f.loop".
  bool has_local_label(uint64_t address) const {
    const std::string_view name = image_.symbol_at(address);
    return is_generated_label(name) || contains(name, ".");
  }

  bool is_branched_to(uint64_t address) {
    if (!branch_targets_) {
      branch_targets_.emplace();
      for (const AssembledPiece* piece : pieces_) {
        if (!is_instruction(*piece)) continue;
        const auto each = decode(image_.isa, image_.bytes(piece->range), piece->range.begin);
        if (each && (is_direct_branch(*each) || each->flow == Flow::Call))
          branch_targets_->insert(each->target);
      }
    }
    return branch_targets_->contains(address);
  }

  const Source& source_;
  const Image& image_;
  // Those that have bytes.
  std::vector<const AssembledPiece*> pieces_;
  bool has_instructions_ = false;
  std::optional<std::unordered_set<uint64_t>> branch_targets_;
};

}  // namespace

std::vector<AddressRange> find_data_among_code(const Source& source,
                                               std::span<const AssembledPiece> pieces,
                                               const Image& image) {
  return DataFinder(source, pieces, image).find();
}

}  // namespace portent
