#include "backend/widen.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/assembler.h"
#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "backend/widen_spelling.h"

namespace portent {
namespace {

std::optional<Instruction> assemble_one_instruction(Isa isa, std::string_view text) {
  const Assembly assembly = assemble({&text, 1}, {isa, Syntax::Intel});
  if (assembly.failure || !assembly.faults.empty() || assembly.pieces.empty()) return std::nullopt;
  return decode(isa, assembly.image.bytes(assembly.pieces.front().range), 0);
}

class StandInCache {
 public:
  const Instruction* find(const Form& like, const Work& work) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = by_work_.try_emplace({like.id, work}, nullptr);
    if (!is_new) return entry->second;
    const auto spell = like.isa == Isa::X86 ? spell_x86_work : spell_aarch64_work;
    for (const std::string& text : spell(like, work)) {
      const auto [spelled, is_new_text] = by_text_.try_emplace({like.isa, text});
      if (is_new_text) spelled->second = assemble_one_instruction(like.isa, text);
      if (spelled->second) return entry->second = &*spelled->second;
    }
    return nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<uint32_t, Work>, const Instruction*> by_work_;
  std::map<std::pair<Isa, std::string>, std::optional<Instruction>> by_text_;
};

bool dirties_upper_halves(const Instruction& instruction) {
  // Legacy SSE cannot name the other sixteen registers.
  return std::ranges::any_of(instruction.writes, [](const Write& write) {
    return write.reg.file() == RegisterFile::Vector && write.bits > 128 && write.reg.number() < 16;
  });
}

}  // namespace

const Instruction* stand_in(const Form& like, const Work& work) {
  static StandInCache cache;
  return cache.find(like, work);
}

int addend_position(const Form& form) {
  if (form.isa == Isa::X86) {
    if (form.mnemonic.find("132") != std::string::npos) return 1;
    return form.mnemonic.find("213") != std::string::npos ? 2 : 0;
  }
  const std::string_view name = form.mnemonic;
  const bool adds_last = name.find("madd") != name.npos || name.find("msub") != name.npos ||
                         (name.ends_with("mad") && name != "ftmad") || name.ends_with("msb");
  return adds_last ? 2 : 0;
}

std::optional<Register> third_input_of(const Instruction& instruction) {
  InlineVector<Register, 10> inputs;
  bool merges = false;
  for (const Read& read : instruction.reads) {
    const bool is_kept = read.role == ReadRole::Merge && instruction.has(Trait::Masked);
    if (read.reg.file() != RegisterFile::Vector || (read.role != ReadRole::Data && !is_kept))
      continue;
    inputs.push_back(read.reg);
    merges |= is_kept;
  }
  if (inputs.size() + instruction.loads() != 3) return std::nullopt;
  const Form& form = *instruction.form;
  size_t third = inputs.size() - 1;
  if (form.operation == Operation::MultiplyAdd) {
    third = addend_position(form);
  } else if (fits_any(form.mnemonic, "vpermt2*")) {
    third = 1;
  } else if (merges || fits_any(form.mnemonic, "vpermi2* vpternlog? vpmadd52* vpdp*")) {
    third = 0;
  } else if (fits_any(form.mnemonic, "vpsh?dv?")) {
    third = 2;
  }
  return third < inputs.size() ? inputs[third] : Register();
}

bool is_only_passed_through(const Instruction& instruction, size_t read) {
  const Form& form = *instruction.form;
  const Read& input = instruction.reads[read];
  // Compilers load a half-precision scalar into the low lane of whichever register is at hand.
  if (form.mnemonic == "vpinsrw" && instruction.immediate == 0)
    return input.reg.file() == RegisterFile::Vector && input.reg != instruction.writes[0].reg;
  if (form.isa != Isa::X86 || form.packed || instruction.has(Trait::Masked)) return false;
  if (input.role == ReadRole::Merge) return true;
  if (input.role != ReadRole::Data) return false;
  const auto sources = std::ranges::count(instruction.reads, ReadRole::Data, &Read::role);
  const bool is_unary = form.operation == Operation::Convert ||
                        form.operation == Operation::SquareRoot ||
                        (form.operation == Operation::Move && !instruction.memory);
  const bool keeps_bits =
      input.reg.file() == RegisterFile::Vector ? is_unary : fits_any(form.mnemonic, "bsf bsr");
  return keeps_bits && read == 0 && sources + instruction.loads() == 2;
}

// Arm's cores do not take `eor` of a register with itself for a zero.
std::string_view how_to_clear_register(Isa isa) {
  return isa == Isa::X86 ? "by xoring it with itself" : "with `movi v0.2d, #0` or the like";
}

bool is_matrix_extension(const Form& form) {
  return std::ranges::any_of(form.extensions,
                             [](std::string_view name) { return name.starts_with("sme"); });
}

bool adds_neighbouring_lanes(const Form& form) {
  return form.isa == Isa::X86 && fits_any(form.mnemonic, "*hadd* *hsub*");
}

bool carries_only_upwards(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (form.register_bits > 64 || form.floating_point) return false;
  if (instruction.linear) return true;
  if (form.mnemonic == "imul") return form.operands.size() > 1;
  return !instruction.has(Trait::Shifted) &&
         fits_any(form.mnemonic, form.isa == Isa::X86
                                     ? "mov movzx movsx lea add sub inc dec neg and andn or xor not"
                                     : "mov add sub neg mul madd msub and bic orr orn eor eon mvn");
}

int narrowest_lane_bits(const Form& form) {
  return form.isa == Isa::X86 && form.operation == Operation::Multiply ? 16 : 8;
}

size_t divisor_read(const Instruction& instruction) {
  const bool is_reversed = instruction.form->mnemonic.ends_with("divr");
  size_t divisor = 0;
  for (size_t i = 0; i < instruction.reads.size(); ++i) {
    const Read& read = instruction.reads[i];
    if (read.implicit || read.role == ReadRole::Mask) continue;
    divisor = i;
    if (is_reversed) break;
  }
  return divisor;
}

bool is_scalable(const Form& form) { return form.encoding == Encoding::Sve && form.packed; }

int scalable_factor(const Form& form, int scalable_vector_bits) {
  return is_scalable(form) ? std::max(scalable_vector_bits / 128, 1) : 1;
}

std::vector<int> find_sse_avx_mix(std::span<const Instruction> code) {
  std::vector<int> mixed;
  int dirtied_by = -1;
  for (size_t step = 0; step < 2 * code.size(); ++step) {
    const int i = static_cast<int>(step % code.size());
    const Form& form = *code[i].form;
    if (form.mnemonic.starts_with("vzero") || code[i].is_call()) {
      dirtied_by = -1;
    } else if (form.encoding == Encoding::LegacySse && dirtied_by >= 0) {
      mixed.insert(mixed.end(), {dirtied_by, i});
    } else if (dirties_upper_halves(code[i])) {
      dirtied_by = i;
    }
  }
  std::ranges::sort(mixed);
  mixed.erase(std::unique(mixed.begin(), mixed.end()), mixed.end());
  return mixed;
}

bool changes_type(const Form& form) {
  return form.operation == Operation::Convert &&
         !fits_any(form.mnemonic, "*round* vrndscale* frint*");
}

bool shifts_lanes_left(const Form& form) {
  return form.packed && fits_any(form.mnemonic, "psll? vpsll? shl lsl");
}

bool rounds_in_fixed_direction(const Instruction& instruction) {
  constexpr int kByControlRegister = 4;
  return fits_any(instruction.form->mnemonic, "*rounds? vrndscales?") &&
         (instruction.immediate.value_or(0) & kByControlRegister) == 0;
}

}  // namespace portent
