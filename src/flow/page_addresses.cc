#include "flow/page_addresses.h"

#include <array>
#include <cstring>

namespace portent {
namespace {

// Decoding a whole library for one table would take too long, so the encodings are read here.
void add_formed_addresses(std::span<const uint8_t> bytes, uint64_t start,
                          std::vector<uint64_t>& addresses) {
  constexpr uint64_t kPageBytes = 4096;
  std::array<std::optional<uint64_t>, 32> pages;
  for (size_t at = 0; at + sizeof(uint32_t) <= bytes.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    const int32_t distance =
        (static_cast<int32_t>(word << 8) >> 13) * 4 + static_cast<int32_t>(word >> 29 & 3);
    const std::optional<uint64_t> page = pages[word >> 5 & 31];
    uint64_t address = 0;
    if ((word & 0x9f000000) == 0x90000000) {  // adrp
      pages[word & 31] = ((start + at) / kPageBytes + distance) * kPageBytes;
      continue;
    }
    if ((word & 0x9f000000) == 0x10000000) {  // adr
      address = start + at + distance;
    } else if ((word & 0xffc00000) == 0x91000000 && page) {  // add
      address = *page + (word >> 10 & 0xfff);
    } else if ((word & 0x1c000000) == 0x14000000) {  // any branch
      pages.fill(std::nullopt);
    } else if ((word & 0x3a000000) == 0x28000000) {  // ldp and stp
      pages[word >> 10 & 31].reset();
    }
    pages[word & 31].reset();
    if (address != 0) addresses.push_back(address);
  }
}

}  // namespace

std::vector<uint64_t> addresses_formed_in(const Image& image, AddressRange code) {
  std::vector<uint64_t> addresses;
  add_formed_addresses(image.bytes(code), code.begin, addresses);
  return addresses;
}

uint64_t next_address_formed(const Image& image, uint64_t data) {
  std::vector<uint64_t>& addresses = image.formed_addresses->sorted;
  std::call_once(image.formed_addresses->found, [&] {
    for (const Section& section : image.sections) {
      if (section.executable) add_formed_addresses(section.bytes, section.address, addresses);
    }
    std::ranges::sort(addresses);
  });
  const auto next = std::ranges::upper_bound(addresses, data);
  const Section* section = image.section_at(data);
  return std::min(next == addresses.end() ? UINT64_MAX : *next,
                  section ? section->range().end : data);
}

}  // namespace portent
