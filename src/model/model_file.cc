#include "model/model_file.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "backend/cpu_names.h"
#include "backend/vocabulary.h"
#include "base/text.h"
#include "model/built_in.h"
#include "model/pipeline_reader.h"
#include "model/rule_reader.h"
#include "model/selector_check.h"
#include "model/table_core.h"

namespace portent {
namespace {

std::optional<Isa> isa_of_llvm_cpu(std::string_view cpu, std::optional<Isa> known) {
  for (const Isa isa : {Isa::X86, Isa::AArch64}) {
    if (known && isa != *known) continue;
    const std::vector<std::string> names = llvm_cpu_names(isa);
    if (std::ranges::find(names, cpu) != names.end()) return isa;
  }
  return std::nullopt;
}

// A file that gives Zen 4 other schedulers or more ALUs cannot keep its way of dealing to them.
bool has_queue_for_each_alu(const Pipeline& pipeline) {
  const BackEndParameters& back_end = pipeline.back_end;
  const PortMask alus = pipeline.rename.integer_ports;
  const PortMask undealt =
      back_end.late_bound_ports | (back_end.staging_queue > 0 ? back_end.staged_ports : 0);
  PortMask unserved = alus;
  for (int i = 0; i < std::min<int>(kMostDealtQueues, std::ssize(back_end.schedulers)); ++i) {
    const PortMask ports = back_end.schedulers[i].ports & ~undealt;
    const PortMask addresses = ports & pipeline.memory.load_ports;
    if (std::popcount(ports & alus) > 1 || std::popcount(addresses) > 1 ||
        std::popcount(ports & ~alus & ~addresses) > 1) {
      return false;
    }
    unserved &= ~ports;
  }
  return unserved == 0;
}

// Merges a file with those it extends. Ports are settled first, because a rule of a base file
// means the ports, and the port groups, of the core that extends it.
class ModelMerger {
 public:
  void add_with_bases(const ModelValue& file) {
    check_version(file);
    if (const ModelValue* bases = file.find("extends")) {
      for (const ModelValue* base : bases->items()) add_base(*base);
    }
    files_.push_back(&file);
  }

  void start_from_table(Isa isa, std::string_view cpu) {
    core_ = describe_from_table(isa, cpu);
    isa_ = isa;
    add_built_in(isa == Isa::X86 ? "x86-64" : "aarch64");
  }

  CoreDescription merge() {
    for (const ModelValue* file : files_) read_isa(*file);
    const std::vector<std::string> ports_without_room = read_ports();
    const std::vector<std::string> without_room = inherit("units", true);
    PortNotation notation(core_.ports);
    for (const std::string& unit : without_room) notation.leave_out(unit);
    for (const std::string& port : ports_without_room) notation.define_group(port, "");
    define_port_groups(notation);
    for (const ModelValue* file : files_) read_body(*file, notation);
    PortChoice& choice = core_.pipeline.back_end.port_choice;
    if (choice == PortChoice::EmptiestQueues && !has_queue_for_each_alu(core_.pipeline))
      choice = PortChoice::RoundRobin;
    core_.peak_rates.dispatch_width = core_.pipeline.rename.dispatch_width;
    if (core_.identity.llvm_cpu.empty()) {
      files_.back()->reject("the model needs 'extends', or 'cpu' in its [llvm] section");
    }
    core_.identity.isa = *isa_;
    if (core_.features_cpu.empty()) core_.features_cpu = core_.identity.llvm_cpu;
    return std::move(core_);
  }

 private:
  static constexpr size_t kMostPortsAndUnits = 64;

  static void check_version(const ModelValue& file) {
    const ModelValue* version = file.find("version");
    if (!version)
      file.reject(fmt::format("a model file starts with 'version = {}'", kModelFormatVersion));
    if (version->integer(1, 1 << 30) > kModelFormatVersion) {
      version->reject(
          fmt::format("this portent reads model files up to version {}", kModelFormatVersion));
    }
  }

  bool add_built_in(std::string_view name) {
    const std::string lower = to_lower(name);
    const CatalogEntry* core = find_catalog_entry(lower);
    const EmbeddedFile* found = find_model_file(core ? core->name : lower);
    if (!found || lower == "catalog") return false;
    if (std::ranges::find(loaded_, found->name) == loaded_.end()) {
      loaded_.push_back(found->name);
      add_with_bases(bases_.emplace_back(ModelValue::parse(found->text, found->name)));
    }
    return true;
  }

  // "llvm:NAME" is LLVM's table alone, even for a core that has a model file.
  void add_base(const ModelValue& name) {
    if (add_built_in(name.text())) return;
    std::string cpu = to_lower(name.text());
    if (cpu.starts_with("llvm:")) cpu.erase(0, 5);
    const auto isa = isa_of_llvm_cpu(cpu, isa_);
    if (!isa && cpu.ends_with(".toml"))
      name.reject(
          fmt::format("only a built-in core can be extended, not the file '{}'", name.text()));
    if (!isa) name.reject(fmt::format("no core is called '{}' (see `portent cpus`)", name.text()));
    start_from_table(*isa, cpu);
  }

  void read_isa(const ModelValue& file) {
    if (const ModelValue* value = file.find("isa")) {
      const auto isa = static_cast<Isa>(value->choice({"x86-64", "aarch64"}));
      if (isa_ && isa != *isa_) value->reject("the file extends a core of another ISA");
      isa_ = isa;
    }
  }

  const ModelValue* last_value(std::string_view key) const {
    const ModelValue* last = nullptr;
    for (const ModelValue* file : files_) {
      if (const ModelValue* value = file->find(key)) last = value;
    }
    return last;
  }

  // Returns the added ports for which a later file leaves no room.
  std::vector<std::string> read_ports() {
    if (const ModelValue* names = last_value("ports")) {
      core_.ports.clear();
      core_.table_ports.clear();
      for (const ModelValue* name : names->items()) add_port(*name, false);
    }
    const size_t listed = core_.ports.size();
    if (const ModelValue* names = last_value("units")) {
      const bool is_of_base = files_.back()->find("units") == nullptr;
      for (const ModelValue* name : names->items()) {
        const bool yields =
            is_named(name->text(), true) || core_.ports.size() == kMostPortsAndUnits;
        if (!is_of_base || !yields) add_port(*name, true);
      }
    }
    if (const ModelValue* bases = files_.back()->find("extends"); bases && core_.ports.empty())
      bases->reject("what the model extends is only a part of a core, and has no 'ports'");
    if (core_.ports.empty()) files_.back()->reject("the model needs 'extends' or 'ports'");
    const auto with_units = std::ssize(core_.ports);
    std::vector<std::string> without_room = inherit("added_ports", false);
    std::rotate(core_.ports.begin() + static_cast<ptrdiff_t>(listed),
                core_.ports.begin() + with_units, core_.ports.end());
    return without_room;
  }

  bool is_named(const std::string& name, bool is_unit) const {
    const auto has_such_group = [&](const ModelValue* file) {
      const ModelValue* groups = file->find("port_groups");
      return groups != nullptr && groups->find(name) != nullptr;
    };
    // A base's groups need its port even if a later group takes the name.
    return std::ranges::count(core_.ports, name, &Port::name) > 0 ||
           (is_unit && std::ranges::any_of(files_, has_such_group));
  }

  // A base can gain a port or a unit after a file that lists its own was written. Returns those for
  // which that file leaves no room.
  std::vector<std::string> inherit(std::string_view key, bool is_unit) {
    std::vector<std::string> without_room;
    for (const ModelValue* file : files_) {
      const ModelValue* names = file->find(key);
      if (!names) continue;
      for (const ModelValue* name : names->items()) {
        if (is_named(name->text(), is_unit)) continue;
        if (core_.ports.size() < kMostPortsAndUnits) {
          add_port(*name, is_unit);
        } else {
          without_room.push_back(name->text());
        }
      }
    }
    return without_room;
  }

  void add_port(const ModelValue& name, bool is_unit) {
    const std::string& text = name.text();
    if (text.empty() || text.find_first_of("|*: \t\r\n") != std::string::npos) {
      name.reject("a port's name is one word without |, * or :");
    }
    if (std::ranges::find(core_.ports, text, &Port::name) != core_.ports.end()) {
      name.reject(fmt::format("port '{}' is named twice", text));
    }
    if (core_.ports.size() == kMostPortsAndUnits)
      name.reject("a core has at most 64 ports and units");
    core_.ports.push_back({text, is_unit});
  }

  // Only the last definition of a group counts, in the place of the first.
  void define_port_groups(PortNotation& notation) const {
    std::vector<const ModelValue*> groups;
    for (const ModelValue* file : files_) {
      const ModelValue* section = file->find("port_groups");
      if (!section) continue;
      for (const ModelValue& group : section->members()) {
        const auto earlier = std::ranges::find(groups, group.key(), &ModelValue::key);
        (earlier == groups.end() ? groups.emplace_back() : *earlier) = &group;
      }
    }
    for (const ModelValue* group : groups) {
      group->read_text([&](std::string_view ports) { notation.define_group(group->key(), ports); });
    }
  }

  std::string read_llvm_cpu(const ModelValue& value) {
    isa_ = isa_of_llvm_cpu(value.text(), isa_);
    if (!isa_) value.reject(fmt::format("LLVM knows no such processor: '{}'", value.text()));
    return value.text();
  }

  void read_llvm_section(const ModelValue& section, const PortNotation& notation) {
    if (section.find("cpu")) core_.features_cpu.clear();
    for (const ModelValue& value : section.members()) {
      if (value.key() == "cpu") {
        core_.identity.llvm_cpu = read_llvm_cpu(value);
      } else if (value.key() == "features") {
        core_.features_cpu = read_llvm_cpu(value);
      } else if (value.key() == "borrows_from") {
        core_.borrows_from = value.text().empty() ? "" : read_llvm_cpu(value);
      } else if (value.key() == "ports") {
        if (&value == last_llvm_ports()) read_table_ports(value, notation);
      } else {
        value.reject_key();
      }
    }
  }

  const ModelValue* last_llvm_ports() const {
    const ModelValue* last = nullptr;
    for (const ModelValue* file : files_) {
      const ModelValue* section = file->find("llvm");
      if (section && section->find("ports")) last = section->find("ports");
    }
    return last;
  }

  void read_table_ports(const ModelValue& table, const PortNotation& notation) {
    core_.table_ports.clear();
    for (const ModelValue& resource : table.members()) {
      core_.table_ports[resource.key()] =
          resource.read_text([&](std::string_view ports) { return notation.ports(ports); });
    }
  }

  bool read_identity_key(const ModelValue& value) {
    CoreIdentity& identity = core_.identity;
    if (value.key() == "name") {
      identity.name = value.text();
    } else if (value.key() == "title") {
      identity.title = value.text();
    } else if (value.key() == "aliases") {
      for (const ModelValue* alias : value.items()) identity.aliases.push_back(alias->text());
    } else if (value.key() == "validation") {
      identity.validation =
          static_cast<Validation>(value.choice({"none", "instructions", "blocks"}));
    } else if (value.key() == "caveat") {
      identity.caveat = value.text();
    } else {
      return false;
    }
    return true;
  }

  // A file that has a name of its own is a core of its own, and inherits no claims.
  void start_identity(const ModelValue& file) {
    const ModelValue* name = file.find("name");
    if (!name) return;
    const CoreIdentity& base = core_.identity;
    const bool table_only = !base.has_model_file;
    const std::string lacks = file.find("front_end") ? "" : ", and has no front end";
    core_.identity = {.title = name->text(),
                      .llvm_cpu = base.llvm_cpu,
                      .caveat = table_only ? "the model rests on LLVM's table" + lacks : ""};
  }

  void read_rules(const ModelValue& file, const PortNotation& notation) {
    Correction defaults;
    if (const ModelValue* source = file.find("source")) defaults.source = source->text();
    if (const ModelValue* origin = file.find("origin")) defaults.origin = read_origin(*origin);
    if (const ModelValue* rules = file.find("instructions")) {
      for (const ModelValue* rule : rules->items()) {
        core_.rules.push_back(read_rule(*rule, notation, defaults));
      }
    }
  }

  void read_extensions(const ModelValue& section) {
    for (const ModelValue& extension : section.members()) {
      if (extension.boolean()) continue;
      for (const std::string_view name : extensions_that_need(core_.identity.isa, extension.key()))
        core_.extension_overrides[std::string(name)] = false;
    }
    for (const ModelValue& extension : section.members())
      core_.extension_overrides[extension.key()] = extension.boolean();
  }

  void read_fusions(const ModelValue& pairs) {
    core_.fusions.clear();
    for (const ModelValue* pair : pairs.items()) {
      if (core_.fusions.size() == 32) pair->reject("a core has at most 32 fusions");
      core_.fusions.push_back(read_fusion_rule(*pair));
    }
  }

  void read_body(const ModelValue& file, const PortNotation& notation) {
    constexpr std::string_view kReadElsewhere[] = {
        "version", "extends",     "isa",    "ports",  "added_ports",
        "units",   "port_groups", "source", "origin", "instructions"};
    start_identity(file);
    for (const ModelValue& value : file.members()) {
      const std::string& key = value.key();
      if (std::ranges::find(kReadElsewhere, key) != std::end(kReadElsewhere) ||
          read_identity_key(value) || read_pipeline_section(value, notation, core_)) {
        continue;
      }
      if (key == "llvm") {
        read_llvm_section(value, notation);
      } else if (key == "fusions") {
        read_fusions(value);
      } else if (key == "scalable_vector_bits") {
        core_.scalable_vector_bits = value.integer(0, 2048);
      } else if (key == "extensions") {
        read_extensions(value);
      } else {
        value.reject_key();
      }
    }
    read_rules(file, notation);
  }

  CoreDescription core_;
  std::optional<Isa> isa_;
  // Bases first.
  std::vector<const ModelValue*> files_;
  std::deque<ModelValue> bases_;
  std::vector<std::string_view> loaded_;
};

}  // namespace

CoreDescription read_user_model(const ModelValue& file) {
  try {
    CoreDescription core = read_model(file);
    for (Rule& rule : own_rules(file, core)) rule.correction.is_from_user = true;
    check_selectors(file, core);
    return core;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(fmt::format("{}:", file.path()))) throw;
    // The built-in files are sound, so this one has taken away something that they need.
    for (const std::string_view key : {"ports", "port_groups", "extends"}) {
      if (const ModelValue* value = file.find(key))
        value->reject(fmt::format("'{}' does not fit the built-in {}", key, error.what()));
    }
    throw;
  }
}

CoreDescription read_model(const ModelValue& file) {
  ModelMerger merger;
  merger.add_with_bases(file);
  return merger.merge();
}

CoreDescription read_table_only_model(Isa isa, std::string_view cpu) {
  ModelMerger merger;
  merger.start_from_table(isa, cpu);
  return merger.merge();
}

}  // namespace portent
