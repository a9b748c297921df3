#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "model/catalog.h"

namespace portent {
namespace {

std::string roff_text(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) escaped += letter == '-' ? "\\-" : std::string(1, letter);
  return escaped + "\n";
}

std::string manual_page() {
  std::string page = ".TH PORTENT 1 \"\" \"portent " PORTENT_VERSION R"("
.SH NAME
portent \- predict, explain and measure the cycles of machine code
.SH SYNOPSIS
.B portent
.IR FILE " [" flags ]
.br
.B portent
.IR COMMAND " [" flags ]
.br
.B portent \-\-version
.SH DESCRIPTION
portent tells how many cycles a loop takes on an x86\-64 or AArch64 core, why, and what would make
it faster. With no command it runs
.BR analyze .
Results go to standard output, warnings and progress to standard error.
A repeated flag's last value wins, unless the flag gathers a list.
.SH COMMANDS
)";
  for (const CommandInfo& command : listed_commands()) {
    page += ".SS " + roff_text(synopsis(command)) + roff_text(std::string(command.summary) + ".");
    for (const Flag& flag : flags_of(command))
      page += ".TP\n.B " + roff_text(flag_heading(flag)) + roff_text(flag.help);
    if (!command.example.empty()) page += ".PP\nExample:\n.B " + roff_text(command.example);
  }
  return page + R"(.SH EXIT STATUS
0 done, 1 bad input or a failed run, 2 bad usage, 3 a diff threshold passed.
iaca, mca and nanobench give 1 for bad usage, as those tools do.
.SH ENVIRONMENT
.TP
.B CC, CXX, FC
The compilers for C, C++ and Fortran input.
.TP
.B NO_COLOR
No colour, even on a terminal.
.TP
.B PORTENT_PATIENCE
The seconds that a measurement waits for a quiet machine.
)";
}

// One arm of a `case` on the command and the word before the cursor.
std::string completion_cases(const CommandInfo& command) {
  std::string cases;
  std::vector<std::string> all_names = {"--help"};
  for (const Flag& flag : flags_of(command)) {
    for (const std::string_view name : split(flag.names, ",")) {
      if (!name.starts_with('-') || name.starts_with("-- ")) continue;
      all_names.emplace_back(name);
      if (!flag.choices.empty())
        cases += fmt::format("    '{} {}') words='{}' ;;\n", command.name, name,
                             join(flag.choices, " "));
    }
  }
  return cases + fmt::format("    '{} '*) [[ $current == -* ]] && words='{}' ;;\n", command.name,
                             join(all_names, " "));
}

std::string bash_completion() {
  std::vector<std::string> commands;
  std::vector<std::string> other_tools;
  std::string cases;
  for (const CommandInfo& command : listed_commands()) {
    commands.emplace_back(command.name);
    if (!command.link_prefixes.empty()) other_tools.emplace_back(command.name);
    cases += completion_cases(command);
  }
  std::vector<std::string> cores;
  for (const Core* core : modelled_cores()) {
    cores.push_back(core->name());
    std::ranges::copy(core->identity().aliases, std::back_inserter(cores));
  }
  return fmt::format(R"(_portent_complete() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local commands='{}' command=${{COMP_WORDS[1]}} words= listed=
  [[ " $commands " == *" $command "* ]] || command=analyze
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  [[ $current == = ]] && current=
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  [[ $previous == -[^-]?* ]] && previous=-$previous
  [[ $current == *,* ]] && listed=${{current%,*}}, current=${{current##*,}}
  case "$command $previous" in
    'generate generate') words='man bash' ;;
    'nanobench --cpu') ;;
    *' --cpu' | *' --extends' | *' --arch' | *' --mcpu') words='{}' ;;
{}  esac
  [[ ' {} ' == *" $command "* && $current == -[^-]* ]] && words=${{words//--/-}}
  COMPREPLY=($(compgen -P "$listed" -W "$words" -- "$current"))
  if [[ $COMP_CWORD == 1 && $current != -* ]]; then
    COMPREPLY=($(compgen -W "$commands" -- "$current"))
  fi
}}
complete -o default -F _portent_complete portent
)",
                     join(commands, " "), join(cores, " "), cases, join(other_tools, " "));
}

class GenerateCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.positional_word("WHAT", what_,
                          "man for the manual page; bash for that shell's completion");
    flags.output_file("-o,--output", output_, "Write to this file instead of standard output");
  }

  int run() override {
    if (what_ != "man" && what_ != "bash") fail_usage("WHAT is man or bash, not '{}'", what_);
    write_output(output_, what_ == "man" ? manual_page() : bash_completion());
    return kExitDone;
  }

 private:
  std::string what_;
  std::string output_;
};

const RegisterCommand<GenerateCommand> kGenerateCommand(
    {.name = "generate",
     .summary = "Write the manual page or the shell completion",
     .example = "source <(portent generate bash)"});

}  // namespace
}  // namespace portent
