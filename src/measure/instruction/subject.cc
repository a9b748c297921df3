#include "measure/instruction/subject.h"

#include <algorithm>
#include <bit>

#include "backend/host_features.h"
#include "backend/name_pattern.h"
#include "base/error.h"
#include "measure/code_habits.h"
#include "measure/machine_code.h"
#include "measure/memory_map.h"

namespace portent {
namespace {

constexpr int kMostCopies = 24;
constexpr int kMmxFirst = 8;
// Below the memory operands lie a line of each value that vectors start with.
constexpr int kFirstValueOffset = -128;
constexpr int kDivisorValueOffset = -192;

// These leave the process or its processor state, wait for an outside event, or ask a hypervisor.
constexpr std::string_view kNeverRun =
    "sys* int* iret* in out ins? outs? vm*call vmfunc vmgexit vmlaunch vmresume vmrun vmload "
    "vmsave "
    "vmx* vmread vmwrite vmptr* vmclear tdcall seam* encl? getsec skinit pconfig *wait* *monitor* "
    "tpause wrpkru *rstor* popf* xbegin xabort xend senduipi enqcmd* wr?sbase l?s lock rep* "
    "data16 addr32 rex64 ?s xacquire xrelease enter leave";

void require_runnable_alone(const Instruction& instruction) {
  if (instruction.isa() != Isa::X86) fail("only x86-64 instructions can be measured");
  const Form& form = *instruction.form;
  if (instruction.flow == Flow::Trap) fail("it traps in user mode");
  if (instruction.flow != Flow::Next) fail("a branch cannot be repeated on its own");
  const bool moves_control_register = fits_any(form.opcode_name, "MOV64rc MOV64cr MOV64rd MOV64dr");
  if (fits_any(form.mnemonic, kNeverRun) || moves_control_register) {
    fail("it needs the kernel, waits, or changes state that the harness relies on");
  }
  if (std::ranges::count(form.operands, "sreg") > 0) {
    fail("no experiments are written for segment registers; `portent measure --asm` runs it");
  }
  if (instruction.memory && form.mnemonic == "movabs") {
    fail("its absolute address cannot be moved to scratch memory; time mov instead");
  }
  for (const std::string_view extension : form.extensions) {
    if (!host_has_feature(extension)) fail("this processor lacks {}", extension);
  }
  require_known_registers(instruction);
}

bool is_based_on_rbp_or_r13(const Instruction& lea) {
  const bool has_index = lea.reads.size() > 1 || (lea.linear && lea.linear->first_factor != 1);
  return !has_index && !lea.reads.empty() && lea.reads[0].reg.number() % 8 == 5;
}

bool is_x87_register(Register reg) {
  return reg.file() == RegisterFile::Other && reg.number() < kMmxFirst;
}

template <typename Range>
bool holds(const Range& registers, Register reg) {
  return std::ranges::find(registers, reg) != registers.end();
}

std::vector<Register> registers_of(const std::vector<NamedRegister>& named) {
  std::vector<Register> registers;
  registers.reserve(named.size());
  for (const NamedRegister& operand : named) registers.push_back(operand.reg);
  return registers;
}

uint64_t floating_point_word(int element_bits, double value) {
  if (element_bits == 64) return std::bit_cast<uint64_t>(value);
  const uint64_t single = std::bit_cast<uint32_t>(static_cast<float>(value));
  // Half precision has 5 bits of exponent and 10 of mantissa; all the values lie between 1 and 2.
  const uint64_t half = 0x3c00 | (single >> 13 & 0x3ff);
  return element_bits == 16 ? half * 0x0001'0001'0001'0001 : single * 0x1'0000'0001;
}

// A dividend of both halves, over a divisor just above its upper one, has the longest quotient.
uint64_t word_of_full_division(const Form& form, const Operand& operand, bool is_divisor) {
  const int bits = std::max<int>(form.data_bits, 8);
  const int sign_bits = form.mnemonic == "idiv" ? 1 : 0;
  const uint64_t divisor = ~uint64_t{0} >> (64 - bits + sign_bits);
  const uint64_t upper = (divisor >> sign_bits) - 1;
  if (is_divisor) return divisor;
  if (bits == 8) return upper << 8 | divisor;
  return operand.reg == kRdx ? upper : divisor;
}

}  // namespace

Subject::Subject(const Instruction& instruction) : instruction_(instruction) {
  require_runnable_alone(instruction);
  choose_registers(instruction);
  find_operands();
}

bool Subject::is_divider() const {
  return form().operation == Operation::Divide || form().operation == Operation::SquareRoot;
}

bool Subject::is_x87_function() const {
  return fits_any(form().mnemonic, "fsin fcos fsincos fp*tan f2xm1 fyl2x* fprem* fscale fxtract");
}

bool Subject::uses_vex() const {
  return form().encoding == Encoding::Vex || form().encoding == Encoding::Evex;
}

bool Subject::may_keep_flags() const { return shifts_by_cl(form()); }

std::vector<Register> Subject::free_registers(const NamedRegister& like, bool all_vectors) const {
  std::vector<Register> candidates;
  const auto add = [&](Register (*make)(int), int first, int end) {
    for (int number = first; number < end; ++number) {
      if (!holds(taken_, make(number))) candidates.push_back(make(number));
    }
  };
  if (like.reg.file() == RegisterFile::General) {
    add(Register::general, 0, 4);
    if (!instruction_.has(Trait::HighByte)) add(Register::general, 5, kGeneralTemporary.number());
  } else if (like.reg.file() == RegisterFile::Vector) {
    add(Register::vector, 0, kVectorConstant.number());
    if (all_vectors && form().encoding == Encoding::Evex) add(Register::vector, 16, 32);
  } else if (like.reg.file() == RegisterFile::Predicate) {
    add(Register::predicate, 1, 7);
  } else if (!is_x87_register(like.reg)) {
    add(Register::other, kMmxFirst, kMmxFirst + 8);
  }
  return candidates;
}

void Subject::choose_registers(const Instruction& original) {
  for (const Read& read : original.reads) {
    if (read.implicit && read.role != ReadRole::Merge) taken_.push_back(read.reg);
  }
  for (const Write& write : original.writes) {
    if (write.implicit) taken_.push_back(write.reg);
  }
  // The prefix that names r13 and r14 turns a high byte into another register.
  if (original.memory && original.has(Trait::HighByte)) address_ = {kRsi, kRdi};
  if (original.form->operation == Operation::Address)
    address_.displacement = x86_displacement(original);
  // rbp and r13 as a base have a displacement even if it is 0, and r14 does not.
  if (original.form->operation == Operation::Address && address_.displacement == 0 &&
      (original.has(Trait::ThreePartAddress) || is_based_on_rbp_or_r13(original)))
    address_.displacement = 1;
  named_ = x86_named_registers(original);
  const std::vector<Register> old = registers_of(named_);
  const bool is_idiom = original.has(Trait::SameSources) || original.has(Trait::SelfMove);
  for (size_t index = 0; index < named_.size(); ++index) {
    const size_t twin = std::ranges::find(old, old[index]) - old.begin();
    if (is_idiom && twin < index) {
      named_[index].reg = named_[twin].reg;
    } else if (is_x87_register(old[index])) {
      // The copies take turns with the registers below st(1).
      named_[index].reg = Register::other(std::min<int>(old[index].number(), 1));
    } else {
      const std::vector<Register> free = free_registers(named_[index], false);
      if (free.empty()) fail("its operands cannot be given registers of their own");
      if (!holds(free, old[index])) named_[index].reg = free.front();
      taken_.push_back(named_[index].reg);
    }
  }
  const auto rewritten = x86_rewrite(original, registers_of(named_), address_);
  if (!rewritten) fail("it cannot be encoded with other registers");
  instruction_ = *rewritten;
}

Operand& Subject::operand_for(Register reg, int bits, bool high_byte) {
  const bool flags = reg.file() == RegisterFile::Flags;
  const auto found = std::ranges::find_if(operands_, [&](const Operand& operand) {
    return flags ? operand.is_flags() : operand.reg == reg;
  });
  if (found != operands_.end()) return *found;
  const auto named = std::ranges::find(named_, reg, &NamedRegister::reg);
  const bool is_named = named != named_.end() && !is_x87_register(reg);
  if (is_named) bits = named->bits;
  const std::string name =
      flags ? "flags" : register_name(Isa::X86, reg, bits, is_named ? named->high_byte : high_byte);
  return operands_.emplace_back(
      Operand{.reg = reg,
              .bits = bits,
              .named = is_named ? static_cast<int>(named - named_.begin()) : -1,
              .name = name});
}

void Subject::find_operands() {
  const std::optional<MemoryAccess>& memory = instruction_.memory;
  // Pointers that the instruction fixes, such as rsp, keep the harness's values.
  const auto is_pointer = [&](Register reg) {
    return reg == kAddressBase || reg == kAddressIndex || reg == stack_pointer(Isa::X86) ||
           (reg.file() == RegisterFile::General && (reg.number() == 6 || reg.number() == 7) &&
            !holds(registers_of(named_), reg));
  };
  for (const Read& read : instruction_.reads) {
    if (!is_pointer(read.reg)) operand_for(read.reg, read.bits, read.high_byte).read = true;
  }
  for (const Write& write : instruction_.writes) {
    if (!is_pointer(write.reg)) operand_for(write.reg, write.bits, write.high_byte).written = true;
  }
  if (may_keep_flags()) operand_for(Register::flags(0), 1, false).read = true;
  if (std::ranges::count(instruction_.reads, address_.base, &Read::reg) == 0) return;
  operands_.push_back({Operand::Kind::Address, address_.base, 64, true, false, -1, "address"});
  if (instruction_.loads() || instruction_.stores()) {
    operands_.push_back({Operand::Kind::Memory, Register(), 8 * memory->bytes, instruction_.loads(),
                         instruction_.stores(), -1, "memory"});
  }
}

std::string Subject::name_as_input(const Operand& operand) const {
  const bool is_named_twice =
      operand.named == 0 && named_.size() == 2 && named_[1].reg == operand.reg;
  return is_named_twice ? register_name(Isa::X86, operand.reg, named_[1].bits, named_[1].high_byte)
                        : operand.name;
}

std::string Subject::name_as_output(const Operand& operand) const {
  if (operand.named >= 0 || !operand.is_register(RegisterFile::General)) return operand.name;
  // A byte's product, and its quotient and remainder, are listed as several writes.
  if (std::ranges::count(instruction_.writes, operand.reg, &Write::reg) > 1)
    return register_name(Isa::X86, operand.reg, 16);
  const auto write = std::ranges::find(instruction_.writes, operand.reg, &Write::reg);
  return register_name(Isa::X86, operand.reg, write->bits, write->high_byte);
}

std::string Subject::address() const {
  const std::string base = register_name(Isa::X86, address_.base, 64);
  const MemoryAccess& memory = *instruction_.memory;
  if (memory.index != address_.index) return fmt::format("[{}]", base);
  return fmt::format("[{} + {}*{}]", base, memory.scale, register_name(Isa::X86, memory.index, 64));
}

std::optional<Instruction> Subject::swapped(const Operand& first, const Operand& second) const {
  if (first.named < 0 || second.named < 0 || first.reg.file() != second.reg.file()) return {};
  std::vector<Register> registers = registers_of(named_);
  for (Register& reg : registers) {
    reg = reg == first.reg ? second.reg : reg == second.reg ? first.reg : reg;
  }
  return x86_rewrite(instruction_, registers, address_);
}

int Subject::most_copies() const {
  // An area of no stated size, such as fxsave's, cannot be stepped through.
  if (instruction_.stores() && std::ranges::count(form().operands, "m") > 0) return 1;
  int most = instruction_.memory ? kMostCopies : 1;
  bool bounded = false;
  for (const Operand& operand : operands_) {
    if (operand.named < 0 || !operand.written) continue;
    const auto sharing = std::ranges::count_if(operands_, [&](const Operand& other) {
      return other.named >= 0 && other.written && other.reg.file() == operand.reg.file();
    });
    const int copies =
        1 + static_cast<int>(free_registers(named_[operand.named], true).size() / sharing);
    most = std::min(bounded ? most : kMostCopies, copies);
    bounded = true;
  }
  return most;
}

Instruction Subject::copy(int number) const {
  if (number == 0) return instruction_;
  std::vector<Register> registers = registers_of(named_);
  std::vector<Register> used;
  for (int earlier = 0; earlier < number; ++earlier) {
    for (const Operand& operand : operands_) {
      if (operand.named < 0 || !operand.written) continue;
      const std::vector<Register> free = free_registers(named_[operand.named], true);
      used.push_back(*std::ranges::find_if(free, [&](Register reg) { return !holds(used, reg); }));
      for (size_t index = 0; index < named_.size(); ++index) {
        if (named_[index].reg == operand.reg) registers[index] = used.back();
      }
    }
  }
  return rewritten(registers, number);
}

Instruction Subject::at_place(int number) const {
  return number == 0 ? instruction_ : rewritten(registers_of(named_), number);
}

Instruction Subject::rewritten(const std::vector<Register>& registers, int place) const {
  // As in an array, but no closer than a word, so that no load is forwarded from two stores.
  const unsigned size = instruction_.memory ? instruction_.memory->bytes : 0;
  const int step = instruction_.memory ? static_cast<int>(std::bit_ceil(std::max(size, 8U))) : 0;
  return x86_rewrite(instruction_, registers,
                     {address_.base, address_.index, address_.displacement + place * step})
      .value_or(instruction_);
}

bool Subject::is_divisor(const Operand& operand) const {
  if (form().operation != Operation::Divide) return false;
  if (instruction_.loads()) return operand.kind == Operand::Kind::Memory;
  return operand.named >= 0 && operand.named + 1 == std::ssize(named_);
}

// Roots of roots soon come to 1, which is a fast value, and so does a number divided by itself.
bool Subject::wears_its_value_down() const {
  return is_divider() && !instruction_.loads() && named_.size() > 1 &&
         named_.front().reg == named_.back().reg;
}

uint64_t Subject::value_of(const Operand& operand, Values values) const {
  const bool slow = values != Values::Fast;
  const bool general = operand.is_register(RegisterFile::General);
  // Multiplying by more than 1 again and again would overflow, which takes a microcode assist.
  if (form().encoding == Encoding::X87 && form().mnemonic.starts_with("fi")) {
    return slow && is_divisor(operand) ? 3 : 1;
  }
  // The table that xlatb reads, and the line that clzero clears.
  if ((form().mnemonic == "xlatb" && operand.reg != kRax) || form().mnemonic == "clzero")
    return memory_map::scratch_middle(0);
  if (form().floating_point && !general) {
    // A divisor close to 1 lets a dividend be divided again and again, and keep all its digits.
    const double value = !slow ? 1 : is_divisor(operand) ? 1.000001234567891 : 1.782936451827364;
    return floating_point_word(form().element_bits, value);
  }
  if (form().operation != Operation::Divide) return 1;
  const uint64_t byte_place = instruction_.has(Trait::HighByte) ? 0x100 : 1;
  if (values == Values::Slow) {
    const uint64_t word = word_of_full_division(form(), operand, is_divisor(operand));
    return is_divisor(operand) ? word * byte_place : word;
  }
  if (is_divisor(operand)) return (slow ? 3 : 1) * byte_place;
  if (operand.reg == kRdx) return 0;
  return slow && operand.reg == kRax ? ~uint64_t{0} >> (65 - std::max<int>(form().data_bits, 8))
                                     : 1;
}

std::string Subject::constant_for(const Operand& operand) const {
  return fmt::format("[r14 - {}]", is_divisor(operand) ? -kDivisorValueOffset : -kFirstValueOffset);
}

std::vector<std::string> Subject::restore(const Operand& operand, Values values) const {
  if (operand.kind != Operand::Kind::Register || is_x87_register(operand.reg)) return {};
  const std::string name = register_name(Isa::X86, operand.reg, std::max(operand.bits, 64));
  const std::optional<MemoryAccess>& memory = instruction_.memory;
  switch (operand.reg.file()) {
    case RegisterFile::Flags: return {"xor r12d, r12d"};
    case RegisterFile::General: {
      const uint64_t value = value_of(operand, values);
      const std::string low = register_name(Isa::X86, operand.reg, 32);
      return {fmt::format("mov {}, {:#x}", value >> 32 == 0 ? low : name, value)};
    }
    case RegisterFile::Predicate:
      return {fmt::format("kxnor{} {}, k0, k0", host_has_feature("avx512bw") ? 'q' : 'w', name)};
    case RegisterFile::Other: return {fmt::format("movq {}, {}", name, constant_for(operand))};
    default: break;
  }
  // The vectors that a gather reads are its index, which is zero, and its mask, which is full.
  if (memory && memory->scattered && operand.reg == memory->index) return {};
  if (memory && form().encoding == Encoding::Vex &&
      (memory->scattered || form().mnemonic.find("maskmov") != std::string::npos)) {
    return {fmt::format("vpcmpeqd {0}, {0}, {0}", name)};
  }
  return {fmt::format("{}movups {}, {}", uses_vex() ? "v" : "", name, constant_for(operand))};
}

std::vector<std::string> Subject::init(Values values, int copies) const {
  std::vector<std::string> lines;
  const auto fill = [&](int offset, int bytes, const Operand& like) {
    lines.push_back(fmt::format("mov rax, {:#x}; lea rdi, [r14 {} {}]; mov ecx, {}; rep stosq",
                                value_of(like, values), offset < 0 ? '-' : '+', std::abs(offset),
                                bytes / 8));
  };
  const Operand vector = {.reg = kVectorConstant};
  const bool has_vectors = std::ranges::any_of(operands_, [](const Operand& operand) {
    return operand.is_register(RegisterFile::Vector) || operand.is_register(RegisterFile::Other);
  });
  if (has_vectors) fill(kFirstValueOffset, 64, vector);
  for (const Operand& operand : operands_) {
    if (operand.kind == Operand::Kind::Memory) fill(0, 64 * copies, operand);
    if (operand.is_register(RegisterFile::Vector) && is_divisor(operand)) {
      fill(kDivisorValueOffset, 64, operand);
    }
  }
  // Filling memory moved rdi, which some instructions store through.
  if (!lines.empty()) lines.emplace_back("lea rdi, [r14 + 0x8800]");
  if (address_.base != kAddressBase) lines.insert(lines.end(), {"mov rsi, r14", "xor edi, edi"});
  if (is_x87_function()) {
    // Microcode has short cuts for ones and zeros.
    lines.insert(lines.end(), {"fldlg2", "fldln2"});
  } else if (form().encoding == Encoding::X87) {
    const std::string load = values != Values::Fast ? "fldl2e" : "fld1";
    lines.insert(lines.end(), 7, load);
  }
  for (int number = 0; number < copies; ++number) {
    const std::vector<NamedRegister> named = x86_named_registers(copy(number));
    for (Operand operand : operands_) {
      if (number > 0 && (operand.named < 0 || !operand.written)) continue;
      if (operand.named >= 0) operand.reg = named[operand.named].reg;
      for (std::string& line : restore(operand, values)) lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace portent
