#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace portent {

// Results that outlive an interruption: a text file with a heading and then a line for each key,
// with tabs between the fields.
class Journal {
 public:
  using Fields = std::vector<std::string>;

  // Takes up the entries of `job`. If `path` holds another job's, they move to a file beside it.
  // Throws Error if the file cannot be written, is not a journal, or is another process's.
  Journal(std::string path, const std::string& job);

  // Says where another job's entries went; empty if there were none.
  const std::string& warning() const { return warning_; }
  // Null if there is no such entry with that many fields.
  const Fields* find(const std::string& key, size_t fields) const;
  bool has_entry_with(size_t fields) const;
  void add(const std::string& key, Fields fields);
  // Writes the file anew without these entries.
  void forget(const std::vector<std::string>& keys);
  void remove_file();

 private:
  std::string exchange(std::string_view other);
  void rewrite_file();
  void replace_file(std::string_view text);
  void claim_file();

  std::string path_;
  std::string heading_;
  std::string warning_;
  std::map<std::string, Fields> entries_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace portent
