#include "predict/addresses.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "isa/calling_convention.h"
#include "isa/stand_in.h"
#include "isa/upper_half.h"
#include "predict/callee_stores.h"
#include "predict/index_values.h"
#include "predict/loop_end.h"
#include "predict/store_log.h"

namespace portent {
namespace {

class AddressTracer {
 public:
  AddressTracer(const Body& body, const EntryValues* entry_values, size_t store_chunks, Reach reach)
      : body_(body),
        reach_(reach),
        stores_(store_chunks),
        accesses_(body.steps.size()),
        granules_(body.core.granules()),
        entry_values_(entry_values),
        has_calls_(std::ranges::any_of(
            body.steps, [](const BodyStep& step) { return step.instruction->is_call(); })) {
    static const auto initial = [] {
      std::array<uint64_t, Register::kCount> values{};
      for (int id = 0; id < Register::kCount; ++id) values[id] = unknown_value(id + 1);
      values[Register().id()] = 0;
      return values;
    }();
    values_ = initial;
    if (entry_values) {
      std::ranges::copy(entry_values->registers, values_.begin());
    } else if (const std::optional<EntryValues>& entry = body.entry_values) {
      // Compilers put the 1 of a[i + 1] into an index, a pointer or a displacement as they like.
      for (size_t number = 0; number < entry->registers.size(); ++number)
        values_[number] += entry->offset_in_line(entry->registers[number], body.core.isa());
    }
  }

  std::vector<TracedAccess> run(int iterations) {
    for (iteration_ = 0; iteration_ < iterations; ++iteration_) {
      is_last_ = iteration_ + 1 == iterations;
      for (int step = 0; step < body_.size(); ++step) execute(step);
    }
    // Arrays that lie side by side would meet only if the loop ran past its end.
    for (TracedAccess& access : accesses_) {
      const auto is_missed = [&](const EarlierStore& store) {
        return store.distance >= trips_ || merely_crosses(access, accesses_[store.step]);
      };
      if (access.store >= 0 && is_missed({access.store, access.distance})) access.store = -1;
      access.other_stores.erase_if(is_missed);
    }
    return std::move(accesses_);
  }

  bool has_ring() const { return indices_.has_ring(); }

 private:
  uint64_t value(Register reg) const { return values_[reg.id()]; }

  // A stream of narrow stores can take several iterations to pass a wider load.
  static bool merely_crosses(const TracedAccess& load, const TracedAccess& store) {
    return load.is_regular && store.is_regular && load.stride != store.stride;
  }

  void execute(int step) {
    const Instruction& instruction = *body_.steps[step].instruction;
    uint64_t address = 0;
    uint64_t loaded = 0;
    if (instruction.memory) {
      address = locate(step, *instruction.memory);
      if (instruction.loads()) loaded = load(step, address);
    }
    const auto& linear = instruction.linear;
    uint64_t sum = 0;
    if (linear) {
      const uint64_t second = linear->second_is_memory ? loaded : value(linear->second);
      sum = value(linear->first) * linear->first_factor + second * linear->second_factor +
            stand_in_for_constant(linear->constant_with(granules_));
      indices_.note_sum(sum, value(linear->first), second);
    }
    if (entry_values_) {
      const StepValues met{values_, loaded, linear && sum == 0};
      trips_ = std::min(trips_, trips_by_test(body_, step, iteration_, met, reach_));
    }
    if (instruction.stores() && has_known_bytes(step)) {
      const bool stores_sum = linear && !linear->destination;
      stores_.add({address, stores_sum ? sum : stored_value(step, instruction, loaded),
                   accesses_[step].bytes, step, iteration_, second_stored_value(instruction)});
    }
    const std::optional<uint64_t> index =
        is_other_integer_work(instruction) ? indices_.result_of(step, instruction, values_, loaded)
                                           : std::nullopt;
    write_results(step, address, loaded);
    if (index) values_[instruction.writes[0].reg.id()] = *index;
    if (linear && linear->destination)
      values_[linear->destination.id()] = sum + instruction.bytes_popped_by_callee();
    if (has_calls_) callee_stores_.follow(instruction, values_, iteration_, stores_);
    if (!instruction.is_call()) return;
    for (const Register result : results_of_call(instruction)) {
      values_[result.id()] = unknown_value(combine_seeds(++calls_, result.id()));
    }
  }

  uint64_t locate(int step, const MemoryAccess& memory) {
    const uint64_t address = value(memory.base) + value(memory.index) * memory.scale +
                             memory.displacement_with(granules_) +
                             (memory.thread_local_segment ? unknown_value(Register::kCount) : 0);
    TracedAccess& access = accesses_[step];
    const uint64_t stride = address - access.address;
    access.is_regular = stride == access.stride && !memory.scattered;
    access.stride = stride;
    access.address = address;
    access.bytes = active_bytes(memory, static_cast<int64_t>(stride));
    return address;
  }

  // SVE code that steps by no whole number of vectors walks rows, and masks off what lies past one.
  int active_bytes(const MemoryAccess& memory, int64_t stride) const {
    const int bytes = memory.bytes_with(granules_);
    if (!memory.scalable || bytes == 0 || stride % bytes == 0 || !std::in_range<int32_t>(stride))
      return bytes;
    const int64_t left =
        std::abs(stride) - std::max<int64_t>(memory.displacement_with(granules_), 0);
    return static_cast<int>(std::clamp<int64_t>(left, 0, bytes));
  }

  bool has_known_bytes(int step) const {
    return !body_.steps[step].instruction->memory->scattered && accesses_[step].bytes > 0;
  }

  uint64_t load(int step, uint64_t address) {
    TracedAccess& access = accesses_[step];
    const auto* store =
        has_known_bytes(step) ? stores_.youngest_overlapping(address, access.bytes) : nullptr;
    const int distance = store ? iteration_ - store->iteration : 0;
    access.follows_callee = store && store->step == CalleeStores::kStep;
    // Two streams that merely cross meet in one iteration, not in the next too.
    if (!store || access.follows_callee ||
        (is_last_ && (access.store != store->step || access.distance != distance))) {
      access.store = -1;
    } else {
      access.store = store->step;
      access.distance = distance;
      access.offset_in_store = static_cast<int>(address - store->address);
      access.within_store = store->covers(address, access.bytes);
      access.forwards =
          access.within_store && (body_.pipeline.memory.forwards_masked_stores ||
                                  !body_.steps[store->step].instruction->masks_access());
      if (is_last_ && body_.pipeline.memory.forwards_halves_from > 0) {
        access.forwards = forwards_by_halves(address, access.bytes);
      }
      if (is_last_) add_stores_beside(*store, address, access.bytes, access.other_stores);
    }
    return value_from(store, address);
  }

  // Arm's cores forward from the start or the middle of a store, to all or half of a load. An
  // access of more than 16 bytes is several.
  bool forwards_by_halves(uint64_t address, int bytes) {
    constexpr int kWidest = 16;
    const auto forwards = [&](uint64_t first, int count) {
      const auto* store = stores_.youngest_overlapping(first, count);
      return !store ||
             (store->covers(first, count) &&
              (first - store->address) % std::clamp(store->bytes / 2, 1, kWidest / 2) == 0);
    };
    for (; bytes > 0; address += kWidest, bytes -= kWidest) {
      const int count = std::min(bytes, kWidest);
      const bool in_halves = count >= body_.pipeline.memory.forwards_halves_from &&
                             forwards(address, count / 2) &&
                             forwards(address + count / 2, count / 2);
      if (!in_halves && !forwards(address, count)) return false;
    }
    return true;
  }

  // Those that wrote the bytes of a range which `store` did not.
  void add_stores_beside(const StoreLog::Store& store, uint64_t address, int bytes,
                         EarlierStores& found) {
    const auto add_range = [&](uint64_t first, int64_t count) {
      if (count <= 0 || found.full()) return;
      const auto* other = stores_.youngest_overlapping(first, static_cast<int>(count));
      if (!other || other->step == CalleeStores::kStep) return;
      found.push_back({other->step, iteration_ - other->iteration});
      add_stores_beside(*other, first, static_cast<int>(count), found);
    };
    const uint64_t end = store.address + store.bytes;
    add_range(address, static_cast<int64_t>(store.address - address));
    add_range(end, static_cast<int64_t>(address + bytes - end));
  }

  uint64_t value_on_entry(uint64_t address) const {
    if (!entry_values_) return unknown_value(address);
    using Words = std::span<const FrameWord>;
    for (const Words words : {Words(entry_values_->frame), Words(entry_values_->recent)}) {
      const auto word = std::ranges::find(words, address, &FrameWord::address);
      if (word != words.end()) return word->value;
    }
    return unknown_value(address);
  }

  uint64_t value_from(const StoreLog::Store* store, uint64_t address) const {
    if (!store) return value_on_entry(address);
    if (address == store->address) return store->value;
    const bool is_second = store->second_value != 0 && address == store->address + store->bytes / 2;
    return is_second ? store->second_value : unknown_value(combine_seeds(address, store->value));
  }

  uint64_t seed_of_inputs(const Instruction& instruction, uint64_t loaded) const {
    const bool is_mask = instruction.short_mask().has_value();
    uint64_t seed =
        combine_seeds(is_mask ? 0 : instruction.form->opcode, instruction.immediate.value_or(0));
    seed += is_mask ? 0 : instruction.modifiers;
    const bool commutes = instruction.form->commutes() && !instruction.has(Trait::Shifted);
    for (const Read& read : instruction.reads) {
      // Flags only choose among a few values, so an address that varies with them alone recurs.
      if (read.role == ReadRole::Address || read.reg.file() == RegisterFile::Flags) continue;
      const uint64_t input = value(read.reg) + read.high_byte;
      seed = commutes ? seed + unknown_value(input) : combine_seeds(seed, input);
    }
    return combine_seeds(seed, loaded);
  }

  uint64_t stored_value(int step, const Instruction& instruction, uint64_t loaded) {
    if (instruction.loads() && instruction.immediate) {
      if (const auto index = indices_.result_of(step, instruction, values_, loaded)) return *index;
    }
    for (const Read& read : instruction.reads) {
      if (read.role == ReadRole::StoreData) return value(read.reg);
    }
    return unknown_value(seed_of_inputs(instruction, loaded));
  }

  uint64_t second_stored_value(const Instruction& instruction) const {
    int seen = 0;
    for (const Read& read : instruction.reads) {
      const bool is_stored =
          read.role == ReadRole::StoreData && read.reg.file() == RegisterFile::General;
      if (is_stored && ++seen == 2) return value(read.reg);
    }
    return 0;
  }

  void write_results(int step, uint64_t address, uint64_t loaded) {
    const Instruction& instruction = *body_.steps[step].instruction;
    if (instruction.writes.empty()) return;
    if (instruction.swaps_registers()) {
      std::swap(values_[instruction.writes[0].reg.id()], values_[instruction.writes[1].reg.id()]);
      return;
    }
    const bool is_plain_load =
        instruction.loads() && instruction.form->operation == Operation::Move;
    uint64_t seed =
        body_.steps[step].timing->breaks_dependency ? 0 : seed_of_inputs(instruction, loaded);
    int results = 0;
    for (const Write& write : instruction.writes) {
      const int part = is_plain_load && write.role == WriteRole::Result ? results++ : -1;
      uint64_t& result = values_[write.reg.id()];
      if (part == 1 && write.reg.file() == RegisterFile::General) {
        const int half = instruction.memory->bytes / 2;
        result = value_from(stores_.youngest_overlapping(address + half, half), address + half);
      } else {
        result = part == 0 ? loaded : unknown_value(++seed);
      }
    }
  }

  const Body& body_;
  Reach reach_;
  StoreLog stores_;
  std::vector<TracedAccess> accesses_;
  int granules_;
  const EntryValues* entry_values_;
  bool has_calls_;
  CalleeStores callee_stores_;
  IndexValues indices_;
  std::array<uint64_t, Register::kCount> values_{};
  uint64_t calls_ = 0;
  int iteration_ = 0;
  // Known only where the exit test is seen to be met.
  int trips_ = std::numeric_limits<int>::max();
  bool is_last_ = false;
};

// Whether some load comes near enough to some store to meet it within a few dozen iterations.
bool loads_near_stores(const Body& body, const std::vector<TracedAccess>& accesses) {
  constexpr uint64_t kNear = 1 << 24;
  std::vector<uint64_t> stored;
  for (int i = 0; i < body.size(); ++i) {
    if (body.steps[i].instruction->stores() && accesses[i].stride != 0) {
      if (!accesses[i].has_constant_stride()) return accesses[i].is_regular;
      stored.push_back(accesses[i].address + kNear);
    }
  }
  std::ranges::sort(stored);
  for (int i = 0; i < body.size(); ++i) {
    if (!body.steps[i].instruction->loads() || accesses[i].store >= 0) continue;
    const auto next = std::ranges::lower_bound(stored, accesses[i].address);
    if (next != stored.end() && *next - accesses[i].address < 2 * kNear) return true;
  }
  return false;
}

std::vector<TracedAccess> trace_from(const Body& body, const EntryValues* entry_values,
                                     Reach wanted) {
  // One iteration for copies to settle, and three to see two equal strides.
  constexpr int kFewestIterations = 4;
  constexpr int kLongestDistance = 64;
  size_t chunks = 0;
  bool accesses_memory = false;
  for (const BodyStep& step : body.steps) {
    accesses_memory |= step.instruction->memory.has_value();
    if (step.instruction->stores())
      chunks += StoreLog::most_chunks(step.instruction->memory->bytes_with(body.core.granules()));
  }
  if (!accesses_memory) return std::vector<TracedAccess>(body.steps.size());

  AddressTracer tracer(body, entry_values, chunks * kFewestIterations, wanted);
  auto accesses = tracer.run(kFewestIterations);
  // A store further back than the reorder buffer reaches has left the pipeline.
  const int reach = wanted == Reach::Far
                        ? kLongestDistance
                        : body.pipeline.back_end.reorder_buffer / std::max(body.slots, 1) + 1;
  const int iterations = std::min(reach, kLongestDistance) + 2;
  const bool may_meet_later =
      (tracer.has_ring() && chunks > 0) || loads_near_stores(body, accesses);
  if (iterations <= kFewestIterations || !may_meet_later) return accesses;
  return AddressTracer(body, entry_values, chunks * iterations, wanted).run(iterations);
}

}  // namespace

std::vector<TracedAccess> trace_from_entry(const Body& body, Reach reach) {
  return trace_from(body, body.entry_values ? &*body.entry_values : nullptr, reach);
}

std::vector<TracedAccess> trace_addresses(const Body& body) {
  std::vector<TracedAccess> accesses = trace_from(body, nullptr, Reach::InFlight);
  const auto stores = [](const BodyStep& step) { return step.instruction->stores(); };
  // Only the code before the loop shows that such an index lies in the upper half.
  const bool shifts_halves = std::ranges::any_of(
      body.steps, [](const BodyStep& step) { return takes_upper_half(*step.instruction); });
  if (!body.entry_values || (!shifts_halves && std::ranges::none_of(body.steps, stores)))
    return accesses;
  // The code before a loop shows how far apart its pointers are, but not where in a page they lie.
  const std::vector<TracedAccess> related = trace_from_entry(body);
  for (size_t step = 0; step < accesses.size(); ++step) {
    TracedAccess& access = accesses[step];
    if (shifts_halves && !access.is_regular && related[step].has_constant_stride() &&
        related[step].stride != 0) {
      access.stride = related[step].stride;
      access.is_regular = true;
    }
    if (related[step].store < 0 && !related[step].follows_callee) continue;
    // An index that starts at 0 and doubles would stay there, but a heap's moves on by other paths.
    if (const int store = related[step].store;
        store >= 0 && related[store].stride == 0 && !accesses[store].is_regular)
      continue;
    const TracedAccess alone = std::exchange(access, related[step]);
    access.address = alone.address;
    access.stride = alone.stride;
    access.is_regular = alone.is_regular;
  }
  return accesses;
}

}  // namespace portent
