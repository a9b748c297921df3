#include "measure/loop/streams.h"

#include <algorithm>

#include "measure/memory_map.h"

namespace portent {

bool Stream::can_be_mapped() const {
  constexpr uint64_t kEndOfUserSpace = uint64_t{1} << 46;
  return address >= memory_map::kLowestPage && address < kEndOfUserSpace;
}

bool Stream::leaps() const { return stride + kLowestPointer / 2 >= kLowestPointer; }

Streams trace_streams(const LoopBody& body, Tracer tracer) {
  tracer.run_trip();
  const FirstTrips trips = trace_first_trips(std::move(tracer));
  Streams streams(body.code.size());
  for (size_t index = 0; index < trips[0].accesses.size(); ++index) {
    const Tracer::Value first = trips[0].accesses[index].address;
    const Tracer::Value second = trips[1].accesses[index].address;
    const Tracer::Value third = trips[2].accesses[index].address;
    if (first && second && third && *second - *first == *third - *second)
      streams[trips[0].accesses[index].instruction - body.code.data()] = {*first, *second - *first};
  }
  return streams;
}

StreamFaults count_faults(const Streams& streams, const Streams& before) {
  StreamFaults faults;
  for (size_t position = 0; position < streams.size(); ++position) {
    const std::optional<Stream>& stream = streams[position];
    faults.unmappable += stream ? !stream->can_be_mapped() : before[position].has_value();
    faults.leaping += stream && stream->leaps();
  }
  return faults;
}

LayoutTrial::LayoutTrial(const LoopBody& body, LoopLayout& layout)
    : body_(body), layout_(layout), streams_(trace_streams(body, Tracer(body, layout))) {
  const FirstTrips trips = trace_first_trips(Tracer(body, layout));
  variables_ = find_places(trips);
  for (const TracedTrip::Access& access : fixed_accesses(trips)) {
    const MemoryAccess& memory = *access.instruction->memory;
    if (!memory.base || memory.index) continue;
    std::erase_if(variables_, [&](const Place& place) { return place.reg == memory.base; });
  }
}

uint64_t LayoutTrial::value_of(const Place& variable) const {
  return variable.reg ? layout_.registers[variable.reg.number()]
                      : layout_.read(variable.address, variable.bytes);
}

Streams LayoutTrial::streams_with(const Place& variable, uint64_t value) const {
  Tracer tracer(body_, layout_);
  tracer.set(variable, variable.bytes < 8 ? static_cast<uint32_t>(value) : value);
  return trace_streams(body_, std::move(tracer));
}

Streams LayoutTrial::nudged_streams(const Place& variable) const {
  return streams_with(variable, value_of(variable) + kNudge);
}

void LayoutTrial::set(const Place& variable, uint64_t value) {
  if (variable.reg) {
    layout_.registers[variable.reg.number()] = value;
  } else {
    layout_.write(variable.address, variable.bytes, value);
  }
  streams_ = trace_streams(body_, Tracer(body_, layout_));
}

}  // namespace portent
