#include "advise/lane_bits.h"

#include <algorithm>

#include "backend/widen.h"

namespace portent {
namespace {

// `lanes` is final for the instructions behind the producer.
int bits_taken(const LoopFacts& facts, const Use& use, std::span<const int> lanes) {
  const int all = facts.data_bits(use.producer);
  if (use.read < 0 || use.consumer <= use.producer) return all;
  const Instruction& consumer = facts.code[use.consumer];
  const Read& read = consumer.reads[use.read];
  if (read.role == ReadRole::StoreData) return 8 * consumer.memory->bytes;
  if (read.reg.file() != RegisterFile::General || read.role != ReadRole::Data || read.high_byte)
    return all;
  return carries_only_upwards(consumer) ? std::min<int>(read.bits, lanes[use.consumer]) : read.bits;
}

int bits_needed(const LoopFacts& facts, int i, std::span<const int> lanes) {
  const Instruction& instruction = facts.code[i];
  if (!is_scalar_integer(instruction)) return facts.data_bits(i);
  // A load may extend its element to fill a register. Whatever needs those bits counts them itself.
  if (instruction.memory && instruction.form->operation == Operation::Move)
    return 8 * instruction.memory->bytes;
  if (!carries_only_upwards(instruction) || instruction.stores() || facts.of[i].outputs.empty())
    return facts.data_bits(i);
  int bits = narrowest_lane_bits(*instruction.form);
  for (const Use& use : facts.of[i].outputs) bits = std::max(bits, bits_taken(facts, use, lanes));
  return bits;
}

}  // namespace

std::vector<int> find_lane_bits(const LoopFacts& facts) {
  std::vector<int> lanes(facts.size());
  for (int i = facts.size() - 1; i >= 0; --i)
    lanes[i] = std::min(facts.data_bits(i), bits_needed(facts, i, lanes));
  return lanes;
}

bool multiplies_narrow_integers(const LoopFacts& facts, int i) {
  const Instruction& product = facts.code[i];
  if (product.form->operation != Operation::Multiply || !is_scalar_integer(product) ||
      product.memory || product.form->element_bits != 64)
    return false;
  const auto is_narrow = [&](const Use& use) {
    const Instruction& made = facts.code[use.producer];
    const bool extends =
        made.form->operation == Operation::Move &&
        (made.memory ? made.memory->bytes <= 4 : !made.reads.empty() && made.reads[0].bits <= 32);
    const auto write = std::ranges::find(made.writes, product.reads[use.read].reg, &Write::reg);
    return extends || write->bits <= 32;
  };
  for (int read = 0; read < std::ssize(product.reads); ++read) {
    if (facts.producer(i, read) < 0 &&
        std::ranges::count(facts.loop.wide_constants, product.reads[read].reg) > 0)
      return false;
  }
  return !facts.of[i].inputs.empty() && std::ranges::all_of(facts.of[i].inputs, is_narrow);
}

bool converts_narrow_integers(const LoopFacts& facts, int i) {
  if (facts.form(i).operation != Operation::Convert) return false;
  const auto is_general = [&](const Use& use) {
    return use.read >= 0 && facts.code[use.consumer].reads[use.read].role != ReadRole::Address &&
           facts.code[use.consumer].reads[use.read].reg.file() == RegisterFile::General;
  };
  const auto is_made_narrow = [&](const Use& use) {
    return is_general(use) && facts.code[use.producer].writes[0].bits <= 32;
  };
  const auto is_read_narrow = [&](const Use& use) {
    return is_general(use) && facts.code[use.consumer].reads[use.read].bits <= 32;
  };
  return std::ranges::any_of(facts.of[i].inputs, is_made_narrow) ||
         (!facts.of[i].outputs.empty() && std::ranges::all_of(facts.of[i].outputs, is_read_narrow));
}

}  // namespace portent
