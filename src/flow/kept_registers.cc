#include "flow/kept_registers.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "isa/calling_convention.h"
#include "isa/control.h"

namespace portent {
namespace {

// Of a callee and all that it calls.
constexpr uint64_t kMostCalleeBytes = 1024;

// A bit for each of `registers` that the reads or writes name.
template <typename Uses>
unsigned named_in(const Uses& uses, const ReturnRegisters& registers) {
  unsigned named = 0;
  for (const auto& use : uses) {
    const auto found = std::ranges::find(registers, use.reg);
    if (found != registers.end()) named |= 1U << (found - registers.begin());
  }
  return named;
}

bool leads_elsewhere(const Instruction& instruction) {
  constexpr std::array<std::string_view, 6> kTraps{"syscall", "sysenter", "int",
                                                   "svc",     "hvc",      "smc"};
  return instruction.flow == Flow::IndirectCall || instruction.flow == Flow::IndirectJump ||
         (instruction.form->operation == Operation::System &&
          std::ranges::count(kTraps, instruction.form->mnemonic) > 0);
}

class CallTree {
 public:
  explicit CallTree(const Image& image) : image_(image) {}

  // Returns false if no function starts there, or the tree grows too large.
  bool add(uint64_t entry) {
    // A function's cold part jumps back into it.
    if (std::ranges::any_of(functions_, [&](AddressRange each) { return each.contains(entry); }))
      return true;
    const Function* function = image_.function_at(entry);
    if (!function || function->range.begin != entry) return false;
    functions_.push_back(function->range);
    bytes_ += function->range.size();
    return bytes_ <= kMostCalleeBytes;
  }

  // Those of `wanted` that none of its functions writes.
  unsigned leaves_alone(unsigned wanted, const ReturnRegisters& registers, DecodeFunction decode) {
    for (size_t visited = 0; visited < functions_.size();) {
      const AddressRange range = functions_[visited++];
      for (uint64_t address = range.begin; address < range.end && wanted != 0;) {
        const auto next = decode(image_.isa, image_.bytes({address, range.end}), address);
        if (!next || leads_elsewhere(*next)) return 0;
        const bool jumps = next->flow == Flow::Call || is_direct_branch(*next);
        if (jumps && !range.contains(next->target) && !add(next->target)) return 0;
        wanted &= ~named_in(next->writes, registers);
        address = next->end();
      }
    }
    return wanted;
  }

 private:
  const Image& image_;
  std::vector<AddressRange> functions_;
  uint64_t bytes_ = 0;
};

}  // namespace

void mark_kept_registers(const Image& image, std::span<Instruction> path, DecodeFunction decode) {
  if (std::ranges::count(path, Flow::Call, &Instruction::flow) == 0) return;
  const ReturnRegisters registers = return_registers(image.isa);
  unsigned live = 0;
  // The first pass finds what the next iteration may read.
  for (const bool marking : {false, true}) {
    for (Instruction& each : path | std::views::reverse) {
      if (marking && each.is_call()) {
        CallTree tree(image);
        const bool is_known = live != 0 && each.flow == Flow::Call && tree.add(each.target);
        live = is_known ? tree.leaves_alone(live, registers, decode) : 0;
        each.kept_by_callee = static_cast<uint8_t>(live);
      }
      live = (live & ~named_in(each.writes, registers)) | named_in(each.reads, registers);
    }
  }
}

}  // namespace portent
