#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "predict/macro_ops.h"
#include "predict/schedulers.h"

namespace portent {

// Gives the macro-ops of a dispatch group their queues, all at once, as Zen 4 does: the emptiest
// queues that can take them, in the order of the queues' numbers.
class GroupDealer {
 public:
  GroupDealer(std::span<const MacroOp> macro_ops, int width)
      : macro_ops_(macro_ops), fitting_(macro_ops.size(), static_cast<uint8_t>(width)) {
    for (const MacroOp& macro_op : macro_ops) used_ |= macro_op.queues;
    for (auto& rooms : rooms_) rooms.fill(INT16_MAX);
  }

  bool is_used() const { return !macro_ops_.empty(); }

  void end_cycle(const Schedulers& schedulers) {
    std::copy_n(schedulers.rooms().begin(), kMostDealtQueues, rooms_[oldest_].begin());
    oldest_ = (oldest_ + 1) % kLag;
    is_dealt_ = false;
  }

  bool is_dealt() const { return is_dealt_; }

  // Forms this cycle's group of at most so many. If it starts the cycle, a pair may be split.
  void deal(int most, bool starts_cycle) {
    is_dealt_ = true;
    next_ = 0;
    rank_queues();
    const bool learns = most >= fitting_[position_] && crowded_ == 0;
    size_ = std::min<int>(most, fitting_[position_]);
    for (int slot = 0, position = position_; slot < size_; ++slot) {
      group_[slot] = macro_ops_[position];
      position = after(position);
      if (is_blocked_ && group_[slot].queues != 0) size_ = slot;
    }
    const auto splits_pair = [&] {
      return group_[size_ - 1].opens_pair && (size_ > 1 || !starts_cycle || is_blocked_);
    };
    while (size_ > 0 && (splits_pair() || !place_group())) --size_;
    if (learns && size_ > 0) fitting_[position_] = static_cast<uint8_t>(size_);
  }

  // Whether the next macro-op is of this cycle's group. If so, queue() is then its queue.
  bool take() {
    if (next_ == size_) return false;
    queue_ = queues_[next_++];
    position_ = after(position_);
    return true;
  }
  int queue() const { return queue_; }
  // One full queue stops every macro-op that needs any.
  bool is_blocked() const { return is_blocked_; }

 private:
  static constexpr int kLag = 3;
  static constexpr int kWidest = 64;
  // A queue with no more room than this takes only one operation a cycle.
  static constexpr int kCrowded = 4;

  // The slots that want one kind of lane.
  struct Claims {
    std::array<uint8_t, kWidest> slots;
    int count = 0;
  };

  int after(int position) const { return position + 1 == std::ssize(macro_ops_) ? 0 : position + 1; }

  void rank_queues() {
    const auto& rooms = rooms_[oldest_];
    ranked_count_ = 0;
    crowded_ = 0;
    is_blocked_ = false;
    for_each_port(used_, [&](int queue) {
      int rank = ranked_count_++;
      for (; rank > 0 && rooms[ranked_[rank - 1]] < rooms[queue]; --rank)
        ranked_[rank] = ranked_[rank - 1];
      ranked_[rank] = static_cast<uint8_t>(queue);
      crowded_ |= (rooms[queue] <= kCrowded ? 1U : 0U) << queue;
      is_blocked_ |= rooms[queue] <= 0;
    });
  }

  // Each queue has a lane for an operation and one for an address. A load with an operation takes
  // both lanes of one queue.
  bool place_group() {
    Claims operations;
    Claims addresses;
    for (int slot = 0; slot < size_; ++slot) {
      if (group_[slot].queues == 0) continue;
      Claims& claims = group_[slot].has_operation ? operations : addresses;
      claims.slots[claims.count++] = static_cast<uint8_t>(slot);
    }
    if (!place(operations, used_)) return false;
    unsigned free = used_;
    for (int i = 0; i < operations.count; ++i) {
      const int slot = operations.slots[i];
      if (group_[slot].has_address) free &= ~(1U << queues_[slot]);
    }
    return place(addresses, free);
  }

  // Only where the lanes are too few does one macro-op become a queue's second.
  bool place(const Claims& claims, unsigned free) {
    if (claims.count == 0 || place_in_emptiest(claims, free, -1)) return true;
    for (int i = 0; i < claims.count; ++i) {
      const MacroOp& macro_op = group_[claims.slots[i]];
      const unsigned spare = macro_op.spare_queues & ~(macro_op.has_operation ? crowded_ : 0);
      if (spare == 0 || !place_in_emptiest(claims, free, i)) continue;
      queues_[claims.slots[i]] =
          *std::ranges::find_if(ranked_, [&](int queue) { return (spare >> queue & 1) != 0; });
      return true;
    }
    return false;
  }

  // Counting through sets of ranks meets those of the emptier queues first.
  bool place_in_emptiest(const Claims& claims, unsigned free, int skipped) {
    const int count = claims.count - (skipped < 0 ? 0 : 1);
    if (count == 0 || count > ranked_count_) return count == 0;
    for (unsigned ranks = (1U << count) - 1; ranks < 1U << ranked_count_;
         ranks = next_of_same_size(ranks)) {
      unsigned chosen = 0;
      for_each_port(ranks, [&](int rank) { chosen |= 1U << ranked_[rank]; });
      if (is_within(chosen, free) && match(claims, 0, chosen, skipped)) return true;
    }
    return false;
  }

  // HAKMEM item 175.
  static unsigned next_of_same_size(unsigned set) {
    const unsigned carried = set + (set & -set);
    return carried | (set ^ carried) >> (2 + std::countr_zero(set));
  }

  bool match(const Claims& claims, int index, unsigned left, int skipped) {
    if (index == skipped) ++index;
    if (index == claims.count) return true;
    const int slot = claims.slots[index];
    for (unsigned open = group_[slot].queues & left; open != 0; open &= open - 1) {
      queues_[slot] = static_cast<uint8_t>(std::countr_zero(open));
      if (match(claims, index + 1, left & ~(open & -open), skipped)) return true;
    }
    return false;
  }

  std::span<const MacroOp> macro_ops_;
  // The most that a group from each position on is known to hold.
  std::vector<uint8_t> fitting_;
  unsigned used_ = 0;
  int position_ = 0;
  int queue_ = 0;

  // Dispatch sees how full the queues were some cycles ago.
  std::array<std::array<int16_t, kMostDealtQueues>, kLag> rooms_{};
  int oldest_ = 0;
  std::array<uint8_t, kMostDealtQueues> ranked_{};
  int ranked_count_ = 0;
  unsigned crowded_ = 0;
  bool is_blocked_ = false;

  bool is_dealt_ = false;
  std::array<MacroOp, kWidest> group_{};
  std::array<uint8_t, kWidest> queues_{};
  int size_ = 0;
  int next_ = 0;
};

}  // namespace portent
