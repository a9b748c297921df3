#include "backend/macho_tables.h"

#include <map>
#include <string>
#include <vector>

#include "llvm/Support/Endian.h"

namespace portent {
namespace {

using llvm::object::MachOObjectFile;

std::vector<llvm::MachO::segment_command_64> segments_of(const MachOObjectFile& file) {
  std::vector<llvm::MachO::segment_command_64> segments;
  for (const auto& command : file.load_commands()) {
    if (command.C.cmd == llvm::MachO::LC_SEGMENT_64)
      segments.push_back(file.getSegment64LoadCommand(command));
  }
  return segments;
}

// The tables count from here. An object's header is in no segment.
uint64_t header_address(const MachOObjectFile& file) {
  for (const auto& segment : segments_of(file)) {
    if (segment.fileoff == 0 && segment.filesize != 0) return segment.vmaddr;
  }
  return 0;
}

}  // namespace

void add_macho_function_starts(const MachOObjectFile& file, Image& image) {
  const uint64_t header = header_address(file);
  for (const uint64_t offset : file.getFunctionStarts()) {
    image.functions.push_back({"", {header + offset, header + offset}});
    image.lists_every_function = true;
  }
}

void add_macho_imports(const MachOObjectFile& file, Image& image) {
  const llvm::MachO::dysymtab_command table = file.getDysymtabLoadCommand();
  for (const llvm::object::SectionRef& each : file.sections()) {
    const llvm::MachO::section_64 section = file.getSection64(each.getRawDataRefImpl());
    const uint32_t type = section.flags & llvm::MachO::SECTION_TYPE;
    const uint64_t entry_bytes = type == llvm::MachO::S_SYMBOL_STUBS ? section.reserved2
                                 : type == llvm::MachO::S_NON_LAZY_SYMBOL_POINTERS ? 8
                                                                                   : 0;
    if (entry_bytes == 0) continue;
    for (uint64_t offset = 0, index = section.reserved1;
         offset < section.size && index < table.nindirectsyms; offset += entry_bytes, ++index) {
      const uint32_t symbol = file.getIndirectSymbolTableEntry(table, index);
      if (symbol >= file.getSymtabLoadCommand().nsyms) continue;
      if (const auto name = llvm::expectedToOptional(file.getSymbolByIndex(symbol)->getName()))
        image.symbols.push_back({*name, section.addr + offset});
    }
  }
}

void add_macho_data_in_code(const MachOObjectFile& file, uint64_t shift, Image& image) {
  const uint64_t header = shift + header_address(file);
  const llvm::MachO::linkedit_data_command table = file.getDataInCodeLoadCommand();
  for (size_t i = 0; i < table.datasize / sizeof(llvm::MachO::data_in_code_entry); ++i) {
    const auto entry = file.getDataInCodeTableEntry(table.dataoff, i);
    const AddressRange data{header + entry.offset, header + entry.offset + entry.length};
    const Section* section = image.section_at(data.begin);
    const bool is_in_order =
        image.data_in_code.empty() || image.data_in_code.back().end <= data.begin;
    if (section && section->executable && data.size() > 0 && data.end <= section->range().end &&
        is_in_order)
      image.data_in_code.push_back(data);
  }
}

void resolve_chained_pointers(const MachOObjectFile& file, Image& image) {
  const std::vector<llvm::MachO::segment_command_64> segments = segments_of(file);
  std::map<size_t, std::string> copies;
  llvm::Error error = llvm::Error::success();
  llvm::object::MachOChainedFixupEntry pointer(&error, &file, /*Parse=*/true);
  llvm::object::MachOChainedFixupEntry end(&error, &file, /*Parse=*/false);
  end.moveToEnd();
  for (pointer.moveToFirst(); !error && !(pointer == end); pointer.moveNext()) {
    const auto segment = static_cast<size_t>(pointer.segmentIndex());
    if (!pointer.isRebase() || segment >= segments.size()) continue;
    const uint64_t address = segments[segment].vmaddr + pointer.segmentOffset();
    if (!image.read_integer(address, 8)) continue;
    const Section* section = image.section_at(address);
    std::string& copy = copies[section - image.sections.data()];
    if (copy.empty()) copy.assign(section->bytes.begin(), section->bytes.end());
    llvm::support::endian::write64le(&copy[address - section->address], pointer.pointerValue());
  }
  // LLVM does not read arm64e's signed pointers. A jump through them has no known table.
  llvm::consumeError(std::move(error));
  for (auto& [index, copy] : copies)
    image.sections[index].bytes = image.storage.emplace_back(std::move(copy)).bytes();
}

}  // namespace portent
