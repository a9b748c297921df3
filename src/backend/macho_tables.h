#pragma once

#include <cstdint>

#include "llvm/Object/MachO.h"

#include "isa/image.h"

// What Mach-O's load commands say about the sections.
namespace portent {

void add_macho_function_starts(const llvm::object::MachOObjectFile& file, Image& image);

// Names the stubs and slots that lead to other modules.
void add_macho_imports(const llvm::object::MachOObjectFile& file, Image& image);

// Jump tables and the like. The code was placed `shift` bytes past the file's own addresses.
void add_macho_data_in_code(const llvm::object::MachOObjectFile& file, uint64_t shift,
                            Image& image);

// A linked file keeps the way to the next pointer in the upper bits of each, for the loader. This
// leaves plain addresses in copies of the sections.
void resolve_chained_pointers(const llvm::object::MachOObjectFile& file, Image& image);

}  // namespace portent
