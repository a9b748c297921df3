#include "isa/image.h"

namespace portent {
namespace {

// Marks a place for debug or unwind information; no branch names it.
bool is_bookkeeping_label(std::string_view name) {
  if (name.starts_with('.')) name.remove_prefix(1);
  // GCC's LBB12 opens a scope, where Clang's LBB1_2 is a basic block.
  if (name.starts_with("LBB")) return name.find('_') == std::string_view::npos;
  for (const std::string_view prefix :
       {"LVL", "LBE", "LBI", "LFB", "LFE", "LFS", "LEH", "LCFI", "LHOT", "LCOLD", "Ltext", "Letext",
        "Ltmp", "ltmp", "Lfunc"}) {
    if (name.starts_with(prefix)) return true;
  }
  return false;
}

}  // namespace

const Section* Image::section_at(uint64_t address) const {
  return find_by_address(sections, address, &Section::range);
}

const Function* Image::function_at(uint64_t address) const {
  return find_by_address(functions, address, &Function::range);
}

const AddressRange* Image::data_at(uint64_t address) const {
  return find_by_address(data_in_code, address, std::identity());
}

bool Image::is_slot(uint64_t address) const {
  const Section* section = section_at(address);
  return section && section->name == ".got";
}

std::string_view Image::symbol_at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(symbols, address, {}, &Symbol::address);
  return found != symbols.end() && found->address == address ? found->name : "";
}

std::span<const Relocation> Image::relocations_in(AddressRange range) const {
  return {std::ranges::lower_bound(relocations, range.begin, {}, &Relocation::address),
          std::ranges::lower_bound(relocations, range.end, {}, &Relocation::address)};
}

std::span<const uint8_t> Image::bytes(AddressRange range) const {
  const Section* section = section_at(range.begin);
  if (!section) return {};
  const auto rest = section->bytes.subspan(range.begin - section->address);
  return rest.first(std::min<uint64_t>(rest.size(), range.size()));
}

std::optional<uint64_t> Image::read_integer(uint64_t address, int size) const {
  const auto data = bytes({address, address + size});
  if (data.size() != static_cast<size_t>(size)) return std::nullopt;
  uint64_t value = 0;
  for (int i = 0; i < size; ++i) value |= uint64_t{data[i]} << (8 * i);
  return value;
}

std::optional<uint64_t> Image::address_of_file_offset(uint64_t offset) const {
  for (const Section& section : sections) {
    if (section.executable && offset - section.file_offset < section.bytes.size()) {
      return section.address + (offset - section.file_offset);
    }
  }
  return std::nullopt;
}

bool is_generated_label(std::string_view name) {
  return name.starts_with('.') || name.starts_with('$') || name.starts_with("LBB") ||
         name.starts_with("Lloh") || name.starts_with("ltmp") || name.starts_with("Ltmp") ||
         name.starts_with("Lfunc") || name.starts_with("L$") || name.ends_with(".localalias");
}

void sort_symbols(std::vector<Symbol>& symbols) {
  std::erase_if(symbols, [](const Symbol& symbol) {
    return symbol.name.empty() ||
           (is_generated_label(symbol.name) && is_bookkeeping_label(symbol.name));
  });
  std::ranges::stable_sort(symbols, {}, [](const Symbol& symbol) {
    return std::pair(symbol.address, is_generated_label(symbol.name));
  });
}

}  // namespace portent
