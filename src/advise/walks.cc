#include <algorithm>
#include <numeric>
#include <utility>

#include "advise/loop_facts.h"
#include "backend/widen.h"

namespace portent {
namespace {

// No loop is unrolled so far that it covers more than this of one array in an iteration.
constexpr int64_t kLongestDenseStride = 4096;
constexpr int kExtendedBytes = 10;
constexpr int kPaddedExtendedBytes = 16;

Walk walk_of_lone_access(const LoopFacts& facts, int i) {
  const AccessPattern& access = *facts.of[i].access;
  if (facts.code[i].memory->scattered) return Walk::Gathered;
  const bool is_off_stack = facts.loop.frame_pointer_holds_data &&
                            facts.code[i].memory->base == frame_pointer(facts.code[i].isa());
  if (access.on_stack && !is_off_stack) return Walk::Stack;
  if (access.stride) return access.stride == 0 ? Walk::Fixed : Walk::Strided;
  if (!access.register_stride) return Walk::Indirect;
  // The trace runs on made-up data, on which a step that depends on it may come out regular.
  const bool follows_data = std::ranges::any_of(
      facts.address_producers(i), [&](int producer) { return !facts.of[producer].predictable; });
  // A loop over scalable vectors keeps their length in a register.
  if (is_scalable(facts.form(i))) return Walk::Contiguous;
  return follows_data ? Walk::Indirect : Walk::VariableStride;
}

struct Stretch {
  int64_t offset = 0;
  int bytes = 0;
};

bool skips_no_byte(std::span<const Stretch> stretches, int64_t stride) {
  std::vector<bool> touched(stride);
  for (const auto [offset, bytes] : stretches) {
    // An extended-precision number is padded.
    for (int byte = 0; byte < (bytes == kExtendedBytes ? kPaddedExtendedBytes : bytes); ++byte) {
      touched[(offset % stride + stride + byte) % stride] = true;
    }
  }
  return std::find(touched.begin(), touched.end(), false) == touched.end();
}

// A path's accesses that differ from this one only in their displacement.
std::vector<Stretch> neighbours_on(std::span<const Instruction> path, const MemoryAccess& own) {
  std::vector<Stretch> found;
  for (const Instruction& each : path) {
    const std::optional<MemoryAccess>& other = each.memory;
    if (other && other->base == own.base && other->index == own.index &&
        other->scale == own.scale && other->loads == own.loads && other->stores == own.stores)
      found.push_back({other->displacement - own.displacement, other->bytes});
  }
  return found;
}

// Where branches guard the accesses, another path may make them all.
bool is_contiguous(const LoopFacts& facts, std::span<const TracedAccess> traced,
                   std::span<const int> stream) {
  const int first = stream.front();
  const int64_t stride = std::abs(*facts.of[first].access->stride);
  if (stride > kLongestDenseStride) return false;
  std::vector<Stretch> own;
  for (const int i : stream)
    own.push_back({static_cast<int64_t>(traced[i].address - traced[first].address),
                   facts.of[i].traced.bytes});
  return skips_no_byte(own, stride) ||
         (facts.loop.paths.size() > 1 &&
          std::ranges::any_of(facts.loop.paths, [&](std::span<const Instruction> path) {
            return path.data() != facts.code.data() &&
                   skips_no_byte(neighbours_on(path, *facts.code[first].memory), stride);
          }));
}

// An unrolled loop's accesses each have a long stride, but together they may be contiguous.
void find_contiguous_streams(LoopFacts& facts, std::span<const TracedAccess> traced) {
  auto strided = facts.where([&](int i) { return facts.of[i].walk == Walk::Strided; });
  const auto kind = [&](int i) {
    return std::pair(*facts.of[i].access->stride, facts.code[i].loads());
  };
  const auto address = [&](int i) { return traced[i].address; };
  std::ranges::sort(strided, {}, [&](int i) { return std::pair(kind(i), address(i)); });
  for (size_t first = 0, end = 1; first < strided.size(); ++end) {
    const bool continues = end < strided.size() && kind(strided[end]) == kind(strided[first]) &&
                           address(strided[end]) - address(strided[end - 1]) < kLongestDenseStride;
    if (continues) continue;
    const auto stream = std::span(strided).subspan(first, end - first);
    if (is_contiguous(facts, traced, stream)) {
      for (const int i : stream) facts.of[i].walk = Walk::Contiguous;
    }
    first = end;
  }
}

// Of the array that it walks. An access to a pair of registers moves two.
int elements_in_iteration(const LoopFacts& facts, int i) {
  const Instruction& access = facts.code[i];
  const auto registers = access.stores()
                             ? std::ranges::count(access.reads, ReadRole::StoreData, &Read::role)
                             : std::ranges::count(access.writes, WriteRole::Result, &Write::role);
  const bool is_pair = access.form->operation == Operation::Move && registers == 2;
  const int64_t stride = std::abs(facts.of[i].access->stride.value_or(0));
  return static_cast<int>(
      std::max<int64_t>(stride * (is_pair ? 2 : 1) / facts.of[i].traced.bytes, 1));
}

// An unrolled loop takes as many elements from each of its arrays. Any more are fields.
void count_fields(LoopFacts& facts) {
  // Vector code has its shuffles already.
  const auto moves_vector = [](const Instruction& each) {
    return each.form->packed && each.memory;
  };
  if (std::ranges::any_of(facts.code, moves_vector)) return;
  const auto streams = facts.where([&](int i) {
    const InstructionFacts& known = facts.of[i];
    // Compilers merge neighbouring stores of constants.
    const bool stores_constant =
        !facts.code[i].loads() && std::ranges::none_of(known.inputs, [&](const Use& use) {
          return use.read >= 0 && facts.code[i].reads[use.read].role != ReadRole::Address;
        });
    return known.walk == Walk::Contiguous && facts.moves_data(i) && known.access->stride &&
           known.traced.bytes > 0 && !stores_constant;
  });
  int copies = 0;
  for (const int i : streams) copies = std::gcd(copies, elements_in_iteration(facts, i));
  for (const int i : streams) facts.of[i].fields = elements_in_iteration(facts, i) / copies;
}

}  // namespace

std::string_view walk_key(Walk walk) {
  constexpr std::string_view kKeys[] = {"fixed",           "stack",    "contiguous", "strided",
                                        "variable_stride", "indirect", "gathered"};
  return kKeys[static_cast<size_t>(walk)];
}

void classify_walks(LoopFacts& facts) {
  const Body body = make_body(facts.core, facts.code, facts.options);
  const auto traced = trace_addresses(body);
  for (const AccessPattern& access : facts.prediction.accesses) {
    InstructionFacts& known = facts.of[access.instruction];
    known.traced = traced[access.instruction];
    known.walk = walk_of_lone_access(facts, access.instruction);
  }
  find_contiguous_streams(facts, traced);
  if (body.entry_values && std::ranges::count(facts.of, Walk::Strided, &InstructionFacts::walk) > 1)
    find_contiguous_streams(facts, trace_from_entry(body));
  count_fields(facts);
}

}  // namespace portent
