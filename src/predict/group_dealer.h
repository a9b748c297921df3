#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "predict/group_placer.h"
#include "predict/schedulers.h"

namespace portent {

// Cuts the stream of macro-ops into dispatch groups, and hands out their queues one by one.
class GroupDealer {
 public:
  GroupDealer(std::span<const MacroOp> macro_ops, const BackEndParameters& back_end)
      : macro_ops_(macro_ops),
        limits_(back_end.dispatch_limits),
        most_blocks_(back_end.group_fetch_blocks),
        most_beside_x87_(back_end.vector_slots_beside_x87),
        known_(macro_ops.empty() ? 0 : 1U << kKnownBits) {
    PortMask used = 0;
    for (const MacroOp& macro_op : macro_ops) used |= macro_op.queues;
    for_each_port(used, [&](int queue) { used_[used_count_++] = static_cast<uint8_t>(queue); });
    for (Rooms& rooms : rooms_) rooms.fill(INT16_MAX);
  }

  bool is_used() const { return !macro_ops_.empty(); }

  void end_cycle(const Schedulers& schedulers) {
    std::copy_n(schedulers.rooms().begin(), kMostDealtQueues, rooms_[oldest_].begin());
    oldest_ = oldest_ + 1 == kLag ? 0 : oldest_ + 1;
    group_ = nullptr;
  }

  bool is_dealt() const { return group_ != nullptr; }

  // Forms this cycle's group of at most so many. If it starts the cycle, a pair may be split.
  void deal(int most, bool starts_cycle) {
    next_ = 0;
    is_blocked_ = std::ranges::any_of(used(), [&](int queue) { return room_of(queue) <= 0; });
    if (is_blocked_ && macro_ops_[position_].queues != 0) {
      group_ = &no_group_;
      return;
    }
    most = std::min(most, kWidestGroup);
    const uint64_t occasion =
        (queues_key() << 7 | most << 2 | (is_blocked_ ? 2 : 0) | (starts_cycle ? 1 : 0)) << 32 |
        position_;
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    Group& group = known_[occasion * kGoldenRatio >> (64 - kKnownBits)];
    if (group.occasion != occasion) group = form_group(occasion, most, starts_cycle);
    group_ = &group;
  }

  // Whether the next macro-op is of this cycle's group. If so, queue() is then its queue.
  bool take() {
    if (next_ == group_->size) return false;
    queue_ = group_->queues[next_++];
    position_ = after(position_);
    return true;
  }
  int queue() const { return queue_; }
  // One full queue stops every macro-op that needs any.
  bool is_blocked() const { return is_blocked_; }

 private:
  static constexpr int kLag = 3;
  // A queue with no more room than this takes only one operation a cycle.
  static constexpr int kCrowded = 4;
  static constexpr int kKnownBits = 8;

  using Rooms = std::array<int16_t, kMostDealtQueues>;
  struct Group {
    // All that it depends on, or 0.
    uint64_t occasion = 0;
    int size = 0;
    Placement queues{};
  };

  std::span<const uint8_t> used() const { return std::span(used_).first(used_count_); }
  // Dispatch sees how full the queues were some cycles ago.
  int room_of(int queue) const { return rooms_[oldest_][queue]; }
  uint32_t after(uint32_t position) const {
    return position + 1 == macro_ops_.size() ? 0 : position + 1;
  }

  // A bit for each queue and each pair of them, which together decide the ranking.
  uint64_t queues_key() const {
    uint64_t key = 0;
    for (int i = 0; i < used_count_; ++i) {
      const int room = room_of(used_[i]);
      key = 2 * key + (room <= kCrowded ? 1 : 0);
      for (int j = 0; j < i; ++j) key = 2 * key + (room_of(used_[j]) < room ? 1 : 0);
    }
    return key;
  }

  QueueRanking rank_queues() const {
    QueueRanking ranking;
    for (const uint8_t queue : used()) {
      int rank = ranking.count++;
      for (; rank > 0 && room_of(ranking.queues[rank - 1]) < room_of(queue); --rank)
        ranking.queues[rank] = ranking.queues[rank - 1];
      ranking.queues[rank] = queue;
      ranking.crowded |= (room_of(queue) <= kCrowded ? 1U : 0U) << queue;
    }
    return ranking;
  }

  [[gnu::noinline]] Group form_group(uint64_t occasion, int most, bool starts_cycle) const {
    std::array<MacroOp, kWidestGroup> members;
    Group group = {occasion, most};
    int& size = group.size;
    uint32_t position = position_;
    int blocks = 1;
    int vector_slots = 0;
    bool has_x87 = false;
    std::array<uint8_t, kMostPortLimits> limited{};
    for (int slot = 0; slot < size; ++slot, position = after(position)) {
      const MacroOp& member = members[slot] = macro_ops_[position];
      if (member.ends_group) size = slot + 1;
      if (slot > 0) blocks += member.new_blocks;
      if (most_blocks_ > 0 && blocks > most_blocks_) size = slot;
      vector_slots += member.is_vector ? 1 : 0;
      has_x87 |= member.uses_x87_registers;
      if (most_beside_x87_ > 0 && has_x87 && vector_slots > most_beside_x87_) size = slot;
      if (member.starts_group && (slot > 0 || !starts_cycle)) size = slot;
      if (is_blocked_ && member.queues != 0) size = slot;
      for_each_port(member.dispatch_limits, [&](int limit) {
        if (++limited[limit] > limits_[limit].count) size = slot;
      });
    }
    const QueueRanking ranking = rank_queues();
    for (; size > 0; --size) {
      const bool splits_pair =
          members[size - 1].opens_pair && (size > 1 || !starts_cycle || is_blocked_);
      if (!splits_pair && place_group(std::span(members).first(size), ranking, group.queues)) break;
    }
    return group;
  }

  std::span<const MacroOp> macro_ops_;
  std::span<const PortLimit> limits_;
  const int most_blocks_;
  const int most_beside_x87_;
  std::array<uint8_t, kMostDealtQueues> used_{};
  int used_count_ = 0;
  std::array<Rooms, kLag> rooms_{};
  int oldest_ = 0;

  // A loop meets the same few occasions again and again.
  std::vector<Group> known_;
  const Group no_group_;
  const Group* group_ = nullptr;
  bool is_blocked_ = false;
  uint32_t position_ = 0;
  int next_ = 0;
  int queue_ = 0;
};

}  // namespace portent
