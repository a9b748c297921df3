#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backend/name_pattern.h"
#include "backend/widen_spelling.h"

namespace portent {
namespace {

// Mnemonics. "" is none.
struct Aarch64Plainest {
  Operation operation;
  std::string_view floating_point;
  std::string_view packed_integer;
  std::string_view scalar_integer;
};

// A maximum costs what a packed comparison or selection does, and an addition what logic does.
constexpr Aarch64Plainest kAarch64Plainest[] = {
    {Operation::Add, "fadd", "add", "add"},      {Operation::Multiply, "fmul", "mul", "mul"},
    {Operation::MultiplyAdd, "fmla", "mla", ""}, {Operation::Divide, "fdiv", "sdiv", ""},
    {Operation::SquareRoot, "fsqrt", "", ""},    {Operation::Logic, "fabs", "add", "and"},
    {Operation::Shift, "", "sqshl", "lsr"},      {Operation::Compare, "fmax", "add", ""},
    {Operation::Select, "fmax", "add", ""},      {Operation::Convert, "scvtf", "zip1", ""},
    {Operation::Shuffle, "zip1", "zip1", ""},
};

// Neon's registers hold this much; anything wider is SVE.
constexpr int kNeonBits = 128;

std::string aarch64_sample_register(const Work& work, int number) {
  const int element = std::clamp(work.element_bits, work.floating_point ? 16 : 8, 64);
  const char letter = "bhsd"[std::countr_zero(static_cast<unsigned>(element / 8))];
  if (work.vector_bits > kNeonBits) return fmt::format("z{}.{}", number, letter);
  if (work.vector_bits > 0) return fmt::format("v{}.{}{}", number, kNeonBits / element, letter);
  return fmt::format("{}{}", work.floating_point ? letter : element == 64 ? 'x' : 'w', number);
}

std::string spell_aarch64_move(const Work& work) {
  const bool scalable = work.vector_bits > kNeonBits;
  if (work.access == WorkAccess::None) {
    if (scalable) return "mov z1.d, z2.d";
    return work.vector_bits > 0 || work.floating_point ? "mov v1.16b, v2.16b" : "mov x1, x2";
  }
  const bool loads = work.access == WorkAccess::Load;
  if (scalable) return loads ? "ld1d z1.d, p0/z, [x0]" : "st1d z1.d, p0, [x0]";
  return fmt::format("{} {}, [x0]", loads ? "ldr" : "str",
                     work.vector_bits > 0 ? "q1" : aarch64_sample_register(work, 1));
}

std::string spell_interleaving(int vectors, const Work& work) {
  const bool loads = work.access == WorkAccess::Load;
  const std::string first = aarch64_sample_register(work, 1);
  const std::string list =
      fmt::format("{{{} - {}}}", first, aarch64_sample_register(work, vectors));
  if (work.vector_bits <= kNeonBits)
    return fmt::format("{}{} {}, [x0]", loads ? "ld" : "st", vectors, list);
  return fmt::format("{}{}{} {}, {}, [x0]", loads ? "ld" : "st", vectors,
                     first.back() == 's' ? 'w' : first.back(), list, loads ? "p0/z" : "p0");
}

void add_aarch64_spellings(std::string_view name, const Work& work,
                           std::vector<std::string>& texts) {
  const auto reg = [&](int number) { return aarch64_sample_register(work, number); };
  const bool scalable = work.vector_bits > kNeonBits;
  if (work.operation == Operation::MultiplyAdd && work.vector_bits == 0) {
    texts.push_back(fmt::format("{}madd {}, {}, {}, {}", work.floating_point ? "f" : "", reg(1),
                                reg(2), reg(3), reg(4)));
    return;
  }
  // Most of SVE's arithmetic is predicated, and overwrites its first source.
  if (scalable) {
    texts.push_back(fmt::format("{} {}, p0/m, {}, {}", name, reg(1), reg(1), reg(3)));
    texts.push_back(fmt::format("{} {}, p0/m, {}", name, reg(1), reg(3)));
  }
  texts.push_back(fmt::format("{} {}, {}, {}", name, reg(1), reg(2), reg(3)));
  if (!scalable) texts.push_back(fmt::format("{} {}, {}", name, reg(1), reg(3)));
}

}  // namespace

int interleaved_vectors(const Form& form) {
  const bool interleaves = fits_any(form.opcode_name, "??2Twov* ??3Threev* ??4Fourv*");
  return interleaves ? form.opcode_name[2] - '0' : 0;
}

bool is_exclusive_store(const Form& form) {
  return form.isa == Isa::AArch64 && fits_any(form.mnemonic, "stxr* stlxr* stxp stlxp");
}

bool may_lose_race(const Form& form) {
  return is_exclusive_store(form) || fits_any(form.mnemonic, "cmpxchg* cas*");
}

bool masks_by_counter(const Form& form) {
  return fits_any(form.mnemonic, "whilel? whileg? whileh?");
}

std::vector<std::string> spell_aarch64_work(const Form& like, const Work& work) {
  if (work.operation == Operation::Move) return {spell_aarch64_move(work)};
  if (work.operation == Operation::Shuffle && work.access != WorkAccess::None &&
      interleaved_vectors(like) > 0) {
    return {spell_interleaving(interleaved_vectors(like), work)};
  }
  if (work.access != WorkAccess::None) return {};
  // SVE looks up in one register, or with SVE2 in two.
  if (work.vector_bits > kNeonBits && fits_any(like.opcode_name, "TB?v*Three TB?v*Four")) return {};
  std::vector<std::string> texts;
  const auto* plainest =
      std::ranges::find(kAarch64Plainest, work.operation, &Aarch64Plainest::operation);
  if (plainest == std::end(kAarch64Plainest)) {
    if (work.operation == like.operation) add_aarch64_spellings(like.mnemonic, work, texts);
    return texts;
  }
  const std::string_view name = work.floating_point    ? plainest->floating_point
                                : work.vector_bits > 0 ? plainest->packed_integer
                                                       : plainest->scalar_integer;
  if (name.empty()) return texts;
  add_aarch64_spellings(name, work, texts);
  // SVE has what Neon lacks, such as a product of 64-bit lanes, even where it is no wider.
  if (is_scalable(like) && work.vector_bits == kNeonBits) {
    Work wider = work;
    wider.vector_bits *= 2;
    add_aarch64_spellings(name, wider, texts);
  }
  return texts;
}

}  // namespace portent
