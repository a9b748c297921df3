#include "model/core.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "model/catalog.h"
#include "model/correct.h"
#include "model/description.h"
#include "model/port_notation.h"
#include "model/rule_book.h"
#include "model/table_timing.h"

namespace portent {
namespace {

uint64_t operand_shape(const Instruction& instruction) {
  uint64_t shape =
      instruction.memory ? 1 + 4 * instruction.memory->bytes + 2 * instruction.loads() : 0;
  for (const Read& read : instruction.reads) {
    shape = shape * 331 + 8 * (read.table_index + 2) + static_cast<int>(read.role);
    shape = shape * 3 + instruction.is_destination(read.reg);
  }
  for (const Write& write : instruction.writes) shape = shape * 331 + write.table_index + 2;
  return shape;
}

Timing guess_timing(const Instruction& instruction, const Pipeline& pipeline) {
  Timing timing{.latency = 1, .origin = Origin::Guessed};
  const auto add = [&](PortMask ports, UopKind kind) {
    if (ports != 0) timing.uops.push_back({ports, 1, kind});
  };
  add(pipeline.rename.integer_ports, UopKind::Compute);
  if (instruction.loads()) {
    add(pipeline.memory.load_ports, UopKind::Load);
    timing.load_latency = static_cast<float>(pipeline.memory.forwarding_latency);
  }
  if (instruction.stores()) add(pipeline.memory.store_address_ports, UopKind::StoreAddress);
  for (size_t i = 0; i < instruction.writes.size(); ++i) timing.write_latency.push_back(1);
  for (size_t i = 0; i < instruction.reads.size(); ++i) timing.read_slack.push_back(0);
  return timing;
}

// Mask, MMX and x87 registers are the vector side's too. A plain store has one slot there.
int count_vector_slots(const Instruction& instruction, const Timing& timing,
                       const RenameParameters& rename) {
  const Form& form = *instruction.form;
  const auto is_mask = [](const auto& use) { return use.reg.file() == RegisterFile::Predicate; };
  const bool is_vector = form.register_bits >= 128 || form.uses_x87_registers() ||
                         std::ranges::any_of(instruction.reads, is_mask) ||
                         std::ranges::any_of(instruction.writes, is_mask);
  if (!is_vector) return 0;
  if (timing.microcoded || timing.slots > kMostDecodedUops) {
    // Microcode is written to fit the vector side's share of each of its cycles.
    const int share = timing.slots * rename.vector_dispatch_width / rename.dispatch_width;
    return std::min({int{timing.slots}, share, timing.executed_uops()});
  }
  const bool computes = std::ranges::count(timing.uops, UopKind::Compute, &Uop::kind) > 0;
  return instruction.stores() && !computes ? 1 : timing.slots;
}

}  // namespace

struct Core::State {
  // All that a Timing depends on.
  struct TimingKey {
    const Form* form;
    uint64_t operand_shape;
    uint32_t traits;
    uint32_t variant;

    bool operator==(const TimingKey&) const = default;
  };

  struct CachedTiming {
    TimingKey key;
    Timing timing;
    const CachedTiming* next;
  };

  explicit State(CoreDescription from)
      : description(std::move(from)),
        table(description),
        features(description.identity.isa, description.features_cpu),
        rules(description.rules) {}

  Timing work_out(const Instruction& instruction) const;
  Timing borrow(const Instruction& instruction) const;
  PortMask ports_like(const Core& lender, const Uop& uop) const;

  CoreDescription description;
  TableTiming table;
  ScheduleTable features;
  RuleBook rules;

  // Chains that only grow, so that readers need no lock.
  std::array<std::atomic<const CachedTiming*>, 1024> buckets{};
  std::deque<CachedTiming> timings;
  std::mutex mutex;
};

// This core's ports of the same names or, failing that, of the same job.
PortMask Core::State::ports_like(const Core& lender, const Uop& uop) const {
  const Pipeline& pipeline = description.pipeline;
  if (uop.kind == UopKind::Load) return pipeline.memory.load_ports;
  if (uop.kind == UopKind::StoreAddress) return pipeline.memory.store_address_ports;
  if (uop.kind == UopKind::StoreData) return pipeline.memory.store_data_ports;
  PortMask ports = 0;
  for (const std::string& name : lender.port_names(uop.ports)) {
    const auto same = std::ranges::find(description.ports, name, &Port::name);
    if (same != description.ports.end()) ports |= PortMask{1} << (same - description.ports.begin());
  }
  if (ports != 0 || uop.kind == UopKind::Unit) return ports;
  return pipeline.rename.vector_move_ports != 0 ? pipeline.rename.vector_move_ports
                                                : pipeline.rename.integer_ports;
}

Timing Core::State::borrow(const Instruction& instruction) const {
  // Model files may name each other as lenders.
  thread_local int depth = 0;
  constexpr int kLongestChain = 4;
  if (description.borrows_from.empty() || depth == kLongestChain) {
    return guess_timing(instruction, description.pipeline);
  }
  const Core& lender = find_core(description.borrows_from, description.identity.isa);
  ++depth;
  Timing timing = lender.state_->work_out(instruction);
  --depth;
  for (Uop& uop : timing.uops) uop.ports = ports_like(lender, uop);
  std::erase_if(timing.uops, [](const Uop& uop) { return uop.ports == 0; });
  if (timing.origin < Origin::Borrowed) {
    timing.origin = Origin::Borrowed;
    timing.source = lender.name();
  }
  return timing;
}

Timing Core::State::work_out(const Instruction& instruction) const {
  auto listed = table.timing(instruction);
  Timing timing = correct_timing(listed ? std::move(*listed) : borrow(instruction),
                                 rules.match(instruction), instruction, description.pipeline);
  timing.vector_slots = count_vector_slots(instruction, timing, description.pipeline.rename);
  timing.fuses_as_first = timing.fuses_as_second = 0;
  const Facts facts = facts_of(instruction);
  for (size_t i = 0; i < description.fusions.size(); ++i) {
    timing.fuses_as_first |= description.fusions[i].first.accepts(instruction, facts) << i;
    timing.fuses_as_second |= description.fusions[i].second.accepts(instruction, facts) << i;
  }
  return timing;
}

Core::Core(CoreDescription description) : state_(std::make_unique<State>(std::move(description))) {}

Core::~Core() = default;

const CoreIdentity& Core::identity() const { return state_->description.identity; }
const std::vector<Port>& Core::ports() const { return state_->description.ports; }
const Pipeline& Core::pipeline() const { return state_->description.pipeline; }
const PeakRates& Core::peak_rates() const { return state_->description.peak_rates; }
int Core::scalable_vector_bits() const { return state_->description.scalable_vector_bits; }

const Timing& Core::timing(const Instruction& instruction) const {
  const State::TimingKey key{instruction.form, operand_shape(instruction),
                             instruction.traits.bits(), state_->table.variant(instruction)};
  auto& bucket = state_->buckets[instruction.form->id % state_->buckets.size()];
  for (const auto* cached = bucket.load(std::memory_order_acquire); cached; cached = cached->next) {
    if (cached->key == key) return cached->timing;
  }
  Timing timing = state_->work_out(instruction);
  const std::lock_guard lock(state_->mutex);
  state_->timings.push_back({key, std::move(timing), bucket.load(std::memory_order_relaxed)});
  bucket.store(&state_->timings.back(), std::memory_order_release);
  return state_->timings.back().timing;
}

bool Core::forms_pair(const Instruction& first, const Instruction& second,
                      bool only_breaks_dependency) const {
  const uint32_t pairs = timing(first).fuses_as_first & timing(second).fuses_as_second;
  const auto is_result_of_first = [&](const auto& use) {
    return !first.writes.empty() && use.reg == first.writes[0].reg;
  };
  for (size_t i = 0; i < state_->description.fusions.size(); ++i) {
    const FusionRule& rule = state_->description.fusions[i];
    if ((pairs >> i & 1) == 0 || rule.only_breaks_dependency != only_breaks_dependency) continue;
    if (!rule.same_register || (std::ranges::any_of(second.reads, is_result_of_first) &&
                                std::ranges::any_of(second.writes, is_result_of_first))) {
      return true;
    }
  }
  return false;
}

bool Core::fuses(const Instruction& first, const Instruction& second) const {
  return forms_pair(first, second, false);
}

bool Core::replace_register(const Instruction& first, const Instruction& second) const {
  return forms_pair(first, second, true);
}

bool Core::has_extension(std::string_view extension) const {
  const auto& overrides = state_->description.extension_overrides;
  const auto found = overrides.find(extension);
  return found != overrides.end() ? found->second : state_->features.has_feature(extension);
}

std::string_view Core::missing_extension(const Instruction& instruction) const {
  for (const std::string_view extension : instruction.form->extensions) {
    if (!has_extension(extension)) return extension;
  }
  return {};
}

std::vector<std::string> Core::port_names(PortMask ports) const {
  return names_of_ports(this->ports(), ports);
}

std::string Core::describe_uops(const Timing& timing) const {
  return format_uops(ports(), timing.uops);
}

}  // namespace portent
