#pragma once

#include <optional>

#include "analysis/region.h"

namespace portent {

// The size of the elements that the path's instruction `load` reads, if they are extended or
// computed with as they are. Copies, logic and shuffles move data of any type, and show nothing.
std::optional<int> shown_element_bytes(const Path& path, int load);

// The elements that a form reads from one register, which may be narrower than its results.
struct SourceLanes {
  int count = 1;
  int bytes = 1;
};

SourceLanes source_lanes(const Form& form);

}  // namespace portent
