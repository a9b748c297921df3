#include "predict/decoders.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "isa/opcode_offset.h"

namespace portent {
namespace {

int divide_rounding_up(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

// Finds instruction boundaries in one aligned window at a time.
class Predecoder {
 public:
  explicit Predecoder(const FrontEndParameters& front_end) : front_end_(front_end) {}

  int cycles() const { return cycles_; }

  void add(const BodyStep& step, uint64_t offset) {
    const Instruction& instruction = *step.instruction;
    const uint64_t start = step.address + offset;
    const uint64_t opcode_window = (start + opcode_offset(instruction)) / front_end_.fetch_bytes;
    const uint64_t last_window = (start + instruction.length - 1) / front_end_.fetch_bytes;
    // A branch's target is fetched from its first byte, even if that window holds only prefixes.
    cycles_ += slots_ == 0 && start / front_end_.fetch_bytes != opcode_window;
    // An instruction whose opcode is in one window and whose end is in the next takes a slot in
    // both.
    enter(opcode_window);
    ++slots_;
    length_changes_ += instruction.has(Trait::LengthChangingPrefix);
    if (last_window != opcode_window) {
      enter(last_window);
      ++slots_;
    }
    if (step.taken) close_window();
  }

  void close_window() {
    if (slots_ == 0) return;
    const int width = front_end_.predecode_width;
    const int marking = width > 0 ? divide_rounding_up(slots_, width) : 1;
    // The slow length decoder starts while the previous window is still being marked.
    const int stall = length_changes_ * front_end_.length_changing_prefix_cycles;
    cycles_ += marking + std::max(stall - (previous_marking_ - 1), 0);
    previous_marking_ = marking;
    slots_ = length_changes_ = 0;
  }

 private:
  void enter(uint64_t window) {
    if (window != window_) close_window();
    window_ = window;
  }

  const FrontEndParameters& front_end_;
  uint64_t window_ = 0;
  int slots_ = 0;
  int length_changes_ = 0;
  int previous_marking_ = 1;
  int cycles_ = 0;
};

// Hands instructions to the decoders, a group a cycle.
class DecoderGroups {
 public:
  explicit DecoderGroups(const FrontEndParameters& front_end) : front_end_(front_end) {}

  int cycles() const { return cycles_; }
  int free_decoders() const { return free_; }

  void add(const BodyStep& step) {
    const Timing& timing = *step.timing;
    if (!step.fused_to_previous) take_decoder(step, timing);
    const bool branches = front_end_.branch_ends_decoding && step.instruction->flow != Flow::Next;
    if (step.taken || branches || timing.microcoded) free_ = 0;
  }

 private:
  void take_decoder(const BodyStep& step, const Timing& timing) {
    const bool is_complex = front_end_.only_first_decoder_is_complex && timing.complex_decoder;
    // The last decoder cannot know whether a branch follows, so it leaves a candidate for fusion.
    const bool held_back =
        free_ == 1 && !front_end_.last_decoder_fuses && timing.fuses_as_first != 0;
    if (free_ == 0 || is_complex || held_back || timing.microcoded) {
      ++cycles_;
      free_ = front_end_.decoders;
    }
    --free_;
    // The decoders together emit one uop more than there are of them.
    if (is_complex)
      free_ = std::min(free_, std::max(front_end_.decoders + 1 - timing.decoded_uops, 0));
    if (timing.microcoded) cycles_ += microcode_cycles(step, front_end_);
  }

  const FrontEndParameters& front_end_;
  int free_ = 0;
  int cycles_ = 0;
};

}  // namespace

int microcode_cycles(const BodyStep& step, const FrontEndParameters& front_end) {
  return divide_rounding_up(step.timing->decoded_uops, front_end.microcode_width);
}

double predecode_cycles(std::span<const BodyStep> steps, uint64_t copy_bytes,
                        const FrontEndParameters& front_end) {
  if (front_end.fetch_bytes == 0) return 0;
  Predecoder predecoder(front_end);
  const auto add_copies = [&](uint64_t first, uint64_t end) {
    for (uint64_t copy = first; copy < end; ++copy) {
      for (const BodyStep& step : steps) predecoder.add(step, copy * copy_bytes);
    }
  };
  if (copy_bytes == 0) {
    add_copies(0, 1);
    predecoder.close_window();
    return predecoder.cycles();
  }
  // After this many copies the windows fall on the same places again.
  const uint64_t window = front_end.fetch_bytes;
  const uint64_t period = window / std::gcd(copy_bytes, window);
  const uint64_t warm_up = 2 * window / copy_bytes + 1;
  add_copies(0, warm_up);
  const int before = predecoder.cycles();
  add_copies(warm_up, warm_up + period);
  return static_cast<double>(predecoder.cycles() - before) / static_cast<double>(period);
}

double decode_cycles(std::span<const BodyStep> steps, uint64_t copy_bytes,
                     const FrontEndParameters& front_end) {
  if (front_end.decoders == 0) return 0;
  DecoderGroups groups(front_end);
  // The pattern repeats once a copy starts with as many free decoders as an earlier one did.
  std::vector<std::pair<int, int>> seen(front_end.decoders + 1, {-1, 0});
  for (int copy = 0;; ++copy) {
    auto& [earlier_copy, earlier_cycles] = seen[groups.free_decoders()];
    if (earlier_copy >= 0) {
      return static_cast<double>(groups.cycles() - earlier_cycles) / (copy - earlier_copy);
    }
    earlier_copy = copy;
    earlier_cycles = groups.cycles();
    for (const BodyStep& step : steps) groups.add(step);
    if (copy_bytes == 0) return groups.cycles();
  }
}

}  // namespace portent
