#include "measure/calibration/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ranges>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

constexpr std::string_view kJournalName = "portent calibration journal";
constexpr int kJournalVersion = 1;
// Stands for an empty field.
constexpr std::string_view kEmptyField = "-";

std::string journal_line(const std::string& key, const Journal::Fields& fields) {
  std::string line = key;
  for (const std::string& field : fields)
    line += fmt::format("\t{}", field.empty() ? kEmptyField : field);
  return line + '\n';
}

std::string read_if_there(const std::string& path) {
  return is_regular_file(path) ? read_file(path) : "";
}

bool is_still_at(int descriptor, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

std::string_view heading_of(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(text.substr(0, text.find('\n')));
  return lines.empty() ? "" : lines.front();
}

// Each job has its own: "core.toml.progress-1-znver4-extends-llvm-znver4".
std::string path_aside(const std::string& path, std::string_view heading) {
  constexpr size_t kLongestName = 80;
  std::string job(heading.substr(kJournalName.size(), kLongestName));
  std::ranges::replace_if(job, [](char one) { return !is_letter(one) && !is_digit(one); }, '-');
  return path + job;
}

}  // namespace

Journal::Journal(std::string path, const std::string& job)
    : path_(std::move(path)),
      heading_(fmt::format("{} {}\t{}", kJournalName, kJournalVersion, job)),
      file_(nullptr, std::fclose) {
  claim_file();
  // Closing another descriptor of the file would give up the lock.
  std::string text = is_regular_file(path_) ? read_to_end(fileno(file_.get()), path_) : "";
  if (!text.empty() && !heading_of(text).starts_with(kJournalName)) {
    fail("{}: is in the way, and is not a calibration's progress file", path_);
  }
  if (heading_of(text) != heading_) text = exchange(text);
  std::vector<std::string_view> lines = split_lines(text);
  // The last line may have been cut off.
  if (!lines.empty() && !text.ends_with('\n')) lines.pop_back();
  for (const std::string_view line : lines | std::views::drop(1)) {
    Fields fields;
    for (const std::string_view field : split(line, "\t")) {
      fields.emplace_back(field == kEmptyField ? "" : field);
    }
    if (!fields.empty()) entries_[fields.front()] = Fields(fields.begin() + 1, fields.end());
  }
  rewrite_file();
}

// Sets another job's text aside, and returns this job's if that was set aside before.
std::string Journal::exchange(std::string_view other) {
  if (const std::string_view heading = heading_of(other); !heading.empty()) {
    write_file(path_aside(path_, heading), other);
    warning_ = fmt::format("{} was of another job ({}), which will resume from {}", path_,
                           split(heading, "\t").back(), path_aside(path_, heading));
  }
  const std::string own_path = path_aside(path_, heading_);
  std::string own = read_if_there(own_path);
  if (heading_of(own) != heading_) return "";
  replace_file(own);
  std::remove(own_path.c_str());
  return own;
}

void Journal::rewrite_file() {
  std::string text = heading_ + '\n';
  for (const auto& [key, fields] : entries_) text += journal_line(key, fields);
  replace_file(text);
}

void Journal::replace_file(std::string_view text) {
  write_file(path_, text);
  claim_file();
}

// Only the holder of the lock replaces the file, so of two runs that start together one goes on.
void Journal::claim_file() {
  file_.reset();
  file_.reset(std::fopen(path_.c_str(), "a+e"));
  if (!file_) fail_with_errno("write", path_);
  const int descriptor = fileno(file_.get());
  // A file system without locks only lets a second run go unnoticed.
  const bool is_locked = lockf(descriptor, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN);
  if (is_locked || !is_still_at(descriptor, path_))
    fail("{}: is in use by a calibration that is still running", path_);
}

const Journal::Fields* Journal::find(const std::string& key, size_t fields) const {
  const auto found = entries_.find(key);
  return found == entries_.end() || found->second.size() != fields ? nullptr : &found->second;
}

bool Journal::has_entry_with(size_t fields) const {
  return std::ranges::any_of(entries_,
                             [&](const auto& entry) { return entry.second.size() == fields; });
}

void Journal::add(const std::string& key, Fields fields) {
  const std::string line = journal_line(key, fields);
  if (std::fputs(line.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0) {
    fail("{}: {}", path_, std::strerror(errno));
  }
  entries_[key] = std::move(fields);
}

void Journal::forget(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) entries_.erase(key);
  rewrite_file();
}

void Journal::remove_file() {
  file_.reset();
  std::remove(path_.c_str());
}

}  // namespace portent
