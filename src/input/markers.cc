#include "input/markers.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

using namespace std::string_view_literals;

struct ByteMarker {
  Isa isa;
  bool begins;
  std::string_view bytes;
};

constexpr ByteMarker kByteMarkers[] = {
    // mov ebx, 111 or 222; fs addr32 nop
    {Isa::X86, true, "\xbb\x6f\0\0\0\x64\x67\x90"sv},
    {Isa::X86, false, "\xbb\xde\0\0\0\x64\x67\x90"sv},
    // MSVC's __writegsbyte(111, 111) or (222, 222)
    {Isa::X86, true, "\x65\xc6\x04\x25\x6f\0\0\0\x6f"sv},
    {Isa::X86, false, "\x65\xc6\x04\x25\xde\0\0\0\xde"sv},
    // mov x1, #111 or #222; a nop with its bytes reversed
    {Isa::AArch64, true, "\xe1\x0d\x80\xd2\xd5\x03\x20\x1f"sv},
    {Isa::AArch64, false, "\xc1\x1b\x80\xd2\xd5\x03\x20\x1f"sv},
};

// IACA's older header puts one before the start marker.
constexpr uint64_t kUd2 = 0x0b0f;

size_t find_bytes(std::span<const uint8_t> bytes, size_t from, std::string_view pattern) {
  if (bytes.empty()) return SIZE_MAX;
  const void* found =
      memmem(bytes.data() + from, bytes.size() - from, pattern.data(), pattern.size());
  return found ? static_cast<const uint8_t*>(found) - bytes.data() : SIZE_MAX;
}

// A compiler may put what follows a loop before its body. If a function's two markers are reversed,
// its end stands for the end marker.
void mend_reversed_markers(const Image& image, std::vector<Marker>& markers) {
  const auto function_of = [&](size_t i) {
    return i < markers.size() ? image.function_at(markers[i].range.begin) : nullptr;
  };
  for (size_t i = 0; i + 1 < markers.size(); ++i) {
    const Function* function = function_of(i);
    if (!function || markers[i].begins || !markers[i + 1].begins ||
        function_of(i + 1) != function || function_of(i + 2) == function ||
        (i > 0 && (function_of(i - 1) == function || markers[i - 1].begins)) ||
        (i + 2 < markers.size() && !markers[i + 2].begins)) {
      continue;
    }
    markers[i].range = {function->range.end, function->range.end};
    std::swap(markers[i], markers[i + 1]);
    ++i;
  }
}

std::vector<Marker> find_byte_markers(const Image& image) {
  std::vector<Marker> markers;
  for (const Section& section : image.sections) {
    for (const ByteMarker& kind : kByteMarkers) {
      if (!section.executable || kind.isa != image.isa) continue;
      for (size_t at = 0; (at = find_bytes(section.bytes, at, kind.bytes)) != SIZE_MAX; ++at) {
        AddressRange range{section.address + at, section.address + at + kind.bytes.size()};
        if (kind.begins && image.read_integer(range.begin - 2, 2) == kUd2) range.begin -= 2;
        markers.push_back({kind.begins, "", range});
      }
    }
  }
  std::ranges::sort(markers, {}, [](const Marker& marker) { return marker.range.begin; });
  mend_reversed_markers(image, markers);
  return markers;
}

class MarkerPairing {
 public:
  MarkerPairing(const Program& program, std::vector<std::string>& warnings)
      : program_(program), warnings_(warnings) {}

  void begin(const Marker& marker) {
    if (open_.contains(marker.name)) warn(marker, "a second start marker replaces the one before");
    open_[marker.name] = &marker;
    seen_any_ = true;
  }

  void end(const Marker& marker) {
    auto start = open_.find(marker.name);
    if (start == open_.end() && marker.name.empty() && open_.size() == 1) start = open_.begin();
    uint64_t end = marker.range.begin;
    if (start != open_.end()) {
      const Section* section = program_.image.section_at(start->second->range.end);
      if (section && (end < section->address || end > section->range().end)) {
        warn(marker, "this end marker is in another section, so the code there is left out");
        end = UINT64_MAX;
      }
      close(*start->second, end);
      open_.erase(start);
    } else if (const Section* section = program_.image.section_at(end - 1); section && !seen_any_) {
      warn(marker, "there is no start marker, so the region starts with the code");
      regions_.push_back({marker.name, {section->address, end}, section->address});
    } else {
      warn(marker,
           "this end marker closes no region and is ignored; a compiler may have copied it");
    }
    seen_any_ = true;
  }

  std::vector<MarkedRegion> finish() {
    for (const auto& [name, marker] : open_) {
      warn(*marker, "there is no end marker, so the region ends with the code");
      close(*marker, UINT64_MAX);
    }
    return std::move(regions_);
  }

 private:
  void close(const Marker& start, uint64_t end) {
    const uint64_t begin = start.range.end;
    const Section* section = program_.image.section_at(begin);
    end = std::clamp(end, begin, section ? section->range().end : begin);
    regions_.push_back({start.name, {begin, end}, start.range.begin, start.line});
  }

  void warn(const Marker& marker, std::string_view text) {
    const std::string place = marker.line > 0 ? fmt::format("{}:{}", program_.name, marker.line)
                                              : program_.describe_place(marker.range.begin);
    warnings_.push_back(fmt::format("{}: {}", place, text));
  }

  const Program& program_;
  std::vector<std::string>& warnings_;
  std::map<std::string, const Marker*> open_;
  std::vector<MarkedRegion> regions_;
  bool seen_any_ = false;
};

}  // namespace

std::optional<Marker> parse_comment_marker(std::string_view comment) {
  comment.remove_prefix(std::min(comment.size(), comment.find_first_not_of("#/;*! \t")));
  const std::string_view keyword = take_word(comment);
  if (is_any_of(keyword, {"osaca-begin", "llvm-mca-begin"}))
    return Marker{true, std::string(comment)};
  if (is_any_of(keyword, {"osaca-end", "llvm-mca-end"})) return Marker{false, std::string(comment)};
  return std::nullopt;
}

std::vector<MarkedRegion> pair_markers(const Program& program, std::span<const Marker> markers,
                                       std::vector<std::string>& warnings) {
  MarkerPairing pairing(program, warnings);
  const Marker* previous = nullptr;
  for (const Marker& marker : markers) {
    // Code is often marked for several tools at once.
    const bool repeats = previous && previous->begins == marker.begins &&
                         previous->range.begin == marker.range.begin &&
                         previous->name == marker.name;
    if (!repeats) marker.begins ? pairing.begin(marker) : pairing.end(marker);
    previous = &marker;
  }
  return pairing.finish();
}

bool has_byte_marker(Isa isa, std::span<const uint8_t> bytes) {
  return std::ranges::any_of(kByteMarkers, [&](const ByteMarker& kind) {
    return kind.isa == isa && find_bytes(bytes, 0, kind.bytes) != SIZE_MAX;
  });
}

uint64_t byte_marker_length(const Image& image, uint64_t address) {
  for (const ByteMarker& kind : kByteMarkers) {
    if (kind.isa == image.isa &&
        find_bytes(image.bytes({address, address + kind.bytes.size()}), 0, kind.bytes) == 0) {
      return kind.bytes.size();
    }
  }
  return 0;
}

std::vector<MarkedRegion> marked_regions(const Program& program,
                                         std::vector<std::string>& warnings) {
  std::vector<MarkedRegion> regions =
      pair_markers(program, find_byte_markers(program.image), warnings);
  // Comments at or just outside a pair of byte markers mark the same code, and may name it.
  std::map<uint64_t, size_t> by_start;
  for (size_t i = 0; i < regions.size(); ++i) {
    by_start[regions[i].marker] = by_start[regions[i].range.begin] = i;
  }
  for (const MarkedRegion& region : program.comment_regions) {
    const auto same = by_start.find(region.range.begin);
    if (same != by_start.end() && region.range.end - regions[same->second].range.end <= 11) {
      regions[same->second].name = region.name;
    } else {
      regions.push_back(region);
    }
  }
  std::ranges::stable_sort(regions, {}, [](const MarkedRegion& each) { return each.range.begin; });
  return regions;
}

}  // namespace portent
