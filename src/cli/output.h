#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_writer.h"
#include "cli/flags.h"
#include "report/json.h"
#include "report/text_style.h"

namespace portent {

// An empty path is standard output. An existing file stays whole if this fails.
void write_output(const std::string& path, std::string_view text);
// The same for several, of which all are replaced or none.
void write_outputs(std::vector<FileContents> outputs);
// Both do this. The command line does not name included files, sources or debug files.
void refuse_overwriting_what_was_read(const std::string& path);

// Writes to standard output, and gives the exit status of a command that is done.
int print_and_finish(std::string_view text);

// --format and -o, which every command has.
class OutputFlags {
 public:
  // The first format is the default, unless -o names a file that ends in another.
  void declare(Flags& flags, std::vector<std::string> formats = {"text", "json", "html"});

  std::string_view format() const;
  bool json() const { return format() == "json"; }
  bool html() const { return format() == "html"; }
  const std::string& path() const { return path_; }
  bool to_terminal() const;
  bool replaces_file() const;
  // Colours only for a terminal, and not if NO_COLOR is set.
  TextStyle style() const;

  void write(std::string_view text) const { write_output(path_, text); }
  // The chosen format. Without `make_html`, the HTML is a page that holds the text.
  std::string make_view(const std::function<std::string(const TextStyle&)>& make_text,
                        const std::function<Json()>& make_json,
                        const std::function<std::string()>& make_html) const;
  void write_view(const std::function<std::string(const TextStyle&)>& make_text,
                  const std::function<Json()>& make_json,
                  const std::function<std::string()>& make_html = {}) const {
    write(make_view(make_text, make_json, make_html));
  }

 private:
  std::vector<std::string> formats_;
  std::string format_;
  std::string path_ = "-";
};

// A line on standard error.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

}  // namespace portent
