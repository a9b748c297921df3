#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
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
    const bool learns = most >= fitting_[position_] && crowded_ == 0 && starts_cycle;
    size_ = std::min<int>(most, fitting_[position_]);
    for (int slot = 0, position = position_; slot < size_; ++slot) {
      group_[slot] = macro_ops_[position];
      position = after(position);
      const MacroOp& macro_op = group_[slot];
      if (macro_op.ends_group) size_ = slot + 1;
      if (macro_op.starts_group && (slot > 0 || !starts_cycle)) size_ = slot;
      if (is_blocked_ && macro_op.queues != 0) size_ = slot;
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

  struct Claim {
    uint8_t slot = 0;
    uint8_t queues = 0;
  };
  // The slots that want one kind of lane: at most one for each queue, and one for a spare lane.
  struct Claims {
    std::array<Claim, kMostDealtQueues + 1> of;
    int count = 0;

    std::span<Claim> all() { return std::span(of).first(count); }
    void add(int slot, uint8_t queues) { of[count++] = {static_cast<uint8_t>(slot), queues}; }
  };

  int after(int position) const {
    return position + 1 == std::ssize(macro_ops_) ? 0 : position + 1;
  }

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

  bool place_group() { return place_operations() && place_accesses(); }

  // Each queue has one lane for an operation, with or without an access.
  bool place_operations() {
    Claims claims;
    for (int slot = 0; slot < size_; ++slot) {
      if (!group_[slot].has_operation) continue;
      if (claims.count > ranked_count_) return false;
      claims.add(slot, group_[slot].queues);
    }
    return place_in_emptiest(claims) || place_with_spare_lane(claims);
  }

  // Only where the lanes are too few does one operation become a queue's second. The next of its
  // kind then goes elsewhere.
  bool place_with_spare_lane(const Claims& claims) {
    for (int i = 0; i < claims.count; ++i) {
      const int slot = claims.of[i].slot;
      const unsigned spare = group_[slot].spare_queue & ~crowded_;
      if (spare == 0) continue;
      Claims others = claims;
      std::shift_left(others.of.begin() + i, others.of.end(), 1);
      --others.count;
      for (Claim& later : others.all().subspan(i)) {
        if (group_[later.slot].spare_queue != spare) continue;
        later.queues &= ~spare;
        break;
      }
      if (!place_in_emptiest(others)) continue;
      queues_[slot] = static_cast<uint8_t>(std::countr_zero(spare));
      return true;
    }
    return false;
  }

  // The accesses that find no queue of their own are dealt in a second round: two, or one load.
  bool place_accesses() {
    Claims first;
    Claims second;
    bool defers_load = false;
    for (int slot = 0; slot < size_; ++slot) {
      const MacroOp& macro_op = group_[slot];
      if (macro_op.has_operation || !macro_op.has_address) continue;
      first.add(slot, macro_op.queues);
      if (match(first.all(), used_)) continue;
      --first.count;
      if (second.count == 2 || (macro_op.loads && std::exchange(defers_load, true))) return false;
      second.add(slot, macro_op.queues);
    }
    return place_in_emptiest(first) && place_in_emptiest(second);
  }

  // Counting through sets of ranks meets those of the emptier queues first.
  bool place_in_emptiest(Claims& claims) {
    if (claims.count == 0) return true;
    for (unsigned ranks = (1U << claims.count) - 1; ranks < 1U << ranked_count_;
         ranks = next_of_same_size(ranks)) {
      unsigned chosen = 0;
      for_each_port(ranks, [&](int rank) { chosen |= 1U << ranked_[rank]; });
      if (match(claims.all(), chosen)) return true;
    }
    return false;
  }

  // HAKMEM item 175.
  static unsigned next_of_same_size(unsigned set) {
    const unsigned carried = set + (set & -set);
    return carried | (set ^ carried) >> (2 + std::countr_zero(set));
  }

  bool match(std::span<const Claim> claims, unsigned left) {
    if (claims.empty()) return true;
    for (unsigned open = claims[0].queues & left; open != 0; open &= open - 1) {
      queues_[claims[0].slot] = static_cast<uint8_t>(std::countr_zero(open));
      if (match(claims.subspan(1), left & ~(open & -open))) return true;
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
