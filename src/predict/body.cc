#include "predict/body.h"

#include <algorithm>
#include <array>

#include "isa/string_lengths.h"
#include "predict/long_strings.h"
#include "predict/stack_engine.h"
#include "predict/upper_zeros.h"

namespace portent {
namespace {

// Code may also be left out behind a branch that is not taken, as a marker is.
bool jumps_to(const Instruction& branch, const Instruction& next) {
  return next.address < branch.end() ||
         (next.address > branch.end() && branch.target > branch.end() &&
          branch.target <= next.address);
}

constexpr uint64_t kCodeLineBytes = 64;

void place_steps(std::span<const Instruction> code, const PredictOptions& options, Body& body) {
  const uint64_t start = code.front().unmarked_address();
  const uint64_t shift = options.alignment ? (*options.alignment - start) % kCodeLineBytes : 0;
  body.steps.resize(code.size());
  for (size_t i = 0; i < code.size(); ++i) {
    const Instruction& instruction = code[i];
    BodyStep& step = body.steps[i];
    step.instruction = &instruction;
    step.timing = &body.core.timing(instruction);
    step.address = instruction.unmarked_address() + shift;
    if (instruction.flow == Flow::ConditionalJump) {
      step.taken =
          i + 1 < code.size() ? jumps_to(instruction, code[i + 1]) : options.mode == Mode::Loop;
    } else {
      step.taken = instruction.flow != Flow::Next && instruction.flow != Flow::Trap;
    }
    body.uses_512_bits |= instruction.form->register_bits == 512;
  }
}

void fuse_pairs(Body& body) {
  for (int i = 0; i + 1 < body.size(); ++i) {
    BodyStep& first = body.steps[i];
    BodyStep& second = body.steps[i + 1];
    if ((first.timing->fuses_as_first & second.timing->fuses_as_second) == 0) continue;
    const bool split_by_line = !body.pipeline.front_end.fuses_across_lines &&
                               second.address % kCodeLineBytes == 0 && body.mode == Mode::Loop;
    if (first.fused_to_previous || first.end() != second.address || split_by_line) continue;
    first.fuses_with_next = second.fused_to_previous =
        body.core.fuses(*first.instruction, *second.instruction);
    first.loads_apart = body.pipeline.rename.fused_load_takes_slot && first.fuses_with_next &&
                        first.instruction->loads() && second.instruction->flow != Flow::Next;
    first.needs_no_old_value = !first.fuses_with_next &&
                               body.core.replace_register(*first.instruction, *second.instruction);
    second.absorbed = second.fused_to_previous && !first.timing->eliminated_move;
  }
}

// The second pass starts from the state in which an iteration leaves the renamer.
template <typename Visit>
void visit_steady_steps(Body& body, int passes, Visit visit) {
  for (int pass = 0; pass < passes; ++pass) {
    for (BodyStep& step : body.steps) visit(step);
  }
}

void insert_byte_merges(Body& body) {
  const RenameParameters& rename = body.pipeline.rename;
  std::array<bool, Register::kCount> apart{};
  std::array<bool, Register::kCount> high_byte_apart{};
  visit_steady_steps(body, 2, [&](BodyStep& step) {
    step.merged = {};
    step.merges_alone = false;
    for (const Read& read : step.instruction->reads) {
      if (read.bits <= 8 || read.role == ReadRole::Merge || !apart[read.reg.id()]) continue;
      if (step.timing->breaks_dependency) continue;
      step.merged = read.reg;
      step.merges_alone = high_byte_apart[read.reg.id()];
      apart[read.reg.id()] = high_byte_apart[read.reg.id()] = false;
    }
    for (const Write& write : step.instruction->writes) {
      if (write.bits >= 32) apart[write.reg.id()] = high_byte_apart[write.reg.id()] = false;
      if (is_renamed_apart(*step.instruction, write, rename)) apart[write.reg.id()] = true;
      if (write.high_byte && rename.merges_high_bytes) {
        apart[write.reg.id()] = high_byte_apart[write.reg.id()] = true;
      }
    }
  });
}

// A slot tracks the registers that share a physical one, and is free once all are overwritten.
void limit_move_elimination(Body& body) {
  const int capacity = body.pipeline.rename.move_elimination_slots;
  std::array<int, Register::kCount> slot_of{};
  std::array<std::array<int, 65>, 2> sharers{};
  visit_steady_steps(body, 3, [&](BodyStep& step) {
    const Instruction& instruction = *step.instruction;
    const auto file_of = [&](Register reg) -> auto& {
      return sharers[reg.file() != RegisterFile::General];
    };
    for (const Write& write : instruction.writes) {
      int& slot = slot_of[write.reg.id()];
      if (slot != 0) --file_of(write.reg)[slot];
      slot = 0;
    }
    if (!step.timing->eliminated_move) return;
    const Register source = instruction.reads[0].reg;
    auto& counts = file_of(source);
    int& slot = slot_of[source.id()];
    for (int candidate = 1; slot == 0 && candidate <= capacity; ++candidate) {
      if (counts[candidate] == 0) ++counts[slot = candidate];
    }
    step.move_executes = slot == 0;
    if (slot != 0) ++counts[slot_of[instruction.writes[0].reg.id()] = slot];
  });
}

void fold_small_additions(Body& body) {
  const int64_t limit = body.pipeline.rename.folded_immediate_limit;
  for (BodyStep& step : body.steps) {
    const Instruction& instruction = *step.instruction;
    const auto& sum = instruction.linear;
    step.folded = sum && !sum->conditional && !instruction.memory && !step.fuses_with_next &&
                  sum->first && !sum->second && sum->first_factor == 1 && sum->constant != 0 &&
                  sum->constant >= -limit && sum->constant < limit &&
                  instruction.form->data_bits == 64;
  }
}

// A register with a folded constant is a physical register and an offset. A whole copy shares both;
// a narrower one has to be executed.
void follow_folded_constants(Body& body) {
  std::array<bool, Register::kCount> has_offset{};
  visit_steady_steps(body, 2, [&](BodyStep& step) {
    const Instruction& instruction = *step.instruction;
    const bool reads_offset = std::ranges::any_of(instruction.reads, [&](const Read& read) {
      return read.role == ReadRole::Data && has_offset[read.reg.id()];
    });
    const bool copies_offset = reads_offset && step.timing->eliminated_move;
    step.unfolds = reads_offset && step.timing->unfolds_inputs;
    step.move_executes |= copies_offset && instruction.form->data_bits < 64;
    for (const Write& write : instruction.writes) {
      has_offset[write.reg.id()] = write.reg.file() == RegisterFile::General &&
                                   (step.folded || (copies_offset && !step.move_executes));
    }
  });
}

int own_slots(const BodyStep& step) {
  return step.fused_to_previous ? 0 : std::max<int>(step.timing->slots, step.loads_apart ? 2 : 0);
}

// From Zen 3 on microcode takes whole cycles of dispatch, but leaves its last one to the
// instructions after it. More microcode cannot use that, and a gather or Zen 5's scatter leaves
// none.
void share_last_microcode_cycles(Body& body) {
  const int width = body.pipeline.rename.dispatch_width;
  for (int index = 0; index < body.size(); ++index) {
    BodyStep& step = body.steps[index];
    const BodyStep& next = body.steps[(index + 1) % body.size()];
    const auto& memory = step.instruction->memory;
    const bool leaves_none = memory && memory->scattered &&
                             (memory->loads || body.pipeline.rename.microcode_starts_group);
    if (step.fused_to_previous || step.timing->slots <= width || next.timing->slots > width ||
        leaves_none)
      continue;
    const int shared = (step.timing->slots - 1) % width + 1;
    step.slots -= shared;
    body.slots -= shared;
  }
}

// A load comes first among an instruction's slots, and a store or a result for the integer side
// last.
int room_in_group(const BodyStep& step, const RenameParameters& rename) {
  // Gathers and scatters fill their groups unevenly, and their slots are a mean.
  const bool is_scattered = step.instruction->memory && step.instruction->memory->scattered;
  if (rename.microcode_starts_group && step.slots >= rename.dispatch_width && !is_scattered)
    return rename.dispatch_width;
  const int together = rename.keeps_two_slots_together && step.slots == 2 ? 2 : 1;
  if (rename.last_slot_excluded_ports == 0 || step.slots == 0) return together;
  const bool avoids_last = std::ranges::any_of(step.timing->uops, [&](const Uop& uop) {
    return (uop.ports & ~rename.last_slot_excluded_ports) == 0 &&
           (together == 1 || uop.kind != UopKind::Load);
  });
  return together + (avoids_last ? 1 : 0);
}

}  // namespace

bool is_renamed_apart(const Instruction& instruction, const Write& write,
                      const RenameParameters& rename) {
  return rename.renames_low_bytes && instruction.form->operation == Operation::Move &&
         write.bits == 8 && write.reg.file() == RegisterFile::General;
}

PortMask ports_of_executed_move(const Instruction& move, const RenameParameters& rename) {
  const bool integer = move.writes[0].reg.file() == RegisterFile::General;
  return integer ? rename.integer_ports : rename.vector_move_ports;
}

std::optional<EntryValues> entry_values_on(const Core& core, const PredictOptions& options) {
  std::optional<EntryValues> values = options.entry_values;
  if (!values || !options.entry_values_at_256_bits) return values;
  // They are linear in the vector length.
  const EntryValues& longer = *options.entry_values_at_256_bits;
  const auto stretch = [&](uint64_t& value, uint64_t at_256_bits) {
    value += (core.granules() - 1) * (at_256_bits - value);
  };
  if (longer.size() != values->size()) values->frame.clear();
  for (size_t number = 0; number < values->size(); ++number)
    stretch((*values)[number], longer[number]);
  for (size_t word = 0; word < values->frame.size(); ++word)
    stretch(values->frame[word].address, longer.frame[word].address);
  return values;
}

Body make_body(const Core& core, std::span<const Instruction> code, const PredictOptions& options) {
  Body body{core, core.pipeline(), options.mode, entry_values_on(core, options)};
  const RenameParameters& rename = body.pipeline.rename;
  place_steps(code, options, body);
  lengthen_strings(body, string_lengths(code));
  fuse_pairs(body);
  skip_merges_of_zeros(body);
  if (rename.stack_engine) insert_stack_syncs(body);
  if (rename.renames_low_bytes || rename.merges_high_bytes) insert_byte_merges(body);
  if (rename.move_elimination_slots > 0) limit_move_elimination(body);
  if (rename.folded_immediate_limit > 0) fold_small_additions(body);
  if (rename.unfolding_latency > 0) follow_folded_constants(body);
  for (BodyStep& step : body.steps) {
    step.slots = own_slots(step) + step.stack_sync + static_cast<bool>(step.merged);
    step.room = room_in_group(step, rename);
    body.slots += step.slots;
  }
  if (body.pipeline.back_end.port_choice == PortChoice::EmptiestQueues ||
      rename.microcode_starts_group)
    share_last_microcode_cycles(body);
  return body;
}

}  // namespace portent
