#include "measure/loop/loop_routine.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "backend/host_features.h"
#include "measure/code_habits.h"
#include "measure/host_kinds.h"
#include "measure/loop/address_log.h"
#include "measure/loop/branch_steering.h"
#include "measure/loop/parked_integers.h"
#include "measure/memory_map.h"
#include "measure/x87_values.h"
#include "model/catalog.h"

namespace portent {
namespace {

using namespace memory_map;

// Counts the trips of a loop that uses every register.
constexpr uint64_t kSubstituteCounter = kSavedThird;
// Room for the code that ends a trial run which would go on too long.
constexpr uint64_t kGuardBytes = 64;

enum class Purpose : uint8_t { Timing, Trial, FaultingTrial };

bool reads_mask_registers(const LoopBody& body) {
  return std::ranges::any_of(body.code, [](const Instruction& instruction) {
    return std::ranges::any_of(instruction.reads, [](const Read& read) {
      return read.reg.file() == RegisterFile::Predicate;
    });
  });
}

// Where the trip count goes, and what it is turned into on the way.
TripControl trip_setting(const LoopPlan& plan) {
  if (plan.control) return *plan.control;
  return {.place = {unused_register(plan.body->code), kSubstituteCounter}, .factor = 1};
}

void fill_vector_inputs(MachineCode& code, const LoopBody& body, uint64_t word) {
  std::map<int, int> widest;
  for (const Instruction& instruction : body.code) {
    for (const Read& read : instruction.reads) {
      if (read.reg.file() != RegisterFile::Vector) continue;
      const int bits = instruction.form->packed ? std::max<int>(read.bits, 128) : 64;
      widest[read.reg.number()] = std::max(widest[read.reg.number()], bits);
    }
  }
  code.set_register(kRax, word);
  code.append(fmt::format("mov [{}], rax", kSavedFirst));
  for (const auto& [number, bits] : widest) {
    const char* mnemonic = bits > 128 ? "broadcastsd" : bits == 128 ? "movddup" : "movsd";
    code.append(fmt::format("{}{} {}, qword ptr [{}]", host_has_feature("avx") ? "v" : "", mnemonic,
                            register_name(Isa::X86, Register::vector(number), std::max(bits, 128)),
                            kSavedFirst));
  }
}

// Zen 5 lets 512-bit work reach its full rate only over some thousand cycles, and forgets that in a
// pause as long as the harness's. The registers stay zero.
void warm_up_wide_pipes(MachineCode& code, const LoopBody& body) {
  constexpr uint64_t kTrips = 1000;
  const auto is_wide = [](const Instruction& each) {
    return each.form->register_bits == 512 ||
           (each.loads() && each.memory->bytes == 64 && each.form->packed);
  };
  if (std::ranges::none_of(body.code, is_wide) || !is_like_zen5(host_core(Isa::X86))) return;
  code.set_register(kRcx, kTrips);
  const uint64_t top = code.here();
  code.append(assemble_intel("vmulps zmm31, zmm30, zmm30; vaddps zmm29, zmm30, zmm30"), 2);
  code.append("dec ecx");
  code.jump_if(kNotZero, top);
}

void set_up_loop(MachineCode& code, const LoopPlan& plan) {
  code.reset_vector_state(true);
  warm_up_wide_pipes(code, *plan.body);
  code.load_vector_inputs(plan.body->code);
  if (plan.layout.vector_word != 0) fill_vector_inputs(code, *plan.body, plan.layout.vector_word);
  if (std::ranges::any_of(plan.body->code, is_x87)) {
    fill_x87_stack(code, plan.body->code, plan.layout.x87_zeros);
  }
  if (reads_mask_registers(*plan.body)) {
    for (int mask = 0; mask < 8; ++mask) {
      code.append(
          fmt::format("kxnor{} k{}, k0, k0", host_has_feature("avx512bw") ? 'q' : 'w', mask));
    }
  }
  for (const uint64_t address : plan.variables) {
    code.set_register(kRcx, address);
    code.set_register(kRax, plan.layout.word_at(address));
    code.append("mov [rcx], rax");
  }
  const TripControl setting = trip_setting(plan);
  code.set_register(kRax, setting.factor);
  code.set_register(kRdx, setting.base);
  code.set_register(kRcx, setting.place.reg ? kSavedFirst : setting.place.address);
  code.append(fmt::format("imul rax, [{}]; add rax, rdx; mov [rcx], {}", kArgument,
                          register_name(Isa::X86, kRax, 8 * setting.place.bytes)));
  load_parked_integers(code, plan.body->parked_integers);
  for (int number = 0; number < 16; ++number) {
    code.set_register(Register::general(number), plan.layout.registers[number]);
  }
  if (setting.place.reg) {
    code.append(
        fmt::format("mov {}, [{}]", register_name(Isa::X86, setting.place.reg), kSavedFirst));
  }
}

// A comparison of registers that only the loop's closing branch looks at goes with that branch.
size_t instructions_to_keep(const LoopPlan& plan) {
  const LoopBody& body = *plan.body;
  if (!body.closes_itself) return body.code.size();
  const size_t kept = body.code.size() - 1;
  if (plan.control || kept == 0 || !body.branches.back().condition) return kept;
  const Instruction& last = body.code[kept - 1];
  const bool compares = last.form->mnemonic == "cmp" || last.form->mnemonic == "test";
  return compares && !last.memory ? kept - 1 : kept;
}

// A substitute exit test may be longer than the loop's own, and must not make it cross another
// line.
uint64_t alignment_for(const LoopPlan& plan) {
  constexpr uint64_t kDecrementBytes = 3;
  const LoopBody& body = *plan.body;
  const auto is_taken = [](const LoopBody::Branch& branch) { return branch.taken_on_path; };
  if (plan.control || !body.closes_itself || std::ranges::count_if(body.branches, is_taken) > 1)
    return body.alignment;
  uint64_t end = body.alignment;
  uint64_t new_end = body.alignment + kDecrementBytes + body.code.back().length;
  for (const Instruction& each : body.code) end += each.length;
  for (const Instruction& each : std::span(body.code).first(instructions_to_keep(plan)))
    new_end += each.length;
  const uint64_t line_end = (end + kLineBytes - 1) / kLineBytes * kLineBytes;
  return body.alignment - std::min(body.alignment, new_end - std::min(new_end, line_end));
}

// clflush changes no register, but needs its page.
void touch_pages_of(MachineCode& code, MemoryAccess memory) {
  code.append(fmt::format("clflush [{}]", intel_address(memory)));
  if (memory.bytes <= 1 || !(memory.loads || memory.stores)) return;
  memory.displacement += memory.bytes - 1;
  code.append(fmt::format("clflush [{}]", intel_address(memory)));
}

void close_real_loop(MachineCode& code, const LoopPlan& plan, uint64_t top, bool trial) {
  // The path's blocks lie closer together here, and a shorter branch might end in another line.
  constexpr int kShortestLongJump = 5;
  const bool is_long =
      plan.body->closes_itself && plan.body->code.back().length >= kShortestLongJump;
  if (!plan.control) {
    const Register counter = trip_setting(plan).place.reg;
    code.append(counter ? "dec " + register_name(Isa::X86, counter)
                        : fmt::format("dec qword ptr [{}]", kSubstituteCounter));
    code.jump_if(kNotZero, top, is_long);
    return;
  }
  const size_t last = plan.body->branches.size() - 1;
  if (plan.control->branch == last && plan.body->branches[last].counts_down)
    return code.jump_back_by_count(kLoopOpcode, top);
  if (plan.control->branch == last)
    return code.jump_if(*plan.body->branches[last].condition, top, is_long);
  // The way out is in the middle, and the data must not open another.
  if (trial) record_conditions(code, kBranchOutcomes + last * kConditions);
  if (const std::optional<Condition> steady = plan.conditions[last]) {
    code.jump_if(*steady, top, is_long);
    end_wrong_path(code);
  }
  code.jump(top, is_long);
}

void leave_loop(MachineCode& code, const LoopBody& body) {
  if (std::ranges::any_of(body.code, is_x87))
    code.append(fmt::format("fnstsw ax; or [{}], al", kX87Status));
  // The store queue would hide its last hundred stores from the clock, but fewer in a short run.
  // A locked operation waits for them; mfence does too, but now and then for far longer. After
  // non-temporal stores either waits for memory.
  const auto bypasses = [](const Instruction& each) { return each.form->bypasses_caches; };
  if (std::ranges::any_of(body.code, &Instruction::stores) &&
      std::ranges::none_of(body.code, bypasses))
    code.append(fmt::format("lock or dword ptr [{}], 0", kSavedFirst));
  code.stop_clock();
}

// An exit in the middle keeps its short form where it surely reaches past the loop's end, so that
// the rest of the loop crosses the same cache lines as in the program.
bool can_leave_by_short_jump(const LoopBody& body, size_t exit) {
  constexpr uint64_t kLongestJump = 6;
  const size_t position = body.branches[exit].position;
  uint64_t rest = 2 * kLongestJump;
  for (size_t later = position + 1; later < body.code.size(); ++later)
    rest += body.code[later].length;
  for (size_t later = exit + 1; later + 1 < body.branches.size(); ++later) {
    rest += body.branches[later].taken_on_path ? kLineBytes : 0;
  }
  return body.code[position].length < kLongestJump && rest <= INT8_MAX;
}

uint64_t add_loop(MachineCode& code, const LoopPlan& plan, Purpose purpose) {
  const bool trial = purpose != Purpose::Timing;
  const LoopBody& body = *plan.body;
  const uint64_t way_out = code.here();
  leave_loop(code, body);
  const uint64_t entry = code.here();
  set_up_loop(code, plan);
  if (plan.denies_head_start) {
    code.start_clock_before_fetch(alignment_for(plan));
  } else {
    code.start_clock(alignment_for(plan));
  }

  const uint64_t top = code.here();
  if (trial) {
    code.count_down_and_jump(code.here() + kGuardBytes);
    code.jump(way_out);
    code.pad(top + kGuardBytes - code.here());
  }
  size_t branch = 0;
  std::optional<uint64_t> short_exit;
  const size_t kept = instructions_to_keep(plan);
  for (size_t position = 0; position < kept; ++position) {
    if (std::ranges::binary_search(plan.logged, position))
      log_address(code, *body.code[position].memory);
    if (purpose == Purpose::FaultingTrial && may_skip_fault(body.code[position]))
      touch_pages_of(code, *body.code[position].memory);
    if (branch == body.branches.size() || body.branches[branch].position != position) {
      append_relocated(code, body.code[position]);
      continue;
    }
    const std::optional<Condition> condition = body.branches[branch].condition;
    if (trial && condition) record_conditions(code, kBranchOutcomes + branch * kConditions);
    if (plan.control && plan.control->branch == branch) {
      if (!trial && can_leave_by_short_jump(body, branch)) {
        short_exit = code.jump_ahead_if(condition);
      } else if (condition) {
        code.jump_if(*condition, way_out);
      } else {
        code.jump_back_by_count(kJrcxzOpcode, way_out);
      }
    } else {
      append_inner_branch(code, body, body.branches[branch], plan.conditions[branch]);
    }
    ++branch;
  }
  close_real_loop(code, plan, top, trial);
  if (short_exit) code.land(*short_exit);
  leave_loop(code, body);
  return entry;
}

}  // namespace

uint64_t add_timed_loop(MachineCode& code, const LoopPlan& plan) {
  return add_loop(code, plan, Purpose::Timing);
}

uint64_t add_trial_loop(MachineCode& code, const LoopPlan& plan) {
  return add_loop(code, plan, Purpose::Trial);
}

uint64_t add_faulting_trial_loop(MachineCode& code, const LoopPlan& plan) {
  return add_loop(code, plan, Purpose::FaultingTrial);
}

uint64_t add_page_restorer(MachineCode& code, const std::vector<uint64_t>& pages) {
  const uint64_t entry = code.here();
  for (const uint64_t page : pages) {
    code.set_register(kRdi, page);
    code.append(fmt::format("mov esi, {}; mov ecx, {}; rep movsb", kPagePattern, kPageBytes));
  }
  code.stop_clock();
  return entry;
}

}  // namespace portent
