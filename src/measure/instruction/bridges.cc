#include "measure/instruction/bridges.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backend/decoder.h"
#include "backend/host_features.h"

namespace portent {
namespace {

using Basis = Bridge::Basis;
using Kind = Operand::Kind;

std::string x86_name(Register reg, int bits) { return register_name(Isa::X86, reg, bits); }

bool is_x87_operand(const Operand& operand) {
  return operand.is_register(RegisterFile::Other) && operand.bits == 80;
}

// On Zen 5 legacy SSE's move into a vector takes two cycles more, which would skew the halves.
std::string transfer(Register other, Register general, bool to_general) {
  const bool uses_vex = other.file() == RegisterFile::Vector && host_has_feature("avx");
  const char* mnemonic = other.file() == RegisterFile::Predicate ? "kmovw"
                         : uses_vex                              ? "vmovd"
                                                                 : "movd";
  const std::string far = x86_name(other, other.file() == RegisterFile::Vector ? 128 : 64);
  const std::string near = x86_name(general, 32);
  return fmt::format("{} {}, {}", mnemonic, to_general ? near : far, to_general ? far : near);
}

// Sets `input` to the constant, once `output` is ready. Logic would do that too, but on Intel its
// result reaches the floating-point units late. A divisor is the least of a divider's values, and a
// dividend or a radicand the greatest.
std::vector<std::string> clamp(const Subject& subject, const Operand& input, Register output) {
  const int element_bits = subject.form().element_bits;
  const std::string mnemonic = fmt::format("{}p{}", subject.is_divisor(input) ? "min" : "max",
                                           element_bits == 64   ? 'd'
                                           : element_bits == 16 ? 'h'
                                                                : 's');
  const std::string name = x86_name(input.reg, input.bits);
  const std::string constant = x86_name(kVectorConstant, input.bits);
  const std::string result = x86_name(output, input.bits);
  if (subject.uses_vex()) return {fmt::format("v{} {}, {}, {}", mnemonic, name, result, constant)};
  if (input.reg == output) return {fmt::format("{} {}, {}", mnemonic, name, constant)};
  return {fmt::format("movaps {}, {}", name, constant),
          fmt::format("{} {}, {}", mnemonic, name, result)};
}

// Logic on the subject's side of the vector units. Unlike a move, no renamer eliminates it.
std::string merge_into(const Subject& subject, Register to, Register from) {
  const char* mnemonic = subject.form().floating_point ? "orps" : "por";
  return fmt::format(fmt::runtime(subject.uses_vex() ? "v{0} {1}, {1}, {2}" : "{0} {1}, {2}"),
                     mnemonic, x86_name(to, 128), x86_name(from, 128));
}

// A plain load or store between a register and the subject's memory operand.
std::optional<std::string> plain_move(const Subject& subject, const Operand& reg, int memory_bits,
                                      bool load) {
  std::string mnemonic;
  int bits = memory_bits;
  if (reg.is_register(RegisterFile::General) && memory_bits <= 64) {
    mnemonic = "mov";
  } else if (reg.is_register(RegisterFile::Vector) && memory_bits >= 32 && memory_bits <= 512) {
    mnemonic = subject.uses_vex() ? "v" : "";
    mnemonic += memory_bits == 32 ? "movss" : memory_bits == 64 ? "movsd" : "movups";
    bits = std::max(memory_bits, 128);
  } else {
    return std::nullopt;
  }
  const std::string name = reg.bits == bits ? reg.name : x86_name(reg.reg, bits);
  // A renamer passes a value on only between addresses that are spelt alike.
  const std::string address = subject.address();
  return load ? fmt::format("{} {}, {}", mnemonic, name, address)
              : fmt::format("{} {}, {}", mnemonic, address, name);
}

// The condition that tests the first group of flags that the instruction writes.
const char* condition_for_flags(const Instruction& instruction) {
  constexpr const char* kConditions[] = {"b", "o", "e"};
  // These define only the zero flag, and may leave the others as they were.
  constexpr std::string_view kSetOnlyZero[] = {"bsf", "bsr", "cmpxchg8b", "cmpxchg16b"};
  if (std::ranges::count(kSetOnlyZero, instruction.form->mnemonic) > 0) return "e";
  for (const Write& write : instruction.writes) {
    if (write.reg.file() == RegisterFile::Flags && write.reg.number() < 3) {
      return kConditions[write.reg.number()];
    }
  }
  return nullptr;
}

}  // namespace

void Bridge::append(const Bridge& next) {
  code.insert(code.end(), next.code.begin(), next.code.end());
  cycles += next.cycles;
  basis = std::max(basis, next.basis);
}

double BridgeBuilder::chain_cycles(const std::string& statements,
                                   const std::vector<std::string>& init) {
  if (const auto known = known_chains_.find(statements); known != known_chains_.end()) {
    return known->second;
  }
  const double cycles =
      laboratory_.run("The way back, on its own", Recipe().add(statements), init).value;
  if (laboratory_.quiet()) known_chains_[statements] = cycles;
  return cycles;
}

Bridge BridgeBuilder::crossing(Register other, Register general, bool to_general) {
  const Register any = other.file() == RegisterFile::Vector      ? kVectorTemporary
                       : other.file() == RegisterFile::Predicate ? Register::predicate(7)
                                                                 : Register::other(15);
  const std::string both_ways = transfer(any, kGeneralTemporary, to_general) + "; " +
                                transfer(any, kGeneralTemporary, !to_general);
  double share = 0.5;
  if (core_ != nullptr) {
    const std::vector<Instruction> moves = decode_all(Isa::X86, assemble_intel(both_ways));
    const double this_way = std::max(core_->timing(moves[0]).total_latency(), 1.0);
    share = this_way / (this_way + std::max(core_->timing(moves[1]).total_latency(), 1.0));
  }
  return {
      {transfer(other, general, to_general)}, share * chain_cycles(both_ways), Basis::Estimated};
}

// A gather's loads take longer than the merge into its old destination, and would hide that.
Bridge BridgeBuilder::slow_bridge(Register vector) {
  constexpr int kProducts = 8;
  const auto product = [](Register reg) {
    return fmt::format("vpmuludq {0}, {0}, {0}", x86_name(reg, 128));
  };
  return {std::vector(kProducts, product(vector)),
          kProducts * chain_cycles(product(kVectorTemporary))};
}

std::optional<Bridge> BridgeBuilder::to_general(const Subject& subject, const Operand& output,
                                                Register general) {
  if (output.is_flags()) {
    const char* condition = condition_for_flags(subject.instruction());
    if (condition == nullptr) return std::nullopt;
    return Bridge{{fmt::format("set{} {}", condition, x86_name(general, 8))}, 1};
  }
  if (!output.is_register(RegisterFile::General)) return crossing(output.reg, general, true);
  // No renamer eliminates a sign extension.
  return Bridge{{fmt::format("movsxd {}, {}", x86_name(general, 64), x86_name(output.reg, 32))}, 1};
}

std::optional<Bridge> BridgeBuilder::from_general(Register general, const Operand& input) {
  const std::string name = x86_name(general, 64);
  if (input.kind == Kind::Address) {
    const std::string flip = fmt::format("xor {}, {}", x86_name(input.reg, 64), name);
    return Bridge{{flip, flip}, 2};
  }
  if (input.is_flags()) return Bridge{{fmt::format("cmp {}, 1", name)}, 1};
  if (input.is_register(RegisterFile::General)) return std::nullopt;
  return crossing(input.reg, general, false);
}

// A divider's input must keep its value, so it is combined with the output and then put back.
std::optional<Bridge> BridgeBuilder::pinning_bridge(const Subject& subject, const Operand& output,
                                                    const Operand& input, Values values) {
  if (input.is_register(RegisterFile::General) && output.is_register(RegisterFile::General)) {
    const std::string name = x86_name(input.reg, 64);
    Bridge pinned = {{fmt::format("mov r12, {:#x}", subject.value_of(input, values))}, 2};
    if (input.reg != output.reg) {
      pinned.append({subject.restore(input, values)});
      pinned.append({{fmt::format("or {}, {}", name, x86_name(output.reg, 64))}});
    } else {
      pinned.append({{fmt::format("or {}, r12", name)}});
    }
    pinned.append({{fmt::format("and {}, r12", name)}});
    return pinned;
  }
  if (!input.is_register(RegisterFile::Vector) || !output.is_register(RegisterFile::Vector))
    return {};
  return Bridge{clamp(subject, input, output.reg),
                chain_cycles(clamp(subject, input, input.reg).front())};
}

// What no plain move can load or store goes by way of a general register.
std::optional<Bridge> BridgeBuilder::memory_bridge(const Subject& subject, const Operand& output,
                                                   const Operand& input) {
  if (output.kind == input.kind) return Bridge{.basis = Basis::RoundTrip};
  const bool load = output.kind == Kind::Memory;
  const Operand& other = load ? input : output;
  const int bits = (load ? output : input).bits;
  if (subject.is_divider() || is_x87_operand(other) || subject.instruction().memory->scattered)
    return std::nullopt;
  if (const auto move = plain_move(subject, other, bits, load))
    return Bridge{{*move}, 0, Basis::RoundTrip};
  // A load may take a part of what was stored, but a wider one would not be forwarded.
  const int moved = load ? std::min(bits, 64) : bits;
  if (moved < 8 || moved > 64 || !std::has_single_bit<unsigned>(moved)) return std::nullopt;
  const Operand temporary = {.reg = kGeneralTemporary};
  const Bridge move = {{*plain_move(subject, temporary, moved, load)}, 0, Basis::RoundTrip};
  std::optional<Bridge> first = load ? move : to_general(subject, output, kGeneralTemporary);
  const std::optional<Bridge> second = load ? from_general(kGeneralTemporary, input) : move;
  if (!first || !second) return std::nullopt;
  // The stored data could make an empty mask, under which nothing is stored.
  if (load && input.is_register(RegisterFile::Predicate) && subject.instruction().masks_access())
    first->append({{fmt::format("or {}, -1", x86_name(kGeneralTemporary, 32))}, 1});
  first->append(*second);
  return first;
}

std::optional<Bridge> BridgeBuilder::bridge(const Subject& subject, const Operand& output,
                                            const Operand& input, Values values) {
  if (output.kind == Kind::Memory || input.kind == Kind::Memory)
    return memory_bridge(subject, output, input);
  if (is_x87_operand(output) || is_x87_operand(input)) {
    // A conditional move changes no value, so its result may replace its source.
    if (subject.form().operation == Operation::Select && input.reg == Register::other(1))
      return Bridge{{"fst st(1)"}, chain_cycles("fst st(1); fxch st(1)", subject.init(values, 1))};
    // What it pops is pushed again, from below its result.
    if (subject.form().register_stack_change == -1 && input.reg == Register::other(1) &&
        output.reg == input.reg && !subject.is_x87_function())
      return Bridge{{"fld st(1)"}};
    const bool chains = output.reg == input.reg && subject.form().register_stack_change == 0;
    if (!chains) return std::nullopt;
    if (subject.form().operation != Operation::SquareRoot || values == Values::Fast)
      return Bridge();
    // Roots of roots soon come to 1, which is a fast value.
    const std::string raise = "fadd st(0), st(1)";
    return Bridge{{raise}, chain_cycles(raise, subject.init(values, 1))};
  }
  if (subject.is_divider() && input.kind != Kind::Address) {
    return pinning_bridge(subject, output, input, values);
  }
  const std::optional<MemoryAccess>& memory = subject.instruction().memory;
  const bool gathers = memory && memory->scattered && input.is_register(RegisterFile::Vector);
  if (output.reg == input.reg) return gathers ? slow_bridge(output.reg) : Bridge();
  // A gather's indices stay zero.
  if (gathers && input.reg == memory->index) {
    if (!output.is_register(RegisterFile::Vector)) return std::nullopt;
    return Bridge{
        {fmt::format("vpand {}, {}, xmm14", x86_name(input.reg, 128), x86_name(output.reg, 128))},
        chain_cycles("vpand xmm15, xmm15, xmm14")};
  }
  // A setcc could make the count zero, and Zen 3 takes 30 cycles to pass the old flags on.
  if (subject.may_keep_flags() && output.is_flags() && input.reg == kRcx) {
    return Bridge{{"mov ecx, 1", "adc ecx, 0"}, 1};
  }
  if (input.is_register(RegisterFile::Vector) && output.is_register(RegisterFile::Vector)) {
    return Bridge{{merge_into(subject, input.reg, output.reg)},
                  chain_cycles(merge_into(subject, kVectorTemporary, kVectorConstant))};
  }
  if (input.is_register(RegisterFile::General)) {
    std::optional<Bridge> back = to_general(subject, output, input.reg);
    // A setcc would merge into the register's own result, and wait for that too.
    if (back && output.is_flags() && input.written)
      back->code.insert(back->code.begin(), subject.restore(input, values).front());
    return back;
  }
  if (output.is_register(RegisterFile::General)) return from_general(output.reg, input);

  std::optional<Bridge> first = to_general(subject, output, kGeneralTemporary);
  const std::optional<Bridge> second = from_general(kGeneralTemporary, input);
  if (!first || !second) return std::nullopt;
  first->append(*second);
  return first;
}

std::optional<Bridge> BridgeBuilder::delayed_bridge(const Subject& subject, const Operand& output,
                                                    const Operand& input, Values values,
                                                    int delay) {
  const auto in_general = [](const Operand& one) { return one.is_register(RegisterFile::General); };
  const bool is_in_the_middle = !in_general(output) && !in_general(input);
  const bool uses_memory = output.kind == Kind::Memory || input.kind == Kind::Memory;
  // An atomic update is the one access whose pace hides its trip through memory.
  if (uses_memory && (output.kind == input.kind || !subject.instruction().has(Trait::Locked)))
    return std::nullopt;
  if (subject.is_divider() || is_x87_operand(output) || is_x87_operand(input) ||
      (is_in_the_middle && !uses_memory && input.kind != Kind::Address && !input.is_flags())) {
    return std::nullopt;
  }
  const Register carrier = in_general(output)  ? output.reg
                           : in_general(input) ? input.reg
                                               : kGeneralTemporary;
  const Operand midway = {.reg = carrier};
  const Bridge wait = {std::vector(delay, fmt::format("movsxd {}, {}", x86_name(carrier, 64),
                                                      x86_name(carrier, 32))),
                       1.0 * delay};
  std::optional<Bridge> first =
      in_general(output) ? Bridge()
                         : bridge(subject, output, is_in_the_middle ? midway : input, values);
  const std::optional<Bridge> last = in_general(output) ? bridge(subject, output, input, values)
                                     : is_in_the_middle ? bridge(subject, midway, input, values)
                                                        : Bridge();
  if (!first || !last) return std::nullopt;
  first->append(wait);
  first->append(*last);
  return first;
}

}  // namespace portent
