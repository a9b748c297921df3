#include "measure/loop/pinned_stores.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/decoder.h"
#include "measure/memory_map.h"
#include "model/catalog.h"

namespace portent {

std::vector<size_t> accesses_to_log(const LoopBody& body) {
  if (!body.closes_itself || std::ranges::none_of(body.code, &Instruction::stores)) return {};
  std::vector<size_t> positions;
  for (const AccessPattern& access : predict(default_core(Isa::X86), body.code, {}).accesses) {
    if (!access.stride && !body.code[access.instruction].memory->scattered &&
        positions.size() < memory_map::kLoggedAccesses) {
      positions.push_back(access.instruction);
    }
  }
  const auto loads = [&](size_t position) { return body.code[position].loads(); };
  const auto stores = [&](size_t position) { return body.code[position].stores(); };
  if (std::ranges::none_of(positions, loads) || std::ranges::none_of(positions, stores)) return {};
  return positions;
}

void log_address(MachineCode& code, const MemoryAccess& memory) {
  using namespace memory_map;
  code.append(
      fmt::format("mov [{0}], rcx; mov [{1}], rax; lea rcx, [{3}]; mov rax, [{2}];"
                  "mov [rax], rcx; lea rax, [rax + 8]; mov [{2}], rax;"
                  "mov rax, [{1}]; mov rcx, [{0}]",
                  kSavedFirst, kSavedSecond, kAddressLogEnd, intel_address(memory)));
}

bool has_pinned_store(std::span<const MemoryAccess> accesses, std::span<const uint64_t> log) {
  const size_t width = accesses.size();
  const size_t trips = log.size() / width;
  for (size_t store = 0; store < width; ++store) {
    if (!accesses[store].stores) continue;
    size_t pinned = 0;
    for (size_t trip = 1; trip < trips; ++trip) {
      const uint64_t stored = log[(trip - 1) * width + store];
      bool is_read = false;
      for (size_t load = 0; load < width; ++load)
        is_read |= accesses[load].loads && log[trip * width + load] == stored;
      pinned += is_read && log[trip * width + store] == stored;
    }
    if (2 * pinned > trips) return true;
  }
  return false;
}

}  // namespace portent
