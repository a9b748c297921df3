#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "predict/body.h"

// How code is packed into the uop cache.
namespace portent {

// Steps that follow one another in memory.
using CodeRun = std::span<const BodyStep>;

// Calls `visit` for each run of steps that start in one aligned window, up to a taken branch.
template <typename Visit>
void for_each_window(CodeRun steps, uint64_t window_bytes, Visit visit) {
  size_t first = 0;
  for (size_t end = 1; end <= steps.size(); ++end) {
    const bool continues =
        end < steps.size() && !steps[end - 1].taken &&
        (steps[end].fused_to_previous ||
         steps[end].address / window_bytes == steps[first].address / window_bytes);
    if (continues) continue;
    visit(steps.subspan(first, end - first));
    first = end;
  }
}

struct UopCacheLine {
  // 0 in the line that points to microcode.
  int entries = 0;
  // Its window's address, divided by the size of one.
  uint64_t window = 0;
};

void append_lines(CodeRun steps, const FrontEndParameters& front_end,
                  std::vector<UopCacheLine>& lines);

// Whether the step's constants take a second entry.
bool has_large_constants(const BodyStep& step, const FrontEndParameters& front_end);

// A run that ends in a taken branch. Once the decoders have taken over, the uop cache is tried
// again only after that branch.
struct SplitRun {
  CodeRun cached;
  CodeRun decoded;
  // Why some of it is decoded, as the subject of a sentence.
  std::string_view reason;
};

SplitRun split_run(CodeRun run, const FrontEndParameters& front_end);

}  // namespace portent
