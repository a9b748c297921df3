#pragma once

#include <span>

#include "isa/instruction.h"

namespace portent {

// What arrays hold in place of pointers.
struct RandomElements {
  // 0 if they hold pointers.
  int bytes = 0;
  // All their bits are random, for a loop that masks, shifts or hashes them. Otherwise they are
  // small.
  bool are_keys = false;
};

// How a loop's accesses depend on the data that it loads.
struct DataDependence {
  // As a histogram's do.
  bool indexes_stores = false;
  // It stores pointers over those that it follows, as the reversal of a list does.
  bool relinks = false;
  // Those that would scatter its stores, or keep the count of a `rep` short.
  RandomElements elements;
  // Those that would keep its loads close together, where pointers as indices overrun the TLB.
  RandomElements compact_elements;
};

DataDependence find_data_dependence(std::span<const Instruction> code);

}  // namespace portent
