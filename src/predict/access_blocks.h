#pragma once

#include <algorithm>
#include <bit>

#include "model/pipeline.h"
#include "predict/addresses.h"

// Where accesses lie in the aligned blocks that the cache works on.

namespace portent {

// After this many iterations the access is at the same offset in a block again.
inline int offset_period(const TracedAccess& access, int block_bytes) {
  if (!access.is_regular || access.stride % block_bytes == 0) return 1;
  return block_bytes >> std::countr_zero(access.stride);
}

inline bool crosses_block(uint64_t address, int bytes, int block_bytes) {
  return static_cast<int>(address & (block_bytes - 1)) + bytes > std::max(block_bytes, bytes);
}

inline int split_boundary(const MemoryAccess& memory, const MemoryParameters& parameters) {
  return memory.stores && parameters.store_split_bytes > 0 ? parameters.store_split_bytes
                                                           : parameters.line_bytes;
}

}  // namespace portent
