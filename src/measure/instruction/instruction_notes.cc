#include "measure/instruction/instruction_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "measure/instruction/copies.h"

namespace portent {
namespace {

void note_slower_mask(InstructionMeasurement& result) {
  const auto is_slower = [&](const Latency& one) {
    return one.from.is_register(RegisterFile::Predicate) &&
           one.basis != Latency::Basis::RoundTrip &&
           one.cycles > result.latency(one.values).value_or(one.cycles) + 1.5;
  };
  if (std::ranges::any_of(result.latencies, is_slower)) {
    result.notes.emplace_back("The first latency is from its data; the mask takes longer.");
  }
}

void note_untimed_address(const Subject& subject, InstructionMeasurement& result) {
  const auto is_address = [&](const Latency& one) {
    return one.from.kind == Operand::Kind::Address ||
           std::ranges::any_of(subject.instruction().reads, [&](const Read& read) {
             return read.role == ReadRole::Address && read.reg == one.from.reg;
           });
  };
  if (subject.instruction().loads() && result.latency(Values::Fast) &&
      std::ranges::none_of(result.latencies, is_address)) {
    result.notes.emplace_back(
        "The latency leaves out its load, since no chain led through the address.");
  }
}

void note_other_address(const Instruction& instruction, InstructionMeasurement& result) {
  if (!instruction.memory) return;
  if (instruction.has(Trait::PcRelative) && instruction.immediate) {
    result.notes.emplace_back(
        "It was timed with a register in place of rip, which can save a uop beside an immediate.");
  }
  if (instruction.memory->thread_local_segment) {
    result.notes.emplace_back("It was timed without its segment, which can add a cycle.");
  }
}

void note_missing_chain(InstructionMeasurement& result) {
  const Latency* slowest = result.slowest_chain(Values::Fast);
  if (slowest == nullptr || !slowest->is_below_one_cycle()) return;
  result.notes.emplace_back(
      "The renamer gives its result, or it needs no input: the latency is only the pace at which "
      "the chain was dispatched.");
}

void note_waiting_chain(InstructionMeasurement& result) {
  const auto has_waited = [](const Latency& one) {
    const double cycles = one.shown_cycles();
    return one.basis == Latency::Basis::Exact && cycles > 1 &&
           std::abs(cycles - std::round(cycles)) > 0.15;
  };
  if (result.depends_on_values || std::ranges::none_of(result.latencies, has_waited)) return;
  result.notes.emplace_back(
      "A latency between whole cycles is an average: some links of its chain waited for a port "
      "or for microcode.");
}

// Microcode can make a store's address so late that the load behind it goes first.
void note_repeated_load(InstructionMeasurement& result) {
  constexpr double kSlowestForwarding = 30;
  const auto is_slow = [&](const Latency& one) {
    return one.to.kind == Operand::Kind::Memory &&
           one.cycles > result.throughput(one.values)->cycles + kSlowestForwarding;
  };
  if (std::ranges::none_of(result.latencies, is_slow)) return;
  result.notes.emplace_back(
      "So long a trip through memory may be the cost of a load that passed the store and was "
      "repeated. A later load can have the value sooner.");
}

void note_other_register(const Instruction& given, const Instruction& timed,
                         InstructionMeasurement& result) {
  const auto reads_stack_pointer = [](const Instruction& instruction) {
    return std::ranges::any_of(instruction.reads, [](const Read& read) {
      return read.reg == stack_pointer(Isa::X86) && read.role == ReadRole::Data;
    });
  };
  if (!reads_stack_pointer(given) || reads_stack_pointer(timed)) return;
  result.notes.emplace_back(
      "It was timed with another register in place of rsp, which the renamer may treat otherwise.");
}

// A flush of a line that is gone already costs nothing.
void note_quick_lone_copy(InstructionMeasurement& result) {
  constexpr double kFarSlower = 8;
  const Throughput& best = *result.throughput(Values::Fast);
  const auto is_far_slower = [&](const Throughput& run) {
    return run.copies == 1 || run.cycles > kFarSlower * best.cycles;
  };
  if (result.throughputs.back().copies == 1 ||
      !std::ranges::all_of(result.throughputs, is_far_slower))
    return;
  result.notes.emplace_back(
      "Independent copies were far slower than one that repeats: its time depends on the state "
      "that it finds, as in the caches.");
}

void note_too_few_x87_registers(const Subject& subject, InstructionMeasurement& result) {
  constexpr double kShareThatLimits = 0.85;
  if (subject.form().encoding != Encoding::X87 || subject.is_x87_function()) return;
  const int chains = make_copies(subject, 1, Values::Fast, Cut::Nothing).destinations;
  const double latency = result.latency(Values::Fast).value_or(0);
  if (latency < kShareThatLimits * chains * result.throughput(Values::Fast)->cycles) return;
  result.notes.push_back(fmt::format(
      "The x87 stack has room for only {} chains of copies, so the throughput is an upper bound.",
      chains));
}

void note_too_few_high_bytes(const Subject& subject, InstructionMeasurement& result) {
  const auto is_destination = [](const Operand& one) { return one.named >= 0 && one.written; };
  if (!subject.instruction().has(Trait::HighByte) ||
      std::ranges::none_of(subject.operands(), is_destination))
    return;
  result.notes.push_back(fmt::format(
      "Beside a high byte only {} copies have registers of their own, which may limit the "
      "throughput.",
      subject.most_copies()));
}

}  // namespace

void note_caveats(const Instruction& instruction, const Subject& subject,
                  InstructionMeasurement& result) {
  note_slower_mask(result);
  note_missing_chain(result);
  note_waiting_chain(result);
  note_repeated_load(result);
  note_quick_lone_copy(result);
  note_other_register(instruction, subject.instruction(), result);
  note_untimed_address(subject, result);
  note_too_few_high_bytes(subject, result);
  note_too_few_x87_registers(subject, result);
  note_other_address(instruction, result);
}

}  // namespace portent
