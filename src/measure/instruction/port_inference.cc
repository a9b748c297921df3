#include "measure/instruction/port_inference.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/decoder.h"
#include "backend/host_features.h"
#include "backend/name_pattern.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// The statements that take turns as the blocker. Golden Cove makes only two loads a cycle from one
// bank of its cache.
std::vector<std::string> turns_of(const Blocker& blocker) {
  if (blocker.reset) return {*blocker.reset + "; " + blocker.text};
  if (blocker.kind != UopKind::Load && blocker.kind != UopKind::StoreAddress) return {blocker.text};
  return {blocker.text, "mov r12, [r14 - 240]", "mov r12, [r14 - 224]", "mov r12, [r14 - 208]"};
}

// From its operand to the stack or back, or from one string to another.
bool copies_memory(const Subject& subject) {
  const Form& form = subject.form();
  return fits_any(form.mnemonic, "push pop movs?") && form.encoding == Encoding::Plain &&
         !form.operands.empty() && form.operands.front().starts_with('m');
}

// A store of one source, a load of a whole general register, or a prefetch.
bool is_plain_access(const Subject& subject) {
  if (subject.form().operation == Operation::Prefetch) return true;
  if (subject.form().operation != Operation::Move || !subject.instruction().memory) return false;
  if (subject.form().mnemonic == "movbe") return false;
  std::vector<Operand> registers = subject.operands();
  std::erase_if(registers, [](const Operand& one) { return one.kind != Operand::Kind::Register; });
  if (subject.instruction().stores()) return registers.size() <= 1;
  return registers.size() == 1 && registers[0].is_register(RegisterFile::General) &&
         !registers[0].read;
}

// A second result, as of mul, delays other loads as a second load would.
bool makes_one_load(const Subject& subject, double slots) {
  const Instruction& instruction = subject.instruction();
  return slots < 2.5 && instruction.loads() && !instruction.stores() && !copies_memory(subject) &&
         subject.form().encoding != Encoding::X87 && instruction.memory->bytes <= 8;
}

bool may_use(const Subject& subject, const Blocker& blocker) {
  const Instruction& instruction = subject.instruction();
  if (blocker.kind == UopKind::Load) {
    return instruction.loads() || copies_memory(subject) || subject.form().mnemonic == "xlatb" ||
           subject.form().operation == Operation::Prefetch;
  }
  if (blocker.kind == UopKind::StoreAddress)
    return instruction.stores() && !instruction.loads() && !copies_memory(subject);
  if (blocker.kind == UopKind::StoreData) return instruction.stores() || copies_memory(subject);
  if (blocker.for_512_bits == (subject.form().register_bits < 512)) return false;
  // These compute nothing, though on Ice Lake they upset the balance of the other ports.
  if (is_plain_access(subject)) return false;
  const auto on_side = [&](bool vector) {
    // As a conversion from memory to a general register is.
    if (vector && fits_any(subject.form().mnemonic, "*cvt*")) return true;
    return std::ranges::any_of(subject.operands(), [&](const Operand& operand) {
      const bool integer = operand.is_flags() || operand.is_register(RegisterFile::General);
      return operand.kind == Operand::Kind::Register && integer != vector;
    });
  };
  return on_side(blocker.on_vector_side) || (!blocker.on_vector_side && !on_side(true));
}

double blocker_rate(Laboratory& laboratory, const Blocker& blocker) {
  try {
    const std::vector<std::string> turns = turns_of(blocker);
    return static_cast<double>(turns.size()) /
           laboratory.run("A blocker on its own", Recipe().add(turns), {}).value;
  } catch (const CodeFault&) {
    return 0;
  }
}

// The ports of the blocker's one uop of its kind, or none.
PortMask modelled_ports(const Core& core, const Blocker& blocker) {
  std::vector<Uop> uops =
      core.timing(decode_all(Isa::X86, assemble_intel(blocker.text)).front()).uops;
  // On Zen 5 a store's data takes an ALU's turn too.
  const PortMask alus = core.pipeline().rename.integer_ports;
  std::erase_if(uops, [&](const Uop& uop) {
    return uop.kind != blocker.kind || (uop.kind == UopKind::StoreData && uop.ports == alus);
  });
  return uops.size() == 1 ? uops.front().ports : 0;
}

// Where stores compute their addresses on the load ports, loads block that too.
void add_store_address_blocker(const Core& core, std::vector<Blocker>& blockers) {
  const auto loads = std::ranges::find(blockers, UopKind::Load, &Blocker::kind);
  const Blocker indexed_store = {"mov [r14 + r13], r12", false, UopKind::StoreAddress};
  if (loads == blockers.end() || modelled_ports(core, indexed_store) != loads->ports) return;
  Blocker twin = *loads;
  twin.kind = UopKind::StoreAddress;
  blockers.insert(loads, twin);
}

}  // namespace

std::vector<Blocker> blocker_candidates() {
  std::vector<Blocker> blockers;
  for (const char* text : {"test r13, r14", "imul r12, r13, 3", "bt r13, 3", "rorx r12, r13, 3",
                           "popcnt r12, r13", "pdep r12, r13, r14", "lea r12, [r14 + r13]"}) {
    blockers.push_back({text});
  }
  for (const char* mnemonic : {"vpaddd", "vmulps", "vaddps", "vpmullw", "vpshufb", "vpaddsw",
                               "vunpcklps", "vpackssdw", "vaesenc"}) {
    blockers.push_back({fmt::format("{} xmm15, xmm14, xmm14", mnemonic), true});
  }
  blockers.push_back({"vpslld xmm15, xmm14, 3", true});
  blockers.push_back({"mov r12, [r14 - 256]", false, UopKind::Load});
  blockers.push_back({"mov [r14 - 320], r13", false, UopKind::StoreData});
  return blockers;
}

std::vector<Blocker> modelled_blockers(const Core& core) {
  std::vector<Blocker> candidates = blocker_candidates();
  // On Intel, these tell ports 5 and 0 from the pairs that they are part of.
  candidates.push_back({"vpalignr xmm15, xmm14, xmm14, 3", true});
  candidates.push_back({"vpmovmskb r12d, xmm14", true});
  // On Zen, this tells the two ALUs that test conditions from the four.
  candidates.push_back({.text = "sete r12b", .reset = "xor r12d, r12d"});
  std::vector<Blocker> blockers;
  for (Blocker& blocker : candidates) {
    blocker.ports = modelled_ports(core, blocker);
    Blocker wide = blocker;
    if (blocker.text.find(" xmm15") != std::string::npos && host_has_feature("avx512bw")) {
      for (size_t at = 0; (at = wide.text.find("xmm", at)) != std::string::npos;)
        wide.text[at] = 'z';
      wide.ports = modelled_ports(core, wide);
    }
    if (wide.ports != blocker.ports) {
      blocker.for_512_bits = false;
      wide.for_512_bits = true;
      blockers.push_back(wide);
    }
    blockers.push_back(blocker);
  }
  add_store_address_blocker(core, blockers);
  return blockers;
}

std::vector<Blocker> find_blockers(Laboratory& laboratory, const Core& core) {
  constexpr double kTolerance = 0.12;
  std::vector<Blocker> blockers;
  for (Blocker& blocker : modelled_blockers(core)) {
    const auto covers_it = [&](const Blocker& found) {
      return found.ports == blocker.ports && found.kind == blocker.kind &&
             (!found.for_512_bits || found.for_512_bits == blocker.for_512_bits);
    };
    if (blocker.ports == 0 || std::ranges::any_of(blockers, covers_it)) continue;
    blocker.rate = blocker_rate(laboratory, blocker);
    if (std::abs(blocker.rate / std::popcount(blocker.ports) - 1) < kTolerance) {
      blockers.push_back(blocker);
    }
  }
  std::ranges::stable_sort(blockers, {},
                           [](const Blocker& one) { return std::popcount(one.ports); });
  return blockers;
}

std::optional<std::vector<Uop>> infer_uops(Laboratory& laboratory, const Subject& subject,
                                           const Copies& copies, double throughput, double slots,
                                           double width, std::span<const Blocker> blockers) {
  std::vector<Pressure> pressures;
  for (const Blocker& blocker : blockers) {
    const double ports = std::popcount(blocker.ports);
    const double spare_slots = width - ports * (blocker.reset ? 2 : 1);
    if (!may_use(subject, blocker) || spare_slots <= 0) continue;
    // The blockers must outlast both the instruction itself and their own dispatch.
    const double own_slots = slots + copies.helpers;
    const double count = ports * std::ceil(std::max(2 * throughput, own_slots / spare_slots) + 1);
    const auto cycles = time_mix(laboratory, fmt::format("Against {} of `{}`", count, blocker.text),
                                 copies, turns_of(blocker), count);
    if (!cycles) return std::nullopt;
    double uops = *cycles * blocker.rate - count;
    if (blocker.kind == UopKind::Load && makes_one_load(subject, slots)) uops = std::min(uops, 1.0);
    pressures.push_back({{blocker.ports, 1, blocker.kind}, uops});
  }
  return explain_pressures(std::move(pressures), throughput, slots);
}

std::vector<Uop> explain_pressures(std::vector<Pressure> pressures, double throughput,
                                   double slots) {
  // A scheduler that binds uops to ports early sends some to a saturated port that had a free one.
  constexpr double kLeakedShare = 0.65;
  std::ranges::stable_sort(pressures, {}, [](const Pressure& one) {
    return std::pair(std::popcount(one.uop.ports), -one.uops);
  });
  std::vector<Uop> uops;
  for (const Pressure& pressure : pressures) {
    const auto is_unexplained = [&] {
      double left = pressure.uops;
      for (const Uop& uop : uops) left -= (uop.ports & ~pressure.uop.ports) == 0 ? uop.cycles : 0;
      return left >= kLeakedShare;
    };
    // Results also compete for write ports, which looks like more uops. But a slot holds only one
    // of each kind, and the ports cannot take longer than the instruction does.
    while (is_unexplained() &&
           std::ranges::count(uops, pressure.uop.kind, &Uop::kind) < std::lround(slots)) {
      uops.push_back(pressure.uop);
      if (port_bound(uops) <= 1.1 * throughput) continue;
      uops.pop_back();
      break;
    }
    // Zen 4 takes a 512-bit uop through its pipe twice.
    if (uops.size() == 1 && uops[0].kind == UopKind::Compute &&
        uops[0].ports == pressure.uop.ports && is_unexplained() &&
        std::abs(2 * port_bound(uops) / throughput - 1) < 0.1) {
      uops[0].cycles = 2;
    }
  }
  return uops;
}

double port_bound(std::span<const Uop> uops) {
  constexpr size_t kMostSets = 256;
  std::vector<PortMask> sets;
  for (const Uop& uop : uops) {
    const size_t known = std::min(sets.size(), kMostSets);
    for (size_t index = 0; index <= known; ++index) {
      const PortMask set = uop.ports | (index < known ? sets[index] : 0);
      if (set != 0 && std::ranges::count(sets, set) == 0) sets.push_back(set);
    }
  }
  double bound = 0;
  for (const PortMask set : sets) {
    double work = 0;
    for (const Uop& uop : uops) work += (uop.ports & ~set) == 0 ? uop.cycles : 0;
    bound = std::max(bound, work / std::popcount(set));
  }
  return bound;
}

}  // namespace portent
