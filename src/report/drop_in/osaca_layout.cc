#include "report/drop_in/osaca_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "input/words.h"
#include "report/drop_in/port_columns.h"
#include "report/json.h"
#include "report/phrases.h"
#include "report/port_table.h"

namespace portent {
namespace {

constexpr std::string_view kOsacaVersion = "portent " PORTENT_VERSION;

bool is_portless(std::span<const double> pressure) {
  return std::ranges::all_of(pressure, [](double cycles) { return cycles < kVisiblePressure; });
}

// Four characters where they suffice.
std::string osaca_figure(double cycles) {
  if (cycles < kVisiblePressure) return "";
  return fmt::format("{:.{}f}", cycles, cycles < 9.995 ? 2 : 1);
}

class OsacaTable {
 public:
  explicit OsacaTable(const PathView& view) : view_(view), ports_(port_columns(view)) {
    for (size_t i = 0; i < ports_.columns.size(); ++i) {
      widths_.push_back(std::max(
          {size_t{4}, ports_.columns[i].name.size(), osaca_figure(ports_.totals[i]).size()}));
    }
  }

  std::string render() const {
    const std::string names = port_names();
    std::string text = fmt::format(
        "Combined Analysis Report\n------------------------\n{:>{}}\n{}\n{}\n",
        "Port pressure in cycles", names.size() / 2 + 11, names, std::string(names.size(), '-'));
    for (size_t i = 0; i < view_.path.code.size(); ++i) text += instruction_row(i);
    return text + fmt::format("\n      {}  {:>4}   {:>4.1f}  \n", cells(ports_.totals, ' '),
                              format_short(view_.prediction.critical_path),
                              view_.prediction.bounds.dependencies);
  }

 private:
  std::string port_names() const {
    std::string row = "     |";
    for (size_t i = 0; i < widths_.size(); ++i)
      row += fmt::format(" {:^{}} {}", ports_.columns[i].name, widths_[i],
                         ports_.joins_next(i) ? '-' : '|');
    return row + "|  CP  | LCD  |";
  }

  std::string cells(std::span<const double> cycles, char bar) const {
    std::string row;
    for (size_t i = 0; i < cycles.size(); ++i)
      row += fmt::format(" {:<{}} {}", osaca_figure(cycles[i]), widths_[i],
                         ports_.joins_next(i) ? ' ' : bar);
    return row;
  }

  std::string instruction_row(size_t i) const {
    const InstructionCost& cost = view_.prediction.instructions[i];
    const std::vector<Recurrence>& recurrences = view_.prediction.recurrences;
    const bool on_slowest =
        !recurrences.empty() &&
        std::ranges::binary_search(recurrences.front().instructions, static_cast<int>(i));
    const auto share = [](bool shown, double cycles) {
      return shown ? fmt::format("{:.1f}", cycles) : "";
    };
    return fmt::format(
        "{:4} |{}| {:>4} | {:>4} | {} {}\n", view_.path.listing[i].line,
        cells(ports_.instructions[i], '|'), share(cost.on_critical_path, cost.critical_path_cycles),
        share(on_slowest, cost.recurrence_cycles), is_portless(cost.ports) ? '*' : ' ',
        printable(instruction_text(view_.path, i)));
  }

  PathView view_;
  PortColumns ports_;
  std::vector<size_t> widths_;
};

std::string osaca_recurrences(const PathView& view) {
  std::string text =
      "Loop-Carried Dependencies Analysis Report\n-----------------------------------------\n";
  for (const Recurrence& recurrence : view.prediction.recurrences) {
    std::vector<std::string> lines;
    for (const int line : lines_of(view.path, recurrence.instructions))
      lines.push_back(std::to_string(line));
    text += fmt::format("{:>4} | {:4.1f} | {:<36}| [{}]\n", lines.front(), recurrence.cycles,
                        printable(instruction_text(view.path, recurrence.instructions.front())),
                        join(lines, ", "));
  }
  return text;
}

// JSON's scalars are YAML's too.
std::string yaml_entry(std::string_view indent, std::string_view key, const Json& value) {
  return fmt::format("{}{}: {}\n", indent, key, value.dump_compact());
}

std::string yaml_pressure(std::string_view indent, const PortColumns& ports,
                          std::span<const double> cycles) {
  std::string text = fmt::format("{}PortPressure:\n", indent);
  for (size_t i = 0; i < cycles.size(); ++i)
    text += yaml_entry(fmt::format("{}  ", indent), Json(ports.columns[i].name).dump_compact(),
                       cycles[i]);
  return text;
}

Json osaca_port_uops(const Timing& timing, const PortColumns& ports) {
  return Json::array_of(timing.uops, [&](const Uop& uop) {
    std::vector<std::string> names;
    for (const PortColumn& column : ports.columns) {
      if (column.kind != PortColumn::Kind::LoadData && (uop.ports >> column.port & 1))
        names.push_back(column.name);
    }
    return Json::object({{"Cycles", static_cast<double>(uop.cycles)}, {"Ports", names}});
  });
}

std::vector<std::string> osaca_flags(const Instruction& instruction, const InstructionCost& cost) {
  std::vector<std::string> flags;
  if (instruction.loads()) flags.emplace_back("performs_load");
  if (instruction.stores()) flags.emplace_back("performs_store");
  if (is_portless(cost.ports)) flags.emplace_back("not_bound");
  return flags;
}

std::string yaml_instruction(const PathView& view, const PortColumns& ports, size_t i) {
  const InstructionCost& cost = view.prediction.instructions[i];
  const Timing& timing = view.core.timing(view.path.code[i]);
  const std::string line = instruction_text(view.path, i);
  std::string text = yaml_entry("- ", "Line", line);
  const auto add = [&](std::string_view key, const Json& value) {
    text += yaml_entry("  ", key, value);
  };
  add("LineNumber", view.path.listing[i].line);
  add("Flags", osaca_flags(view.path.code[i], cost));
  std::string_view operands = line;
  add("Instruction", split(take_mnemonic(operands), " ").back());
  add("Operands", view.path.code[i].form->operands);
  for (const char* absent : {"SemanticOperands", "Label", "Directive", "Comment"}) add(absent, {});
  add("Latency", cost.latency);
  add("LatencyCP", cost.critical_path_cycles);
  add("LatencyLCD", cost.recurrence_cycles);
  add("Throughput", cost.reciprocal_throughput);
  add("LatencyWithoutLoad", std::max(0.0, cost.latency - timing.load_latency));
  add("PortUops", is_portless(cost.ports) ? Json::array() : osaca_port_uops(timing, ports));
  return text + yaml_pressure("  ", ports, ports.instructions[i]);
}

std::string yaml_warnings(const OsacaHeader& header) {
  std::vector<std::string> names;
  if (header.default_architecture) names.emplace_back("ArchWarning");
  if (header.long_unmarked_code) names.emplace_back("LengthWarning");
  return fmt::format("Warnings: [{}]\n", join(names, ", "));
}

std::string yaml_region(const PathView& view) {
  const PortColumns ports = port_columns(view);
  std::string text = "Kernel:\n";
  for (size_t i = 0; i < view.path.code.size(); ++i) text += yaml_instruction(view, ports, i);
  text += "Summary:\n" + yaml_pressure("  ", ports, ports.totals);
  text += yaml_entry("  ", "CriticalPath", view.prediction.critical_path);
  text += yaml_entry("  ", "LCD", view.prediction.bounds.dependencies);
  text += yaml_entry("  ", "Cycles", view.prediction.cycles);
  return text + "Target:\n" +
         yaml_entry("  ", "Ports", Json::array_of(ports.columns, [](const PortColumn& column) {
                      return Json(column.name);
                    }));
}

}  // namespace

std::string osaca_report(const Analysis& analysis, const OsacaHeader& header) {
  std::string text = fmt::format(
      "Open Source Architecture Code Analyzer (OSACA) - layout by {}\nAnalyzed file:      "
      "{}\nArchitecture:       {}\n"
      "Timestamp:          {}\n\n\n * - Instruction micro-ops not bound to a port\n",
      kOsacaVersion, printable(analysis.program->name), header.architecture, header.timestamp);
  for (const RegionAnalysis& region : analysis.regions) {
    const PathView view = slowest_path_view(region);
    if (analysis.regions.size() > 1)
      text += fmt::format("\nRegion: {}", printable(region_label(*region.region)));
    text += fmt::format("\nPredicted: {} cycles per iteration\n\n{}\n\n{}",
                        format_cycles(region.cycles()), OsacaTable(view).render(),
                        osaca_recurrences(view));
  }
  return text;
}

std::string osaca_yaml(const Analysis& analysis, const OsacaHeader& header) {
  std::vector<std::string> documents;
  documents.reserve(analysis.regions.size());
  for (const RegionAnalysis& region : analysis.regions) {
    documents.push_back("Header:\n" + yaml_entry("  ", "Version", kOsacaVersion) +
                        yaml_entry("  ", "FileName", analysis.program->name) +
                        yaml_entry("  ", "Architecture", header.architecture) +
                        yaml_entry("  ", "Timestamp", header.timestamp) + yaml_warnings(header) +
                        yaml_region(slowest_path_view(region)) +
                        yaml_entry("  ", "Name", header.architecture));
  }
  return join(documents, "---\n");
}

}  // namespace portent
