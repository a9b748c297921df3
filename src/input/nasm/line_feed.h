#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "input/source.h"

namespace portent {

// Hands out NASM's lines in the order in which it reads them, and keeps Source::line in step. It
// joins lines that end in a backslash, and replays a %rep whose body assigns or uses "$", since
// each of its passes is other code. Any other %rep is left to the assembler.
class NasmLineFeed {
 public:
  using Evaluate = std::function<int64_t(std::string_view)>;

  NasmLineFeed(std::span<const std::string_view> lines, Source& source, Evaluate evaluate);

  // Throws Error, with the line.
  std::optional<std::string_view> next();

 private:
  struct Replay {
    size_t start = 0;
    size_t end = 0;
    int64_t passes_left = 0;
  };

  void start_replay(size_t end);
  std::string_view take_joined_line();

  std::span<const std::string_view> lines_;
  Source& source_;
  Evaluate evaluate_;
  // From the position of each %rep that is replayed to that of its %endrep.
  std::map<size_t, size_t> ends_;
  std::vector<Replay> replays_;
  size_t position_ = 0;
  size_t replayed_bytes_ = 0;
};

}  // namespace portent
