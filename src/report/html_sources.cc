#include "report/html_sources.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "backend/name_pattern.h"
#include "base/error.h"
#include "base/text.h"
#include "input/words.h"
#include "report/text_style.h"

namespace portent {
namespace {

constexpr std::string_view kSourceFileNames =
    "*.c *.cc *.cpp *.cxx *.c++ *.h *.hh *.hpp *.hxx *.inc *.inl *.ipp *.tcc *.tpp *.txx *.cppm "
    "*.ixx *.cu *.cuh *.hip *.cl *.m *.mm *.f *.fpp *.ftn *.for *.f77 *.f9? *.f0? *.rs *.go *.zig "
    "*.d *.swift *.jl *.ispc *.adb *.pyx *.s *.asm";
// The standard library's headers have no extension.
constexpr std::string_view kStandardHeaders = "*/include/c++/*";
constexpr size_t kLargestSourceFile = 32 * kMebibyte;
constexpr int kContextLines = 2;
constexpr size_t kLongestSourceLine = 400;

bool is_source_code(const std::string& path) {
  const std::string plain = std::filesystem::path(path).lexically_normal();
  return fits_any(to_lower(plain), kSourceFileNames) || fits_any(plain, kStandardHeaders);
}

}  // namespace

const SourceExcerpts::File& SourceExcerpts::file(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& found = entry->second;
  if (!is_new || !is_source_code(path) || !is_regular_file(path)) return found;
  try {
    found.contents = map_file(path, kLargestSourceFile);
    found.lines = split_lines(found.contents.text());
  } catch (const Error&) {
    // The page says that the file could not be read.
    found.lines.clear();
  }
  return found;
}

Json SourceExcerpts::around(const Path& path) {
  std::map<std::string, std::set<int>> wanted;
  for (const ListingLine& listed : path.listing) {
    const auto& [name, line] = listed.source;
    if (name.empty() || line <= 0) continue;
    std::set<int>& numbers = wanted[name];
    const int64_t last = std::min(int64_t{line} + kContextLines, std::ssize(file(name).lines));
    for (int64_t near = std::max(line - kContextLines, 1); near <= last; ++near) {
      numbers.insert(static_cast<int>(near));
    }
  }
  return Json::array_of(wanted, [&](const auto& entry) {
    const File& source = file(entry.first);
    const auto line_json = [&](int number) {
      return Json::object(
          {{"line", number}, {"text", shorten(source.lines[number - 1], kLongestSourceLine)}});
    };
    return Json::object(
        {{"file", entry.first}, {"lines", Json::array_of(entry.second, line_json)}});
  });
}

}  // namespace portent
