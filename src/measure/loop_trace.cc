#include "measure/loop_trace.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "measure/memory_map.h"

namespace portent {
namespace {

using memory_map::kLineBytes;
using memory_map::kPageBytes;
using Value = std::optional<uint64_t>;

struct TracedAccess {
  Value address;
  int bytes = 0;
  bool stores = false;

  bool operator==(const TracedAccess&) const = default;
};

struct TracedTrip {
  std::vector<TracedAccess> accesses;
  // For each branch: the number whose passing through zero changes its outcome.
  std::vector<Value> gaps;
};

// These turn a counter or a hash into the index of a table.
Value index_operation(const Form& form, uint64_t first, uint64_t second) {
  if (form.data_bits < 32) return std::nullopt;
  const uint64_t width = ~uint64_t{0} >> (64 - std::min<int>(form.data_bits, 64));
  const uint64_t count = second & (form.data_bits - 1);
  if (form.mnemonic == "and") return first & second & width;
  if (form.mnemonic == "or") return (first | second) & width;
  if (form.mnemonic == "xor") return (first ^ second) & width;
  // What overflows may be extended with its sign, which is not followed.
  if (form.mnemonic == "imul" && form.operands.size() == 2 && first * second <= width / 2)
    return first * second;
  if (form.mnemonic == "shr") return (first & width) >> count;
  return std::nullopt;
}

// Follows copies, sums, products, masks and plain loads and stores. Any other result is unknown.
class Tracer {
 public:
  Tracer(const LoopBody& body, const LoopLayout& layout) : body_(body), layout_(layout) {
    std::ranges::copy(layout.registers, registers_.begin());
  }

  Value get(const Place& place) const {
    if (place.reg) return value_of(place.reg);
    const auto stored = stored_.find(place.address);
    return stored != stored_.end() ? stored->second : layout_.read(place.address, place.bytes);
  }

  void set(const Place& place, Value value) {
    (place.reg ? registers_[place.reg.number()] : stored_[place.address]) = value;
  }

  TracedTrip run_trip() {
    TracedTrip trip;
    auto branch = body_.branches.begin();
    for (size_t position = 0; position < body_.code.size(); ++position) {
      if (branch != body_.branches.end() && branch->position == position) {
        trip.gaps.push_back(gap_);
        ++branch;
      }
      run(body_.code[position], trip);
    }
    return trip;
  }

 private:
  Value value_of(Register reg) const {
    if (!reg) return 0;
    return reg.file() == RegisterFile::General ? registers_[reg.number()] : std::nullopt;
  }

  static Value weighted_sum(Value first, int64_t first_factor, Value second, int64_t second_factor,
                            int64_t constant) {
    if (!first || !second) return std::nullopt;
    return *first * first_factor + *second * second_factor + constant;
  }

  // The operands in the order registers, memory, immediate.
  std::vector<Value> operands_of(const Instruction& instruction, Value loaded) const {
    std::vector<Value> operands;
    for (const Read& read : instruction.reads) {
      const bool is_data = read.role == ReadRole::Data || read.role == ReadRole::StoreData;
      if (is_data && read.reg.file() != RegisterFile::Flags) operands.push_back(value_of(read.reg));
    }
    if (instruction.loads()) operands.push_back(loaded);
    if (instruction.immediate) operands.emplace_back(*instruction.immediate);
    return operands;
  }

  // What a move, a sum, a mask or a comparison computes.
  Value result_of(const Instruction& instruction, Value loaded) const {
    const std::string& name = instruction.form->mnemonic;
    std::vector<Value> operands = operands_of(instruction, loaded);
    if (operands.empty() || instruction.form->encoding != Encoding::Plain) return std::nullopt;
    if (name == "movzx" && !instruction.memory && operands[0]) {
      const Read& source = instruction.reads[0];
      return *operands[0] >> (source.high_byte ? 8 : 0) & ((uint64_t{1} << source.bits) - 1);
    }
    if (instruction.form->operation == Operation::Move && operands.size() == 1) return operands[0];
    if (name == "test" && instruction.has(Trait::SameSources)) return operands[0];
    if (name == "inc" || name == "dec") operands.emplace_back(1);
    if (operands.size() != 2) return std::nullopt;
    if (instruction.stores() && !instruction.immediate && name == "sub") {
      std::swap(operands[0], operands[1]);
    }
    if (name == "add" || name == "inc") return weighted_sum(operands[0], 1, operands[1], 1, 0);
    if (name == "sub" || name == "dec" || name == "cmp") {
      return weighted_sum(operands[0], 1, operands[1], -1, 0);
    }
    if (!operands[0] || !operands[1] || instruction.stores()) return std::nullopt;
    return index_operation(*instruction.form, *operands[0], *operands[1]);
  }

  void run(const Instruction& instruction, TracedTrip& trip) {
    Value address;
    Value loaded;
    if (const auto& memory = instruction.memory) {
      address = weighted_sum(value_of(memory->base), 1, value_of(memory->index), memory->scale,
                             memory->displacement);
      trip.accesses.push_back({address, std::max<int>(memory->bytes, 1), memory->stores});
      if (address && memory->bytes <= 8)
        loaded = get({.address = *address, .bytes = memory->bytes});
    }
    const Value result = result_of(instruction, loaded);
    Value updated;
    if (const auto& update = instruction.linear) {
      const Value second = update->second_is_memory ? loaded : value_of(update->second);
      updated = weighted_sum(value_of(update->first), update->first_factor, second,
                             update->second_factor, update->constant);
    }
    if (address && instruction.stores()) set({.address = *address}, result);
    for (const Write& write : instruction.writes) {
      if (write.reg.file() == RegisterFile::Flags) gap_ = result;
      if (write.reg.file() != RegisterFile::General) continue;
      const bool is_linear = instruction.linear && instruction.linear->destination == write.reg;
      set({write.reg}, is_linear ? updated : write.bits >= 32 ? result : std::nullopt);
    }
  }

  const LoopBody& body_;
  const LoopLayout& layout_;
  std::array<Value, 16> registers_;
  std::unordered_map<uint64_t, Value> stored_;
  Value gap_;
};

using FirstTrips = std::array<TracedTrip, 3>;

FirstTrips trace_first_trips(Tracer tracer) {
  return {tracer.run_trip(), tracer.run_trip(), tracer.run_trip()};
}

// How far a branch's gap moves each trip, if that is fixed.
std::optional<int64_t> fixed_step(const FirstTrips& trips, size_t branch) {
  const Value gaps[] = {trips[0].gaps[branch], trips[1].gaps[branch], trips[2].gaps[branch]};
  if (!gaps[0] || !gaps[1] || !gaps[2] || *gaps[1] - *gaps[0] != *gaps[2] - *gaps[1]) return {};
  return static_cast<int64_t>(*gaps[1] - *gaps[0]);
}

std::vector<TracedAccess> fixed_accesses(const FirstTrips& trips) {
  std::vector<TracedAccess> fixed;
  for (size_t index = 0; index < trips[0].accesses.size(); ++index) {
    const TracedAccess& access = trips[0].accesses[index];
    const bool is_word = access.bytes == 4 || access.bytes == 8;
    if (access.address && is_word && access == trips[1].accesses[index]) fixed.push_back(access);
  }
  return fixed;
}

std::vector<Place> places_to_try(const FirstTrips& trips) {
  constexpr size_t kMostPlaces = 64;
  std::vector<Place> places;
  places.reserve(kMostPlaces);
  for (int number = 0; number < 16; ++number) places.push_back({Register::general(number)});
  const std::vector<TracedAccess> fixed = fixed_accesses(trips);
  // The exit test is usually near the end.
  for (auto access = fixed.rbegin(); access != fixed.rend() && places.size() < kMostPlaces;
       ++access) {
    places.push_back({.address = *access->address, .bytes = access->bytes});
  }
  return places;
}

std::optional<TripControl> control_branch(const Tracer& start, const FirstTrips& trips,
                                          size_t branch) {
  constexpr int64_t kNudge = 4096;
  constexpr int64_t kLargestStep = 1 << 30;
  const std::optional<int64_t> step = fixed_step(trips, branch);
  if (!step || *step == 0 || *step > kLargestStep || *step < -kLargestStep) return std::nullopt;
  const uint64_t gap = *trips[0].gaps[branch];

  std::optional<TripControl> fallback;
  for (const Place& place : places_to_try(trips)) {
    Tracer tracer = start;
    const uint64_t initial = *start.get(place);
    tracer.set(place, initial + kNudge);
    const FirstTrips nudged = trace_first_trips(tracer);
    if (fixed_step(nudged, branch) != step) continue;
    const int64_t effect = static_cast<int64_t>(*nudged[0].gaps[branch] - gap) / kNudge;
    if (effect == 0 || *step % effect != 0) continue;
    // gap + step * (trips - 1) + effect * (value - initial) = 0
    const auto excess = static_cast<uint64_t>(static_cast<int64_t>(gap - *step) / effect);
    const TripControl control = {branch, place, static_cast<int64_t>(initial - excess),
                                 -*step / effect};
    // A bound is better than an index, because moving it leaves the addresses alone.
    if (nudged[0].accesses == trips[0].accesses) return control;
    if (!fallback) fallback = control;
  }
  return fallback;
}

// An L1 data cache of 64 sets, and a first-level TLB, with room left for the harness.
class CacheBudget {
 public:
  // Returns false once something would be evicted.
  bool add(uint64_t address, int bytes) {
    constexpr size_t kMostPages = 56;
    static const long kWays = std::clamp(sysconf(_SC_LEVEL1_DCACHE_ASSOC), 8L, 12L) * 3 / 4;
    bool fits = true;
    for (const uint64_t byte : {address, address + bytes - 1}) {
      const uint64_t line = byte / kLineBytes;
      if (!lines_.insert(line).second) continue;
      pages_.insert(byte / kPageBytes * kPageBytes);
      fits &= ++lines_in_set_[line % lines_in_set_.size()] <= kWays && pages_.size() <= kMostPages;
    }
    return fits;
  }
  std::vector<uint64_t> pages() const { return {pages_.begin(), pages_.end()}; }

 private:
  std::unordered_set<uint64_t> lines_;
  std::set<uint64_t> pages_;
  std::array<int, kPageBytes / kLineBytes> lines_in_set_{};
};

}  // namespace

std::optional<TripControl> find_trip_control(const LoopBody& body, const LoopLayout& layout) {
  if (!body.closes_itself) return std::nullopt;
  const Tracer start(body, layout);
  const FirstTrips trips = trace_first_trips(start);
  for (size_t branch = body.branches.size(); branch-- > 0;) {
    const bool last = branch + 1 == body.branches.size();
    const LoopBody::Branch& test = body.branches[branch];
    if (!(last || test.leaves_path) || !test.condition) continue;
    if (const auto control = control_branch(start, trips, branch)) return control;
  }
  return std::nullopt;
}

Footprint find_footprint(const LoopBody& body, const LoopLayout& layout,
                         const std::optional<TripControl>& control, int most_trips) {
  Tracer tracer(body, layout);
  if (control) {
    tracer.set(control->place, static_cast<uint64_t>(control->base) + control->factor * most_trips);
  }
  Footprint footprint;
  std::set<uint64_t> variables;
  for (const TracedAccess& access : fixed_accesses(trace_first_trips(tracer))) {
    if (access.stores) variables.insert(*access.address & ~uint64_t{7});
  }
  for (const auto& [address, word] : layout.own_words) variables.insert(address);
  footprint.variables.assign(variables.begin(), variables.end());

  CacheBudget budget;
  for (bool fits = true; fits && footprint.trips < most_trips; footprint.trips += fits) {
    for (const TracedAccess& access : tracer.run_trip().accesses) {
      footprint.complete &= access.address.has_value();
      if (access.address) fits &= budget.add(*access.address, access.bytes);
    }
  }
  footprint.pages = budget.pages();
  return footprint;
}

}  // namespace portent
