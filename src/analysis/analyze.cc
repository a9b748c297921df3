#include "analysis/analyze.h"

#include <algorithm>

#include "analysis/region_warnings.h"
#include "backend/decoder.h"
#include "base/error.h"
#include "input/hex.h"
#include "input/markers.h"
#include "isa/control.h"
#include "model/catalog.h"

namespace portent {
namespace {

PredictOptions predict_options(RegionKind kind, const RunOptions& options) {
  return {.mode = options.mode.value_or(kind == RegionKind::Loop ? Mode::Loop : Mode::Unrolled),
          .alignment = options.alignment,
          .iterations = options.iterations,
          .timeline_iterations = options.timeline_iterations};
}

PredictOptions starting_on(const Path& path, PredictOptions options) {
  options.entry_values = path.entry_values;
  options.entry_values_at_256_bits = path.entry_values_at_256_bits;
  return options;
}

// What the code is, if that is plain without a flow graph: it has no call, and no branch but at its
// end.
std::optional<RegionKind> kind_of_straight_code(std::span<const Instruction> code) {
  const auto goes_on = [](const Instruction& each) { return each.flow == Flow::Next; };
  if (!std::ranges::all_of(code.first(code.size() - 1), goes_on)) return std::nullopt;
  const Instruction& last = code.back();
  if (last.is_call()) return std::nullopt;
  if (!is_direct_branch(last) || last.target >= last.end()) return RegionKind::Block;
  return last.target == code[0].address ? std::optional(RegionKind::Loop) : std::nullopt;
}

std::string_view first_missing_extension(const Core& core, std::span<const Instruction> code) {
  for (const Instruction& instruction : code) {
    if (const auto missing = core.missing_extension(instruction); !missing.empty()) return missing;
  }
  return {};
}

std::vector<std::string> warnings_on(const Core& core, const Region& region) {
  std::vector<std::string> warnings = region.warnings;
  std::ranges::move(core_warnings(core, region.paths), std::back_inserter(warnings));
  return warnings;
}

HexEstimate estimate_with_warnings(const Region& region, const Core& core,
                                   const RunOptions& options) {
  const RegionEstimate found = estimate_region(region, core, options);
  return {static_cast<const Estimate&>(found),
          first_missing_extension(core, region.paths[found.slowest].code),
          warnings_on(core, region)};
}

HexEstimate estimate_slowest_region(std::string_view hex, const Core& core,
                                    const RunOptions& options) {
  const Program program =
      load_program("the code", Buffer(std::string(hex)), {.isa = core.isa(), .hex = true});
  std::vector<std::string> warnings = program.warnings;
  HexEstimate slowest;
  for (const Region& region : select_regions(program, {}, warnings)) {
    HexEstimate each = estimate_with_warnings(region, core, options);
    for (const std::string& warning : each.warnings) {
      if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
    }
    if (each.cycles >= slowest.cycles) slowest = std::move(each);
  }
  slowest.warnings = std::move(warnings);
  return slowest;
}

}  // namespace

std::vector<const Core*> choose_cores(const AnalysisOptions& options, std::optional<Isa> isa) {
  const Isa assumed = isa.value_or(Isa::X86);
  std::vector<const Core*> cores;
  cores.reserve(options.cpus.size() + 1);
  for (const std::string& name : options.cpus) cores.push_back(&find_core(name, assumed));
  for (const Core*& core : cores) core = named_apart(core, cores);
  if (!options.model.empty()) cores.insert(cores.begin(), &load_core_file(options.model, cores));
  if (cores.empty()) cores.push_back(&default_core(assumed));
  for (const Core* core : cores) {
    if (!isa || core->isa() == *isa) continue;
    fail_usage("{} is an {} core, but the code is {}", core->name(), isa_name(core->isa()),
               isa_name(*isa));
  }
  return cores;
}

std::string default_core_note(const AnalysisOptions& options, const Core& core) {
  if (!options.cpus.empty() || !options.model.empty()) return "";
  return fmt::format("No --cpu was given, so this is for {}, {}.", core.name(),
                     host_core(core.isa())
                         ? "this machine's core"
                         : fmt::format("the default for {}", isa_name(core.isa())));
}

PredictOptions RegionAnalysis::options_for(const Path& other) const {
  return starting_on(other, options);
}

RegionAnalysis analyze_region(std::shared_ptr<const Region> region, const Core& core,
                              const RunOptions& options) {
  RegionAnalysis result{.core = &core, .options = predict_options(region->kind, options)};
  for (const Path& path : region->paths) {
    result.predictions.push_back(predict(core, path.code, starting_on(path, result.options)));
  }
  const auto& predictions = result.predictions;
  result.slowest =
      std::ranges::max_element(predictions, {}, &Estimate::cycles) - predictions.begin();
  result.fastest =
      std::ranges::min_element(predictions, {}, &Estimate::cycles) - predictions.begin();
  result.options = starting_on(region->paths[result.slowest], result.options);
  result.warnings = warnings_on(core, *region);
  if (!core.identity().caveat.empty()) result.warnings.push_back(core.identity().caveat);
  result.region = std::move(region);
  return result;
}

RegionEstimate estimate_region(const Region& region, const Core& core, const RunOptions& options) {
  RegionEstimate result;
  for (size_t i = 0; i < region.paths.size(); ++i) {
    const Path& path = region.paths[i];
    const Estimate each =
        estimate(core, path.code, starting_on(path, predict_options(region.kind, options)));
    const double fastest = i == 0 ? each.cycles : std::min(each.cycles, result.fastest_cycles);
    if (i == 0 || each.cycles > result.cycles) result = {each, i};
    result.fastest_cycles = fastest;
  }
  return result;
}

HexEstimate estimate_hex(std::string_view hex, const Core& core, const RunOptions& options) {
  const std::vector<uint8_t> bytes = parse_hex(hex, core.isa());
  if (bytes.size() <= kMaxRegionInstructions && !has_byte_marker(core.isa(), bytes)) {
    std::vector<Instruction> code = decode_all(core.isa(), bytes);
    if (const auto kind = kind_of_straight_code(code)) {
      Region region{.kind = *kind};
      region.paths.push_back({.code = std::move(code)});
      warn_of_instructions(region);
      return estimate_with_warnings(region, core, options);
    }
  }
  return estimate_slowest_region(hex, core, options);
}

Analysis analyze(std::shared_ptr<const Program> program, const AnalysisOptions& options) {
  const Isa isa = program->image.isa;
  Analysis analysis{.cores = choose_cores(options, isa), .warnings = program->warnings};
  analysis.default_core_note = default_core_note(options, *analysis.cores[0]);
  for (Region& region : select_regions(*program, options.selection, analysis.warnings)) {
    const auto shared = std::make_shared<const Region>(std::move(region));
    for (const Core* core : analysis.cores) {
      analysis.regions.push_back(analyze_region(shared, *core, options.run));
    }
  }
  analysis.program = std::move(program);
  return analysis;
}

LoadOptions load_options(const AnalysisOptions& options) {
  LoadOptions load = options.load;
  // A misspelt core is reported before a large file is read.
  if (!options.cpus.empty() || !options.model.empty()) {
    load.likely_isa = choose_cores(options, load.isa)[0]->isa();
  }
  return load;
}

Analysis analyze(const std::string& path, const AnalysisOptions& options) {
  return analyze(std::make_shared<const Program>(load_program(path, load_options(options))),
                 options);
}

}  // namespace portent
