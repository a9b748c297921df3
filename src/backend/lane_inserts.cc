#include "backend/lane_inserts.h"

#include <algorithm>

#include "backend/name_pattern.h"

namespace portent {
namespace {

// A bit for each of a vector's 16 bytes.
using ByteSet = uint32_t;
constexpr ByteSet kWholeVector = 0xffff;
constexpr ByteSet kLowHalf = 0xff;
// So that a long run of insertions takes linear time.
constexpr size_t kLongestSearch = 128;

ByteSet lane_at(uint64_t offset, int bytes) {
  return ((ByteSet{1} << bytes) - 1) << (offset % 16 / bytes * bytes);
}

ByteSet bytes_inserted_on_x86(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (instruction.loads() && fits_any(form.mnemonic, "*movlp?")) return lane_at(0, 8);
  if (instruction.loads() && fits_any(form.mnemonic, "*movhp?")) return lane_at(8, 8);
  if (!instruction.immediate || form.encoding == Encoding::Mmx) return 0;
  const auto selector = static_cast<uint64_t>(*instruction.immediate);
  if (fits_any(form.mnemonic, "*insertps")) return lane_at((selector >> 4) * 4, 4);
  if (!fits_any(form.mnemonic, "*pinsr?")) return 0;
  const int bytes = 1 << std::string_view("bwdq").find(form.mnemonic.back());
  return lane_at(selector * bytes, bytes);
}

ByteSet bytes_inserted_on_aarch64(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (!fits_any(form.mnemonic, "ld1 ins") || !fits_any(form.operands.front(), "v.?.lane")) return 0;
  const int bytes = 1 << std::string_view("bhsd").find(form.operands.front()[2]);
  const auto& encoded = instruction.encoded;
  // The lane's offset is in bits 20 to 17 of an insertion, and 30 and 12 to 10 of a load.
  return lane_at(
      form.mnemonic == "ins" ? encoded[2] >> 1 : (encoded[3] >> 6 & 1) << 3 | (encoded[1] >> 2 & 7),
      bytes);
}

ByteSet bytes_inserted(const Instruction& instruction) {
  return instruction.isa() == Isa::X86 ? bytes_inserted_on_x86(instruction)
                                       : bytes_inserted_on_aarch64(instruction);
}

// An insertion names the vector that it keeps before any other.
template <typename Uses>
auto first_vector(const Uses& uses) {
  return std::ranges::find(uses, RegisterFile::Vector,
                           [](const auto& use) { return use.reg.file(); });
}

}  // namespace

std::optional<size_t> overwritten_vector_read(std::span<const Instruction> code, size_t first) {
  ByteSet replaced = bytes_inserted(code[first]);
  if (replaced == 0) return std::nullopt;
  const size_t kept = first_vector(code[first].reads) - code[first].reads.begin();
  Register vector = first_vector(code[first].writes)->reg;
  // The upper half may stay as it was for readers of 64 bits, until something replaces it.
  bool is_read = false;
  for (size_t step = 1; step < code.size(); ++step) {
    if (step == kLongestSearch) return std::nullopt;
    const Instruction& next = code[(first + step) % code.size()];
    const auto reads = std::ranges::count(next.reads, vector, &Read::reg);
    const ByteSet inserted = reads == 1 ? bytes_inserted(next) : 0;
    if (inserted != 0 && first_vector(next.reads)->reg == vector) {
      replaced |= inserted;
      vector = first_vector(next.writes)->reg;
      if (replaced == kWholeVector) return kept;
      continue;
    }
    for (const Read& read : next.reads) {
      if (read.reg != vector) continue;
      if (read.bits > 64 || (replaced & kLowHalf) != kLowHalf) return std::nullopt;
      is_read = true;
    }
    if (std::ranges::count(next.writes, vector, &Write::reg) > 0) break;
  }
  return is_read ? std::optional(kept) : std::nullopt;
}

}  // namespace portent
