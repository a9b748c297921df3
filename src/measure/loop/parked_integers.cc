#include "measure/loop/parked_integers.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <optional>

#include "backend/decoder.h"
#include "backend/host_features.h"
#include "backend/name_pattern.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

uint64_t home_of(Register vector) {
  return memory_map::kParkedIntegers + sizeof(uint64_t) * vector.number();
}

struct Crossing {
  Register vector;
  Register general;
  bool fetches = false;
};

std::optional<Crossing> as_crossing(const Instruction& move) {
  if (move.memory || move.reads.size() != 1 || move.writes.size() != 1 ||
      !fits_any(move.form->mnemonic, "movd movq vmovd vmovq"))
    return std::nullopt;
  const Register from = move.reads[0].reg;
  const Register to = move.writes[0].reg;
  if (from.file() == RegisterFile::Vector && to.file() == RegisterFile::General)
    return Crossing{from, to, true};
  if (from.file() == RegisterFile::General && to.file() == RegisterFile::Vector)
    return Crossing{to, from, false};
  return std::nullopt;
}

// Those that the code fetches an integer from, and uses for nothing else.
std::bitset<Register::kCount> find_parking_places(std::span<const Instruction> code) {
  std::bitset<Register::kCount> fetched;
  std::bitset<Register::kCount> used_otherwise;
  for (const Instruction& instruction : code) {
    if (const std::optional<Crossing> crossing = as_crossing(instruction)) {
      if (crossing->fetches) fetched.set(crossing->vector.id());
      continue;
    }
    for (const Read& read : instruction.reads) used_otherwise.set(read.reg.id());
    for (const Write& write : instruction.writes) used_otherwise.set(write.reg.id());
  }
  return fetched & ~used_otherwise;
}

void describe_as_access(Instruction& move, const Crossing& crossing) {
  const std::string general =
      register_name(Isa::X86, crossing.general, move.form->mnemonic.ends_with('q') ? 64 : 32);
  const std::string text =
      fmt::format(fmt::runtime(crossing.fetches ? "mov {0}, [{1}]" : "mov [{1}], {0}"), general,
                  home_of(crossing.vector));
  Instruction access = decode_all(Isa::X86, assemble_intel(text), move.address).front();
  access.length = move.length;
  access.encoded = move.encoded;
  access.marker_bytes_before = move.marker_bytes_before;
  move = access;
}

}  // namespace

std::vector<Register> give_homes_to_parked_integers(std::span<Instruction> code) {
  const std::bitset<Register::kCount> places = find_parking_places(code);
  std::vector<Register> vectors;
  for (Instruction& instruction : code) {
    const std::optional<Crossing> crossing = as_crossing(instruction);
    if (!crossing || !places[crossing->vector.id()]) continue;
    describe_as_access(instruction, *crossing);
    if (std::ranges::count(vectors, crossing->vector) == 0) vectors.push_back(crossing->vector);
  }
  return vectors;
}

void load_parked_integers(MachineCode& code, std::span<const Register> vectors) {
  for (const Register vector : vectors) {
    code.append(fmt::format("{}movq {}, qword ptr [{}]", host_has_feature("avx") ? "v" : "",
                            register_name(Isa::X86, vector, 128), home_of(vector)));
  }
}

}  // namespace portent
