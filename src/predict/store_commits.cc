#include "predict/store_commits.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <ranges>

#include "predict/access_blocks.h"

namespace portent {
namespace {

constexpr int kWordBytes = 4;

// Stores reach the cache in program order, and share a cycle only with their neighbours in a block.
class WritePort {
 public:
  explicit WritePort(const MemoryParameters& parameters) : parameters_(parameters) {}

  // Returns the cycles that the store adds.
  int commit(const MemoryAccess& memory, uint64_t address, bool may_share) {
    const uint64_t block = address / parameters_.store_pair_bytes;
    const uint64_t last_block = (address + memory.bytes - 1) / parameters_.store_pair_bytes;
    // It merges with the store before, if it starts where that ends or lies where that starts.
    const bool follows = block == open_block_ || (block == first_block_ && block == last_block);
    int cycles = follows ? 0 : stall_for_partial_words(address, memory.bytes);
    if (crosses_block(address, memory.bytes, split_boundary(memory, parameters_))) {
      const bool pairs = parameters_.pairs_split_stores;
      cycles += pairs && room_ > 0 && block == open_block_ ? 1 : 2;
      room_ = pairs && may_share ? parameters_.paired_store_commits - 1 : 0;
    } else if (room_ > 0 && block == open_block_) {
      --room_;
    } else {
      ++cycles;
      room_ = may_share ? parameters_.paired_store_commits - 1 : 0;
    }
    first_block_ = block;
    open_block_ = last_block;
    now_ += cycles;
    for (const uint64_t edge : {address, address + memory.bytes}) {
      if (edge % kWordBytes != 0)
        merges_[next_merge_++ % merges_.size()] = {edge / kWordBytes, now_};
    }
    return cycles;
  }

 private:
  struct Merge {
    uint64_t word = 0;
    int cycle = -1;
  };

  // Part of a word is written by reading it and merging, and a second merge cannot overtake that.
  int stall_for_partial_words(uint64_t address, int bytes) const {
    if (parameters_.partial_store_stall == 0) return 0;
    const auto is_in_the_way = [&](const Merge& merge) {
      const auto cuts = [&](uint64_t edge) {
        return edge % kWordBytes != 0 && edge / kWordBytes == merge.word;
      };
      return merge.cycle >= 0 && now_ + 1 - merge.cycle < parameters_.partial_store_cycles &&
             (cuts(address) || cuts(address + bytes));
    };
    return std::ranges::any_of(merges_, is_in_the_way) ? parameters_.partial_store_stall : 0;
  }

  const MemoryParameters& parameters_;
  // Where the previous store began and ended.
  uint64_t first_block_ = 0;
  uint64_t open_block_ = 0;
  int room_ = 0;
  int now_ = 0;
  // The latest ones.
  std::array<Merge, 32> merges_;
  size_t next_merge_ = 0;
};

// Of the lines that a moving store crosses, one in 64 ends a page.
float page_split_cycles(const MemoryAccess& memory, const TracedAccess& access, uint64_t address,
                        const MemoryParameters& parameters) {
  constexpr float kPageBytes = 4096;
  if (access.stride == 0 || !crosses_block(address, memory.bytes, parameters.line_bytes)) return 0;
  return static_cast<float>(parameters.page_split_store_cycles * parameters.line_bytes) /
         kPageBytes;
}

// For each step, whether it stores part of a word that the stores next to it do not fill.
std::vector<bool> find_stores_leaving_gaps(const Body& body,
                                           const std::vector<TracedAccess>& accesses) {
  std::vector<int> stores;
  for (int i = 0; i < body.size(); ++i) {
    if (body.steps[i].instruction->stores()) stores.push_back(i);
  }
  const int count = static_cast<int>(stores.size());
  const int reach = body.pipeline.memory.paired_store_commits - 1;
  std::vector<bool> leaves_gap(body.steps.size());
  for (int k = 0; k < count; ++k) {
    const TracedAccess& store = accesses[stores[k]];
    if (!covers_part_of_word(store)) continue;
    const auto is_stored_nearby = [&](uint64_t byte) {
      return std::ranges::any_of(std::views::iota(k - reach, k + reach + 1), [&](int place) {
        const int later = place + reach * count;
        const TracedAccess& near = accesses[stores[later % count]];
        return byte - near.address_after(later / count - reach) < static_cast<uint64_t>(near.bytes);
      });
    };
    const uint64_t first = store.address / kWordBytes * kWordBytes;
    const uint64_t end = (store.address + store.bytes + kWordBytes - 1) / kWordBytes * kWordBytes;
    for (uint64_t byte = first; byte != end; ++byte) {
      if (!is_stored_nearby(byte)) leaves_gap[stores[k]] = true;
    }
  }
  return leaves_gap;
}

std::vector<float> commit_in_order(const Body& body, const std::vector<TracedAccess>& accesses,
                                   bool may_pair) {
  const MemoryParameters& parameters = body.pipeline.memory;
  std::vector<int> stores;
  int period = parameters.paired_store_commits;
  for (int i = 0; i < body.size(); ++i) {
    if (!body.steps[i].instruction->stores()) continue;
    stores.push_back(i);
    period = std::max(period, offset_period(accesses[i], parameters.store_pair_bytes));
  }
  std::vector<float> cycles(body.steps.size());
  WritePort port(parameters);
  for (int iteration = -1; iteration < period; ++iteration) {
    const float weight = iteration < 0 ? 0 : 1.0F / static_cast<float>(period);
    for (const int step : stores) {
      const TracedAccess& access = accesses[step];
      const MemoryAccess& memory = *body.steps[step].instruction->memory;
      const uint64_t address = access.address + access.stride * iteration;
      const int taken = port.commit(memory, address, may_pair);
      cycles[step] += weight * (static_cast<float>(taken) +
                                page_split_cycles(memory, access, address, parameters));
    }
  }
  return cycles;
}

// Zen 3 pairs no stores, to any block, once two loads in three cycles would be forwarded. Timed
// with 2 to 16 stores, up to 6 loads, and NOPs. An update in place has no load of its own to wait.
bool forwards_often(const Body& body, const std::vector<TracedAccess>& accesses,
                    const std::vector<float>& paired_cycles) {
  constexpr double kLoadsInCycle = 0.66;
  const Pipeline& pipeline = body.pipeline;
  double forwarded = 0;
  double stores = 0;
  for (int i = 0; i < body.size(); ++i) {
    // A callee's time thins the loads out.
    if (body.steps[i].instruction->is_call()) return false;
    forwarded += accesses[i].store >= 0 && accesses[i].store != i ? 1 : 0;
    stores += body.steps[i].instruction->stores() ? 1 : 0;
  }
  const double cycles =
      std::max({1.0 * body.slots / pipeline.rename.dispatch_width,
                stores / std::max(std::popcount(pipeline.memory.store_data_ports), 1),
                std::accumulate(paired_cycles.begin(), paired_cycles.end(), 0.0)});
  return forwarded >= kLoadsInCycle * cycles;
}

}  // namespace

bool covers_part_of_word(const TracedAccess& access) {
  return access.bytes % kWordBytes != 0 || access.address % kWordBytes != 0;
}

std::vector<float> count_merging_turns(const Body& body, const std::vector<TracedAccess>& accesses,
                                       const std::vector<float>& commit_cycles) {
  const MemoryParameters& parameters = body.pipeline.memory;
  if (parameters.partial_store_cycles == 0 || commit_cycles.empty()) return {};
  // Stores that fill their words between them need the merge only where a commit cuts their run.
  const std::vector<bool> leaves_gap = find_stores_leaving_gaps(body, accesses);
  std::vector<float> turns(body.steps.size());
  for (int i = 0; i < body.size(); ++i) {
    const int in_commit =
        leaves_gap[i] ? parameters.partial_store_turns : covers_part_of_word(accesses[i]);
    turns[i] = std::min(commit_cycles[i], 1.0F) * static_cast<float>(in_commit);
  }
  return turns;
}

std::vector<float> commit_stores(const Body& body, const std::vector<TracedAccess>& accesses) {
  std::vector<float> cycles = commit_in_order(body, accesses, true);
  if (body.pipeline.memory.pairs_stores_being_read || !forwards_often(body, accesses, cycles))
    return cycles;
  return commit_in_order(body, accesses, false);
}

std::vector<float> commit_scattered_stores(const Body& body,
                                           const std::vector<TracedAccess>& accesses) {
  const MemoryParameters& parameters = body.pipeline.memory;
  std::vector<int> stores;
  for (int i = 0; i < body.size(); ++i) {
    if (!body.steps[i].instruction->stores()) continue;
    // Addresses that follow the data are taken to stay in a few lines.
    if (!accesses[i].is_regular) return {};
    stores.push_back(i);
  }
  if (stores.empty()) return {};
  std::vector<uint64_t> recent(parameters.recent_store_lines, UINT64_MAX);
  size_t oldest = 0;
  // A step of less than a line meets the same one again within so many iterations.
  int period = 1;
  for (const int step : stores)
    period = std::max(period, offset_period(accesses[step], parameters.line_bytes));
  for (int iteration = 0; iteration <= period + std::ssize(recent); ++iteration) {
    for (const int step : stores) {
      const uint64_t line = accesses[step].address_after(iteration) / parameters.line_bytes;
      if (std::ranges::find(recent, line) != recent.end()) return {};
      recent[oldest++ % recent.size()] = line;
    }
  }
  std::vector<float> cycles(body.steps.size());
  for (const int step : stores) cycles[step] = 1;
  return cycles;
}

}  // namespace portent
