#include "model/built_in.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"

namespace portent {

const EmbeddedFile* find_model_file(std::string_view name) {
  const auto files = model_files();
  const auto found = std::ranges::find(files, std::string(name) + ".toml", &EmbeddedFile::name);
  return found == files.end() ? nullptr : &*found;
}

const std::vector<CatalogEntry>& catalog_entries() {
  static const std::vector<CatalogEntry> entries = [] {
    const EmbeddedFile& file = *find_model_file("catalog");
    const ModelValue catalog = ModelValue::parse(file.text, file.name);
    std::vector<CatalogEntry> read;
    for (const ModelValue& core : catalog.members()) {
      CatalogEntry& entry = read.emplace_back(CatalogEntry{core.key()});
      for (const ModelValue* alias : core.items()) entry.aliases.push_back(alias->text());
    }
    return read;
  }();
  return entries;
}

const CatalogEntry* find_catalog_entry(std::string_view lower_name) {
  // LLVM also takes "icelake_server".
  std::string name(lower_name);
  std::ranges::replace(name, '_', '-');
  for (const CatalogEntry& entry : catalog_entries()) {
    const auto is_alias = [&](const std::string& alias) { return to_lower(alias) == name; };
    if (entry.name == name || std::ranges::any_of(entry.aliases, is_alias)) return &entry;
  }
  return nullptr;
}

}  // namespace portent
