#include "measure/loop/layout_timer.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <tuple>
#include <utility>

#include "measure/loop/data_indices.h"
#include "measure/loop/memory_links.h"
#include "measure/loop/short_distances.h"
#include "measure/x87_values.h"

namespace portent {
namespace {

// Addresses decide which accesses alias or share a cache way, and that only ever costs time. So
// layouts are tried until the two fastest agree.
constexpr size_t kMostLayoutsTimed = 5;
constexpr int kMostLayoutsTried = 36;
// A long run is timed more exactly, so one that stops short of a fault is the last resort.
constexpr int kLayoutsTriedInFull = 24;
constexpr double kLayoutAgreement = 0.015;

LoopLayout lay_out(const LoopBody& body, const LayoutRecipe& recipe) {
  LoopLayout layout = choose_layout(body.code, recipe);
  if (body.closes_itself) shorten_distances(body, layout);
  close_links(body, layout);
  return layout;
}

std::string explain_loop_fault(const LoopBody& body, const CodeFault& fault, bool from_data) {
  if (!from_data) return fault.what();
  const bool lacks_pointers = fault.stop().signal == SIGSEGV && loads_x87_numbers(body.code);
  return fmt::format(
      "with made-up data and a forced trip count, {}{}", fault.what(),
      lacks_pointers ? " (an x87 loop's arrays hold numbers, and no pointers or indices)" : "");
}

// From keys to small numbers, and from those to pointers. Returns false if they were pointers.
bool fall_back(RandomElements& elements) {
  if (elements.bytes == 0) return false;
  if (!std::exchange(elements.are_keys, false)) elements.bytes = 0;
  return true;
}

// It is tried once, and not after the same numbers have failed as the indices of stores.
bool gather_closely(DataDependence& data, LayoutRecipe& recipe) {
  if (data.elements.bytes > 0 || data.compact_elements.bytes == 0) return false;
  recipe.elements = {std::exchange(data.compact_elements.bytes, 0)};
  return true;
}

// Returns false if that changes nothing.
bool give_up_stride_ratios(const LoopBody& body, LayoutRecipe& recipe) {
  const LoopLayout related = lay_out(body, recipe);
  recipe.relates_strides = false;
  return lay_out(body, recipe) != related;
}

// Each kind of number is tried with small integers and without.
Numbers numbers_for_try(const LoopBody& body, int tries) {
  const auto divides_numbers = [](const Instruction& each) {
    return each.form->operation == Operation::Divide && each.form->floating_point && !is_x87(each);
  };
  return std::ranges::any_of(body.code, divides_numbers) ? static_cast<Numbers>((tries + 2) / 2 % 3)
                                                         : Numbers::Nowhere;
}

// Replaces `timed` and the recipe if `other` runs as well in all else, and `is_cured` holds for it.
template <typename Predicate>
void try_recipe(Stopwatch& stopwatch, const LoopBody& body, const LayoutRecipe& other,
                LayoutRecipe& recipe, TimedLayout& timed, Predicate is_cured) {
  const LoopLayout layout = lay_out(body, other);
  if (layout == lay_out(body, recipe)) return;
  try {
    TimedLayout result = time_layout(stopwatch, body, layout, false);
    if (!is_cured(result) || result.pins_store || result.barely_fits_in_cache ||
        result.took_page_faults)
      return;
    timed = std::move(result);
    recipe = other;
  } catch (const CodeFault&) {
    // The first figure stands, with its caveat.
    return;
  }
}

// Masks and steps of other values may let a store move.
void unpin_store(Stopwatch& stopwatch, const LoopBody& body, LayoutRecipe& recipe,
                 TimedLayout& timed) {
  LayoutRecipe moving = recipe;
  moving.moves_indices = true;
  try_recipe(stopwatch, body, moving, recipe, timed, [](const TimedLayout&) { return true; });
}

// The bytes and shorts of pointers set and clear every flag, which leaves a branch no steady
// condition.
void steady_branches(Stopwatch& stopwatch, const LoopBody& body, LayoutRecipe& recipe,
                     TimedLayout& timed) {
  LayoutRecipe uniform = recipe;
  uniform.zero_arrays = true;
  try_recipe(stopwatch, body, uniform, recipe, timed,
             [](const TimedLayout& result) { return result.steering != Steering::Impossible; });
}

}  // namespace

bool two_fastest_agree(const std::vector<TimedLayout>& timed) {
  return timed.size() >= 2 &&
         std::abs(timed[1].cycles() - timed[0].cycles()) <= timed[0].cycles() * kLayoutAgreement;
}

std::vector<TimedLayout> time_layouts(Stopwatch& stopwatch, const LoopBody& body,
                                      LayoutRecipe recipe) {
  std::vector<TimedLayout> timed;
  std::string first_fault;
  bool divided_by_zero = false;
  // A word that holds a pointer makes indices of which most are zero.
  DataDependence data = find_data_dependence(body.code);
  recipe.elements = data.elements;
  for (int tries = 0; tries < kMostLayoutsTried; ++tries, ++recipe.seed) {
    if (tries == kLayoutsTriedInFull && !timed.empty()) break;
    try {
      timed.push_back(
          time_layout(stopwatch, body, lay_out(body, recipe), tries >= kLayoutsTriedInFull));
    } catch (const CodeFault& fault) {
      const int signal = fault.stop().signal;
      const bool from_data = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE;
      if (first_fault.empty()) first_fault = explain_loop_fault(body, fault, from_data);
      if (!from_data) break;
      if (timed.empty()) recipe.numbers = numbers_for_try(body, tries);
      if (timed.empty() && fall_back(recipe.elements)) continue;
      if (timed.empty()) recipe.small_numbers = !recipe.small_numbers;
      // Each kind of divisor is tried with small numbers and without.
      divided_by_zero |= signal == SIGFPE;
      if (divided_by_zero && timed.empty()) {
        recipe.divisors = tries / 2 % 2 == 0 ? Divisors::HighPointers : Divisors::NoZeroBytes;
      }
      continue;
    }
    if (timed.size() == 1 && timed.back().pins_store)
      unpin_store(stopwatch, body, recipe, timed.back());
    if (timed.size() == 1 && timed.back().steering == Steering::Impossible && !data.indexes_stores)
      steady_branches(stopwatch, body, recipe, timed.back());
    if (timed.size() == 1 && timed.back().barely_fits_in_cache &&
        (fall_back(recipe.elements) || gather_closely(data, recipe) ||
         give_up_stride_ratios(body, recipe))) {
      timed.pop_back();
      continue;
    }
    if (timed.back().took_page_faults) {
      timed.pop_back();
      first_fault = "with made-up data, its addresses move on to new pages in every run";
      if (std::exchange(recipe.small_numbers, true)) break;
      continue;
    }
    if (timed.back().took_x87_assists) {
      timed.pop_back();
      first_fault = "made-up data leads its x87 arithmetic to infinite, invalid or denormal values";
      // An SSE quotient of zeros may have reached that unit.
      const Numbers before = std::exchange(recipe.numbers, numbers_for_try(body, 0));
      if (before != recipe.numbers) continue;
      // A recurrence that explodes from one may rest at zero.
      if (std::exchange(recipe.x87_zeros, true)) break;
      continue;
    }
    const bool quiet = timed.back().readings.quiet;
    std::ranges::sort(timed, {}, [](const TimedLayout& layout) {
      return std::tuple(!layout.readings.quiet, layout.is_blurred(), layout.cycles());
    });
    if (!quiet || timed.size() == kMostLayoutsTimed || two_fastest_agree(timed)) break;
  }
  if (timed.empty()) fail("{}", first_fault);
  return timed;
}

}  // namespace portent
