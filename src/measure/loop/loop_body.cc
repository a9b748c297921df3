#include "measure/loop/loop_body.h"

#include <algorithm>
#include <set>

#include "backend/decoder.h"
#include "backend/host_features.h"
#include "base/error.h"
#include "isa/control.h"
#include "measure/code_habits.h"
#include "measure/loop/loop_globals.h"
#include "measure/loop/parked_integers.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

constexpr size_t kInstructionsInUnrolledBody = 192;
constexpr size_t kMostUnrolledCopies = 24;

// Direct jumps end in their opcode's last byte and a distance of one or four bytes.
size_t distance_bytes(const Instruction& jump) {
  const auto short_distance = static_cast<int8_t>(jump.encoded[jump.length - 1]);
  return jump.length < 5 || (jump.end() + short_distance == jump.target &&
                             (jump.encoded[jump.length - 2] & 0xf0) == 0x70)
             ? 1
             : 4;
}

std::optional<Condition> condition_of(const Instruction& jump) {
  const uint8_t opcode = jump.encoded[jump.length - distance_bytes(jump) - 1];
  if (opcode < 0x70 || opcode > 0x8f) return std::nullopt;
  return opcode & 0x0f;
}

Bytes jump_over(const Instruction& jump, uint8_t skipped, std::optional<Condition> condition) {
  Bytes bytes(jump.bytes().begin(), jump.bytes().end());
  const auto distance = bytes.end() - static_cast<ptrdiff_t>(distance_bytes(jump));
  std::fill(distance, bytes.end(), 0);
  *distance = skipped;
  if (condition) distance[-1] = (distance[-1] & 0xf0) | *condition;
  return bytes;
}

void require_runnable(const Instruction& instruction) {
  if (instruction.isa() != Isa::X86) fail("it is {} code", isa_name(instruction.isa()));
  const auto text = [&] { return print(instruction, Syntax::Intel); };
  if (instruction.is_call()) fail("it makes a call");
  if (instruction.flow != Flow::Next && !is_direct_branch(instruction)) {
    fail("it leaves through `{}`", text());
  }
  for (const std::string_view extension : instruction.form->extensions) {
    if (!host_has_feature(extension)) fail("this processor lacks {}, for `{}`", extension, text());
  }
  require_known_registers(instruction);
}

void find_branches(LoopBody& body, bool wraps_around) {
  std::set<uint64_t> addresses;
  for (const Instruction& instruction : body.code) addresses.insert(instruction.address);
  for (size_t position = 0; position < body.code.size(); ++position) {
    const Instruction& jump = body.code[position];
    if (!is_direct_branch(jump)) continue;
    const bool last = position + 1 == body.code.size();
    const uint64_t next = body.code[last ? 0 : position + 1].address;
    // The instructions of a marker may be left out at its target.
    const bool skips_marker = wraps_around && !addresses.contains(jump.target) &&
                              jump.target < next && (last || jump.target > jump.end());
    const bool taken =
        skips_marker || (next == jump.target && next != jump.end() && (!last || wraps_around));
    body.branches.push_back({position, condition_of(jump), taken,
                             !taken && !addresses.contains(jump.target),
                             jump.encoded[0] == kLoopOpcode, jump.encoded[0] == kJrcxzOpcode});
    body.closes_itself = last && taken;
  }
}

}  // namespace

LoopBody make_loop_body(std::span<const Instruction> path, Mode mode,
                        std::optional<int> alignment) {
  LoopBody body;
  if (path.size() > 1 && path.back().flow == Flow::Return) {
    path = path.first(path.size() - 1);
    body.notes.emplace_back("The final return was left out of the run.");
  }
  std::ranges::for_each(path, require_runnable);
  std::vector<Instruction> code(path.begin(), path.end());
  if (mode == Mode::Loop) {
    // A loop that is entered in its middle still ends in its backward branch.
    std::ranges::rotate(code, std::ranges::min_element(code, {}, &Instruction::address));
  } else {
    body.copies = static_cast<int>(
        std::clamp<size_t>(kInstructionsInUnrolledBody / code.size(), 1, kMostUnrolledCopies));
    body.notes.push_back(
        fmt::format("It ran in a loop, {} to a trip, so the uop cache may have fed it, where the "
                    "prediction assumes the decoders.",
                    body.copies == 1 ? "one copy" : fmt::format("{} copies", body.copies)));
  }
  move_globals(code);
  body.parked_integers = give_homes_to_parked_integers(code);
  for (int copy = 0; copy < body.copies; ++copy) {
    body.code.insert(body.code.end(), code.begin(), code.end());
  }
  body.alignment = alignment.value_or(code.front().unmarked_address() % memory_map::kLineBytes);
  find_branches(body, mode == Mode::Loop);
  if (body.branches.size() > memory_map::kWatchedBranches) {
    fail("it has more than {} branches", memory_map::kWatchedBranches);
  }
  return body;
}

std::vector<Instruction> with_direct_jumps(std::span<const Instruction> trip) {
  constexpr uint8_t kShortJump[] = {0xeb, 0};
  std::vector<Instruction> code(trip.begin(), trip.end());
  for (size_t position = 0; position < code.size(); ++position) {
    Instruction& jump = code[position];
    if (jump.flow != Flow::IndirectJump || jump.isa() != Isa::X86) continue;
    jump = *decode(Isa::X86, kShortJump, jump.address);
    jump.target = trip[(position + 1) % trip.size()].address;
  }
  return code;
}

void append_relocated(MachineCode& code, const Instruction& instruction) {
  code.append(is_direct_branch(instruction) ? jump_over(instruction, 0, std::nullopt)
                                            : bytes_at(instruction, code.here()));
}

void append_inner_branch(MachineCode& code, const LoopBody& body, const LoopBody::Branch& branch,
                         std::optional<Condition> condition) {
  const Instruction& jump = body.code[branch.position];
  const uint64_t place = body.alignment + jump.target - body.code.front().address;
  const uint64_t skipped = branch.taken_on_path && body.copies == 1
                               ? (place - code.here() - jump.length) % memory_map::kLineBytes
                               : 0;
  code.append(jump_over(jump, skipped, condition));
  const uint64_t target = code.here() + skipped;
  if (condition && skipped >= kWrongPathEndBytes) end_wrong_path(code);
  code.pad(target - code.here());
}

}  // namespace portent
