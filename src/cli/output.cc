#include "cli/output.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "report/plain_page.h"

namespace portent {
namespace {

bool terminal_wants_colour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if ((no_colour && *no_colour) || (terminal && std::string_view(terminal) == "dumb")) return false;
  return isatty(descriptor) != 0;
}

void print_diagnostic(std::string_view label, Tone tone, std::string_view message) {
  std::string text =
      "portent: " + TextStyle{terminal_wants_colour(STDERR_FILENO)}.paint(tone, label);
  for (const std::string_view line : split(message, "\n")) text += " " + printable(line) + "\n";
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void refuse_overwriting_what_was_read(const std::string& path) {
  if (!names_standard_output(path) && has_been_read(path))
    fail_usage("the output {} is a file that this run has read", path);
}

void write_output(const std::string& path, std::string_view text) {
  refuse_overwriting_what_was_read(path);
  write_file(path.empty() ? "-" : path, text);
}

void write_outputs(std::vector<FileContents> outputs) {
  for (FileContents& output : outputs) {
    refuse_overwriting_what_was_read(output.path);
    if (names_standard_output(output.path)) output.path = "-";
  }
  write_files(outputs);
}

int print_and_finish(std::string_view text) {
  write_output("", text);
  return kExitDone;
}

void OutputFlags::declare(Flags& flags, std::vector<std::string> formats) {
  formats_ = formats;
  flags.choice(
      "--format", format_, std::move(formats),
      fmt::format("The layout (default: {}, or as the name given to -o ends)", formats_.front()));
  flags.output_file("-o,--output", path_, "Write to this file instead of standard output");
}

std::string_view OutputFlags::format() const {
  if (!format_.empty()) return format_;
  for (const std::string& format : formats_) {
    if (to_lower(path_).ends_with("." + format)) return format;
  }
  return formats_.front();
}

bool OutputFlags::to_terminal() const {
  return names_standard_output(path_) && isatty(STDOUT_FILENO) != 0;
}

bool OutputFlags::replaces_file() const {
  return !names_standard_output(path_) && is_regular_file(path_);
}

TextStyle OutputFlags::style() const {
  return {names_standard_output(path_) && terminal_wants_colour(STDOUT_FILENO)};
}

std::string OutputFlags::make_view(const std::function<std::string(const TextStyle&)>& make_text,
                                   const std::function<Json()>& make_json,
                                   const std::function<std::string()>& make_html) const {
  if (json()) return make_json().dump();
  if (!html()) return make_text(style());
  return make_html ? make_html() : plain_page(make_text({}));
}

void print_note(std::string_view message) { print_diagnostic("note:", Tone::Strong, message); }
void print_warning(std::string_view message) {
  print_diagnostic("warning:", Tone::Warning, message);
}
void print_error(std::string_view message) { print_diagnostic("error:", Tone::Bad, message); }

}  // namespace portent
