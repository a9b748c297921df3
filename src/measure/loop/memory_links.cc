#include "measure/loop/memory_links.h"

#include <algorithm>
#include <utility>

#include "measure/loop/streams.h"
#include "model/catalog.h"

namespace portent {
namespace {

// Two for each link: by how much the strides differ, and by how much the load misses its bytes.
// Both are 0 if it is closed, or cannot be followed.
using Misses = std::vector<int64_t>;

Misses find_misses(std::span<const AccessPattern> links, const Streams& streams) {
  Misses misses(2 * links.size());
  for (size_t index = 0; index < links.size(); ++index) {
    const AccessPattern& link = links[index];
    const std::optional<Stream>& load = streams[link.instruction];
    const std::optional<Stream>& store = streams[link.store];
    if (!load || !store) continue;
    const uint64_t stored = store->address - link.store_distance * store->stride;
    misses[2 * index] = static_cast<int64_t>(load->stride - store->stride);
    misses[2 * index + 1] = static_cast<int64_t>(load->address - stored - link.offset_in_store);
  }
  return misses;
}

int count_open(const Misses& misses) {
  return static_cast<int>(std::ranges::count_if(misses, [](int64_t miss) { return miss != 0; }));
}

struct Change {
  Place variable;
  uint64_t value = 0;
  // What is left open, and then the bytes that a trip moves on.
  std::pair<int, uint64_t> cost;
};

uint64_t sum_of_strides(const Streams& streams) {
  uint64_t sum = 0;
  for (const std::optional<Stream>& stream : streams)
    sum += stream ? std::min(stream->stride, -stream->stride) : 0;
  return sum;
}

// Addresses are linear in the variable, so one nudge tells which value closes its first open link.
std::optional<Change> change_for(const Place& variable, std::span<const AccessPattern> links,
                                 const LayoutTrial& trial) {
  const Streams& before = trial.streams();
  const Misses misses = find_misses(links, before);
  const Misses nudged = find_misses(links, trial.nudged_streams(variable));
  for (size_t index = 0; index < misses.size(); ++index) {
    const int64_t effect =
        static_cast<int64_t>(static_cast<uint64_t>(nudged[index]) - misses[index]) /
        LayoutTrial::kNudge;
    if (misses[index] == 0 || effect == 0 || misses[index] == INT64_MIN) continue;
    const uint64_t value = trial.value_of(variable) - misses[index] / effect;
    const Streams after = trial.streams_with(variable, value);
    const StreamFaults had = count_faults(before, before);
    const StreamFaults has = count_faults(after, before);
    const int open = count_open(find_misses(links, after));
    if (open >= count_open(misses) || has.unmappable > had.unmappable || has.leaping > had.leaping)
      return std::nullopt;
    return Change{variable, value, {open, sum_of_strides(after)}};
  }
  return std::nullopt;
}

}  // namespace

std::vector<AccessPattern> find_links(const LoopBody& body,
                                      const std::optional<EntryValues>& entry_values) {
  if (!body.closes_itself || !entry_values || std::ranges::none_of(body.code, &Instruction::stores))
    return {};
  std::vector<AccessPattern> links =
      predict(default_core(Isa::X86), body.code, {.entry_values = entry_values}).accesses;
  // A ring's first few trips would pass for a stream.
  std::erase_if(links, [](const AccessPattern& access) {
    return access.store < 0 || (!access.stride && !access.register_stride);
  });
  return links;
}

void close_links(const LoopBody& body, LoopLayout& layout) {
  if (body.links.empty()) return;
  LayoutTrial trial(body, layout);
  // Each change takes a trace for each variable, and a long loop is seldom bound by one chain.
  constexpr size_t kInstructionsToTrace = 4000;
  const size_t most = std::min(kInstructionsToTrace / body.code.size(), trial.variables().size());
  for (size_t changes = 0; changes < most; ++changes) {
    if (count_open(find_misses(body.links, trial.streams())) == 0) return;
    std::optional<Change> best;
    for (const Place& variable : trial.variables()) {
      const std::optional<Change> change = change_for(variable, body.links, trial);
      if (change && (!best || change->cost < best->cost)) best = change;
    }
    if (!best) return;
    trial.set(best->variable, best->value);
  }
}

bool has_open_link(const LoopBody& body, const LoopLayout& layout,
                   const std::optional<TripControl>& control) {
  constexpr int kSomeTrips = 16;
  Tracer tracer(body, layout);
  if (control) tracer.set(control->place, control->value_for(kSomeTrips));
  return count_open(find_misses(body.links, trace_streams(body, std::move(tracer)))) > 0;
}

}  // namespace portent
