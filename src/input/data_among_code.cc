#include "input/data_among_code.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "backend/decoder.h"
#include "input/functions.h"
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

bool is_all_zeros(const Instruction& instruction) {
  return std::ranges::all_of(instruction.bytes(), [](uint8_t byte) { return byte == 0; });
}

// A fill is code if it is of nops, or if there is no other code that it could be the data of.
bool fills_with_code(std::string_view statement, std::span<const uint8_t> bytes, Isa isa,
                     bool has_other_code) {
  if (!is_any_of(first_word(statement), {".fill", ".skip", ".space"})) return false;
  const auto first = decode(isa, bytes, 0);
  if (!first || is_all_zeros(*first)) return false;
  return !has_other_code || (is_filler(*first) && first->flow != Flow::Trap);
}

constexpr uint64_t kMostSpeltBytes = 1 << 16;

// Nops behind a return do not make the code go on.
bool goes_on_after(const Instruction& instruction, bool went_on) {
  return falls_through(instruction) && (went_on || !is_filler(instruction));
}

class DataFinder {
 public:
  DataFinder(const Source& source, std::span<const AssembledPiece> pieces, const Image& image)
      : source_(source), image_(image) {
    for (const AssembledPiece& piece : pieces) {
      if (piece.range.size() > 0) pieces_.push_back(&piece);
      has_instructions_ |= piece.kind == AssembledPiece::Kind::Instruction;
    }
    for (const Function& function : image.functions) {
      function_starts_.insert(function.range.begin);
      if (function.range.size() > 0) function_ends_.insert(function.range.end);
    }
  }

  std::vector<AddressRange> find() {
    std::vector<AddressRange> data;
    // The last piece but for padding, if that is code.
    const AssembledPiece* before = nullptr;
    for (const auto& [run, kind] : runs_by_what_follows()) {
      const bool is_all_code = is_entered_as_code(run, before);
      const bool is_all_data =
          kind == Kind::Variable || (kind == Kind::Table && !runs_into(before, *run[0]));
      for (const AssembledPiece* piece : run) {
        const bool counts_as_code = is_all_code || is_code(*piece, is_all_data);
        if (!counts_as_code) data.push_back(piece->range);
        if (piece->kind != AssembledPiece::Kind::Padding) before = counts_as_code ? piece : nullptr;
      }
    }
    return data;
  }

 private:
  // One instruction, or what lies between instructions and labels.
  using Run = std::span<const AssembledPiece* const>;
  enum class Kind : uint8_t { AsItsDirectives, Variable, Table };

  // Is worked out backwards, since bytes that lead on to code are code.
  std::vector<std::pair<Run, Kind>> runs_by_what_follows() {
    std::vector<std::pair<Run, Kind>> runs;
    bool code_follows = false;
    for (auto end = pieces_.end(); end != pieces_.begin();) {
      auto first = end - 1;
      while (first != pieces_.begin() && !is_instruction(**first) && !is_instruction(*first[-1]) &&
             !is_labelled(**first))
        --first;
      const Run run(first, end);
      const bool stands_alone = has_instructions_ && is_in_doubt(run) &&
                                (end == pieces_.end() || is_labelled(**end)) &&
                                (first != pieces_.begin() || is_labelled(**first));
      const Kind kind = !stands_alone                 ? Kind::AsItsDirectives
                        : is_byte_variable(run)       ? Kind::Variable
                        : is_table(run, code_follows) ? Kind::Table
                                                      : Kind::AsItsDirectives;
      code_follows = is_code(**first, kind != Kind::AsItsDirectives);
      runs.emplace_back(run, kind);
      end = first;
    }
    std::ranges::reverse(runs);
    return runs;
  }

  bool is_code(const AssembledPiece& piece, bool is_among_data) const {
    const std::string_view text = text_of(piece);
    return !is_data(piece) || (!is_among_data && may_spell_instruction(text)) ||
           fills_with_code(text, image_.bytes(piece.range), image_.isa, has_instructions_);
  }

  // Bytes that are no whole instructions may be the start of one. A call may never return.
  bool runs_into(const AssembledPiece* code, const AssembledPiece& piece) const {
    if (code == nullptr || function_ends_.contains(code->range.end) ||
        image_.section_at(code->range.begin) != image_.section_at(piece.range.begin))
      return false;
    bool goes_on = true;
    for (AddressRange rest = code->range; rest.size() > 0 && rest.size() <= kMostSpeltBytes;) {
      const auto next = decode(image_.isa, image_.bytes(rest), rest.begin);
      if (!next) break;
      goes_on = goes_on_after(*next, goes_on) && !next->is_call();
      rest.begin = next->end();
    }
    return goes_on;
  }

  bool holds_whole_instructions(AddressRange range) const {
    const Section* section = image_.section_at(range.begin);
    if (section == nullptr || !section->executable || range.size() > kMostSpeltBytes) return false;
    while (range.size() > 0) {
      const auto next = decode(image_.isa, image_.bytes(range), range.begin);
      if (!next || is_all_zeros(*next)) return false;
      range.begin = next->end();
    }
    return true;
  }

  // Whatever its directives are, as where an instruction is written as a .long.
  bool is_entered_as_code(Run run, const AssembledPiece* before) {
    const auto holds_data = [&](const AssembledPiece* piece) { return is_data(*piece); };
    const AddressRange all{run.front()->range.begin, run.back()->range.end};
    if (std::ranges::none_of(run, holds_data) || !holds_whole_instructions(all)) return false;
    const auto* after = run.data() + run.size();
    const bool leads_on = after != pieces_.data() + pieces_.size() && is_instruction(**after) &&
                          !function_starts_.contains(all.end);
    return (leads_on && starts_function(all)) ||
           ((leads_on || is_in_doubt(run)) && runs_into(before, *run[0])) ||
           is_branched_to(all.begin);
  }

  // Otherwise it is a constant above the code.
  bool starts_function(AddressRange range) {
    const auto only = decode(image_.isa, image_.bytes(range), range.begin);
    return only && only->end() == range.end && has_own_name(image_, range.begin) &&
           !has_own_name(image_, range.end) && !references().data.contains(range.begin);
  }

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
    const AddressRange all{run.front()->range.begin, run.back()->range.end};
    uint64_t address = all.begin;
    bool goes_on = true;
    for (const AssembledPiece* piece : run) {
      // No instruction goes on in the alignment.
      if (!is_data(*piece) && address != piece->range.begin) return !is_branched_to(all.begin);
      while (address < std::min(piece->range.end, all.begin + kMostSpeltBytes)) {
        const auto next = decode(image_.isa, image_.bytes({address, all.end}), address);
        if (!next || is_all_zeros(*next)) return !is_branched_to(all.begin);
        goes_on = goes_on_after(*next, goes_on);
        address = next->end();
        if (address == all.end && is_direct_branch(*next) && all.contains(next->target))
          return false;
      }
      if (address == piece->range.end && !goes_on) return false;
    }
    const bool leads_on = address == all.end && code_follows && !function_starts_.contains(all.end);
    return !leads_on && !is_branched_to(all.begin);
  }

  struct References {
    std::unordered_set<uint64_t> branches;
    std::unordered_set<uint64_t> data;
  };

  const References& references() {
    if (references_) return *references_;
    References& found = references_.emplace();
    for (const AssembledPiece* piece : pieces_) {
      if (!is_instruction(*piece)) continue;
      const auto each = decode(image_.isa, image_.bytes(piece->range), piece->range.begin);
      if (!each) continue;
      if (is_direct_branch(*each) || each->flow == Flow::Call) found.branches.insert(each->target);
      if (each->memory && !each->memory->base) found.data.insert(each->memory->displacement);
      if (each->has(Trait::PcRelative) && each->linear) found.data.insert(each->linear->constant);
    }
    return found;
  }

  bool is_branched_to(uint64_t address) { return references().branches.contains(address); }

  const Source& source_;
  const Image& image_;
  // Those that have bytes.
  std::vector<const AssembledPiece*> pieces_;
  bool has_instructions_ = false;
  // Of those that the text declares.
  std::unordered_set<uint64_t> function_starts_;
  std::unordered_set<uint64_t> function_ends_;
  std::optional<References> references_;
};

}  // namespace

std::vector<AddressRange> find_data_among_code(const Source& source,
                                               std::span<const AssembledPiece> pieces,
                                               const Image& image) {
  return DataFinder(source, pieces, image).find();
}

}  // namespace portent
