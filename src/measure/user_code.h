#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/program.h"
#include "isa/isa.h"
#include "measure/benchmark.h"

namespace portent {

// The bytes that a user asks to have run. These throw Error for code of another ISA, and for code
// that refers to symbols which it does not define.

// Instructions separated by `;` or line ends. Empty text gives no bytes.
Bytes runnable_assembly(std::string_view text, std::optional<Syntax> syntax = std::nullopt);
Bytes runnable_hex(std::string_view hex);
// The marked region of any input file, or else all its code. It warns as placement_warning() does.
Bytes runnable_file(const std::string& path, const LoadOptions& options, const Benchmark& benchmark,
                    std::vector<std::string>& warnings);

// What the command offers for putting NOPs after each copy.
enum class PaddedBy : uint8_t { Flags, Code };

// If the copies of runnable text would not all lie where its labels and directives say.
std::optional<std::string> placement_warning(std::string_view text, std::optional<Syntax> syntax,
                                             const Benchmark& benchmark, PaddedBy padded_by);

}  // namespace portent
