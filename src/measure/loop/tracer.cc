#include "measure/loop/tracer.h"

#include <algorithm>

namespace portent {
namespace {

using Value = Tracer::Value;

uint64_t low_bits(uint64_t value, int bits) { return value & ~uint64_t{0} >> (64 - bits); }

int64_t with_sign_of_bit(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

// Values of 32 bits are kept whole, as if they never wrapped.
constexpr int kWholeBits = 32;

// A byte or a short keeps the register's other bits, which hardly any code uses.
Value merged_into(Value old, const Write& write, Value result) {
  if (!result || write.bits >= kWholeBits) return result;
  const int shift = write.high_byte ? 8 : 0;
  const uint64_t field = low_bits(~uint64_t{0}, write.bits) << shift;
  return (old.value_or(0) & ~field) | (*result << shift & field);
}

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
  if (form.mnemonic == "shl") return (first << count) & width;
  if (form.mnemonic == "sar") return with_sign_of_bit(first, form.data_bits) >> count;
  return std::nullopt;
}

Value weighted_sum(Value first, int64_t first_factor, Value second, int64_t second_factor,
                   int64_t constant) {
  if (!first || !second) return std::nullopt;
  return *first * first_factor + *second * second_factor + constant;
}

}  // namespace

int64_t Gap::less(uint64_t other) const { return with_sign_of_bit(value - other, bits); }

Tracer::Tracer(const LoopBody& body, const LoopLayout& layout) : body_(body), layout_(layout) {
  std::ranges::copy(layout.registers, registers_.begin());
}

Value Tracer::get(const Place& place) const {
  if (place.reg) return value_of(place.reg);
  const auto stored = stored_.find(place.address);
  if (stored == stored_.end()) return layout_.read(place.address, place.bytes);
  const Value value = stored->second;
  return value && 8 * place.bytes < kWholeBits ? low_bits(*value, 8 * place.bytes) : value;
}

void Tracer::set(const Place& place, Value value) {
  (place.reg ? registers_[place.reg.number()] : stored_[place.address]) = value;
}

TracedTrip Tracer::run_trip() {
  TracedTrip trip;
  auto branch = body_.branches.begin();
  for (size_t position = 0; position < body_.code.size(); ++position) {
    if (branch != body_.branches.end() && branch->position == position) {
      trip.gaps.push_back(gap_at(*branch++));
    }
    run(body_.code[position], trip);
  }
  return trip;
}

Value Tracer::value_of(Register reg) const {
  if (!reg) return 0;
  return reg.file() == RegisterFile::General ? registers_[reg.number()] : std::nullopt;
}

std::optional<Gap> Tracer::gap_at(const LoopBody::Branch& branch) const {
  if (!branch.counts_down && !branch.tests_count) return gap_;
  const Value count = value_of(kRcx);
  return count ? std::optional(Gap{*count - branch.counts_down}) : std::nullopt;
}

// The operands in the order registers, memory, immediate.
std::vector<Value> Tracer::operands_of(const Instruction& instruction, Value loaded) const {
  std::vector<Value> operands;
  for (const Read& read : instruction.reads) {
    const bool is_data = read.role == ReadRole::Data || read.role == ReadRole::StoreData;
    if (!is_data || read.reg.file() == RegisterFile::Flags) continue;
    Value& value = operands.emplace_back(value_of(read.reg));
    if (value && read.bits > 0 && read.bits < kWholeBits)
      value = low_bits(*value >> (read.high_byte ? 8 : 0), read.bits);
  }
  if (instruction.loads()) operands.push_back(loaded);
  if (instruction.immediate) operands.emplace_back(*instruction.immediate);
  return operands;
}

// What a move, a sum, a mask or a comparison computes.
Value Tracer::result_of(const Instruction& instruction, Value loaded) const {
  const std::string& name = instruction.form->mnemonic;
  std::vector<Value> operands = operands_of(instruction, loaded);
  if (operands.empty() || instruction.form->encoding != Encoding::Plain) return std::nullopt;
  if (name == "movzx") return operands[0];
  if (name == "movsx" && operands[0]) {
    const auto& memory = instruction.memory;
    return with_sign_of_bit(*operands[0], memory ? 8 * memory->bytes : instruction.reads[0].bits);
  }
  if (instruction.form->operation == Operation::Move && operands.size() == 1) return operands[0];
  if (name == "test" && instruction.has(Trait::SameSources)) return operands[0];
  if (operands.size() == 1 && (name == "inc" || name == "dec" || name == "sar" || name == "shr"))
    operands.emplace_back(1);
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

void Tracer::run(const Instruction& instruction, TracedTrip& trip) {
  Value address;
  Value loaded;
  if (const auto& memory = instruction.memory) {
    address = weighted_sum(value_of(memory->base), 1, value_of(memory->index), memory->scale,
                           memory->displacement);
    trip.accesses.push_back(
        {&instruction, address, std::max<int>(memory->bytes, 1), memory->stores});
    if (address && memory->bytes <= 8) loaded = get({.address = *address, .bytes = memory->bytes});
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
    if (write.reg.file() == RegisterFile::Flags) {
      const int bits = instruction.form->data_bits;
      gap_ = result ? std::optional(Gap{*result, bits > 0 && bits < kWholeBits ? bits : 64})
                    : std::nullopt;
    }
    if (write.reg.file() != RegisterFile::General) continue;
    const bool is_linear = instruction.linear && instruction.linear->destination == write.reg;
    set({write.reg}, is_linear ? updated : merged_into(value_of(write.reg), write, result));
  }
}

FirstTrips trace_first_trips(Tracer tracer) {
  return {tracer.run_trip(), tracer.run_trip(), tracer.run_trip()};
}

std::vector<TracedTrip::Access> fixed_accesses(const FirstTrips& trips, int least_bytes) {
  std::vector<TracedTrip::Access> fixed;
  for (size_t index = 0; index < trips[0].accesses.size(); ++index) {
    const TracedTrip::Access& access = trips[0].accesses[index];
    const bool is_variable = access.bytes >= least_bytes && access.bytes <= 8;
    if (access.address && is_variable && access == trips[1].accesses[index])
      fixed.push_back(access);
  }
  return fixed;
}

std::vector<Place> find_places(const FirstTrips& trips, int least_bytes) {
  constexpr size_t kMostPlaces = 64;
  std::vector<Place> places;
  places.reserve(kMostPlaces);
  for (int number = 0; number < 16; ++number) places.push_back({Register::general(number)});
  const std::vector<TracedTrip::Access> fixed = fixed_accesses(trips, least_bytes);
  // The exit test is usually near the end.
  for (auto access = fixed.rbegin(); access != fixed.rend() && places.size() < kMostPlaces;
       ++access) {
    places.push_back({.address = *access->address, .bytes = access->bytes});
  }
  return places;
}

}  // namespace portent
