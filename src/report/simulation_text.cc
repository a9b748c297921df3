#include "report/simulation_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "report/phrases.h"
#include "report/port_table.h"

namespace portent {
namespace {

constexpr int64_t kCyclesInBand = 50;

double stall_percent(const Stall& stall, const Simulation& simulation) {
  return 100 * stall.cycles * per_cycle(1, simulation);
}

std::string simulation_summary(const PathView& view, const TextStyle& style) {
  const Simulation& run = view.prediction.simulation;
  TextTable table({{"Iterations", Align::Right},
                   {"Instructions", Align::Right},
                   {"Uops", Align::Right},
                   {"Total cycles", Align::Right},
                   {"IPC", Align::Right},
                   {"Uops a cycle", Align::Right},
                   {"Dispatch width", Align::Right}});
  table.add_row({std::to_string(run.iterations), std::to_string(run.instructions),
                 std::to_string(run.uops), std::to_string(run.total_cycles),
                 format_cycles(per_cycle(run.instructions, run)),
                 format_cycles(per_cycle(run.uops, run)),
                 std::to_string(view.core.peak_rates().dispatch_width)});
  return table.render(style);
}

std::string stall_table(const Simulation& simulation, const TextStyle& style) {
  if (simulation.stalls.empty()) return "  Dispatch never stalled.\n";
  TextTable table({{"Cycles", Align::Right}, {"Share", Align::Right}, {"Cause"}});
  for (const Stall& stall : simulation.stalls) {
    table.add_row({fmt::format("{:.1f}", stall.cycles),
                   fmt::format("{:.1f}%", stall_percent(stall, simulation)),
                   std::string(stall.description)});
  }
  return table.render(style);
}

std::string instruction_info_table(const PathView& view, const TextStyle& style) {
  TextTable table({{"Line", Align::Right},
                   {"Uops", Align::Right},
                   {"Fused", Align::Right},
                   {"Latency", Align::Right},
                   {"Throughput", Align::Right},
                   {"Memory"},
                   {"Instruction"}});
  for (size_t i = 0; i < view.path.code.size(); ++i) {
    const InstructionCost& cost = view.prediction.instructions[i];
    const Instruction& instruction = view.path.code[i];
    const char* writes = instruction.loads() ? "both" : "store";
    const char* reads = instruction.loads() ? "load" : "";
    table.add_row({{std::to_string(view.path.listing[i].line), Tone::Faint},
                   std::to_string(cost.uops),
                   std::to_string(cost.slots),
                   format_short(cost.latency),
                   format_cycles(cost.reciprocal_throughput),
                   instruction.stores() ? writes : reads,
                   instruction_text(view.path, i)});
  }
  return table.render(style);
}

std::string simulated_pressure(const PathView& view, const TextStyle& style) {
  const Simulation& run = view.prediction.simulation;
  std::vector<PortTableRow> rows;
  rows.reserve(run.instruction_ports.size());
  for (size_t i = 0; i < run.instruction_ports.size(); ++i) {
    rows.push_back({{{std::to_string(view.path.listing[i].line), Tone::Faint}},
                    run.instruction_ports[i],
                    instruction_text(view.path, i)});
  }
  return port_table(view.core, {{"Line", Align::Right}}, rows, style) + "\n" +
         port_totals(view.core, run.ports, 0, style);
}

std::string band_ruler(int64_t first_cycle) {
  std::string ruler;
  for (int64_t cycle = 0; cycle < kCyclesInBand; cycle += 10)
    ruler += fmt::format("{:<10}", first_cycle + cycle);
  return ruler;
}

std::string timeline_bands(const PathView& view, const TextStyle& style) {
  constexpr size_t kRoomForText = 34;
  std::map<int64_t, TextTable> bands;
  for (const TimelineEntry& entry : view.prediction.simulation.timeline) {
    for (int64_t start = entry.dispatched / kCyclesInBand * kCyclesInBand; start <= entry.retired;
         start += kCyclesInBand) {
      std::string letters;
      for (int64_t cycle = start; cycle < start + kCyclesInBand; ++cycle) {
        const char letter = timeline_letter(entry, cycle);
        letters += letter == ' ' && cycle % 10 == 0 ? '.' : letter;
      }
      // A band in which an instruction only waits says nothing new about it.
      if (letters.find_first_not_of("=-") == std::string::npos) continue;
      if (!bands.contains(start)) {
        bands.emplace(start, TextTable({{"Iter", Align::Right},
                                        {"Line", Align::Right, 1},
                                        {band_ruler(start)},
                                        {"Instruction"}}));
      }
      bands.at(start).add_row(
          {std::to_string(entry.iteration),
           {std::to_string(view.path.listing[entry.instruction].line), Tone::Faint},
           letters,
           shorten(instruction_text(view.path, entry.instruction), kRoomForText)});
    }
  }
  std::string text;
  for (const auto& [start, band] : bands) text += band.render(style) + "\n";
  return text;
}

std::string waits_table(const PathView& view, const TextStyle& style) {
  const auto waits = mean_waits(view.prediction.simulation.timeline, view.path.code.size());
  TextTable table({{"Line", Align::Right},
                   {"For inputs", Align::Right},
                   {"To issue", Align::Right},
                   {"To retire", Align::Right},
                   {"Instruction"}});
  for (size_t i = 0; i < view.path.code.size(); ++i) {
    table.add_row({{std::to_string(view.path.listing[i].line), Tone::Faint},
                   fmt::format("{:.1f}", waits[i].in_scheduler - waits[i].while_ready),
                   fmt::format("{:.1f}", waits[i].while_ready),
                   fmt::format("{:.1f}", waits[i].to_retire),
                   instruction_text(view.path, i)});
  }
  return table.render(style);
}

std::string titled_view(std::string_view title, const std::string& body, const TextStyle& style) {
  return style.paint(Tone::Strong, title) + "\n" + body;
}

// Empty if the run ends at about the pace of the headline.
std::string other_pace(const Prediction& prediction) {
  constexpr double kAgreement = 0.12;
  const double pace = prediction.simulation.final_pace;
  if (pace == 0 || std::abs(pace / prediction.cycles - 1) < kAgreement) return "";
  return fmt::format(". It ends at {} cycles an iteration: {}.", format_cycles(pace),
                     pace > prediction.cycles
                         ? "the loop may also settle into that slower state"
                         : "it has not settled, or leaves out costs that the headline counts");
}

}  // namespace

std::string simulation_facts(const Prediction& prediction) {
  const Simulation& simulation = prediction.simulation;
  if (simulation.total_cycles == 0) return "";
  std::string text = fmt::format(
      "{} in {} cycles: IPC {:.2f}, {:.2f} uops a cycle",
      count_of(simulation.iterations, "iteration"), simulation.total_cycles,
      per_cycle(simulation.instructions, simulation), per_cycle(simulation.uops, simulation));
  text += other_pace(prediction);
  std::vector<std::string> stalls;
  for (const Stall& stall : simulation.stalls) {
    const double percent = stall_percent(stall, simulation);
    if (percent >= 1) stalls.push_back(fmt::format("{} {:.0f}%", stall.description, percent));
  }
  return fact("Simulated", text) + (stalls.empty() ? "" : fact("Stalls", join(stalls, ", ")));
}

std::string simulation_text(const PathView& view, const TextStyle& style) {
  return titled_view("Simulated run, from an empty pipeline until it drains",
                     simulation_summary(view, style), style) +
         "\n" + titled_view("Stall causes", stall_table(view.prediction.simulation, style), style) +
         "\n" + titled_view("Instruction info", instruction_info_table(view, style), style) + "\n" +
         titled_view("Resource pressure per iteration, on the ports that the renamer chose",
                     simulated_pressure(view, style), style);
}

std::string timeline_text(const PathView& view, const TextStyle& style) {
  return titled_view(
             "Timeline: D dispatched, = waiting, e executing, E executed, - waiting to retire, R "
             "retired",
             timeline_bands(view, style), style) +
         titled_view("Mean cycles spent waiting", waits_table(view, style), style);
}

char timeline_letter(const TimelineEntry& entry, int64_t cycle) {
  if (cycle < entry.dispatched || cycle > entry.retired) return ' ';
  if (cycle == entry.dispatched) return 'D';
  if (cycle == entry.retired) return 'R';
  if (cycle < entry.issued) return '=';
  if (cycle < entry.executed) return 'e';
  return cycle == entry.executed ? 'E' : '-';
}

std::vector<MeanWaits> mean_waits(std::span<const TimelineEntry> timeline, size_t instructions) {
  std::vector<MeanWaits> waits(instructions + 1);
  for (const TimelineEntry& entry : timeline) {
    for (MeanWaits* sum : {&waits[entry.instruction], &waits.back()}) {
      ++sum->executions;
      sum->in_scheduler += std::max<int64_t>(0, entry.issued - entry.dispatched);
      sum->while_ready +=
          std::max<int64_t>(0, entry.issued - std::max(entry.ready, entry.dispatched));
      sum->to_retire += std::max<int64_t>(0, entry.retired - entry.executed - 1);
    }
  }
  for (MeanWaits& mean : waits) {
    for (double* sum : {&mean.in_scheduler, &mean.while_ready, &mean.to_retire})
      *sum /= std::max(mean.executions, 1);
  }
  return waits;
}

}  // namespace portent
