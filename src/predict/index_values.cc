#include "predict/index_values.h"

#include <algorithm>
#include <utility>

#include "isa/product.h"
#include "isa/stand_in.h"

namespace portent {
namespace {

bool is_small(uint64_t value) { return std::in_range<int32_t>(static_cast<int64_t>(value)); }

}  // namespace

int IndexValues::factors_in(uint64_t value) const {
  const auto found = factors_.find(value);
  return found != factors_.end() ? found->second : is_small(value) ? 0 : 1;
}

void IndexValues::note_sum(uint64_t sum, uint64_t first, uint64_t second) {
  if (factors_.empty()) return;
  const int factors = std::max(factors_in(first), factors_in(second));
  if (factors > 1 && !is_small(sum)) factors_.emplace(sum, factors);
}

std::optional<uint64_t> IndexValues::masked(int step, const LowBits& bits, uint64_t value) {
  // An index that is masked as it steps stands for a counter that is not.
  const auto earlier = ring_indices_.find(neighbourhood_of(value));
  if (earlier != ring_indices_.end() && earlier->second.bits.mask == bits.mask)
    value += earlier->second.counter - earlier->second.index;
  const uint64_t before = std::exchange(masked_[step], value);
  has_ring_ |= value != before && is_small(value - before);
  const std::optional<uint64_t> index = bits.on_stand_in(value);
  if (index) ring_indices_[neighbourhood_of(*index)] = {*index, value, bits};
  return index;
}

std::optional<uint64_t> IndexValues::changed(const LowBitChange& change, uint64_t value) {
  const auto earlier = ring_indices_.find(neighbourhood_of(value));
  if (earlier == ring_indices_.end()) {
    // A product of stand-ins has clear bits that the real one may lack.
    if (factors_in(value) > 1) return std::nullopt;
    return change.knows_bits_of(value) ? change.on_stand_in(value) : change.on_unknown_bits(value);
  }
  // The other of two buffers is the next in their ring.
  const RingIndex& ring = earlier->second;
  const bool flips = change.kind == LowBitChange::Kind::Flip && ring.bits.mask == 1;
  return flips && ring.index == value ? ring.bits.on_stand_in(ring.counter + 1) : std::nullopt;
}

std::optional<uint64_t> IndexValues::shifted(int step, const HalfShift& shift, uint64_t value) {
  const uint64_t result = shift.on_stand_in(value);
  if (shift.is_up) return result;
  // Only a whole step shows that no bits are dropped, as they are from a fixed-point position.
  const auto [earlier, is_first] = shifted_.try_emplace(step, result);
  return is_first || is_small(result - std::exchange(earlier->second, result))
             ? std::optional(result)
             : std::nullopt;
}

std::optional<uint64_t> IndexValues::result_of(int step, const Instruction& instruction,
                                               std::span<const uint64_t> registers,
                                               uint64_t loaded) {
  if (const std::optional<LowBits> bits = low_bits_of(instruction)) {
    const std::optional<uint64_t> index = masked(step, *bits, registers[bits->source.id()]);
    return index ? std::optional(registers[bits->addend.id()] + (*index << bits->shift))
                 : std::nullopt;
  }
  if (const std::optional<HalfShift> shift = half_shift_of(instruction)) {
    const std::optional<uint64_t> index = shifted(step, *shift, registers[shift->source.id()]);
    return index ? std::optional(registers[shift->addend.id()] + *index) : std::nullopt;
  }
  if (const std::optional<LowBitChange> change = low_bit_change_of(instruction))
    return changed(*change, change->source ? registers[change->source.id()] : loaded);
  const std::optional<IntegerProduct> product = product_of(instruction);
  if (!product) return std::nullopt;
  const uint64_t first = registers[product->first.id()];
  const uint64_t second = product->second ? registers[product->second.id()] : loaded;
  const uint64_t addend = registers[product->addend.id()];
  // An index into three dimensions has three. Stand-ins are even, so a random generator, which
  // multiplies again and again, would come to rest on them.
  constexpr int kMostFactors = 3;
  const int factors = std::max(factors_in(first) + factors_in(second), factors_in(addend));
  if (factors > kMostFactors) return std::nullopt;
  const std::optional<uint64_t> result = product->on_stand_ins(first, second, addend);
  if (result && factors > 1 && !is_small(*result)) factors_.emplace(*result, factors);
  return result;
}

}  // namespace portent
