#include "backend/compiler_flags.h"

#include <charconv>

#include "backend/cpu_names.h"
#include "backend/name_pattern.h"
#include "base/text.h"

namespace portent {
namespace {

int optimization_level(std::string_view flag) {
  if (flag == "-O0") return 0;
  if (fits_any(flag, "-O -O1 -Og")) return 1;
  return fits_any(flag, "-O2 -Os -Oz") ? 2 : 3;
}

bool read_number(std::string_view text, uint16_t& number) {
  return std::from_chars(text.begin(), text.end(), number).ec == std::errc();
}

// "GNU C17 12.2.0 -O2" or "Debian clang version 14.0.6".
std::optional<Compiler> identify_compiler(std::string_view producer) {
  // It calls itself "clang LLVM (rustc version 1.95.0".
  if (producer.find("rustc") != producer.npos) return {};
  const bool is_clang = producer.find("clang") != producer.npos;
  if (!is_clang && (!producer.starts_with("GNU ") || producer.starts_with("GNU AS"))) return {};
  for (const std::string_view word : split(producer, " ")) {
    const auto parts = split(word, ".");
    uint16_t major = 0;
    uint16_t minor = 0;
    if (parts.size() >= 2 && read_number(parts[0], major) && read_number(parts[1], minor))
      return Compiler{is_clang, 100 * major + minor};
  }
  return {};
}

// The first releases that know each name, from the compilers' release notes. Older names come
// later.
std::string_view nearest_known_cpu(const Compiler& compiler, std::string_view cpu) {
  struct Name {
    std::string_view cpu;
    int gcc;
    int clang;
    std::string_view older;
  };
  constexpr Name kNames[] = {{"diamondrapids", 1501, 2000, "graniterapids"},
                             {"graniterapids-d", 1401, 1700, "graniterapids"},
                             {"graniterapids", 1301, 1600, "sapphirerapids"},
                             {"pantherlake", 1401, 1800, "alderlake"},
                             {"lunarlake", 1401, 1800, "alderlake"},
                             {"arrowlake-s", 1401, 1800, "alderlake"},
                             {"arrowlake", 1401, 1800, "alderlake"},
                             {"meteorlake", 1301, 1600, "alderlake"},
                             {"clearwaterforest", 1401, 1800, "sierraforest"},
                             {"sierraforest", 1301, 1600, "alderlake"},
                             {"grandridge", 1301, 1600, "alderlake"},
                             {"znver5", 1401, 1900, "znver4"},
                             {"znver4", 1203, 1600, "x86-64-v4"},
                             {"x86-64-v4", 1101, 1200, "skylake-avx512"},
                             {"znver3", 1003, 1200, "znver2"},
                             {"sapphirerapids", 1101, 1200, "icelake-server"},
                             {"alderlake", 1101, 1200, "skylake"},
                             {"neoverse-v2", 1203, 1600, "neoverse-n2"},
                             {"neoverse-n2", 1003, 1200, "neoverse-n1"},
                             {"neoverse-v1", 1003, 1200, "neoverse-n1"}};
  for (const Name& name : kNames) {
    if (name.cpu == cpu && compiler.version < (compiler.is_clang ? name.clang : name.gcc))
      cpu = name.older;
  }
  return cpu;
}

}  // namespace

CompilerFlags read_compiler_flags(std::string_view producer) {
  const bool is_known = producer.starts_with("GNU ") || producer.find("clang") != producer.npos;
  const std::optional<Compiler> compiler = identify_compiler(producer);
  if (!is_known || producer.find(" -") == producer.npos) return {.compiler = compiler};
  CompilerFlags flags{.optimization = 0, .generic_target = true, .compiler = compiler};
  for (const std::string_view flag : split(producer, " ")) {
    if (flag.starts_with("-O")) flags.optimization = optimization_level(flag);
    if (fits_any(flag, "-Ofast -ffast-math -fassociative-math -funsafe-math-optimizations")) {
      flags.reassociates = true;
    }
    if (fits_any(flag, "-march=* -mcpu=* -mavx*") &&
        !fits_any(flag, "-march=x86-64 -march=x86-64-v2 -march=armv8-a -mcpu=generic")) {
      flags.generic_target = false;
    }
  }
  return flags;
}

std::string target_flag(const CompilerFlags& flags, Isa isa, std::string_view cpu) {
  const std::string_view known = flags.compiler ? nearest_known_cpu(*flags.compiler, cpu) : cpu;
  return (isa == Isa::X86 ? "-march=" : "-mcpu=") +
         std::string(llvm_host_cpu(isa) == cpu ? "native" : known);
}

std::string vector_flags(const CompilerFlags& flags, Isa isa, std::string_view cpu,
                         int vector_bits) {
  // GCC and Clang stop at 256 bits on most cores that have more.
  const bool must_ask = isa == Isa::X86 && vector_bits == 512;
  return target_flag(flags, isa, cpu) + (must_ask ? " -mprefer-vector-width=512" : "");
}

}  // namespace portent
