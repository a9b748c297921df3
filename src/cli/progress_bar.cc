#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace portent {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(200);
constexpr size_t kProgressBarWidth = 30;
constexpr const char* kWipeLine = "\r\033[K";
constexpr const char* kStopWrapping = "\033[?7l";
constexpr const char* kWrap = "\033[?7h";

}  // namespace

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (last_drawn_ != started_) std::fputs(kWipeLine, stderr);
}

void ProgressBar::update(size_t done, size_t total, std::string_view detail) {
  if (!on_terminal_) return;
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now - last_drawn_ < kRedrawInterval) return;
  last_drawn_ = now;

  std::string counts(detail);
  if (counts.empty()) counts = total ? fmt::format("{}/{}", done, total) : std::to_string(done);
  std::string line = fmt::format("{}{} {}", kWipeLine, label_, counts);
  if (done > 0 && total > 0) {
    const double share = std::min(1.0, static_cast<double>(done) / total);
    const double elapsed = std::chrono::duration<double>(now - started_).count();
    const std::string filled(static_cast<size_t>(share * kProgressBarWidth), '#');
    line += fmt::format(" [{:.<{}}] {:3.0f}%, {:.0f} s left", filled, kProgressBarWidth,
                        100 * share, elapsed / share - elapsed);
  }
  // A line that wrapped could not be wiped.
  std::fputs(fmt::format("{}{}{}", kStopWrapping, line, kWrap).c_str(), stderr);
}

}  // namespace portent
