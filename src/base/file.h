#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/limits.h"

namespace portent {

// Read-only bytes, mapped from a file or held in memory. Copies share them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::string contents);
  Buffer(std::shared_ptr<const void> owner, std::string_view text)
      : owner_(std::move(owner)), text_(text) {}

  std::string_view text() const { return text_; }
  std::span<const uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t*>(text_.data()), text_.size()};
  }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view text_;
};

// Owns a file descriptor, which may be negative.
class OpenFile {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

// Throws Error: "cannot ACTION PATH: " and what errno says.
[[noreturn]] void fail_with_errno(std::string_view action, const std::string& path);

// `path` is for messages.
std::string read_to_end(int descriptor, const std::string& path, size_t limit = kMaxTextBytes);

// For all of these, "-" is standard input or output, and a failure throws Error with the path.

// Maps a regular file of up to `limit` bytes. Anything else is read, up to kMaxTextBytes.
Buffer map_file(const std::string& path, size_t limit = kMaxBinaryBytes);
std::string read_file(const std::string& path, size_t limit = kMaxTextBytes);
// Whether one of those two has opened this regular file, by any name.
bool has_been_read(const std::string& path);

// Replaces the file in one step, so that a failure leaves the old one whole. Keeps its permissions
// and any symbolic link to it. Devices and pipes are written in place.
void write_file(const std::string& path, std::string_view contents);

bool is_regular_file(const std::string& path);

// The path of the regular file `name` in `folder`, unless it leads out of the folder.
std::optional<std::string> find_within(const std::string& folder, const std::string& name);

// The path for messages: "<stdin>" for "-".
std::string display_name(const std::string& path);

}  // namespace portent
