#include "profile/modules.h"

#include <algorithm>

#include "backend/object_file.h"
#include "base/error.h"

namespace portent {
namespace {

bool is_same_build(const ModuleIdentity& recorded, const ModuleIdentity& found) {
  return found.build_id == recorded.build_id && found.size == recorded.size &&
         found.modified == recorded.modified;
}

std::string explain_other_copy(const ModuleIdentity& recorded, const ModuleIdentity& found) {
  if (recorded.build_id.empty() && found.build_id.empty() && found.size == recorded.size) {
    return fmt::format(
        "{} has no build id, and another time than the file that ran. Copy that with `cp -p`.",
        found.path);
  }
  return fmt::format("{} is another build than the one that ran.", found.path);
}

std::string explain_missing_module(const ModuleIdentity& recorded) {
  constexpr std::string_view kRemedy =
      "Record again, or give --binaries a folder that holds the old file under that name.";
  if (!is_regular_file(recorded.path))
    return fmt::format("{} is no longer there. {}", recorded.path, kRemedy);
  if (recorded.build_id.empty()) {
    return fmt::format("{} has no build id, and was changed or rebuilt since it was recorded. {}",
                       recorded.path, kRemedy);
  }
  return fmt::format("{} was rebuilt since it was recorded: its build id is no longer {}. {}",
                     recorded.path, recorded.build_id, kRemedy);
}

ptrdiff_t named_functions(const Program& program) {
  return std::ranges::count_if(program.image.functions,
                               [](const Function& each) { return !each.symbol.empty(); });
}

ProfiledModule load_recorded_module(const ModuleIdentity& recorded,
                                    std::span<const std::string> binary_dirs) {
  ProfiledModule module{recorded.path, recorded.build_id};
  if (recorded.path.starts_with('[')) return module;
  // Any of the copies may be stripped. Among equals, the user's comes first.
  std::vector<std::string> candidates;
  candidates.reserve(binary_dirs.size() + 1);
  constexpr std::string_view kKernelsMark = " (deleted)";
  std::string_view name = std::string_view(recorded.path).substr(recorded.path.rfind('/') + 1);
  if (name.ends_with(kKernelsMark)) name.remove_suffix(kKernelsMark.size());
  for (const std::string& folder : binary_dirs)
    candidates.push_back(fmt::format("{}/{}", folder, name));
  candidates.push_back(recorded.path);
  candidates.insert(candidates.end(), recorded.copies.begin(), recorded.copies.end());
  std::set<size_t> sizes_read;
  for (const std::string& path : candidates) {
    if (!is_regular_file(path) || !is_same_build(recorded, identify_module(path))) continue;
    try {
      const auto file = map_file(path);
      // Each of a thousand ranks may have its copy.
      if (!sizes_read.insert(file.text().size()).second && recorded.copies.contains(path)) continue;
      if (!is_object_file(file.text())) fail("{} is not a program or a library.", path);
      auto program = std::make_shared<const Program>(
          load_program(path, {.debug_folders = {binary_dirs.begin(), binary_dirs.end()}}));
      if (program->image.functions.empty()) fail("{} holds no code, as a debug file does.", path);
      if (!module.program || named_functions(*program) > named_functions(*module.program)) {
        module.program = std::move(program);
      }
    } catch (const Error& error) {
      module.problem = error.what();
    }
  }
  if (module.program) {
    module.problem.clear();
  } else if (module.problem.empty()) {
    module.problem = explain_missing_module(recorded);
    const auto copy = std::ranges::find_if(candidates, is_regular_file);
    if (copy != candidates.end() && *copy != recorded.path)
      module.problem += " " + explain_other_copy(recorded, identify_module(*copy));
  }
  return module;
}

}  // namespace

const ProfiledModule& ModuleFiles::module(uint32_t number) {
  if (!loaded_[number]) loaded_[number] = load_recorded_module(identities_[number], binary_dirs_);
  return *loaded_[number];
}

std::optional<LocatedCode> ModuleFiles::locate(CodePlace place) {
  const Program* program = module(place.module).program.get();
  const auto address = program ? program->image.address_of_file_offset(place.offset) : std::nullopt;
  const Function* function = address ? program->image.function_at(*address) : nullptr;
  if (!function) return std::nullopt;
  return LocatedCode{program, function, *address};
}

}  // namespace portent
