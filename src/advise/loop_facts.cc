#include "advise/loop_facts.h"

#include <algorithm>
#include <cstdlib>

#include "backend/lane_inserts.h"
#include "backend/widen.h"

namespace portent {
namespace {

void add_use(LoopFacts& facts, const Use& use) {
  facts.of[use.consumer].inputs.push_back(use);
  facts.of[use.producer].outputs.push_back(use);
}

void link_inputs(LoopFacts& facts, int i, std::span<const int> last_writer) {
  const Instruction& instruction = facts.code[i];
  const bool ignores_data = facts.core.timing(instruction).breaks_dependency;
  const std::optional<size_t> overwritten = overwritten_vector_read(facts.code, i);
  for (size_t read = 0; read < instruction.reads.size(); ++read) {
    const Read& input = instruction.reads[read];
    const int producer = last_writer[input.reg.id()];
    const bool ignored =
        (ignores_data && input.reg.file() != RegisterFile::Flags) || read == overwritten;
    if (producer < 0 || ignored || is_only_passed_through(instruction, read)) continue;
    add_use(facts, {producer, i, static_cast<int>(read)});
  }
  const AccessPattern* access = facts.of[i].access;
  if (access && access->store >= 0) add_use(facts, {access->store, i, Use::kThroughMemory});
}

// The first pass finds what an iteration leaves behind for the next.
void link_uses(LoopFacts& facts) {
  std::vector<int> last_writer(Register::kCount, -1);
  for (const bool linking : {false, true}) {
    for (int i = 0; i < facts.size(); ++i) {
      if (linking) link_inputs(facts, i, last_writer);
      for (const Write& write : facts.code[i].writes) {
        if (write.role == WriteRole::Result) last_writer[write.reg.id()] = i;
      }
    }
  }
}

// A counter is only ever added to; x = 5 * x + 1 is data.
bool scales_its_recurrence(const LoopFacts& facts, int i) {
  const std::optional<LinearUpdate>& update = facts.code[i].linear;
  if (!update) return false;
  return std::ranges::any_of(facts.of[i].inputs, [&](const Use& use) {
    if (use.read < 0 || !facts.prediction.instructions[use.producer].on_recurrence) return false;
    const Register reg = facts.code[i].reads[use.read].reg;
    return std::abs(int64_t{reg == update->first ? update->first_factor : 0} +
                    (reg == update->second ? update->second_factor : 0)) > 1;
  });
}

bool brings_in_data(const LoopFacts& facts, int i) {
  const Instruction& instruction = facts.code[i];
  const bool feeds_back = facts.prediction.instructions[i].on_recurrence &&
                          (!instruction.linear || scales_its_recurrence(facts, i)) &&
                          facts.form(i).operation != Operation::Move &&
                          instruction.flow == Flow::Next && !instruction.writes.empty() &&
                          instruction.writes[0].reg.file() == RegisterFile::General;
  return !is_scalar_integer(instruction) || feeds_back ||
         (instruction.loads() && !facts.stays_in_place(i));
}

void find_predictable(LoopFacts& facts) {
  const auto sources = facts.where([&](int i) { return brings_in_data(facts, i); });
  const auto varies = reachable_from(sources, facts.size(), [&](int i, auto visit) {
    for (const Use& use : facts.of[i].outputs) visit(use.consumer);
  });
  for (int i = 0; i < facts.size(); ++i) facts.of[i].predictable = !varies[i];
}

// The integer instructions that addresses and counted branches depend on.
std::vector<bool> find_steering(const LoopFacts& facts) {
  std::vector<int> needed;
  for (int i = 0; i < facts.size(); ++i) {
    const bool is_counted_branch = facts.code[i].flow != Flow::Next && facts.of[i].predictable;
    for (const Use& use : facts.of[i].inputs) {
      const ReadRole role = use.read >= 0 ? facts.code[i].reads[use.read].role : ReadRole::Data;
      const bool steers = is_counted_branch || role == ReadRole::Address || role == ReadRole::Mask;
      if (steers && is_scalar_integer(facts.code[use.producer])) needed.push_back(use.producer);
    }
  }
  return reachable_from(needed, facts.size(), [&](int i, auto visit) {
    for (const Use& use : facts.of[i].inputs) {
      if (is_scalar_integer(facts.code[use.producer])) visit(use.producer);
    }
  });
}

bool is_counter_step(const LoopFacts& facts, int i) {
  const auto& linear = facts.code[i].linear;
  if (!linear || !facts.of[i].predictable) return false;
  return facts.prediction.instructions[i].on_recurrence || facts.producer(i, 0) == i;
}

Job job_of(const LoopFacts& facts, int i, bool steers) {
  const Operation operation = facts.form(i).operation;
  if (operation == Operation::Nop || operation == Operation::Prefetch) return Job::Idle;
  if (facts.code[i].flow != Flow::Next) return Job::Control;
  if (is_counter_step(facts, i)) return Job::Step;
  if (!steers || is_division(facts.form(i))) return Job::Data;
  if (!facts.of[i].predictable) return Job::Index;
  return operation == Operation::Compare ? Job::Control : Job::Address;
}

}  // namespace

bool comes_by_flags(const LoopFacts& facts, const Use& use) {
  return use.read >= 0 &&
         facts.code[use.consumer].reads[use.read].reg.file() == RegisterFile::Flags;
}

int origin_of(const LoopFacts& facts, int i) {
  for (int copies = 0; copies < facts.size(); ++copies) {
    if (facts.form(i).operation != Operation::Move || facts.code[i].memory ||
        facts.of[i].inputs.size() != 1)
      break;
    i = facts.of[i].inputs[0].producer;
  }
  return i;
}

bool is_scalar_integer(const Instruction& instruction) {
  const auto holds_vector = [](const auto& use) {
    return use.reg.file() == RegisterFile::Vector || use.reg.file() == RegisterFile::Other;
  };
  return std::ranges::none_of(instruction.reads, holds_vector) &&
         std::ranges::none_of(instruction.writes, holds_vector);
}

bool is_division(const Form& form) {
  return form.operation == Operation::Divide || form.operation == Operation::SquareRoot;
}

bool is_arithmetic(const Form& form) {
  return form.operation == Operation::Add || form.operation == Operation::Multiply ||
         form.operation == Operation::MultiplyAdd || is_division(form);
}

LoopFacts::LoopFacts(const PredictedPath& path) : PredictedPath(path), of(path.code.size()) {
  for (const AccessPattern& access : prediction.accesses) of[access.instruction].access = &access;
  link_uses(*this);
  find_predictable(*this);
  classify_walks(*this);
  const std::vector<bool> steering = find_steering(*this);
  for (int i = 0; i < size(); ++i) of[i].job = job_of(*this, i, steering[i]);
  chains = find_data_chains(*this);
  aligned_options = options;
  aligned_options.alignment = 0;
  const bool place_matters = prediction.bounds.front_end >= prediction.bounds.largest();
  aligned = place_matters ? estimate(core, code, aligned_options) : Estimate(prediction);
  well_placed = clear_of_branch_erratum(code, aligned);
}

Estimate LoopFacts::clear_of_branch_erratum(std::span<const Instruction> loop,
                                            const Estimate& at_line_start) const {
  if (!core.pipeline().front_end.jcc_erratum || at_line_start.bottleneck != Bottleneck::FrontEnd)
    return at_line_start;
  PredictOptions shifted = aligned_options;
  shifted.alignment = 16;
  return std::ranges::min(at_line_start, estimate(core, loop, shifted), {}, &Estimate::cycles);
}

bool LoopFacts::moves_data(int i) const {
  return (code[i].loads() || code[i].stores()) && code[i].flow == Flow::Next;
}

bool LoopFacts::stays_in_place(int i) const { return of[i].access && of[i].access->stride == 0; }

bool LoopFacts::branches_on_data(int i) const {
  return code[i].flow == Flow::ConditionalJump && !of[i].predictable;
}

bool LoopFacts::is_addressed_by_data(int i) const {
  return moves_data(i) && of[i].walk >= Walk::Indirect;
}

std::vector<int> LoopFacts::address_producers(int i) const {
  std::vector<int> producers;
  for (const Use& use : of[i].inputs) {
    if (use.read >= 0 && code[i].reads[use.read].role == ReadRole::Address)
      producers.push_back(use.producer);
  }
  return producers;
}

Register LoopFacts::array_register(int i) const {
  const auto changes = [&](Register reg) {
    return std::ranges::any_of(code, [&](const Instruction& each) {
      return std::ranges::count(each.writes, reg, &Write::reg) > 0;
    });
  };
  const MemoryAccess& memory = *code[i].memory;
  const bool index_is_pointer =
      memory.index && memory.scale == 1 && !changes(memory.index) && changes(memory.base);
  return index_is_pointer ? memory.index : memory.base;
}

int LoopFacts::data_bits(int i) const {
  // A narrowing conversion may load twice what its register holds.
  if (form(i).operation == Operation::Convert && form(i).packed && code[i].loads())
    return std::max<int>(form(i).data_bits, 8 * code[i].memory->bytes);
  return form(i).data_bits * scalable_factor(form(i), core.scalable_vector_bits());
}

int LoopFacts::producer(int i, int read) const {
  const auto use = std::ranges::find(of[i].inputs, read, &Use::read);
  return use == of[i].inputs.end() ? -1 : use->producer;
}

}  // namespace portent
