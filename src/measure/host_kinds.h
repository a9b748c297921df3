#pragma once

#include "model/core.h"
#include "model/pipeline.h"

namespace portent {

// By its kind of uop cache. The host may be unknown.
inline bool is_like_zen5(const Core* host) {
  return host != nullptr && host->pipeline().front_end.uop_cache_entry_instructions > 0;
}

}  // namespace portent
