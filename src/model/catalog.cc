#include "model/catalog.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/cpu_names.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "model/built_in.h"
#include "model/model_file.h"

namespace portent {
namespace {

// Cores are never destroyed: that would only slow the exit.
template <typename Describe>
const Core& load_once(const std::string& key, Describe describe) {
  static std::mutex mutex;
  static auto& cores = *new std::map<std::string, std::unique_ptr<Core>>;
  const std::lock_guard lock(mutex);
  std::unique_ptr<Core>& core = cores[key];
  if (!core) core = std::make_unique<Core>(describe());
  return *core;
}

CoreDescription describe_user_core(std::string_view text, std::string_view path) {
  const ModelValue file = ModelValue::parse(text, path);
  CoreDescription core = read_user_model(file);
  if (file.find("name")) return core;
  CoreIdentity& identity = core.identity;
  identity.title += fmt::format("{}{}", identity.title.empty() ? "" : " with ", path);
  identity.validation = Validation::None;
  if (identity.name.empty()) identity.name = path;
  return core;
}

const Core& built_in_core(const CatalogEntry& entry) {
  return load_once(entry.name, [&] {
    const EmbeddedFile& file = *find_model_file(entry.name);
    CoreDescription core = read_model(ModelValue::parse(file.text, file.name));
    core.identity.aliases = entry.aliases;
    return core;
  });
}

const Core* find_table_only_core(std::string_view name, Isa preferred) {
  // Other tools' names for cores that have no model file.
  constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
      {"snb", "sandybridge"}, {"nhm", "nehalem"},      {"wsm", "westmere"},
      {"zen1", "znver1"},     {"tx2", "thunderx2t99"}, {"a72", "cortex-a72"},
      {"m1", "apple-m1"},     {"tgl", "tigerlake"},    {"rkl", "rocketlake"}};
  for (const auto& [alias, cpu] : kAliases) {
    if (alias == name) name = cpu;
  }
  for (const Isa isa : {preferred, preferred == Isa::X86 ? Isa::AArch64 : Isa::X86}) {
    const std::vector<std::string> names = llvm_cpu_names(isa);
    if (std::ranges::find(names, name) == names.end()) continue;
    return &load_once(fmt::format("llvm:{}:{}", isa_name(isa), name),
                      [&] { return read_table_only_model(isa, name); });
  }
  return nullptr;
}

}  // namespace

const Core& find_core(std::string_view name, Isa isa) {
  const std::string lower = to_lower(trim(name));
  if (lower == "native") {
    for (const Isa candidate : {Isa::X86, Isa::AArch64}) {
      if (const Core* host = host_core(candidate)) return *host;
    }
    fail_usage("this machine's processor is not recognised; name a core (see `portent cpus`)");
  }
  if (const CatalogEntry* entry = find_catalog_entry(lower)) return built_in_core(*entry);
  const Core* core =
      find_table_only_core(lower.starts_with("llvm:") ? lower.substr(5) : lower, isa);
  if (!core) fail_usage("unknown core '{}' (see `portent cpus`)", name);
  return *core;
}

const Core& load_core(std::string_view text, std::string_view path) {
  return load_once(fmt::format("file:{}:{}", path, text),
                   [&] { return describe_user_core(text, path); });
}

const Core& load_core_file(const std::string& path, std::span<const Core* const> others) {
  // A pipe can be read only once.
  static std::mutex mutex;
  static std::map<std::string, std::string> texts;
  const std::lock_guard lock(mutex);
  if (!texts.contains(path)) texts.emplace(path, read_file(path));
  const Core& core = load_core(texts[path], path);
  const auto shares_name = [&](const Core* other) { return other->name() == core.name(); };
  if (std::ranges::none_of(others, shares_name)) return core;
  return load_once("beside its base:" + path, [&] {
    CoreDescription description = describe_user_core(texts[path], path);
    description.identity.name = path;
    return description;
  });
}

const Core* named_apart(const Core* core, std::span<const Core* const> others) {
  const auto is_its_model = [&](const Core* other) {
    return other->name() == core->name() && other->identity().has_model_file;
  };
  if (core->identity().has_model_file || std::ranges::none_of(others, is_its_model)) return core;
  return &load_once("beside its model:" + core->name(), [&] {
    CoreDescription description = read_table_only_model(core->isa(), core->name());
    CoreIdentity& identity = description.identity;
    for (std::string* text : {&identity.name, &identity.title, &identity.caveat})
      text->insert(0, "llvm:");
    return description;
  });
}

std::vector<const Core*> modelled_cores() {
  std::vector<const Core*> cores;
  for (const CatalogEntry& entry : catalog_entries()) cores.push_back(&built_in_core(entry));
  return cores;
}

std::vector<std::string> llvm_only_core_names(Isa isa) {
  std::vector<std::string> names = llvm_cpu_names(isa);
  std::erase_if(names, [](const std::string& name) { return find_catalog_entry(name); });
  return names;
}

const Core* host_core(Isa isa) {
  const auto name = llvm_host_cpu(isa);
  return name ? &find_core(*name, isa) : nullptr;
}

const Core& default_core(Isa isa) {
  const Core* host = host_core(isa);
  return host ? *host : find_core(isa == Isa::X86 ? "sapphirerapids" : "neoverse-v2");
}

}  // namespace portent
