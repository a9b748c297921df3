#include "model/correct.h"

#include <algorithm>

#include "backend/widen.h"

namespace portent {
namespace {

bool is_operation_uop(const Uop& uop) {
  return uop.kind == UopKind::Compute || uop.kind == UopKind::Unit;
}

int count_uops(const Timing& timing, UopKind kind) {
  return static_cast<int>(std::ranges::count(timing.uops, kind, &Uop::kind));
}

// push [m] and call [m] store to the stack, and pop [m] loads from it, beside the named access.
int stack_step(const Instruction& instruction) {
  if (!instruction.moves_stack() || !instruction.linear) return 0;
  return instruction.linear->constant < 0 ? -1 : 1;
}

void correct_operation_uops(const Correction& rule, Timing& timing) {
  if (rule.uops || rule.eliminated.value_or(false)) std::erase_if(timing.uops, is_operation_uop);
  if (rule.uops && !rule.eliminated.value_or(false)) {
    timing.uops.insert(timing.uops.end(), rule.uops->begin(), rule.uops->end());
  }
  for (Uop& uop : timing.uops) {
    if (!is_operation_uop(uop)) continue;
    const auto moved = std::ranges::find(rule.moved_ports.rbegin(), rule.moved_ports.rend(),
                                         uop.ports, &std::pair<PortMask, PortMask>::first);
    if (moved != rule.moved_ports.rend()) uop.ports = moved->second;
    // The table's cycles already count the passes.
    if (rule.uops) uop.cycles *= static_cast<float>(rule.passes.value_or(1));
  }
}

void correct_memory_uops(const Correction& rule, const Instruction& instruction, Timing& timing) {
  if (!instruction.memory) return;
  const bool stores = instruction.stores() || stack_step(instruction) < 0;
  const bool loads = instruction.loads() || stack_step(instruction) > 0 || !stores;
  const auto replace = [&](UopKind kind, const std::optional<std::vector<Uop>>& uops, bool used) {
    if (!uops) return;
    std::erase_if(timing.uops, [&](const Uop& uop) { return uop.kind == kind; });
    if (!used) return;
    auto place = kind == UopKind::Load ? timing.uops.begin() : timing.uops.end();
    if (kind == UopKind::StoreAddress) {
      place = std::ranges::find(timing.uops, UopKind::StoreData, &Uop::kind);
    }
    timing.uops.insert(place, uops->begin(), uops->end());
  };
  replace(UopKind::Load, rule.load, loads);
  replace(UopKind::StoreAddress, rule.store_address, stores);
  replace(UopKind::StoreData, rule.store_data, stores);
  if (instruction.loads() && rule.load_latency) {
    timing.load_latency = static_cast<float>(*rule.load_latency);
  }
}

// In the order in which they run; a unit belongs to the uop before it.
void order_uops(Timing& timing) {
  std::ranges::stable_sort(timing.uops, {}, [](const Uop& uop) {
    constexpr int kRank[] = {1, 0, 3, 4, 2};
    return kRank[static_cast<int>(uop.kind)];
  });
}

void correct_write_latencies(const Correction& rule, const Instruction& instruction,
                             Timing& timing) {
  if (rule.latency) timing.latency = static_cast<float>(*rule.latency);
  if (rule.eliminated.value_or(false)) timing.latency = 0;
  size_t output = 0;
  float slowest = timing.latency;
  for (size_t i = 0; i < instruction.writes.size(); ++i) {
    const Write& write = instruction.writes[i];
    double latency = rule.latency || rule.eliminated ? timing.latency : timing.write_latency[i];
    if (write.role != WriteRole::Result) {
      latency = rule.write_back_latency.value_or(1);
    } else if (write.reg.file() == RegisterFile::Flags) {
      latency = rule.flags_latency.value_or(latency);
    } else if (rule.output_latencies && output < rule.output_latencies->size()) {
      latency = (*rule.output_latencies)[output++];
    }
    timing.write_latency[i] = static_cast<float>(latency);
    if (write.role == WriteRole::Result) slowest = std::max(slowest, timing.write_latency[i]);
  }
  timing.latency = slowest;
}

// SVE's mad and its kin overwrite a factor.
bool adds_last_input(const Form& form) {
  return form.encoding == Encoding::Sve && addend_position(form) == 2;
}

// The accumulator is the input that is also the destination or, where the form names it on its own
// (madd, fmadd), the last input.
int accumulator_input(const Instruction& instruction) {
  int last = -1;
  int inputs = 0;
  for (int i = 0; i < std::ssize(instruction.reads); ++i) {
    if (instruction.reads[i].role != ReadRole::Data) continue;
    last = i;
    ++inputs;
  }
  if (inputs == 0 || adds_last_input(*instruction.form)) return last;
  const auto named_registers = std::ranges::count_if(
      instruction.form->operands,
      [](const std::string& kind) { return kind != "imm" && !kind.starts_with('p'); });
  if (named_registers > inputs) return inputs >= 3 ? last : -1;
  return static_cast<int>(std::ranges::find(instruction.reads, ReadRole::Data, &Read::role) -
                          instruction.reads.begin());
}

void correct_read_slack(const Correction& rule, const Instruction& instruction, Timing& timing) {
  const auto slack_for = [&](double latency) {
    return std::max(timing.latency - static_cast<float>(latency), 0.0F);
  };
  for (float& slack : timing.read_slack) slack = std::min(slack, timing.latency);
  // LLVM's tables give these the forwarding of mla, to the destination.
  if (adds_last_input(*instruction.form)) {
    const float slack = std::ranges::max(timing.read_slack);
    std::ranges::fill(timing.read_slack, 0.0F);
    timing.read_slack[accumulator_input(instruction)] = slack;
  }
  const bool is_by_input = rule.input_latencies || rule.destination_latency;
  if (rule.accumulator_latency || is_by_input) std::ranges::fill(timing.read_slack, 0.0F);
  if (const int accumulator = accumulator_input(instruction);
      rule.accumulator_latency && accumulator >= 0) {
    timing.read_slack[accumulator] = slack_for(*rule.accumulator_latency);
    timing.slack_needs_like_producer = true;
  }
  if (!is_by_input) return;
  timing.slack_needs_like_producer = false;
  size_t input = 0;
  for (size_t i = 0; i < instruction.reads.size(); ++i) {
    if (instruction.reads[i].role == ReadRole::Address) continue;
    if (rule.input_latencies && input < rule.input_latencies->size())
      timing.read_slack[i] = slack_for((*rule.input_latencies)[input++]);
    if (rule.destination_latency && instruction.is_destination(instruction.reads[i].reg))
      timing.read_slack[i] = slack_for(*rule.destination_latency);
  }
}

// A load shares a slot with the operation on it, and a store's address with its data.
void count_slots(const Correction& rule, Timing& timing) {
  const int operations = count_uops(timing, UopKind::Compute);
  const int loads = count_uops(timing, UopKind::Load);
  const int addresses = count_uops(timing, UopKind::StoreAddress);
  const int data = count_uops(timing, UopKind::StoreData);
  const bool folds_load = loads > 0 && operations > 0 && rule.fold_load.value_or(true);
  const int stores = std::max(addresses, data);
  const bool folds_store = stores > 0 && operations > 0 && rule.fold_store.value_or(false);
  // A core whose file says nothing about folding keeps the table's count.
  int slots = timing.slots;
  if (rule.fold_load || rule.uops) slots = operations + loads - folds_load + stores - folds_store;
  if (rule.eliminated.value_or(false)) slots = 1;
  timing.decoded_uops = static_cast<uint16_t>(std::max<double>(rule.slots.value_or(slots), 1));
  timing.slots = timing.decoded_uops;
  if (rule.unlaminated.value_or(false)) timing.slots += folds_load + (addresses > 0 && data > 0);
  timing.micro_fused = loads + stores > 0 && timing.slots < timing.executed_uops();
}

// As on Zen: a plain load of a 32- or 64-bit integer, or the load of an update in place, but not an
// operand of arithmetic or a load that microcode makes.
bool load_is_renamable(const Instruction& instruction, const Timing& timing) {
  if (!instruction.loads() || timing.microcoded) return false;
  const Form& form = *instruction.form;
  const int bytes = instruction.memory->bytes;
  const bool is_plain =
      form.operation == Operation::Move && form.data_bits == 8 * bytes && form.mnemonic != "movbe";
  return bytes >= 4 && (is_plain || instruction.stores());
}

}  // namespace

Timing correct_timing(Timing timing, const MatchedRules& rules, const Instruction& instruction,
                      const Pipeline& pipeline) {
  const Correction& rule = rules.correction;
  correct_operation_uops(rule, timing);
  order_uops(timing);
  correct_memory_uops(rule, instruction, timing);
  correct_write_latencies(rule, instruction, timing);
  correct_read_slack(rule, instruction, timing);
  count_slots(rule, timing);

  timing.breaks_dependency = rule.breaks_dependency.value_or(false);
  timing.eliminated_move = rule.eliminated.value_or(false) && !timing.breaks_dependency &&
                           !instruction.reads.empty() && !instruction.writes.empty();
  timing.false_dependency = rule.false_dependency.value_or(false);
  timing.microcoded = rule.microcoded.value_or(pipeline.front_end.only_first_decoder_is_complex &&
                                               timing.decoded_uops > kMostDecodedUops);
  timing.complex_decoder = rule.complex_decoder.value_or(timing.decoded_uops > 1);
  timing.uop_cache_padding = static_cast<uint8_t>(rule.uop_cache_padding.value_or(0));
  timing.clears_mask_apart = rule.clears_mask_apart.value_or(false);
  timing.unfolds_inputs = rule.unfolds_inputs.value_or(false);
  timing.renames_load = rule.renames_load.value_or(load_is_renamable(instruction, timing));
  timing.exit_delay = static_cast<float>(rule.exit_delay.value_or(0));
  timing.bulk_start_cycles = static_cast<float>(rule.bulk_start_cycles.value_or(0));
  timing.short_string_bytes = static_cast<uint16_t>(rule.short_string_bytes.value_or(0));
  timing.logic_flags_delay = static_cast<float>(rule.logic_flags_delay.value_or(0));
  timing.upper_zeros = rule.upper_zeros.value_or(UpperZeros{});
  timing.domain = rule.domain.value_or(Domain::Any);
  const auto credit = [&](const Correction& giver) {
    timing.origin = giver.origin;
    timing.source = giver.source;
  };
  if (rules.author) credit(*rules.author);
  if (rules.amender && rules.amender->origin > timing.origin) credit(*rules.amender);
  return timing;
}

}  // namespace portent
