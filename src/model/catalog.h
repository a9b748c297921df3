#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/core.h"

namespace portent {

// Cores are loaded on first use and live as long as the program.

// Takes LLVM's names and the model files' aliases in any case, and "native" for the host. Throws
// UsageError for an unknown name. `isa` settles a name that both ISAs have, such as "generic".
const Core& find_core(std::string_view name, Isa isa = Isa::X86);

// The core in the text of a user's model file. Throws Error with `path` and the line.
const Core& load_core(std::string_view text, std::string_view path);

// The same from the file. If one of `others` has its name, it goes by its path.
const Core& load_core_file(const std::string& path, std::span<const Core* const> others);

// LLVM's table alone goes by "llvm:NAME" if its core's model is among `others`.
const Core* named_apart(const Core* core, std::span<const Core* const> others);

// The cores that have a model file, by ISA, vendor and age.
std::vector<const Core*> modelled_cores();

// The other cores that LLVM knows.
std::vector<std::string> llvm_only_core_names(Isa isa);

// The core that portent runs on, if it is of that ISA and LLVM recognises it.
const Core* host_core(Isa isa);

// The host if it runs this ISA; otherwise Sapphire Rapids or Neoverse V2.
const Core& default_core(Isa isa);

}  // namespace portent
