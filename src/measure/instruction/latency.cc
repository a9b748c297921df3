#include "measure/instruction/latency.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace portent {
namespace {

using Kind = Operand::Kind;

// A compare sets the arithmetic flags, but not the direction flag of string instructions.
bool reads_arithmetic_flags(const Instruction& instruction) {
  return std::ranges::any_of(instruction.reads, [](const Read& read) {
    return read.reg.file() == RegisterFile::Flags && read.reg.number() < 3;
  });
}

// As mul bx reads rdx, to keep its upper part.
bool is_only_merged_into(const Instruction& instruction, const Operand& input) {
  return input.is_register(RegisterFile::General) &&
         std::ranges::all_of(instruction.reads, [&](const Read& read) {
           return read.reg != input.reg || read.role == ReadRole::Merge;
         });
}

bool is_scattered(const Instruction& instruction) {
  return instruction.memory && instruction.memory->scattered;
}

// That leaves the flags as they were.
bool shifts_by_nothing(const Instruction& instruction) {
  const int count_mask = instruction.form->data_bits == 64 ? 63 : 31;
  return instruction.form->operation == Operation::Shift &&
         (instruction.immediate.value_or(1) & count_mask) == 0;
}

bool may_wait_for(const Instruction& instruction, const Operand& from, const Operand& to) {
  // A gather consumes its mask, and a chain through that would empty it.
  if (is_scattered(instruction) && from.kind != Kind::Address &&
      ((from.reg != instruction.memory->index && &from != &to) || to.named != 0 ||
       !instruction.loads())) {
    return false;
  }
  // The count of rep ends as zero, whatever it was.
  if (instruction.has(Trait::Repeated) && (from.reg == kRcx || to.reg == kRcx)) return false;
  if (from.is_flags() && !reads_arithmetic_flags(instruction)) return false;
  if (from.reg != to.reg && is_only_merged_into(instruction, from)) return false;
  if (to.is_flags() && shifts_by_nothing(instruction)) return false;
  // A division leaves them undefined, and may not write them at all.
  return !to.is_flags() || instruction.form->operation != Operation::Divide;
}

// Memory that it updates would make a chain of its own, unless the links take turns with several
// places.
int places_in_turn(const Subject& subject, const Operand& from, const Operand& to) {
  constexpr int kPlaces = 12;
  const bool takes_turns = subject.instruction().loads() && subject.instruction().stores() &&
                           to.kind != Kind::Memory && from.kind != Kind::Memory &&
                           subject.most_copies() > 1;
  return takes_turns ? kPlaces : 1;
}

struct Cuts {
  std::vector<std::string> before;
  std::vector<std::string> after;
};

// Every other operand that the instruction both reads and writes would make a chain of its own.
Cuts cut_other_chains(const Subject& subject, const Operand& from, const Operand* also_kept,
                      Values values) {
  Cuts cuts;
  for (const Operand& other : subject.operands()) {
    if (!other.read || !other.written || &other == &from || &other == also_kept) continue;
    // Flags are cut last, since other statements may write them, and an output once it was used.
    for (std::string& line : subject.restore(other, values)) {
      (other.is_flags() ? cuts.before : cuts.after).push_back(std::move(line));
    }
  }
  return cuts;
}

bool is_whole(double cycles) { return std::abs(cycles - std::round(cycles)) < 0.04; }

// The chain between one pair of operands. Each run gives the cycles of a link, with its way back.
class ChainRuns {
 public:
  ChainRuns(Laboratory& laboratory, const Subject& subject, const Operand& from, const Operand& to,
            Values values)
      : laboratory_(laboratory),
        subject_(subject),
        from_(from),
        values_(values),
        places_(places_in_turn(subject, from, to)),
        title_(fmt::format("Latency from {} to {}{}", from.name, to.name,
                           !subject.is_divider()    ? ""
                           : values == Values::Fast ? ", fast values"
                                                    : ", slow values")),
        init_(subject.init(values, std::min(places_, subject.most_copies()))) {
    if (from.reg != to.reg && !subject.is_divider() && !from.written &&
        !is_scattered(subject.instruction()))
      twin_ = subject.swapped(from, to);
    cuts_ = cut_other_chains(subject, from, twin_ ? &to : nullptr, values);
    if (subject.is_divider() && from.is_register(RegisterFile::Vector)) {
      init_.push_back(fmt::format("{}movups {}, {}", subject.uses_vex() ? "v" : "",
                                  register_name(Isa::X86, kVectorConstant, from.bits),
                                  subject.constant_for(from)));
    }
  }

  bool has_twin() const { return twin_.has_value(); }
  bool takes_turns() const { return places_ > 1; }
  const Cuts& cuts() const { return cuts_; }

  double plain(const Bridge& back) { return run("", back, arrangement()); }

  double padded(const Bridge& back) {
    return run(", padded", back, Arrangement::LoopedWithPadding);
  }

  double lengthened(const Bridge& detour) {
    const Recipe code = links(detour, cut_other_chains(subject_, from_, nullptr, values_));
    return laboratory_.run(title_ + ", lengthened", code, init_, arrangement()).value / places_;
  }

  // With so many NOPs that a link is dispatched every `cycles`.
  double paced(const Bridge& back, const Dispatch& dispatch, int cycles) {
    const int fillers = static_cast<int>(dispatch.width()) * cycles - 1 -
                        static_cast<int>(back.code.size() + cuts_.after.size());
    Recipe code;
    code.add(subject_.instruction()).add(back.code).add(cuts_.after).add(dispatch.filler, fillers);
    if (twin_) code.add(*twin_).add(cuts_.after).add(dispatch.filler, fillers);
    return laboratory_.run(title_ + ", paced", code, init_).value / (twin_ ? 2 : 1);
  }

 private:
  // Many 16-bit immediates stall Intel's decoders, and never get into the uop cache.
  Arrangement arrangement() const {
    return subject_.instruction().has(Trait::LengthChangingPrefix) ? Arrangement::TightLoop
                                                                   : Arrangement::Looped;
  }

  Recipe links(const Bridge& back, const Cuts& around) const {
    Recipe code;
    for (int place = 0; place < places_; ++place) {
      code.add(around.before).add(subject_.at_place(place)).add(back.code).add(around.after);
    }
    return code;
  }

  double run(const char* remark, const Bridge& back, Arrangement layout) {
    Recipe code = links(back, cuts_);
    if (twin_) code.add(cuts_.before).add(*twin_).add(cuts_.after);
    return laboratory_.run(title_ + remark, code, init_, layout).value / (twin_ ? 2 : places_);
  }

  Laboratory& laboratory_;
  const Subject& subject_;
  const Operand& from_;
  Values values_;
  int places_;
  std::string title_;
  std::vector<std::string> init_;
  // Two copies with the registers exchanged feed each other, and need no way back.
  std::optional<Instruction> twin_;
  Cuts cuts_;
};

bool is_between(RegisterFile file, const Operand& from, const Operand& to) {
  return from.is_register(file) && to.is_register(file);
}

std::optional<double> paced_cycles(ChainRuns& runs, const Subject& subject, const Latency& latency,
                                   const Bridge& back, const Dispatch& dispatch) {
  const bool merges_back =
      !subject.is_divider() && is_between(RegisterFile::Vector, latency.from, latency.to);
  const int whole = static_cast<int>(std::lround(latency.cycles));
  if (whole > (merges_back ? 3 : 2) || !runs.cuts().before.empty()) return std::nullopt;
  if (!merges_back && !(back.code.empty() && runs.cuts().after.empty())) return std::nullopt;
  // Paced, the logic that leads back takes one cycle on every core.
  const int cycles_back = static_cast<int>(back.code.size());
  std::optional<double> quickest;
  // A chain that keeps up with the NOPs may be quicker still.
  for (int sooner = whole - 1; sooner > 0; --sooner) {
    const double cycles = runs.paced(back, dispatch, sooner + cycles_back) - cycles_back;
    if (cycles >= sooner + 0.5) break;
    quickest = cycles;
  }
  return quickest;
}

// With `slack` cycles left of a link beside its way back, which has that `delay`. A setcc keeps
// the delay in a chain of its own, and an atomic update passes it on to the next but one.
bool has_waited(const ChainRuns& runs, const Operand& to, double slack, int delay) {
  return slack >= (to.is_flags() || runs.takes_turns() ? 0.5 : -0.25 * delay);
}

}  // namespace

std::optional<Latency> LatencyMeter::measure(const Subject& subject, const Operand& from,
                                             const Operand& to, Values values, double throughput) {
  if (!may_wait_for(subject.instruction(), from, to)) return std::nullopt;
  ChainRuns runs(laboratory_, subject, from, to, values);
  const std::optional<Bridge> way_back =
      runs.has_twin() ? Bridge() : bridges_.bridge(subject, to, from, values);
  if (!way_back) return std::nullopt;

  double cycles = runs.plain(*way_back);
  // A latency is a whole number of cycles. Anything else shows a link that waited for a port or the
  // decoders, as does a chain that is no slower than independent copies. NOPs or a longer way back
  // give those time to keep up.
  const bool is_fractional = cycles > 1 && !is_whole(cycles) && !runs.takes_turns();
  const bool is_general = is_between(RegisterFile::General, from, to);
  if (is_fractional && !is_general && !subject.is_divider() &&
      way_back->basis == Bridge::Basis::Exact)
    cycles = std::clamp(runs.padded(*way_back), std::floor(cycles), cycles);
  Latency latency = {from, to, values, std::max(cycles - way_back->cycles, 0.0), way_back->basis};

  constexpr double kLongestThroughput = 64;
  const bool is_held_up =
      throughput > 1.4 && throughput < kLongestThroughput && cycles < 1.25 * throughput + 0.5;
  constexpr int kShortDelay = 4;
  const int delay = kShortDelay + (is_held_up ? 2 * static_cast<int>(cycles) : 0);
  if (const auto detour = is_held_up || (is_fractional && is_general && !runs.has_twin())
                              ? bridges_.delayed_bridge(subject, to, from, values, delay)
                              : std::nullopt) {
    const double slack = runs.lengthened(*detour) - detour->cycles;
    if (!has_waited(runs, to, slack, delay)) return std::nullopt;
    if (slack < latency.cycles) latency = {from, to, values, std::max(slack, 0.0), detour->basis};
  }
  if (!pacing_) return latency;
  latency.paced_cycles = paced_cycles(runs, subject, latency, *way_back, *pacing_);
  if (!latency.is_below_one_cycle()) return latency;
  // Either the renamer passes the value on, or nothing does.
  latency.is_independent.reset();
  if (const auto detour = bridges_.delayed_bridge(subject, to, from, values, kShortDelay)) {
    latency.is_independent =
        !has_waited(runs, to, runs.lengthened(*detour) - detour->cycles, kShortDelay);
  }
  return latency;
}

}  // namespace portent
