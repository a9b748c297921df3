#include <map>

#include "llvm/DebugInfo/DWARF/DWARFDataExtractor.h"
#include "llvm/DebugInfo/DWARF/DWARFDebugFrame.h"
#include "llvm/Object/COFF.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Object/MachO.h"

#include "backend/macho_tables.h"
#include "backend/object_layout.h"
#include "backend/target.h"

namespace portent {
namespace {

using llvm::object::ELFObjectFileBase;
using llvm::object::SymbolRef;

// AArch64 marks where code ($x) and data ($d) begin within a section.
bool is_mapping_symbol(std::string_view name) {
  return (name.starts_with("$x") || name.starts_with("$d")) && (name.size() == 2 || name[2] == '.');
}

void add_mapped_data(std::vector<Symbol>& mapping, Image& image) {
  std::ranges::stable_sort(mapping, {}, &Symbol::address);
  for (size_t i = 0; i < mapping.size(); ++i) {
    if (mapping[i].name[1] != 'd') continue;
    uint64_t end = image.section_at(mapping[i].address)->range().end;
    if (i + 1 < mapping.size()) end = std::min(end, mapping[i + 1].address);
    if (end > mapping[i].address) image.data_in_code.push_back({mapping[i].address, end});
  }
}

// Hand-written code often gives no type, and Mach-O has none to give.
bool names_function(const SymbolRef& symbol) {
  const bool global = (checked(symbol.getFlags()) & SymbolRef::SF_Global) != 0;
  if (symbol.getObject()->isMachO()) return global;
  if (symbol.getObject()->isCOFF())
    return global || checked(symbol.getType()) == SymbolRef::ST_Function;
  const uint8_t type = llvm::object::ELFSymbolRef(symbol).getELFType();
  return type == llvm::ELF::STT_FUNC || type == llvm::ELF::STT_GNU_IFUNC ||
         (global && type == llvm::ELF::STT_NOTYPE);
}

void add_symbol(const PlacedObject& object, const SymbolRef& symbol, std::vector<Symbol>& mapping,
                Image& image) {
  const SymbolRef::Type type = checked(symbol.getType());
  if (type == SymbolRef::ST_Debug || type == SymbolRef::ST_File) return;
  const auto address = placed_address(object, symbol);
  if (!address) return;
  const std::string_view name = checked(symbol.getName());
  const Section* section = image.section_at(*address);
  const bool in_code = section && section->executable;
  if (is_mapping_symbol(name)) {
    if (in_code) mapping.push_back({name, *address});
    return;
  }
  image.symbols.push_back({name, *address});
  if (!in_code || !names_function(symbol)) return;
  const uint64_t size =
      symbol.getObject()->isELF() ? llvm::object::ELFSymbolRef(symbol).getSize() : 0;
  image.functions.push_back({name, {*address, *address + size}});
}

void add_unwound_functions(const llvm::object::ObjectFile& file, Image& image) {
  const auto section = std::ranges::find(image.sections, ".eh_frame", &Section::name);
  if (section == image.sections.end()) return;
  llvm::DWARFDebugFrame frames(file.getArch(), /*IsEH=*/true, section->address);
  const llvm::ArrayRef<uint8_t> bytes(section->bytes.data(), section->bytes.size());
  // The entries before a damaged one still count.
  llvm::consumeError(frames.parse(llvm::DWARFDataExtractor(bytes, true, 8)));
  for (const llvm::dwarf::FrameEntry& entry : frames) {
    if (const auto* frame = llvm::dyn_cast<llvm::dwarf::FDE>(&entry)) {
      const uint64_t begin = frame->getInitialLocation();
      image.functions.push_back({"", {begin, begin + frame->getAddressRange()}});
    }
  }
}

// A stub or a slot at `address` leads to the symbol, which a library may define itself.
void add_import(const SymbolRef& symbol, uint64_t address, Image& image) {
  image.symbols.push_back({checked(symbol.getName()), address});
  if ((checked(symbol.getFlags()) & SymbolRef::SF_Undefined) == 0)
    image.slot_targets[address] = checked(symbol.getValue());
}

// With indirect branch tracking, calls go to stubs that LLVM does not read: `endbr64`, and a jump
// through a slot, perhaps with a `bnd` prefix.
void add_tracked_stubs(const std::map<uint64_t, SymbolRef>& slots, Image& image) {
  constexpr uint64_t kStubBytes = 16;
  for (const Section& section : image.sections) {
    if (section.name != ".plt.sec") continue;
    for (uint64_t stub = section.address; section.range().end - stub >= kStubBytes;
         stub += kStubBytes) {
      const uint64_t jump = stub + (image.read_integer(stub + 4, 1) == 0xf2 ? 5 : 4);
      const std::optional<uint64_t> distance = image.read_integer(jump + 2, 4);
      if (!distance) break;
      const auto slot = slots.find(jump + 6 + static_cast<int32_t>(*distance));
      if (slot != slots.end()) add_import(slot->second, stub, image);
    }
  }
}

void add_elf_imports(const ELFObjectFileBase& file, Image& image) {
  std::map<uint64_t, SymbolRef> slots;
  for (const llvm::object::SectionRef& section : file.dynamic_relocation_sections()) {
    for (const llvm::object::RelocationRef& relocation : section.relocations()) {
      const uint64_t type = relocation.getType();
      if (type == llvm::ELF::R_X86_64_RELATIVE && image.is_slot(relocation.getOffset())) {
        // Without an addend, the slot itself holds the address.
        if (const auto addend =
                llvm::expectedToOptional(llvm::object::ELFRelocationRef(relocation).getAddend()))
          image.slot_targets[relocation.getOffset()] = *addend;
      }
      if (type != llvm::ELF::R_X86_64_GLOB_DAT && type != llvm::ELF::R_X86_64_JUMP_SLOT) continue;
      const auto symbol = relocation.getSymbol();
      if (symbol == file.symbol_end()) continue;
      add_import(*symbol, relocation.getOffset(), image);
      slots.emplace(relocation.getOffset(), *symbol);
    }
  }
  add_tracked_stubs(slots, image);
  for (const auto& entry : file.getPltEntries(Target::get(image.isa).subtarget())) {
    if (!entry.Symbol) continue;
    // With indirect branch tracking, an endbr64 comes before the jump that LLVM finds.
    constexpr uint64_t kEndbr64 = 0xfa1e0ff3;
    const bool tracked = image.read_integer(entry.Address - 4, 4) == kEndbr64;
    add_import(SymbolRef(*entry.Symbol, &file), entry.Address - (tracked ? 4 : 0), image);
  }
}

// Read here because LLVM's iterator does not check the lengths of the tables.
void add_pe_exports(const llvm::object::COFFObjectFile& file, Image& image) {
  const auto* directory = file.getDataDirectory(llvm::COFF::EXPORT_TABLE);
  if (!directory || directory->RelativeVirtualAddress == 0) return;
  const uint64_t base = file.getImageBase();
  const auto field = [&](uint64_t offset, int size = 4) {
    const auto value = image.read_integer(base + offset, size);
    if (!value) fail("the table of exports is damaged");
    return *value;
  };
  const uint64_t header = directory->RelativeVirtualAddress;
  const uint64_t count = field(header + 24);
  const uint64_t addresses = field(header + 28);
  const uint64_t names = field(header + 32);
  const uint64_t ordinals = field(header + 36);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t address = base + field(addresses + 4 * field(ordinals + 2 * i, 2));
    const auto text = image.bytes({base + field(names + 4 * i), UINT64_MAX});
    const std::string_view name(reinterpret_cast<const char*>(text.data()),
                                std::ranges::find(text, 0) - text.begin());
    image.symbols.push_back({name, address});
    image.functions.push_back({name, {address, address}});
  }
}

void add_pe_functions(const llvm::object::COFFObjectFile& file, Image& image) {
  const uint64_t base = file.getImageBase();
  const auto table = std::ranges::find(image.sections, ".pdata", &Section::name);
  if (table == image.sections.end()) return;
  // Only the starts are used: a function may have several entries, and a leaf has none.
  const uint64_t entry_size = image.isa == Isa::X86 ? 12 : 8;
  for (uint64_t at = table->address; at + entry_size <= table->range().end; at += entry_size) {
    const uint64_t begin = base + image.read_integer(at, 4).value_or(0);
    // The flags of the unwind record say whether the entry continues an earlier one.
    const auto flags = image.read_integer(base + image.read_integer(at + 8, 4).value_or(0), 1);
    if (image.isa == Isa::X86 && (flags.value_or(0) & 0x20) != 0) continue;
    image.functions.push_back({"", {begin, begin}});
  }
}

}  // namespace

std::optional<uint64_t> placed_address(const PlacedObject& object, const SymbolRef& symbol) {
  const auto section = checked(symbol.getSection());
  if (section == symbol.getObject()->section_end()) return std::nullopt;
  const uint64_t address = checked(symbol.getAddress());
  if (!object.file->isRelocatableObject()) return address;
  const auto placed = object.section_addresses.find(section->getIndex());
  if (placed == object.section_addresses.end()) return std::nullopt;
  return placed->second + (address - section->getAddress());
}

void add_symbols(const PlacedObject& object, const llvm::object::ObjectFile& file, Image& image) {
  std::vector<Symbol> mapping;
  const auto* elf = llvm::dyn_cast<ELFObjectFileBase>(&file);
  // Exported names first: they are the ones that users know.
  if (elf && &file == object.file) {
    for (const SymbolRef& symbol : elf->getDynamicSymbolIterators()) {
      add_symbol(object, symbol, mapping, image);
    }
  }
  for (const SymbolRef& symbol : file.symbols()) add_symbol(object, symbol, mapping, image);
  add_mapped_data(mapping, image);
  if (const auto* macho = llvm::dyn_cast<llvm::object::MachOObjectFile>(&file))
    add_macho_data_in_code(*macho, file.isRelocatableObject() ? object.range.begin : 0, image);
}

void add_linked_details(const llvm::object::ObjectFile& file, Image& image) {
  if (const auto* elf = llvm::dyn_cast<ELFObjectFileBase>(&file)) {
    add_unwound_functions(file, image);
    add_elf_imports(*elf, image);
  } else if (const auto* macho = llvm::dyn_cast<llvm::object::MachOObjectFile>(&file)) {
    add_macho_function_starts(*macho, image);
    add_macho_imports(*macho, image);
    resolve_chained_pointers(*macho, image);
  } else if (const auto* coff = llvm::dyn_cast<llvm::object::COFFObjectFile>(&file)) {
    add_pe_exports(*coff, image);
    add_pe_functions(*coff, image);
  }
}

}  // namespace portent
