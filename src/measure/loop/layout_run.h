#pragma once

#include "measure/loop/loop_body.h"
#include "measure/loop/loop_layout.h"
#include "measure/stopwatch.h"

namespace portent {

// What it took to keep a loop's branches on its path, from least to most.
enum class Steering : uint8_t { OwnConditions, OtherConditions, Impossible };

struct TimedLayout {
  Readings readings;
  bool own_exit_test = false;
  bool fits_in_cache = true;
  bool barely_fits_in_cache = false;
  bool skipped_pages_are_mapped = true;
  // A store that should move keeps to one address, from which a load reads it.
  bool pins_store = false;
  // A load does not read the store that the prediction gives it.
  bool has_open_link = false;
  Steering steering = Steering::OwnConditions;
  // If not 0, the runs were kept this short because a longer one faults.
  int trips_before_fault = 0;
  // Either dwarfs the loop's own time.
  bool took_page_faults = false;
  bool took_x87_assists = false;

  double cycles() const { return readings.figures.front().value; }
  // Runs of a few trips differ by less than their ends vary, and can seem to take no time at all.
  bool is_blurred() const { return cycles() <= 2 * readings.figures.front().spread; }
};

// Throws CodeFault. With `may_stop_short`, a loop that faults after some trips runs only that far.
TimedLayout time_layout(Stopwatch& stopwatch, const LoopBody& body, LoopLayout layout,
                        bool may_stop_short);

}  // namespace portent
