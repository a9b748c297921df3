#include "analysis/byte_markers.h"

#include <algorithm>
#include <map>

#include "backend/decoder.h"
#include "input/markers.h"

namespace portent {
namespace {

bool is_ud2(const Instruction& instruction) { return instruction.form->mnemonic == "ud2"; }

// The program's own trap may lie before a marker too, but then a branch leads past it.
bool opens_marker(const Image& image, const FlowGraph& graph, const Instruction& trap) {
  const int next = graph.block_at(trap.end());
  return next >= 0 && graph.blocks[next].predecessors.empty() &&
         byte_marker_length(image, trap.end()) > 0;
}

bool closes_marker(const Image& image, const Instruction& trap) {
  constexpr uint64_t kMarkerBytes = 8;
  return byte_marker_length(image, trap.address - kMarkerBytes) == kMarkerBytes;
}

// Returns the lengths of what it took out, by address.
std::map<uint64_t, int> erase_markers(const Image& image, Region& region) {
  std::map<uint64_t, int> lengths;
  for (Path& path : region.paths) {
    AddressRange marker;
    std::erase_if(path.code, [&](const Instruction& each) {
      if (const uint64_t length = byte_marker_length(image, each.address))
        marker = {each.address, each.address + length};
      const bool is_part = marker.contains(each.address) || is_ud2(each);
      if (is_part) lengths[each.address] = each.length;
      return is_part;
    });
  }
  return lengths;
}

}  // namespace

void pass_traps_of_markers(const Image& image, FlowGraph& graph) {
  bool is_older_header = false;
  std::vector<Instruction*> traps;
  for (Instruction& each : graph.instructions) {
    if (each.flow != Flow::Trap || !is_ud2(each)) continue;
    const bool opens = opens_marker(image, graph, each);
    is_older_header |= opens;
    if (opens || closes_marker(image, each)) traps.push_back(&each);
  }
  if (!is_older_header) return;
  for (Instruction* trap : traps) trap->flow = Flow::Next;
  rebuild_blocks(image, graph, decode);
}

uint64_t behind_own_trap(const FlowGraph& graph, AddressRange marker) {
  const int block = marker.size() > 0 ? graph.block_at(marker.begin) : -1;
  if (block < 0) return marker.begin;
  const Instruction& last = graph.code(block).back();
  return last.address == marker.begin && last.flow == Flow::Trap ? last.end() : marker.begin;
}

void leave_out_byte_markers(const Image& image, Region& region) {
  std::map<uint64_t, int> bytes_through = erase_markers(image, region);
  if (bytes_through.empty()) return;
  region.notes.emplace_back("Left out: the instructions of its byte markers.");
  for (int total = 0; auto& [address, bytes] : bytes_through) bytes = total += bytes;
  for (Path& path : region.paths) {
    for (Instruction& each : path.code) {
      const auto after = bytes_through.upper_bound(each.address);
      if (after != bytes_through.begin()) each.marker_bytes_before = std::prev(after)->second;
    }
  }
}

void close_gap_of_start_marker(AddressRange marker, Region& region) {
  for (Path& path : region.paths) {
    const uint64_t top = std::clamp(path.code.back().target, marker.begin, marker.end);
    for (Instruction& each : path.code) each.marker_bytes_before = marker.end - top;
  }
}

}  // namespace portent
