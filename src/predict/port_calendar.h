#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "predict/port_mask.h"

namespace portent {

// The cycles in which each port is taken, from the present on.
class PortCalendar {
 public:
  explicit PortCalendar(int ports) : ports_(ports) {}

  // The first cycle from `cycle` on in which one of `ports` is free.
  int64_t first_free(PortMask ports, int64_t cycle) {
    for (;; cycle = (cycle | kLastInPage) + 1) {
      const uint64_t* page = page_of(cycle);
      uint64_t free = 0;
      for_each_port(ports, [&](int port) { free |= ~page[port]; });
      free >>= cycle & kLastInPage;
      if (free != 0) return cycle + std::countr_zero(free);
    }
  }

  bool is_free(int port, int64_t cycle) {
    return (page_of(cycle)[port] >> (cycle & kLastInPage) & 1) == 0;
  }

  // Takes the port's first free cycle from `cycle` on, and returns it.
  int64_t take(int port, int64_t cycle) {
    for (;; cycle = (cycle | kLastInPage) + 1) {
      uint64_t& taken = page_of(cycle)[port];
      const uint64_t free = ~taken & (~uint64_t{0} << (cycle & kLastInPage));
      if (free == 0) continue;
      taken |= free & -free;
      return (cycle & ~kLastInPage) + std::countr_zero(free);
    }
  }

  void release(int port, int64_t cycle) {
    page_of(cycle)[port] &= ~(uint64_t{1} << (cycle & kLastInPage));
  }

  // Keeps memory in proportion to what is in flight.
  void forget_before(int64_t cycle) {
    constexpr int64_t kWorthwhile = 1 << 10;
    const int64_t pages = (cycle >> kPageBits) - first_page_;
    if (pages < std::max(kWorthwhile, pages_ / 2) || pages >= pages_) return;
    taken_.erase(taken_.begin(), taken_.begin() + pages * ports_);
    first_page_ += pages;
    pages_ -= pages;
  }

 private:
  static constexpr int kPageBits = 6;
  static constexpr int64_t kLastInPage = (1 << kPageBits) - 1;

  uint64_t* page_of(int64_t cycle) {
    const int64_t page = (cycle >> kPageBits) - first_page_;
    if (page >= pages_) [[unlikely]] {
      extend(page);
    }
    return taken_.data() + page * ports_;
  }

  [[gnu::noinline]] void extend(int64_t page) {
    pages_ = page + 8;
    taken_.resize(pages_ * ports_);
  }

  int64_t ports_;
  int64_t first_page_ = 0;
  int64_t pages_ = 0;
  // A word for each port and page of 64 cycles.
  std::vector<uint64_t> taken_;
};

}  // namespace portent
