#include "cli/mca_features.h"

#include <algorithm>
#include <deque>
#include <set>

#include "backend/cpu_names.h"
#include "backend/schedule_table.h"
#include "backend/vocabulary.h"
#include "base/error.h"
#include "base/text.h"
#include "model/model_file.h"

namespace portent {
namespace {

using ExtensionSet = std::set<std::string_view>;

ExtensionSet extensions_lacked(const Analysis& analysis) {
  ExtensionSet lacked;
  for (const RegionAnalysis& region : analysis.regions) {
    for (const Instruction& instruction : region.path().code) {
      for (const std::string_view extension : instruction.form->extensions) {
        if (!region.core->has_extension(extension)) lacked.insert(extension);
      }
    }
  }
  return lacked;
}

// A feature brings what every processor with it has, or else what it implies. Nothing if there is
// no such feature.
std::optional<ExtensionSet> brought_by(Isa isa, std::string_view feature, ExtensionSet wanted) {
  if (!is_extension_name(isa, feature)) return std::nullopt;
  bool known = false;
  for (const std::string& cpu : llvm_cpu_names(isa)) {
    const ScheduleTable table(isa, cpu);
    if (!table.has_feature(feature)) continue;
    known = true;
    std::erase_if(wanted, [&](std::string_view each) { return !table.has_feature(each); });
  }
  if (known) return wanted;
  const ExtensionSet implied = implied_extensions(isa, feature);
  std::erase_if(wanted, [&](std::string_view each) { return !implied.contains(each); });
  return wanted;
}

const Core& core_with_extensions(const Core& core, const ExtensionSet& extensions) {
  // Like those of the catalog, it lives as long as the program.
  static std::deque<Core> cores;
  const std::string model = fmt::format("version = 1\nextends = '{}'\n", core.name());
  CoreDescription description = core.identity().has_model_file
                                    ? read_model(ModelValue::parse(model, "-mattr"))
                                    : read_table_only_model(core.isa(), core.name());
  for (const std::string_view extension : extensions)
    description.extension_overrides[std::string(extension)] = true;
  return cores.emplace_back(std::move(description));
}

}  // namespace

void apply_mca_features(Analysis& analysis, std::string_view features, const RunOptions& run) {
  const Core& core = *analysis.cores.front();
  const ExtensionSet lacked = extensions_lacked(analysis);
  ExtensionSet added;
  for (const std::string_view flag : split(features, ",")) {
    const bool on = !flag.starts_with('-');
    const std::string feature = to_lower(flag.substr(!on || flag.starts_with('+') ? 1 : 0));
    if (!on && (core.has_extension(feature) || added.contains(feature)))
      fail_usage("-mattr={} is not supported: features cannot be switched off", flag);
    if (core.has_extension(feature)) continue;
    std::optional<ExtensionSet> brought = brought_by(core.isa(), feature, lacked);
    if (!brought) {
      fail_usage("-mattr={} is not supported: no {} processor has such a feature", flag,
                 isa_name(core.isa()));
    }
    if (on) added.merge(*brought);
  }
  if (added.empty()) return;
  analysis.cores = {&core_with_extensions(core, added)};
  for (RegionAnalysis& region : analysis.regions)
    region = analyze_region(region.region, *analysis.cores.front(), run);
}

}  // namespace portent
