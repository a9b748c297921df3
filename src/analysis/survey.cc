#include "analysis/survey.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "analysis/find_functions.h"
#include "analysis/region_builder.h"
#include "base/error.h"

namespace portent {
namespace {

OutsideLoops summarise_outside_loops(const FunctionFlow& flow, const Core& core) {
  const std::vector<Instruction> code = flow.code_outside_loops();
  OutsideLoops outside{.instructions = static_cast<int>(code.size())};
  for (const Instruction& each : code) {
    if (each.loads()) outside.bytes_loaded += each.memory->bytes_with(core.granules());
    if (each.stores()) outside.bytes_stored += each.memory->bytes_with(core.granules());
  }
  if (!code.empty()) outside.bound = bound_resources(core, code);
  return outside;
}

std::vector<std::string> unreadable_code_warnings(const Program& program,
                                                  const FunctionFlow& flow) {
  std::vector<std::string> warnings;
  constexpr size_t kMostFaultsShown = 5;
  const std::span<const Fault> faults = program.faults_in(flow.function->range);
  for (const Fault& fault : faults.first(std::min(faults.size(), kMostFaultsShown))) {
    warnings.push_back(fault.message + " (left out)");
  }
  if (faults.size() > kMostFaultsShown) {
    warnings.push_back(fmt::format("{} more lines of {} did not assemble, and are left out.",
                                   faults.size() - kMostFaultsShown,
                                   flow.name.empty() ? "the code" : flow.name));
  }
  if (!flow.graph.undecodable.empty()) {
    warnings.push_back(
        fmt::format("{}: these bytes are not an instruction, so loops may be missing.",
                    program.describe_place(flow.graph.undecodable.front())));
  }
  return warnings;
}

SurveyedFunction survey_function(const Survey& survey, const Function& function) {
  const Program& program = *survey.program;
  SurveyedFunction result{.function = &function};
  try {
    const FunctionFlow flow = trace_function(program, function);
    result.name = flow.name;
    for (int loop = 0; loop < std::ssize(flow.forest.loops); ++loop) {
      SurveyedLoop& outline = result.loops.emplace_back(outline_loop(program, flow, loop));
      if (outline.innermost) estimate_loop(program, flow, loop, *survey.core, survey.run, outline);
    }
    result.outside = summarise_outside_loops(flow, *survey.core);
    result.unresolved_jumps = static_cast<int>(flow.graph.unresolved_jumps.size());
    result.warnings = unreadable_code_warnings(program, flow);
  } catch (const Error& error) {
    result.name = program.function_name(function);
    result.warnings.emplace_back(error.what());
  }
  return result;
}

std::string_view no_code_warning(const Program& program) {
  if (program.is_text) return "The input holds no code.";
  return program.image.linked
             ? "The file holds no code. If it is a separate debug file, name the executable or "
               "library that it belongs to."
             : "The file holds no code. An object built with -flto has none until it is linked.";
}

// A line that does not assemble leaves a placeholder.
bool has_assembled_instruction(const Program& program) {
  return std::ranges::any_of(program.statements, [&](const Statement& each) {
    return each.kind == Statement::Kind::Instruction && program.faults_in(each.range).empty();
  });
}

int usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : static_cast<int>(std::thread::hardware_concurrency());
}

void survey_functions(std::span<const Function* const> functions, int jobs,
                      const ProgressCallback& progress, Survey& survey) {
  survey.functions.resize(functions.size());
  std::atomic<size_t> next = 0;
  const auto work = [&](bool shows_progress) {
    for (size_t i = next++; i < functions.size(); i = next++) {
      survey.functions[i] = survey_function(survey, *functions[i]);
      if (shows_progress) progress(i + 1, functions.size());
    }
  };
  std::vector<std::future<void>> others;
  for (int job = 1; job < jobs && job < std::ssize(functions); ++job) {
    others.push_back(std::async(std::launch::async, work, false));
  }
  work(static_cast<bool>(progress));
  for (std::future<void>& other : others) other.get();
}

}  // namespace

Survey survey_loops(std::shared_ptr<const Program> program, const AnalysisOptions& options,
                    int jobs, const ProgressCallback& progress) {
  const Core& core = choose_one_core(options, program->image.isa);
  if (!has_assembled_instruction(*program)) reject_faults(*program, {0, UINT64_MAX});
  Survey survey{.program = std::move(program), .core = &core, .run = options.run};
  survey.warnings = survey.program->warnings;
  if (survey.program->image.functions.empty())
    survey.warnings.emplace_back(no_code_warning(*survey.program));
  if (!core.identity().caveat.empty()) survey.warnings.push_back(core.identity().caveat);
  survey.default_core_note = default_core_note(options, core);
  const auto functions = find_functions_and_parts(*survey.program, options.selection.function);
  survey_functions(functions, jobs > 0 ? jobs : usable_processors(), progress, survey);
  return survey;
}

const Core& choose_one_core(const AnalysisOptions& options, std::optional<Isa> isa) {
  const std::vector<const Core*> cores = choose_cores(options, isa);
  if (cores.size() > 1)
    fail_usage("this command takes one core; `portent analyze` compares several");
  return *cores.front();
}

RegionAnalysis analyze_loop(const Program& program, Region region, const Core& core,
                            const RunOptions& options) {
  add_listing(program, region);
  return analyze_region(std::make_shared<const Region>(std::move(region)), core, options);
}

RegionAnalysis analyze_surveyed_loop(const Survey& survey, LoopPosition position) {
  const Program& program = *survey.program;
  const FunctionFlow flow = trace_function(program, *survey.functions[position.function].function);
  return analyze_loop(program, loop_region(program, flow, position.loop), *survey.core, survey.run);
}

}  // namespace portent
