#include "input/nasm/line_feed.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "input/nasm/literals.h"
#include "input/words.h"

namespace portent {
namespace {

// What is kept for a line beside its text.
constexpr size_t kBytesForLine = 200;

}  // namespace

NasmLineFeed::NasmLineFeed(std::span<const std::string_view> lines, Source& source,
                           Evaluate evaluate)
    : lines_(lines), source_(source), evaluate_(std::move(evaluate)) {
  std::vector<size_t> open;
  size_t last_changing = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view code = lines[i].substr(0, lines[i].find(';'));
    const std::string_view keyword = first_word(code);
    if (is_any_of(keyword, {"%rep"})) {
      open.push_back(i);
    } else if (is_any_of(keyword, {"%assign", "%define", "%xdefine", "%idefine", "%undef"}) ||
               mentions_here(code)) {
      last_changing = i;
    } else if (is_any_of(keyword, {"%endrep"}) && !open.empty()) {
      if (last_changing > open.back()) ends_.emplace(open.back(), i);
      open.pop_back();
    }
  }
}

std::optional<std::string_view> NasmLineFeed::next() {
  while (position_ < lines_.size()) {
    source_.line = static_cast<int>(position_ + 1);
    if (!replays_.empty()) replayed_bytes_ += lines_[position_].size() + kBytesForLine;
    if (replayed_bytes_ > kMaxExpansionBytes) {
      fail("{}:{}: %rep expands past the limit of {} MiB", source_.name, source_.line,
           kMaxExpansionBytes / kMebibyte);
    }
    if (const auto found = ends_.find(position_); found != ends_.end()) {
      start_replay(found->second);
    } else if (replays_.empty() || position_ != replays_.back().end) {
      return take_joined_line();
    } else if (--replays_.back().passes_left > 0) {
      position_ = replays_.back().start;
    } else {
      replays_.pop_back();
      ++position_;
    }
  }
  return std::nullopt;
}

void NasmLineFeed::start_replay(size_t end) {
  std::string_view count = lines_[position_];
  take_nasm_comment(count);
  take_word(count);
  try {
    const int64_t passes = evaluate_(count);
    replays_.push_back({position_ + 1, end, std::max<int64_t>(passes, 1)});
    position_ = passes > 0 ? position_ + 1 : end;
  } catch (const Error& error) {
    fail("{}", describe_line(source_, source_.line, error.what(), trim(lines_[position_])));
  }
}

std::string_view NasmLineFeed::take_joined_line() {
  if (!lines_[position_].ends_with('\\')) return lines_[position_++];
  const size_t end = replays_.empty() ? lines_.size() : replays_.back().end;
  std::string joined(lines_[position_++]);
  while (joined.ends_with('\\') && position_ < end) {
    joined.pop_back();
    joined += lines_[position_++];
  }
  return source_.keep(std::move(joined));
}

}  // namespace portent
