#include "measure/calibration/latency_survey.h"

#include <algorithm>
#include <cmath>

#include "backend/decoder.h"
#include "base/text.h"
#include "model/pipeline.h"

namespace portent {
namespace {

// The registers that an instruction computes, or else its flags.
std::vector<const Operand*> results_of(const Subject& subject) {
  std::vector<const Operand*> results;
  for (const bool flags : {false, true}) {
    for (const Write& write : subject.instruction().writes) {
      const auto operand = std::ranges::find_if(subject.operands(), [&](const Operand& one) {
        return flags ? one.is_flags() && one.written : one.reg == write.reg && !one.is_flags();
      });
      if (operand != subject.operands().end() && operand->kind == Operand::Kind::Register &&
          std::ranges::count(results, &*operand) == 0) {
        results.push_back(&*operand);
      }
    }
    if (!results.empty()) break;
  }
  return results;
}

// The input from which a store computes: the memory that it updates, or a vector. Null for a move,
// which computes nothing, and for masked and atomic stores, which are not forwarded as others are.
const Operand* chained_source(const Subject& subject) {
  const Instruction& instruction = subject.instruction();
  if (instruction.has(Trait::Masked) || instruction.has(Trait::Locked) ||
      (subject.form().operation == Operation::Move && !instruction.loads())) {
    return nullptr;
  }
  const auto source = std::ranges::find_if(subject.operands(), [&](const Operand& one) {
    return one.read && (instruction.loads() ? one.kind == Operand::Kind::Memory
                                            : one.is_register(RegisterFile::Vector));
  });
  return source == subject.operands().end() ? nullptr : &*source;
}

bool flags_from_logic_are_late(const Core& core) {
  return core.timing(decode_all(Isa::X86, assemble_intel("sete al")).front()).logic_flags_delay > 0;
}

// The model's latency is then that of an input which no chain reaches, such as fcmov's flags.
bool only_a_slower_input_is_untimed(const Instruction& instruction, const Timing& timing,
                                    std::span<const std::optional<double>> inputs) {
  size_t input = 0;
  for (size_t read = 0; read < instruction.reads.size(); ++read) {
    if (instruction.reads[read].role == ReadRole::Address) continue;
    const std::optional<double>& timed = inputs[input++];
    const float slack = timing.read_slack[read];
    if (timed && (slack == 0 || !latencies_agree(*timed, timing.latency - slack))) return false;
  }
  return std::ranges::any_of(inputs, &std::optional<double>::has_value) && !instruction.loads();
}

std::string whole_cycles_list(const std::vector<double>& cycles) {
  std::vector<std::string> texts;
  texts.reserve(cycles.size());
  for (const double one : cycles) texts.push_back(std::to_string(std::lround(one)));
  return "[" + join(texts, ", ") + "]";
}

}  // namespace

Values typical_values(const Subject& subject) {
  return subject.is_divider() ? Values::Typical : Values::Fast;
}

bool renamer_may_fold(const Subject& subject) {
  // What x87 does to its stack, and clc to the carry, takes no time whatever the operands are.
  return !subject.instruction().memory && subject.form().encoding != Encoding::X87 &&
         !subject.form().operands.empty();
}

bool is_trusted(const Timing& timing) {
  return timing.origin == Origin::Measured || timing.origin == Origin::Published;
}

bool latencies_agree(double measured, double modelled) {
  return std::abs(measured - modelled) <= std::max(0.55, 0.05 * measured);
}

std::optional<double> LatencySurvey::latency_between(const Subject& subject, const Operand& from,
                                                     const Operand& to) {
  try {
    // The way back from the flags is a setcc, which the model already charges for late ones.
    if (to.is_flags() && subject.form().is_bitwise() && flags_from_logic_are_late(core_)) {
      return std::nullopt;
    }
    const auto latency = latency_meter_.measure(subject, from, to, typical_values(subject));
    // The way back from a mask or MMX register is too uncertain to correct a model by.
    const bool far = to.is_register(RegisterFile::Predicate) || to.is_register(RegisterFile::Other);
    if (!latency || (far && latency->basis != Latency::Basis::Exact)) return std::nullopt;
    const Timing& timing = core_.timing(subject.instruction());
    const double modelled =
        from.kind == Operand::Kind::Address ? timing.total_latency() : timing.latency;
    if (latency->cycles < modelled || latencies_agree(latency->cycles, modelled))
      return latency->cycles;
    const auto again = latency_meter_.measure(subject, from, to, typical_values(subject));
    return std::min(latency->cycles, again.value_or(*latency).cycles);
  } catch (const CodeFault&) {
    return std::nullopt;
  }
}

// From its indices, less the latency of a plain load. Its old destination is needed later.
std::optional<double> LatencySurvey::measure_gather(const Subject& subject, const Operand& result) {
  const Instruction& instruction = subject.instruction();
  const auto indices =
      std::ranges::find(subject.operands(), instruction.memory->index, &Operand::reg);
  if (indices == subject.operands().end()) return std::nullopt;
  const std::optional<double> chain = latency_between(subject, *indices, result);
  if (!chain) return std::nullopt;
  return std::max(*chain - core_.timing(instruction).load_latency, 0.0);
}

std::optional<double> LatencySurvey::measure_result(const Subject& subject, RuleKeys& keys) {
  const Instruction& instruction = subject.instruction();
  const Timing& timing = core_.timing(instruction);
  const std::vector<const Operand*> results = results_of(subject);
  if (results.empty()) return std::nullopt;

  // One for each read that is not an address, as `input_latencies` lists them.
  std::vector<std::optional<double>> inputs;
  std::optional<double> slowest;
  const Operand* slowest_input = nullptr;
  for (const Read& read : instruction.reads) {
    if (read.role == ReadRole::Address) continue;
    const auto from = std::ranges::find(subject.operands(), read.reg, &Operand::reg);
    const bool measurable = from != subject.operands().end() && read.role != ReadRole::Mask;
    inputs.push_back(measurable ? latency_between(subject, *from, *results[0]) : std::nullopt);
    if (read.role == ReadRole::Data && inputs.back() > slowest) {
      slowest = inputs.back();
      slowest_input = &*from;
    }
  }
  // Zen 5's adder takes a cycle more from the old value under a mask than from its sources.
  if (slowest && instruction.has(Trait::Masked)) slowest = std::ranges::max(inputs);
  const auto address =
      std::ranges::find(subject.operands(), Operand::Kind::Address, &Operand::kind);
  // A register that is only merged into, as by a scalar conversion, skips the work on what is
  // loaded. The way back from a vector to an address is too uncertain to show a smaller gap.
  constexpr double kSkippedWork = 2;
  const auto exceeds_registers = [&](double cycles) {
    return !slowest || cycles > *slowest + kSkippedWork;
  };
  if (instruction.loads() && instruction.memory->scattered) {
    slowest = measure_gather(subject, *results[0]);
    slowest_input = nullptr;
  } else if (instruction.loads() && address != subject.operands().end() &&
             exceeds_registers(timing.latency)) {
    const std::optional<double> loaded = latency_between(subject, *address, *results[0]);
    if (loaded && exceeds_registers(*loaded - timing.load_latency)) {
      slowest = std::max(*loaded - timing.load_latency, 0.0);
      slowest_input = nullptr;
    }
  }
  if (!slowest) return std::nullopt;

  std::vector<double> outputs = {*slowest};
  for (size_t index = 1; index < results.size() && slowest_input != nullptr; ++index) {
    outputs.push_back(latency_between(subject, *slowest_input, *results[index]).value_or(*slowest));
  }
  const double latency = std::ranges::max(outputs);
  // Skylake has room to eliminate only every other move of a chain.
  constexpr double kQuickerThanAnyUop = 0.75;
  if (latency < kQuickerThanAnyUop && renamer_may_fold(subject)) {
    // Only for a plain copy can a rule say so.
    const bool copies = subject.form().operation == Operation::Move && inputs.size() == 1;
    if (copies && !timing.eliminated_move) keys.emplace_back("eliminated = true");
    return 0;
  }
  // Intel merges the old flags with the new in a further uop.
  double longest = latency;
  if (subject.may_keep_flags() && slowest_input != nullptr) {
    const Operand& flags = *std::ranges::find_if(subject.operands(), &Operand::is_flags);
    longest = std::max(latency, latency_between(subject, *slowest_input, flags).value_or(0));
  }
  if (is_trusted(timing) && latencies_agree(longest, timing.latency)) return longest;
  if (is_trusted(timing) && only_a_slower_input_is_untimed(instruction, timing, inputs)) return {};
  keys.push_back(fmt::format("latency = {}", std::lround(latency)));
  // A register that goes into the address, as bt's bit number does, has the load in its chain.
  if (instruction.loads() && slowest_input != nullptr && address != subject.operands().end() &&
      subject.form().encoding == Encoding::Plain && latency > timing.load_latency) {
    const std::optional<double> loaded = latency_between(subject, *address, *results[0]);
    if (loaded && *loaded + kSkippedWork < latency + timing.load_latency)
      keys.push_back(
          fmt::format("load_latency = {}", std::max(std::lround(*loaded - latency), 1L)));
  }
  if (!latencies_agree(longest, latency)) {
    keys.push_back(fmt::format("flags_latency = {}", std::lround(longest)));
  }
  if (latency - std::ranges::min(outputs) > 0.5) {
    keys.push_back("output_latencies = " + whole_cycles_list(outputs));
  }
  std::vector<double> known_inputs;
  known_inputs.reserve(inputs.size());
  for (const std::optional<double>& input : inputs) {
    known_inputs.push_back(std::min(input.value_or(*slowest) + latency - *slowest, latency));
  }
  if (!inputs.empty() && latency - std::ranges::min(known_inputs) > 0.75) {
    keys.push_back("input_latencies = " + whole_cycles_list(known_inputs));
  }
  return longest;
}

// What a chain through memory takes more than forwarding does.
std::optional<double> LatencySurvey::measure_store(const Subject& subject, RuleKeys& keys) {
  // Integer forwarding takes a cycle more or less with the moment at which the load is issued.
  constexpr double kResolutionOfUpdates = 1.5;
  const Instruction& instruction = subject.instruction();
  const auto memory = std::ranges::find(subject.operands(), Operand::Kind::Memory, &Operand::kind);
  const Operand* source = chained_source(subject);
  if (source == nullptr || memory == subject.operands().end()) return std::nullopt;
  const std::optional<double> chain = latency_between(subject, *source, *memory);
  if (!chain) return std::nullopt;

  const MemoryParameters& parameters = core_.pipeline().memory;
  const bool is_wide = instruction.memory->bytes > 16 && parameters.wide_forwarding_latency > 0;
  const double latency = *chain - (instruction.loads() ? parameters.forwarding_latency
                                   : is_wide           ? parameters.wide_forwarding_latency
                                                       : parameters.vector_forwarding_latency);
  const double modelled = core_.timing(instruction).latency;
  // An update that seems quick may have been renamed, or be slower from another input. A vector
  // that seems very slow was not forwarded.
  const bool is_telling = instruction.loads()
                              ? latency > modelled + kResolutionOfUpdates
                              : latency > 0 && *chain < parameters.failed_forwarding_latency - 0.5;
  if (!is_telling) return std::nullopt;
  if (latencies_agree(latency, modelled)) return latency;
  // A chain that is as short as the core allows any to be tells nothing of its operation.
  if (latency > modelled && latencies_agree(*chain, parameters.shortest_forwarding_trip)) {
    return std::nullopt;
  }
  keys.push_back(fmt::format("latency = {}", std::lround(latency)));
  return latency;
}

std::optional<double> LatencySurvey::measure(const Subject& subject, RuleKeys& keys) {
  return subject.instruction().stores() ? measure_store(subject, keys)
                                        : measure_result(subject, keys);
}

}  // namespace portent
