#include "measure/instruction/instruction_timer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "backend/decoder.h"
#include "backend/name_pattern.h"
#include "measure/instruction/false_dependency.h"
#include "measure/instruction/instruction_notes.h"
#include "model/catalog.h"

namespace portent {
namespace {

// The first of libpfm4's names for these events that the host has.
std::optional<Event> first_known_event(std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (Event event = find_event(name); event.problem.empty()) return event;
  }
  return std::nullopt;
}

// The count of uops comes first.
std::vector<Event> uop_events() {
  const auto uops = first_known_event(
      {"UOPS_EXECUTED:THREAD", "UOPS_RETIRED:ALL", "RETIRED_OPS", "RETIRED_UOPS"});
  if (!uops) return {};
  std::vector<Event> events = {*uops};
  for (const char* ports :
       {"0", "1", "2", "3", "4", "5", "6", "7", "2_3", "2_3_10", "4_9", "5_11", "7_8"}) {
    const auto event = first_known_event({fmt::format("UOPS_DISPATCHED:PORT_{}", ports),
                                          fmt::format("UOPS_DISPATCHED_PORT:PORT_{}", ports),
                                          fmt::format("UOPS_EXECUTED_PORT:PORT_{}", ports)});
    if (event) events.push_back(*event);
  }
  return events;
}

std::string throughput_title(const Throughput& run, bool depends_on_values) {
  constexpr const char* kArrangements[] = {"looped", "unrolled", "looped with padding"};
  return fmt::format("Throughput of {} {}, {}{}{}", run.copies, run.copies == 1 ? "copy" : "copies",
                     kArrangements[static_cast<int>(run.arrangement)],
                     run.helped ? ", with chains cut" : "",
                     !depends_on_values           ? ""
                     : run.values == Values::Fast ? ", fast values"
                                                  : ", slow values");
}

void set_figures(Throughput& run, const Figure& figure, double resolution, size_t copies) {
  run.cycles = figure.value / static_cast<double>(copies);
  run.spread = figure.spread / static_cast<double>(copies);
  run.resolution = resolution / static_cast<double>(copies);
}

// The short forms of add and its kin work on the accumulator alone, so their copies are one chain.
Instruction with_free_destination(const Instruction& instruction) {
  const Form& form = *instruction.form;
  const bool is_short = fits_any(form.opcode_name, "*8i8 *16i16 *32i32 *64i32") &&
                        std::ranges::count(instruction.writes, kRax, &Write::reg) > 0;
  if (!is_short || !instruction.immediate) return instruction;
  const std::string text =
      fmt::format("{} {}, {}", form.mnemonic, register_name(Isa::X86, kRcx, form.data_bits),
                  *instruction.immediate);
  return decode_all(Isa::X86, assemble_intel(text)).front();
}

void note_rough_slots(InstructionMeasurement& result) {
  if (result.counted_uops || result.slots.value_or(0) < 2.5) return;
  result.notes.emplace_back(
      "Its uops and ports are those that it keeps from other code; microcode or a stall may leave "
      "some empty.");
}

}  // namespace

std::optional<double> InstructionMeasurement::latency(Values values) const {
  const Latency* longest = slowest_chain(values);
  return longest ? std::optional(longest->shown_cycles()) : std::nullopt;
}

const Latency* InstructionMeasurement::slowest_chain(Values values) const {
  const auto is_from_mask = [](const Latency& one) {
    return one.from.is_register(RegisterFile::Predicate);
  };
  // Then masks are its data.
  const bool has_only_masks = std::ranges::all_of(latencies, is_from_mask);
  // A chain that does not wait shows only the pace of its code.
  const auto rank = [](const Latency& one) {
    return std::pair(one.is_independent != true, one.shown_cycles());
  };
  for (const bool flags_and_masks : {false, true}) {
    const Latency* longest = nullptr;
    for (const Latency& one : latencies) {
      const bool from_mask = is_from_mask(one) && !has_only_masks;
      if (one.values == values && one.basis != Latency::Basis::RoundTrip &&
          (one.to.is_flags() || from_mask) == flags_and_masks &&
          (!longest || rank(one) > rank(*longest))) {
        longest = &one;
      }
    }
    if (longest) return longest;
  }
  return nullptr;
}

const Throughput* InstructionMeasurement::throughput(Values values) const {
  // A noisy or a short run must not win by luck, nor a lone copy's chain by being the steady one.
  const auto rank = [](const Throughput& run) {
    const double doubt = is_steady(run.cycles, run.spread) ? 1 : 2;
    return doubt * (std::max(run.cycles, 0.0) + run.spread + 2 * run.resolution);
  };
  const Throughput* best = nullptr;
  for (const Throughput& run : throughputs) {
    if (run.values == values && (!best || rank(run) < rank(*best))) best = &run;
  }
  if (best == nullptr) return nullptr;
  // The least of many runs that cannot be told apart would be too low.
  std::vector<const Throughput*> alike = {best};
  for (const Throughput& run : throughputs) {
    if (&run != best && run.values == values && run.helped == best->helped &&
        std::abs(run.cycles - best->cycles) < best->resolution) {
      alike.push_back(&run);
    }
  }
  std::ranges::sort(alike, {}, &Throughput::cycles);
  return alike[(alike.size() - 1) / 2];
}

InstructionTimer::InstructionTimer()
    : laboratory_(stopwatch_, Effort()), latency_meter_(laboratory_), host_(host_core(Isa::X86)) {}

// Until they have been found on a quiet machine, each instruction looks for them again.
void InstructionTimer::find_yardsticks() {
  laboratory_.begin(false);
  dispatch_ = measure_dispatch(laboratory_);
  if (host_ != nullptr) blockers_ = find_blockers(laboratory_, *host_);
  latency_meter_.pace_with(dispatch_);
  yardsticks_are_sound_ = laboratory_.quiet();
}

void InstructionTimer::measure_latencies(const Subject& subject, Values values,
                                         InstructionMeasurement& result) {
  const double throughput = result.throughput(values)->cycles;
  for (const Operand& to : subject.operands()) {
    for (const Operand& from : subject.operands()) {
      if (!from.read || !to.written) continue;
      try {
        if (auto latency = latency_meter_.measure(subject, from, to, values, throughput)) {
          latency->from.name = subject.name_as_input(from);
          latency->to.name = subject.name_as_output(to);
          result.latencies.push_back(std::move(*latency));
        }
      } catch (const CodeFault&) {
        // The instruction runs, but not on what this chain feeds it: that pair has no figure.
        continue;
      }
    }
  }
}

void InstructionTimer::measure_copies(const Subject& subject, int count, Values values, Cut cut,
                                      InstructionMeasurement& result) {
  const Copies copies = make_copies(subject, count, values, cut);
  for (const Arrangement arrangement :
       {Arrangement::Unrolled, Arrangement::Looped, Arrangement::LoopedWithPadding}) {
    Throughput run = {count, arrangement, values, copies.helpers > 0};
    const Figure figure = laboratory_.run(throughput_title(run, subject.is_divider()), copies.all(),
                                          copies.init, arrangement);
    set_figures(run, figure, laboratory_.resolution(), copies.parts.size());
    result.throughputs.push_back(run);
  }
}

// Zen 4 gives a vector uop its scheduler by its slot, so a regular run can leave a pipe idle.
void InstructionTimer::measure_spaced_copies(const Subject& subject,
                                             InstructionMeasurement& result) {
  const Copies copies = make_copies(subject, subject.most_copies(), Values::Fast, Cut::Nothing);
  for (const int spacing : {1, 2, 3, 4, 5, 7}) {
    Throughput run = {.copies = subject.most_copies(),
                      .arrangement = Arrangement::LoopedWithPadding,
                      .copies_to_a_nop = spacing};
    const Figure figure =
        laboratory_.run(fmt::format("Throughput of {} copies, {} to a NOP", run.copies, spacing),
                        copies.spaced(spacing), copies.init);
    set_figures(run, figure, laboratory_.resolution(), spacing * copies.parts.size());
    result.throughputs.push_back(run);
  }
}

void InstructionTimer::measure_throughputs(const Subject& subject, Values values,
                                           InstructionMeasurement& result) {
  const int most = subject.most_copies();
  for (const Cut cut : {Cut::Nothing, Cut::SharedOperands}) {
    if (cut == Cut::Nothing ? needs_restoring(subject) : !has_shared_chain(subject)) continue;
    for (const int count : std::set{1, std::min(4, most), std::min(8, most), most}) {
      measure_copies(subject, count, values, cut, result);
    }
  }
}

void InstructionTimer::measure_unhindered_copies(const Subject& subject, Values values,
                                                 InstructionMeasurement& result) {
  const int most = subject.most_copies();
  // Ports are chosen before a uop is ready, so chains cost time well before they fill it all.
  constexpr double kShareThatHinders = 0.6;
  const double chained = result.latency(values).value_or(0) / most;
  if (std::ranges::any_of(subject.operands(), &Operand::is_updated_by_name) &&
      chained > kShareThatHinders * result.throughput(values)->cycles) {
    measure_copies(subject, most, values, Cut::Destinations, result);
  }
  const bool stands_alone =
      !subject.is_divider() && !has_shared_chain(subject) && !result.throughput(values)->helped;
  if (stands_alone && subject.form().register_bits >= 128) measure_spaced_copies(subject, result);
}

void InstructionTimer::measure_uops(const Subject& subject, InstructionMeasurement& result) {
  static const std::vector<Event> kEvents = uop_events();
  const Copies copies =
      make_copies(subject, subject.most_copies(), Values::Fast, Cut::SharedOperands);
  const double throughput = result.throughput(Values::Fast)->cycles;
  if (!kEvents.empty()) {
    const Copies alone = make_copies(subject, 1, Values::Fast,
                                     needs_restoring(subject) ? Cut::SharedOperands : Cut::Nothing);
    laboratory_.run("Uops, counted", alone.parts.front(), alone.init);
    std::vector<EventCount> counts = laboratory_.count(kEvents);
    if (counts.front().readings) result.counted_uops = counts.front().readings->figures[0].value;
    std::copy_if(counts.begin() + 1, counts.end(), std::back_inserter(result.port_counts),
                 [](const EventCount& count) { return count.readings.has_value(); });
  }
  if (stalls_decoders(laboratory_, subject, copies)) {
    result.notes.emplace_back(
        "Its 16-bit immediate stalls the decoders. A loop that runs from the uop cache is faster.");
    return;
  }
  result.slots = count_slots(laboratory_, subject, Values::Fast, throughput, dispatch_);
  if (!result.slots) {
    result.slots = infer_slots(laboratory_, subject, copies, throughput, dispatch_);
    note_rough_slots(result);
  }
  if (!result.port_counts.empty() || !result.slots || blockers_.empty()) return;
  if (const auto uops = infer_uops(laboratory_, subject, copies, throughput, *result.slots,
                                   dispatch_.width(), blockers_)) {
    result.inferred_ports = host_->describe_uops({.uops = *uops});
    constexpr double kUnexplained = 1.5;
    const double bound =
        std::max(port_bound(*uops), (*result.slots + copies.helpers) / dispatch_.width());
    if (!uops->empty() && subject.is_divider()) {
      result.notes.emplace_back(
          "A divider's results also delay the uops of other ports, so its own may differ.");
    } else if (!uops->empty() && throughput > kUnexplained * bound) {
      result.notes.emplace_back(
          "These ports would allow a better throughput: it uses only some of them, or waits for "
          "something else.");
    }
  }
}

InstructionMeasurement InstructionTimer::measure(const Instruction& instruction) {
  InstructionMeasurement result = {.text = print(instruction, Syntax::Intel)};
  try {
    const Subject subject(with_free_destination(instruction));
    if (!yardsticks_are_sound_) find_yardsticks();
    laboratory_.begin(true);
    result.text = print(subject.instruction(), Syntax::Intel);
    result.depends_on_values = subject.is_divider();
    for (const Values values : {Values::Fast, Values::Slow}) {
      if (values == Values::Slow && !subject.is_divider()) continue;
      measure_throughputs(subject, values, result);
      measure_latencies(subject, values, result);
      measure_unhindered_copies(subject, values, result);
    }
    note_caveats(instruction, subject, result);
    if (has_false_dependency(laboratory_, subject, Values::Fast,
                             result.latency(Values::Fast).value_or(0),
                             result.throughput(Values::Fast)->cycles) == true) {
      result.notes.emplace_back(
          "It has a false dependency: it waits for the old value of its destination.");
    }
    measure_uops(subject, result);
  } catch (const Error& error) {
    return {.text = result.text, .problem = error.what()};
  }
  result.quiet = laboratory_.quiet() && yardsticks_are_sound_;
  result.experiments = laboratory_.take_records();
  return result;
}

}  // namespace portent
