#include "measure/calibration/x86_forms.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <set>

#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "measure/machine_code.h"

namespace portent {
namespace {

using Opcodes = std::bitset<256>;

// What follows the opcode, before the register field is filled in: rbx, [rsi], and [rsi + rdi]
// with a vector index where the form wants one.
const Bytes kOperandBytes[] = {{0xc3}, {0x06}, {0x04, 0x3e}};
// The second source of VEX and EVEX, inverted: register 2, then none.
constexpr int kSecondSources[] = {0xd, 0xf};
constexpr uint8_t kLock = 0xf0;
// Register 1 comes first, so that most forms get it.
constexpr int kRegisterFields[] = {1, 0, 2, 3, 4, 5, 6, 7};

// Walks the opcode maps, and keeps the first encoding that gives each form.
class FormCollector {
 public:
  // Tries only `opcodes`, and returns those of them that are instructions.
  Opcodes add_map(const Bytes& prefix, bool legacy, const Opcodes& opcodes = Opcodes().set()) {
    Opcodes valid;
    Bytes lead = prefix;
    lead.push_back(0);
    for (int opcode = 0; opcode < 256; ++opcode) {
      if (!opcodes[opcode]) continue;
      lead.back() = opcode;
      for (const Bytes& operand : kOperandBytes) {
        for (const int field : kRegisterFields) {
          if (add(lead, operand, field)) valid.set(opcode);
          if (!legacy && !extends_vector_opcode(opcode)) break;
        }
      }
      // x87 and system instructions take their whole second byte as part of the opcode.
      const bool has_second_byte = opcode == 0x01 || opcode == 0xae || (opcode & 0xf8) == 0xd8;
      for (int second = 0xc0; legacy && has_second_byte && second < 0x100; ++second) {
        add(lead, {static_cast<uint8_t>(second)}, 0);
      }
    }
    return valid;
  }

  std::vector<Instruction> take() { return std::move(forms_); }

 private:
  static bool extends_vector_opcode(int opcode) {
    return (opcode >= 0x71 && opcode <= 0x73) || opcode == 0xae || opcode == 0xf3;
  }

  bool add(const Bytes& lead, const Bytes& operand, int register_field) {
    // Whatever follows is an immediate, and 3 suits shifts, shuffles and comparisons alike.
    std::array<uint8_t, 24> bytes;
    bytes.fill(3);
    const auto immediate =
        std::ranges::copy(operand, std::ranges::copy(lead, bytes.begin()).out).out;
    // A large one beside an address takes a second entry of Intel's uop cache.
    if (operand.front() < 0xc0) std::fill(immediate + 1, bytes.end(), 0);
    bytes[lead.size()] |= register_field << 3;
    const std::optional<Instruction> instruction = decode(Isa::X86, bytes, 0);
    // A shorter instruction, or one behind a prefix that the opcode turned out to be, is met again.
    if (!instruction || instruction->length < lead.size() || instruction->has(Trait::Repeated) ||
        (instruction->has(Trait::Locked) && lead.back() == kLock)) {
      return false;
    }
    if (seen_.insert(instruction->form->id).second) forms_.push_back(*instruction);
    return true;
  }

  std::set<uint32_t> seen_;
  std::vector<Instruction> forms_;
};

void add_legacy_maps(FormCollector& collector) {
  for (const Bytes& prefix : {Bytes{}, {0x66}, {0xf2}, {0xf3}, {0x66, 0xf2}, {0x66, 0xf3}}) {
    for (const Bytes& wide : {Bytes{}, {0x48}}) {
      // From the longest escape, so that no form is first met as an operand of a shorter one.
      for (const Bytes& escape : {Bytes{0x0f, 0x3a}, {0x0f, 0x38}, {0x0f}, {}}) {
        Bytes lead = prefix;
        for (const Bytes* part : {&wide, &escape})
          lead.insert(lead.end(), part->begin(), part->end());
        collector.add_map(lead, true);
      }
    }
  }
}

void add_vector_maps(FormCollector& collector, int map, int wide_source_prefix) {
  const auto byte = [](int value) { return static_cast<uint8_t>(value); };
  for (const int length : {0, 1}) {
    if (map <= 3) {
      collector.add_map({0xc4, byte(0xe0 | map), byte(wide_source_prefix | length << 2)}, false);
    }
  }
  for (const int length : {0, 1, 2}) {
    const auto evex = [&](int options) {
      return Bytes{0x62, byte(0xf0 | map), byte(wide_source_prefix | 0x04),
                   byte(options | length << 5 | 0x08)};
    };
    // Gathers and scatters exist only with a mask.
    const Opcodes plain = collector.add_map(evex(0x00), false);
    const Opcodes valid =
        plain | collector.add_map(evex(0x01), false, map == 2 ? ~Opcodes() : plain);
    // k1 with zeroing; then all three with a broadcast or a rounding mode.
    for (const int options : {0x81, 0x10, 0x11, 0x91})
      collector.add_map(evex(options), false, valid);
  }
}

void add_locked_forms(std::vector<Instruction>& forms) {
  constexpr std::string_view kLockable =
      "add adc sub sbb and or xor inc dec neg not bts btr btc xadd cmpxchg*";
  for (const Instruction& one : std::vector(forms)) {
    if (!one.stores() || !fits_any(one.form->mnemonic, kLockable)) continue;
    Bytes bytes = {kLock};
    std::ranges::copy(one.bytes(), std::back_inserter(bytes));
    if (const auto locked = decode(Isa::X86, bytes, 0)) forms.push_back(*locked);
  }
}

}  // namespace

std::vector<Instruction> sample_x86_forms() {
  FormCollector vectors;
  for (const int source : kSecondSources) {
    for (const int map : {1, 2, 3, 5, 6}) {
      for (int variant = 0; variant < 8; ++variant) {
        add_vector_maps(vectors, map, (variant & 4) << 5 | source << 3 | (variant & 3));
      }
    }
  }
  FormCollector legacy;
  add_legacy_maps(legacy);

  std::vector<Instruction> forms = legacy.take();
  std::erase_if(forms, [](const Instruction& one) {
    return one.form->encoding == Encoding::Vex || one.form->encoding == Encoding::Evex;
  });
  add_locked_forms(forms);
  // Zen eliminates the lea of a base alone, as it does a move.
  std::erase_if(forms, [](const Instruction& one) {
    return fits_any(one.form->opcode_name, "LEA64r LEA64_32r");
  });
  for (const char* address : {"rsi + rdi", "rsi + 4*rdi", "rsi + rdi + 8", "rsi + 4*rdi + 8"}) {
    const Bytes leas = assemble_intel(fmt::format("lea ecx, [{0}]; lea rcx, [{0}]", address));
    std::ranges::copy(decode_all(Isa::X86, leas), std::back_inserter(forms));
  }
  for (const Instruction& one : vectors.take()) forms.push_back(one);
  return forms;
}

}  // namespace portent
