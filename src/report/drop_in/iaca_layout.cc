#include "report/drop_in/iaca_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/decoder.h"
#include "report/drop_in/port_columns.h"
#include "report/phrases.h"
#include "report/simulation_text.h"
#include "report/text_style.h"

namespace portent {
namespace {

constexpr std::string_view kIacaLegend = R"(
DV - Divider pipe (on port 0)
D - Data fetch pipe (on the load ports)
F - Macro Fusion with the previous instruction occurred
* - instruction micro-ops not bound to a port
^ - Micro Fusion occurred
# - ESP Tracking sync uop was issued
)";

std::string_view iaca_bottleneck(Bottleneck bottleneck) {
  if (bottleneck == Bottleneck::Dependencies) return "Dependency chains";
  return bottleneck == Bottleneck::FrontEnd || bottleneck == Bottleneck::Dispatch ? "FrontEnd"
                                                                                  : "Backend";
}

std::string intel_text(const Instruction& instruction) {
  return printable(print(instruction, Syntax::Intel));
}

std::string iaca_port_names(const PortColumns& ports, bool in_summary) {
  std::string row;
  for (size_t i = 0; i < ports.columns.size(); ++i) {
    const std::string& name = ports.columns[i].name;
    if (!ports.joins_next(i)) {
      row += fmt::format("{:^{}}|", name, in_summary ? 7 : 6);
      continue;
    }
    const std::string pipe = ports.columns[++i].name.substr(name.size());
    row += in_summary ? fmt::format("{:^7}-  {:<5}|", name, pipe)
                      : fmt::format("{:^5}- {:^6}|", name, pipe);
  }
  return row;
}

std::string iaca_port_cycles(const PortColumns& ports, std::span<const double> cycles,
                             bool in_summary) {
  std::string row;
  for (size_t i = 0; i < cycles.size(); ++i) {
    const std::string figure =
        in_summary || cycles[i] >= 0.05 ? fmt::format("{:.1f}", cycles[i]) : "";
    row += in_summary ? fmt::format(" {:>4}  ", figure) : fmt::format(" {:<4} ", figure);
    row += ports.joins_next(i) ? ' ' : '|';
  }
  return row;
}

std::string iaca_port_binding(const PortColumns& ports) {
  const std::string names = "|  Port  |" + iaca_port_names(ports, true);
  return fmt::format("Port Binding In Cycles Per Iteration:\n{0}\n{1}\n{0}\n| Cycles |{2}\n{0}\n",
                     std::string(names.size(), '-'), names,
                     iaca_port_cycles(ports, ports.totals, true));
}

std::string iaca_instruction_rows(const PathView& view, const PortColumns& ports) {
  const std::string names = iaca_port_names(ports, false);
  std::string text =
      fmt::format("| Num Of   |{:^{}}|\n|  Uops    |{}\n{}\n", "Ports pressure in cycles",
                  names.size() - 1, names, std::string(names.size() + 12, '-'));
  int total = 0;
  bool follows_fused = false;
  for (size_t i = 0; i < view.path.code.size(); ++i) {
    const InstructionCost& cost = view.prediction.instructions[i];
    const bool portless =
        std::ranges::all_of(cost.ports, [](double cycles) { return cycles == 0; });
    const int uops = std::max(cost.uops, cost.slots);
    const std::string notes =
        fmt::format("{}{}{}{}{}", uops, portless ? "*" : "", follows_fused ? "F" : "",
                    cost.micro_fused ? "^" : "", cost.stack_sync ? "#" : "");
    text += fmt::format("|   {:<7}|{} {}\n", notes,
                        iaca_port_cycles(ports, ports.instructions[i], false),
                        intel_text(view.path.code[i]));
    // An operation that is fused with a move has been counted with that.
    if (!follows_fused) total += uops;
    follows_fused = cost.macro_fused && !follows_fused;
  }
  return text + fmt::format("Total Num Of Uops: {}\n", total);
}

std::string iaca_region(const RegionAnalysis& analysis, bool reduced) {
  const Prediction& prediction = analysis.prediction();
  const PortColumns ports = port_columns(slowest_path_view(analysis));
  std::string text = fmt::format(
      "Throughput Analysis Report\n--------------------------\n"
      "Block Throughput: {:.2f} Cycles       Throughput Bottleneck: {}\nLoop Count:  {}\n",
      prediction.cycles, iaca_bottleneck(prediction.bottleneck), prediction.simulation.iterations);
  text += iaca_port_binding(ports);
  if (!reduced) text += kIacaLegend;
  text += "\n" + iaca_instruction_rows(slowest_path_view(analysis), ports);
  if (reduced) return text;
  text += "Analysis Notes:\n" + wrap(prediction.explanation + " " + prediction.excess);
  for (const std::string& note : analysis.region->notes) text += wrap(note);
  return text;
}

char iaca_trace_letter(const TimelineEntry& entry, int64_t cycle) {
  switch (timeline_letter(entry, cycle)) {
    case 'D': return 'A';
    case '=': return cycle == entry.ready ? 's' : '-';
    case 'e': return cycle == entry.issued ? 'd' : 'e';
    case 'E': return 'w';
    case '-': return '-';
    case 'R': return 'R';
    default: return cycle > 0 && cycle % 10 == 0 ? '|' : ' ';
  }
}

}  // namespace

std::string iaca_version_line() {
  return "portent " PORTENT_VERSION
         ", in the layout of Intel(R) Architecture Code Analyzer Version -  v3.0\n";
}

std::string iaca_report(const Analysis& analysis, std::string_view architecture, bool reduced) {
  std::string text = iaca_version_line();
  if (!reduced) {
    text += fmt::format(
        "Analyzed File -  {}\nBinary Format - 64Bit\nArchitecture  -  {}\nAnalysis Type - "
        "Throughput\n\n",
        printable(analysis.program->name), architecture);
  }
  for (const RegionAnalysis& region : analysis.regions) {
    if (&region != &analysis.regions.front()) text += "\n";
    if (analysis.regions.size() > 1)
      text += fmt::format("Region - {}\n", printable(region_label(*region.region)));
    text += iaca_region(region, reduced);
  }
  return text;
}

std::string iaca_trace(const Analysis& analysis, int cycles) {
  std::string text;
  for (const RegionAnalysis& region : analysis.regions) {
    text += fmt::format("it|in|{:<50}:", "Disassembly");
    for (int cycle = 0; cycle < cycles; ++cycle) text += static_cast<char>('0' + cycle % 10);
    for (const TimelineEntry& entry : region.prediction().simulation.timeline) {
      if (entry.dispatched >= cycles) break;
      text += fmt::format("\n{:2}|{:2}|{:<50.50}:", entry.iteration, entry.instruction,
                          intel_text(region.path().code[entry.instruction]));
      for (int cycle = 0; cycle < cycles; ++cycle) text += iaca_trace_letter(entry, cycle);
    }
    text += '\n';
  }
  return text;
}

}  // namespace portent
