#include "measure/loop/trip_control.h"

#include <algorithm>

namespace portent {
namespace {

// Finds how the gap of one branch depends on the values that the loop starts with.
class ExitTest {
 public:
  ExitTest(const Tracer& start, const FirstTrips& trips, size_t branch, int least_bytes)
      : start_(start),
        trips_(trips),
        branch_(branch),
        least_bytes_(least_bytes),
        step_(fixed_step(trips)) {}

  bool is_counted() const {
    constexpr int64_t kLargestStep = 1 << 30;
    return step_ && *step_ != 0 && *step_ <= kLargestStep && *step_ >= -kLargestStep;
  }

  std::optional<TripControl> control() const {
    std::optional<TripControl> by_counter;
    std::optional<TripControl> by_index;
    for (const Place& place : find_places(trips_, least_bytes_)) {
      const std::optional<Effect> effect = effect_of(place);
      if (!effect || *step_ * effect->nudge % effect->move != 0) continue;
      // gap + step * (trips - 1) + move / nudge * (value - initial) = 0
      const Gap& gap = *trips_[0].gaps[branch_];
      const auto excess = static_cast<uint64_t>(static_cast<__int128>(gap.less(*step_)) *
                                                effect->nudge / effect->move);
      const TripControl control = {branch_, place,
                                   static_cast<int64_t>(*start_.get(place) - excess),
                                   -*step_ * effect->nudge / effect->move};
      // A bound is best, since moving it leaves the addresses and the counter's start alone.
      if (!effect->moves_accesses && !is_stepped(place)) return control;
      std::optional<TripControl>& other = effect->moves_accesses ? by_index : by_counter;
      if (!other) other = control;
    }
    return by_counter ? by_counter : by_index;
  }

  std::optional<Place> counter() const {
    for (const Place& place : find_places(trips_, least_bytes_)) {
      if (is_stepped(place) && effect_of(place)) return place;
    }
    return std::nullopt;
  }

 private:
  // Adding `nudge` to a place adds `move` to the gap.
  struct Effect {
    int64_t nudge = 0;
    int64_t move = 0;
    bool moves_accesses = false;
  };

  bool is_stepped(const Place& place) const {
    Tracer later = start_;
    later.run_trip();
    return later.get(place) != start_.get(place);
  }

  std::optional<int64_t> fixed_step(const FirstTrips& trips) const {
    const std::optional<Gap> gaps[] = {trips[0].gaps[branch_], trips[1].gaps[branch_],
                                       trips[2].gaps[branch_]};
    if (!gaps[0] || !gaps[1] || !gaps[2]) return std::nullopt;
    const int64_t step = gaps[1]->less(gaps[0]->value);
    return step == gaps[2]->less(gaps[1]->value) ? std::optional(step) : std::nullopt;
  }

  std::optional<Effect> effect_of(const Place& place) const {
    // The first outlasts the shift that turns a vector's two ends into its size. The second fits a
    // byte.
    for (const int64_t nudge : {4096, 16}) {
      Tracer tracer = start_;
      tracer.set(place, *start_.get(place) + nudge);
      const FirstTrips nudged = trace_first_trips(tracer);
      if (fixed_step(nudged) != step_) return std::nullopt;
      const int64_t move = nudged[0].gaps[branch_]->less(trips_[0].gaps[branch_]->value);
      if (move != 0) return Effect{nudge, move, nudged[0].accesses != trips_[0].accesses};
    }
    return std::nullopt;
  }

  const Tracer& start_;
  const FirstTrips& trips_;
  size_t branch_;
  int least_bytes_;
  std::optional<int64_t> step_;
};

bool may_end_loop(const LoopBody::Branch& branch, bool is_last) {
  if (branch.condition) return is_last || branch.leaves_path;
  return is_last ? branch.counts_down : branch.leaves_path && branch.tests_count;
}

// The first answer that one of the loop's counted exit tests gives, from the last one backwards.
template <typename Answer>
std::optional<Answer> ask_exit_tests(const LoopBody& body, const LoopLayout& layout,
                                     int least_bytes,
                                     std::optional<Answer> (ExitTest::*question)() const) {
  if (!body.closes_itself) return std::nullopt;
  const Tracer start(body, layout);
  const FirstTrips trips = trace_first_trips(start);
  // A counter that stops at its bound never passes it, so the test after its step never ends it.
  const bool stops_at_bound = std::ranges::any_of(
      body.code, [](const Instruction& each) { return each.linear && each.linear->conditional; });
  const size_t branches = body.branches.size();
  for (size_t branch = stops_at_bound && branches > 1 ? branches - 1 : branches; branch-- > 0;) {
    const ExitTest test(start, trips, branch, least_bytes);
    if (!may_end_loop(body.branches[branch], branch + 1 == branches) || !test.is_counted())
      continue;
    if (std::optional<Answer> answer = (test.*question)()) return answer;
  }
  return std::nullopt;
}

}  // namespace

std::optional<TripControl> find_trip_control(const LoopBody& body, const LoopLayout& layout,
                                             int least_bytes) {
  return ask_exit_tests(body, layout, least_bytes, &ExitTest::control);
}

std::optional<LoopLayout> with_counter_at_zero(const LoopBody& body, LoopLayout layout) {
  const std::optional<Place> counter = ask_exit_tests(body, layout, 1, &ExitTest::counter);
  if (!counter) return std::nullopt;
  if (counter->reg) {
    layout.registers[counter->reg.number()] = 0;
  } else {
    layout.write(counter->address, counter->bytes, 0);
  }
  return layout;
}

}  // namespace portent
