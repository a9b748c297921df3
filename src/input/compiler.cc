#include "input/compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "backend/name_pattern.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "input/words.h"

namespace portent {
namespace {

struct Language {
  const char* variable;
  const char* default_compiler;
};

std::optional<Language> language_of(std::string_view path) {
  const size_t dot = path.rfind('.');
  const std::string_view extension = dot == std::string_view::npos ? "" : path.substr(dot + 1);
  if (extension == "c" || extension == "i" || extension == "S") return Language{"CC", "cc"};
  if (is_any_of(extension, {"c", "cc", "cpp", "cxx", "c++", "ii"})) return Language{"CXX", "c++"};
  if (is_any_of(extension, {"f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"})) {
    return Language{"FC", "gfortran"};
  }
  return std::nullopt;
}

// The variable may hold arguments too, as in "ccache gcc -m64".
std::vector<std::string> compiler_command(const Language& language) {
  const char* value = std::getenv(language.variable);
  const std::vector<std::string_view> words = split(value ? value : "", " \t");
  if (words.empty()) return {language.default_compiler};
  return {words.begin(), words.end()};
}

std::string output_of(std::vector<std::string> command, const Language& language) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    fail("cannot make a pipe: {}", std::generic_category().message(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  const OpenFile output(ends[0]);
  if (error != 0) {
    fail("cannot run the compiler '{}': {}; set {} to choose another", command[0],
         std::generic_category().message(error), language.variable);
  }
  std::string text = read_to_end(output.get(), "the compiler's output");
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) fail("the compiler failed: {}", join(command, " "));
  return text;
}

// Flags pasted from a build would overwrite its list of headers, or leave a file called `-.d`.
void append_without_dependency_flags(std::span<const std::string> arguments,
                                     std::vector<std::string>& command) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (fits_any(argument, "-MF -MT -MQ -MJ")) {
      ++i;
    } else if (!fits_any(argument, "-MD -MMD -MP -MF* -MT* -MQ* -MJ* -Wp,-M*")) {
      command.emplace_back(argument);
    }
  }
}

}  // namespace

bool needs_compiler(const std::string& path, std::string_view contents) {
  if (!path.ends_with(".S")) return language_of(path).has_value();
  return std::ranges::any_of(split_lines(contents), [](std::string_view line) {
    line = trim(line);
    if (!line.starts_with('#')) return false;
    // "# if" and "# include" may start a comment.
    return is_any_of(first_word(line), {"#include", "#define", "#if", "#ifdef", "#ifndef"}) ||
           is_any_of(first_word(trim(line.substr(1))), {"ifdef", "ifndef", "endif"});
  });
}

Compiled compile_to_assembly(const std::string& path, std::span<const std::string> arguments,
                             std::vector<std::string>& warnings) {
  const Language language = *language_of(path);
  std::vector<std::string> command = compiler_command(language);
  command.emplace_back("-g");
  // gfortran would take it for the linker's.
  if (path.ends_with(".f77")) command.insert(command.end(), {"-x", "f77"});
  append_without_dependency_flags(arguments, command);
  const auto optimises = [](const std::string& argument) { return argument.starts_with("-O"); };
  if (path.ends_with(".S")) {
    command.emplace_back("-E");
  } else {
    if (std::ranges::none_of(command, optimises)) {
      command.emplace_back("-O2");
      warnings.push_back(fmt::format("{} was compiled with -O2; give other flags after --", path));
    }
    // Link-time optimisation would put off making the code.
    command.insert(command.end(), {"-fno-lto", "-S"});
  }
  std::string flags = join(std::span(command).subspan(1), " ");
  command.insert(command.end(),
                 {"-o", "-", path.starts_with('-') || path.starts_with('@') ? "./" + path : path});
  return {output_of(std::move(command), language), std::move(flags)};
}

}  // namespace portent
