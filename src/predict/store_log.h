#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace portent {

// Remembers which store last wrote each byte.
class StoreLog {
 public:
  struct Store {
    uint64_t address = 0;
    uint64_t value = 0;
    int bytes = 0;
    int step = 0;
    int iteration = 0;
    // Of a pair's second register, in the upper half; otherwise 0.
    uint64_t second_value = 0;

    bool covers(uint64_t first, int count) const {
      return first - address < static_cast<uint64_t>(bytes) &&
             first - address + count <= static_cast<uint64_t>(bytes);
    }
  };

  explicit StoreLog(size_t chunks) : heads_(std::bit_ceil(2 * chunks + 1), 0), links_(1) {
    links_.reserve(chunks + 1);
  }

  void add(const Store& store) {
    for_each_chunk(store.address, store.bytes, [&](uint32_t& head) {
      // A store that this one hides need not be looked at again.
      const Store& last = links_[head].store;
      const bool hides = head != 0 && last.address == store.address && last.bytes <= store.bytes;
      links_.push_back({store, hides ? links_[head].older : head});
      head = static_cast<uint32_t>(links_.size() - 1);
    });
  }

  const Store* youngest_overlapping(uint64_t address, int bytes) {
    // No store buffer is searched further back than this within one chunk.
    constexpr int kMostStores = 128;
    uint32_t youngest = 0;
    for_each_chunk(address, bytes, [&](uint32_t link) {
      for (int seen = 0; link > youngest && seen < kMostStores; link = links_[link].older, ++seen) {
        const Store& store = links_[link].store;
        if (address - store.address < static_cast<uint64_t>(store.bytes) ||
            store.address - address < static_cast<uint64_t>(bytes)) {
          youngest = link;
        }
      }
    });
    return youngest == 0 ? nullptr : &links_[youngest].store;
  }

  static size_t most_chunks(int bytes) { return bytes / kChunkBytes + 2; }

 private:
  static constexpr int kChunkBytes = 16;
  struct Link {
    Store store;
    uint32_t older = 0;
  };

  template <typename Visit>
  void for_each_chunk(uint64_t address, int bytes, Visit visit) {
    const uint64_t count = (address % kChunkBytes + bytes + kChunkBytes - 1) / kChunkBytes;
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t hash = (address / kChunkBytes + i) * 0x9e3779b97f4a7c15 >> 32;
      visit(heads_[hash & (heads_.size() - 1)]);
    }
  }

  std::vector<uint32_t> heads_;
  std::vector<Link> links_;
};

}  // namespace portent
