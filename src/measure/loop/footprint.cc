#include "measure/loop/footprint.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "measure/memory_map.h"

namespace portent {
namespace {

using memory_map::kLineBytes;
using memory_map::kPageBytes;

long ways_of_cache() {
  static const long kWays = std::clamp(sysconf(_SC_LEVEL1_DCACHE_ASSOC), 8L, 12L);
  return kWays;
}

// An L1 data cache of 64 sets, and a first-level TLB.
class CacheBudget {
 public:
  CacheBudget(long ways, size_t most_pages) : ways_(ways), most_pages_(most_pages) {}

  // Returns false once something would be evicted.
  bool add(uint64_t address, int bytes) {
    bool fits = true;
    for (const uint64_t byte : {address, address + bytes - 1}) {
      const uint64_t line = byte / kLineBytes;
      if (!lines_.insert(line).second) continue;
      pages_.insert(byte / kPageBytes * kPageBytes);
      fits &= ++lines_in_set_[line % lines_in_set_.size()] <= ways_ && pages_.size() <= most_pages_;
    }
    return fits;
  }
  std::vector<uint64_t> pages() const { return {pages_.begin(), pages_.end()}; }

 private:
  long ways_;
  size_t most_pages_;
  std::unordered_set<uint64_t> lines_;
  std::set<uint64_t> pages_;
  std::array<int, kPageBytes / kLineBytes> lines_in_set_{};
};

}  // namespace

Footprint find_footprint(const LoopBody& body, const LoopLayout& layout,
                         const std::optional<TripControl>& control, int most_trips) {
  Tracer tracer(body, layout);
  if (control) tracer.set(control->place, control->value_for(most_trips));
  Footprint footprint;
  std::set<uint64_t> variables;
  for (const TracedTrip::Access& access : fixed_accesses(trace_first_trips(tracer), 1)) {
    if (access.stores) variables.insert(*access.address & ~uint64_t{7});
  }
  for (const auto& [address, word] : layout.own_words) variables.insert(address);
  footprint.variables.assign(variables.begin(), variables.end());

  // The harness needs some room too.
  constexpr size_t kMostPages = 56;
  CacheBudget budget(ways_of_cache() * 3 / 4, kMostPages);
  for (bool fits = true; fits && footprint.trips < most_trips; footprint.trips += fits) {
    for (const TracedTrip::Access& access : tracer.run_trip().accesses) {
      footprint.complete &= access.address.has_value();
      if (access.address) fits &= budget.add(*access.address, access.bytes);
    }
  }
  footprint.pages = budget.pages();
  return footprint;
}

size_t count_accesses_that_fit(std::span<const uint64_t> addresses) {
  CacheBudget budget(ways_of_cache(), SIZE_MAX);
  return std::ranges::find_if_not(addresses, [&](uint64_t each) { return budget.add(each, 1); }) -
         addresses.begin();
}

}  // namespace portent
