#include "backend/object_file.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Object/MachO.h"
#include "llvm/Object/MachOUniversal.h"

#include "backend/dwarf.h"
#include "backend/fatal_errors.h"
#include "backend/object_layout.h"

namespace portent {
namespace {

using llvm::object::ObjectFile;
using llvm::object::SectionRef;

// Unlinked sections start at multiples of this, so that an offset within one gives the alignment.
constexpr uint64_t kSectionSpacing = 1024;
// More room than this for one uninitialised section would push the others out of reach.
constexpr uint64_t kMaxReservedBytes = 32 * kMebibyte;

std::optional<Isa> isa_of(llvm::Triple::ArchType architecture) {
  if (architecture == llvm::Triple::x86_64) return Isa::X86;
  if (architecture == llvm::Triple::aarch64) return Isa::AArch64;
  return std::nullopt;
}

bool is_loaded_section(const SectionRef& section) {
  if (!section.getObject()->isELF()) return !section.isDebugSection();
  return (llvm::object::ELFSectionRef(section).getFlags() & llvm::ELF::SHF_ALLOC) != 0;
}

// LLVM shows a damaged table of sections as an empty one, and trusts tables of relocations.
void check_elf_tables(const ObjectFile& file) {
  const auto* object = llvm::dyn_cast<llvm::object::ELF64LEObjectFile>(&file);
  if (!object) fail("it is a 32-bit file");
  const auto& elf = object->getELFFile();
  const auto sections = checked(elf.sections());
  for (const auto& section : sections) {
    if (section.sh_type == llvm::ELF::SHT_RELA) check_object(elf.relas(section).takeError());
    if (section.sh_type == llvm::ELF::SHT_REL) check_object(elf.rels(section).takeError());
  }
}

class ObjectLoader {
 public:
  ObjectLoader(const Buffer& contents, const std::string& path, std::optional<Isa> isa,
               std::span<const std::string> debug_folders)
      : contents_(contents), path_(path), debug_folders_(debug_folders), wanted_isa_(isa) {
    open_.buffers.push_back(contents);
  }

  LoadedObject load() {
    open(contents_.text());
    if (objects_.empty()) fail("it holds no machine code for x86-64 or AArch64");
    image_.linked = !objects_[0].file->isRelocatableObject();
    for (PlacedObject& object : objects_) place(object);
    tidy_sections();
    LoadedObject loaded{.slice = slice_, .other_slices = other_slices_};
    if (image_.linked) {
      read_linked(objects_[0]);
    } else {
      loaded.externals = link();
    }
    sort_symbols(image_.symbols);
    tidy_functions();
    std::ranges::sort(image_.data_in_code, {}, &AddressRange::begin);
    image_.storage.insert(image_.storage.end(), open_.buffers.begin(), open_.buffers.end());
    loaded.image = std::move(image_);
    std::erase_if(objects_, [](const PlacedObject& object) { return !has_dwarf(*object.file); });
    loaded.debug_info = make_dwarf_info(std::move(objects_), std::move(open_));
    return loaded;
  }

 private:
  void open(llvm::StringRef bytes, int depth = 0) {
    llvm::object::Binary* binary =
        open_.files.emplace_back(checked(llvm::object::createBinary({bytes, ""}))).get();
    if (const auto* file = llvm::dyn_cast<ObjectFile>(binary)) {
      add_object(*file);
    } else if (depth > 1) {
      return;
    } else if (const auto* archive = llvm::dyn_cast<llvm::object::Archive>(binary)) {
      for (const llvm::StringRef member : members_of(*archive)) {
        // LLVM reads headers in place, and an archive aligns its members to only two bytes.
        if (is_object_file(member))
          open(open_.buffers.emplace_back(member.str()).text(), depth + 1);
      }
    } else if (const auto* fat = llvm::dyn_cast<llvm::object::MachOUniversalBinary>(binary)) {
      const llvm::StringRef chosen = choose_slice(*fat);
      if (!chosen.empty()) open(chosen, depth + 1);
    }
  }

  // The first for the wanted ISA, or else the first that can be analysed.
  llvm::StringRef choose_slice(const llvm::object::MachOUniversalBinary& fat) {
    llvm::StringRef chosen;
    std::optional<Isa> chosen_isa;
    for (const auto& slice : fat.objects()) {
      const auto isa = isa_of(slice.getTriple().getArch());
      if (!isa) continue;
      other_slices_.push_back(slice.getArchFlagName());
      if (chosen_isa && (chosen_isa == wanted_isa_ || isa != wanted_isa_)) continue;
      chosen = fat.getData().substr(slice.getOffset(), slice.getSize());
      chosen_isa = isa;
      slice_ = other_slices_.back();
    }
    std::erase(other_slices_, slice_);
    return chosen;
  }

  static std::vector<llvm::StringRef> members_of(const llvm::object::Archive& archive) {
    if (archive.isThin()) fail("a thin archive holds no code; name its members instead");
    std::vector<llvm::StringRef> members;
    llvm::Error error = llvm::Error::success();
    for (const auto& child : archive.children(error)) members.push_back(checked(child.getBuffer()));
    check_object(std::move(error));
    return members;
  }

  void add_object(const ObjectFile& file) {
    const auto isa = isa_of(file.getArch());
    if (!isa) {
      fail("it is {}, and only x86-64 and AArch64 code, little-endian, can be analysed",
           std::string_view(file.getFileFormatName()));
    }
    if (!objects_.empty() && (isa != image_.isa || !file.isRelocatableObject() ||
                              !objects_[0].file->isRelocatableObject())) {
      fail("its members are not all unlinked objects for one processor");
    }
    if (file.isELF()) check_elf_tables(file);
    image_.isa = *isa;
    objects_.push_back({&file, {}, {}});
  }

  void place(PlacedObject& object) {
    object.range = {next_address_, UINT64_MAX};
    // Code first, so that the addresses in a simple object are those that objdump shows.
    for (const bool code : {true, false}) {
      // Mach-O's debug information needs the code where it is. Data that stayed behind it would
      // change its place in a cache line with the code's length.
      const bool keeps_distances = image_.linked || (code && object.file->isMachO());
      for (const SectionRef& section : object.file->sections()) {
        if (section.isText() != code || !is_loaded_section(section)) continue;
        const uint64_t address =
            keeps_distances ? object.range.begin + section.getAddress() : next_address_;
        object.section_addresses[section.getIndex()] = address;
        const uint64_t size = section.isVirtual() ? std::min(section.getSize(), kMaxReservedBytes)
                                                  : add_section(section, address);
        if (size == 0) continue;
        next_address_ = std::max(next_address_, llvm::alignTo(address + size + 1, kSectionSpacing));
      }
    }
    if (!image_.linked) object.range.end = next_address_;
    if (image_.sections.empty()) add_segments(*object.file);
  }

  uint64_t add_section(const SectionRef& section, uint64_t address) {
    add_bytes(checked(section.getName()), address, checked(section.getContents()),
              section.isText());
    return section.getSize();
  }

  void add_bytes(llvm::StringRef name, uint64_t address, llvm::StringRef bytes, bool executable) {
    if (bytes.empty()) return;
    if (address + bytes.size() < address) fail("a section runs past the end of memory");
    const uint64_t file_offset = image_.linked ? bytes.data() - contents_.text().data() : 0;
    image_.sections.push_back(
        {name.str(), address, {bytes.bytes_begin(), bytes.size()}, executable, file_offset});
  }

  // For an executable whose table of sections was removed.
  void add_segments(const ObjectFile& file) {
    const auto* elf = llvm::dyn_cast<llvm::object::ELF64LEObjectFile>(&file);
    if (!elf || !image_.linked) return;
    const auto segments = checked(elf->getELFFile().program_headers());
    for (const auto& segment : segments) {
      if (segment.p_type != llvm::ELF::PT_LOAD) continue;
      add_bytes("", segment.p_vaddr,
                llvm::toStringRef(checked(elf->getELFFile().getSegmentContents(segment))),
                (segment.p_flags & llvm::ELF::PF_X) != 0);
    }
  }

  void tidy_sections() {
    std::ranges::stable_sort(image_.sections, {}, &Section::address);
    uint64_t end = 0;
    std::erase_if(image_.sections, [&](const Section& section) {
      if (section.address < end) return true;
      end = section.range().end;
      return false;
    });
  }

  std::vector<std::string_view> link() {
    size_t undefined = 0;
    for (const PlacedObject& object : objects_) {
      add_symbols(object, *object.file, image_);
      for (const auto& symbol : object.file->symbols())
        undefined += !placed_address(object, symbol);
    }
    ExternalAddresses externals(next_address_, undefined);
    for (const PlacedObject& object : objects_) relocate(object, externals, image_);
    std::ranges::sort(image_.relocations, {}, &Relocation::address);
    std::vector<std::string_view> names;
    for (const Symbol& symbol : externals.symbols()) {
      image_.symbols.push_back(symbol);
      names.push_back(symbol.name);
    }
    return names;
  }

  void read_linked(PlacedObject& object) {
    const ObjectFile& file = *object.file;
    image_.build_id = build_id_of(file);
    add_symbols(object, file, image_);
    add_linked_details(file, image_);
    if (!file.isELF() || has_dwarf(file)) return;
    if (const ObjectFile* debug = open_separate_debug_file(file, path_, debug_folders_, open_)) {
      if (file.symbols().empty()) add_symbols(object, *debug, image_);
      object.file = debug;
    }
  }

  // Leaves one function for each piece of code, under its first name.
  void tidy_functions() {
    std::ranges::stable_sort(image_.functions, {}, [](const Function& function) {
      return std::tuple(function.range.begin, function.range.size() == 0,
                        is_generated_label(function.symbol));
    });
    std::vector<Function> kept;
    for (Function function : image_.functions) {
      const Section* section = image_.section_at(function.range.begin);
      if (!section || !section->executable || section->name.starts_with(".plt")) continue;
      if (!kept.empty() && (function.range.begin < kept.back().range.end ||
                            function.range.begin == kept.back().range.begin)) {
        continue;
      }
      function.range.end =
          std::clamp(function.range.end, function.range.begin, section->range().end);
      if (function.symbol.empty()) function.symbol = image_.symbol_at(function.range.begin);
      kept.push_back(function);
    }
    image_.functions = std::move(kept);
  }

  const Buffer& contents_;
  const std::string& path_;
  std::span<const std::string> debug_folders_;
  std::optional<Isa> wanted_isa_;
  std::string slice_;
  std::vector<std::string> other_slices_;
  OpenObjects open_;
  std::vector<PlacedObject> objects_;
  Image image_;
  uint64_t next_address_ = 0;
};

}  // namespace

bool is_object_file(std::string_view contents) {
  using llvm::file_magic;
  const file_magic magic = llvm::identify_magic(contents);
  if (magic == file_magic::coff_object) {
    // LLVM goes by two bytes, which text and raw code can start with too.
    return contents.starts_with("\x64\x86") || contents.starts_with("\x64\xaa") ||
           contents.starts_with("\x41\xa6") || contents.substr(2).starts_with("\xff\xff");
  }
  return contents.starts_with("\177ELF") || magic == file_magic::archive ||
         magic == file_magic::pecoff_executable ||
         (magic >= file_magic::macho_object && magic <= file_magic::macho_file_set);
}

LoadedObject load_object(const Buffer& contents, const std::string& path, std::optional<Isa> isa,
                         std::span<const std::string> debug_folders) {
  LoadedObject loaded;
  try {
    const auto fatal = catch_fatal_errors(
        [&] { loaded = ObjectLoader(contents, path, isa, debug_folders).load(); });
    if (fatal) fail("{}", *fatal);
  } catch (const Error& error) {
    fail("{}: cannot read this object file: {}", path, error.what());
  }
  return loaded;
}

}  // namespace portent
