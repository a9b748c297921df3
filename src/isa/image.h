#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "isa/isa.h"

namespace portent {

// From `begin` up to, not including, `end`.
struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool contains(uint64_t address) const { return address >= begin && address < end; }
};

// The item whose range holds the address, or null. The items are sorted and do not overlap.
template <typename Item, typename GetRange>
const Item* find_by_address(const std::vector<Item>& items, uint64_t address, GetRange range_of) {
  const auto next = std::partition_point(items.begin(), items.end(), [&](const Item& item) {
    return std::invoke(range_of, item).begin <= address;
  });
  if (next == items.begin()) return nullptr;
  return std::invoke(range_of, next[-1]).contains(address) ? &next[-1] : nullptr;
}

struct Section {
  std::string name;
  uint64_t address = 0;
  std::span<const uint8_t> bytes;
  bool executable = false;
  // Where a linked file holds it.
  uint64_t file_offset = 0;

  AddressRange range() const { return {address, address + bytes.size()}; }
};

// A label, a variable or something external. Names are as the file spells them, mangled.
struct Symbol {
  std::string_view name;
  uint64_t address = 0;
};

// A field of unlinked code that was filled in on loading, so that its number is made up.
struct Relocation {
  uint64_t address = 0;
  uint8_t size = 0;
  bool relative = false;
  // May be a section.
  Symbol symbol;
  // Without what the field itself held.
  int64_t addend = 0;
};

// How the symbols of an older Clang's parallel regions start.
constexpr std::string_view kClangOutlined = ".omp_outlined.";

struct Function {
  // Empty for bare code, and for the functions of a stripped binary.
  std::string_view symbol;
  AddressRange range;
  // Its place, from 1, among the static functions that share its symbol; 0 if none does.
  uint32_t namesake = 0;
  // Only its hash tells it from another Rust function, as from another instance of a generic.
  bool needs_hash = false;
};

struct SourceLocation {
  // Empty if unknown.
  std::string file;
  int line = 0;
};

// The addresses that AArch64 code makes with `adr`, or `adrp` and `add`.
struct FormedAddresses {
  std::once_flag found;
  std::vector<uint64_t> sorted;
};

// Code and data at their addresses. Unlinked input is laid out and relocated on loading, each
// undefined symbol getting an address of its own outside every section.
struct Image {
  Isa isa = Isa::X86;
  // An executable or a shared library, whose addresses are the file's own.
  bool linked = false;
  // The file gives the start of every function, also of those without a symbol.
  bool lists_every_function = false;
  // Each sorted by address. Neither sections nor functions overlap.
  std::vector<Section> sections;
  std::vector<Function> functions;
  // Stubs and slots that lead to another module have the name of what they lead to.
  std::vector<Symbol> symbols;
  // Where those stubs, and slots of the global offset table, lead that stay in this module.
  std::map<uint64_t, uint64_t> slot_targets;
  // Tables and constants in executable sections, sorted. They are code only if code runs into them.
  std::vector<AddressRange> data_in_code;
  // Those in executable sections, sorted.
  std::vector<Relocation> relocations;
  // In hexadecimal, or empty.
  std::string build_id;
  // What the views above point into.
  std::vector<Buffer> storage;
  // Found when a jump table first needs them.
  std::shared_ptr<FormedAddresses> formed_addresses = std::make_shared<FormedAddresses>();

  const Section* section_at(uint64_t address) const;
  const Function* function_at(uint64_t address) const;
  const AddressRange* data_at(uint64_t address) const;
  // The first address at which an instruction can start.
  uint64_t code_after(AddressRange data) const {
    return isa == Isa::X86 ? data.end : (data.end + 3) / 4 * 4;
  }
  // In the global offset table, which the program does not change.
  bool is_slot(uint64_t address) const;
  // The name of exactly this address, or "".
  std::string_view symbol_at(uint64_t address) const;
  std::span<const Relocation> relocations_in(AddressRange range) const;
  // Cut short at the end of the section; empty outside all of them.
  std::span<const uint8_t> bytes(AddressRange range) const;
  // A little-endian integer of 1 to 8 bytes.
  std::optional<uint64_t> read_integer(uint64_t address, int size) const;
  // The address of the code at an offset into a linked file, as a profiler reports it.
  std::optional<uint64_t> address_of_file_offset(uint64_t offset) const;
};

// A label that a compiler or assembler made up: ".L3", "LBB0_1", "$LN4@f", "L$oop", "f.localalias".
bool is_generated_label(std::string_view name);

// Sorts by address, the most telling name of each address first.
void sort_symbols(std::vector<Symbol>& symbols);

}  // namespace portent
