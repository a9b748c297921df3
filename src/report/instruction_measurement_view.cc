#include "report/instruction_measurement_view.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/measurement_view.h"
#include "report/text_table.h"

namespace portent {
namespace {

constexpr const char* kLatencyBasisKeys[] = {"exact", "estimated", "round_trip"};
constexpr const char* kLatencyBasisNotes[] = {
    "", "estimated: half of a round trip between register files was subtracted",
    "a round trip through memory"};
constexpr const char* kArrangementKeys[] = {"looped", "unrolled", "padded"};

const char* values_key(Values values) { return values == Values::Fast ? "fast" : "slow"; }

std::string latency_remark(const Latency& latency) {
  if (latency.is_independent == true) return "no dependency: only the pace of the chain's code";
  if (latency.paced_cycles)
    return format_cycles(latency.cycles) + " in a long chain, which fills the scheduler";
  return kLatencyBasisNotes[static_cast<int>(latency.basis)];
}

std::string latency_table(const InstructionMeasurement& measurement, const TextStyle& style) {
  if (measurement.latencies.empty()) return "";
  TextTable table(
      {{"Latency"}, {measurement.depends_on_values ? "Values" : ""}, {"Cycles", Align::Right}, {}});
  for (const Latency& latency : measurement.latencies) {
    table.add_row({latency.from.name + " -> " + latency.to.name,
                   measurement.depends_on_values ? values_key(latency.values) : "",
                   format_cycles(latency.shown_cycles()),
                   {latency_remark(latency), Tone::Faint}});
  }
  return "\n" + table.render(style);
}

// The runs come in threes: unrolled, looped and padded, or else with ever fewer NOPs.
std::string throughput_table(const InstructionMeasurement& measurement, const TextStyle& style) {
  TextTable table({{"Copies", Align::Right},
                   {measurement.depends_on_values ? "Values" : ""},
                   {"Unrolled", Align::Right},
                   {"Looped", Align::Right},
                   {"Padded", Align::Right},
                   {}});
  const std::vector<Throughput>& runs = measurement.throughputs;
  for (size_t first = 0; first + 2 < runs.size(); first += 3) {
    if (runs[first].copies_to_a_nop > 0) {
      for (const Throughput& run : std::span(runs).subspan(first, 3)) {
        table.add_row({std::to_string(run.copies),
                       "",
                       "",
                       "",
                       format_cycles(run.cycles),
                       {fmt::format("{} to a NOP", run.copies_to_a_nop), Tone::Faint}});
      }
      continue;
    }
    table.add_row(
        {std::to_string(runs[first].copies),
         measurement.depends_on_values ? values_key(runs[first].values) : "",
         format_cycles(runs[first].cycles),
         format_cycles(runs[first + 1].cycles),
         format_cycles(runs[first + 2].cycles),
         {runs[first].helped ? "with instructions that cut its chains" : "", Tone::Faint}});
  }
  return "\n" + table.render(style);
}

std::string measured_summary(const InstructionMeasurement& measurement, const TextStyle& style) {
  const auto fast_and_slow = [&](auto figure) {
    std::string text = format_cycles(figure(Values::Fast));
    if (!measurement.depends_on_values) return text + " cycles";
    return text + " cycles with fast values, " + format_cycles(figure(Values::Slow)) + " with slow";
  };
  TextTable table({{}, {}});
  if (const Latency* chain = measurement.slowest_chain(Values::Fast)) {
    table.add_row({"Latency",
                   {fast_and_slow([&](Values values) {
                      return measurement.latency(values).value_or(0);
                    }) + (chain->basis == Latency::Basis::Estimated ? ", estimated" : ""),
                    Tone::Strong}});
  }
  table.add_row(
      {"Throughput",
       {fast_and_slow([&](Values values) { return measurement.throughput(values)->cycles; }),
        Tone::Strong}});
  if (measurement.counted_uops) {
    table.add_row({"Uops", format_cycles(*measurement.counted_uops) + ", counted"});
  } else if (measurement.slots) {
    table.add_row({"Uops", fmt::format("{:.0f} as dispatched, inferred", *measurement.slots)});
  }
  for (const EventCount& port : measurement.port_counts) {
    table.add_row({"Port", fmt::format("{:.2f} {}", port.readings->figures[0].value, port.name)});
  }
  if (measurement.port_counts.empty()) {
    table.add_row({"Ports", !measurement.inferred_ports ? "unknown: no counters, and none inferred"
                            : measurement.inferred_ports->empty()
                                ? "none of those that can be saturated, inferred"
                                : *measurement.inferred_ports + ", inferred"});
  }
  return table.render(style);
}

std::string listed_statements(std::string_view heading, const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string text = fmt::format("  {}:\n", heading);
  for (size_t first = 0, end = 0; first < lines.size(); first = end) {
    while (end < lines.size() && lines[end] == lines[first]) ++end;
    text += "    " + lines[first] +
            (end - first > 1 ? fmt::format("  ({} times)\n", end - first) : "\n");
  }
  return text;
}

std::string experiment_text(const Experiment& experiment, const TextStyle& style) {
  const std::string results = readings_text(experiment.measurement, "", {});
  std::string text = "\n" + style.paint(Tone::Strong, experiment.title) + "\n" +
                     listed_statements("Code", experiment.code) +
                     listed_statements("Init", experiment.init) + "  Results:\n";
  for (const std::string_view line : split(results, "\n")) text += fmt::format("    {}\n", line);
  return text;
}

Json measured_latency_json(const Latency& latency) {
  return Json::object({{"from", latency.from.name},
                       {"to", latency.to.name},
                       {"values", values_key(latency.values)},
                       {"cycles", latency.shown_cycles()},
                       {"cycles_in_long_chain", latency.cycles},
                       {"independent", latency.is_independent},
                       {"basis", kLatencyBasisKeys[static_cast<int>(latency.basis)]}});
}

Json measured_throughput_json(const Throughput& run) {
  return Json::object({{"copies", run.copies},
                       {"arrangement", kArrangementKeys[static_cast<int>(run.arrangement)]},
                       {"copies_to_a_nop", run.copies_to_a_nop},
                       {"values", values_key(run.values)},
                       {"chains_cut", run.helped},
                       {"cycles", run.cycles},
                       {"spread", run.spread}});
}

Json experiment_json(const Experiment& experiment) {
  return Json::object({{"title", experiment.title},
                       {"code", experiment.code},
                       {"init", experiment.init},
                       {"results", measurement_json(experiment.measurement, std::nullopt)}});
}

}  // namespace

std::string instruction_measurement_text(const InstructionMeasurement& measurement, bool verbose,
                                         const TextStyle& style) {
  if (!measurement.problem.empty()) {
    return wrap(fmt::format("`{}` cannot be measured: {}.", measurement.text, measurement.problem));
  }
  std::string text =
      style.paint(Tone::Strong, "Measured on this machine: " + measurement.text) + "\n";
  if (!measurement.quiet)
    text += style.paint(Tone::Bad, wrap(disturbance_warning(), "  DISTURBED: "));
  text += measured_summary(measurement, style);
  for (const std::string& note : measurement.notes) text += wrap(note, "  ");
  text += latency_table(measurement, style) + throughput_table(measurement, style);
  if (!verbose) return text;
  for (const Experiment& experiment : measurement.experiments) {
    text += experiment_text(experiment, style);
  }
  return text;
}

Json instruction_measurement_json(const InstructionMeasurement& measurement, bool verbose) {
  if (!measurement.problem.empty()) {
    return Json::object({{"text", measurement.text}, {"problem", measurement.problem}});
  }
  const auto best = [&](Values values) {
    const Throughput* run = measurement.throughput(values);
    return run ? Json(run->cycles) : Json();
  };
  const Latency* chain = measurement.slowest_chain(Values::Fast);
  Json port_counts = Json::object();
  for (const EventCount& port : measurement.port_counts) {
    port_counts.set(port.name, port.readings->figures[0].value);
  }
  Json json = Json::object(
      {{"text", measurement.text},
       {"problem", Json()},
       {"quiet", measurement.quiet},
       {"latency", measurement.latency(Values::Fast)},
       {"latency_estimated", chain && chain->basis == Latency::Basis::Estimated},
       {"latency_slow", measurement.latency(Values::Slow)},
       {"throughput", best(Values::Fast)},
       {"throughput_slow", best(Values::Slow)},
       {"uops", measurement.counted_uops ? measurement.counted_uops : measurement.slots},
       {"uops_inferred", !measurement.counted_uops},
       {"ports", measurement.inferred_ports},
       {"ports_inferred", measurement.inferred_ports.has_value()},
       {"port_counts", std::move(port_counts)},
       {"notes", measurement.notes},
       {"latencies", Json::array_of(measurement.latencies, measured_latency_json)},
       {"throughputs", Json::array_of(measurement.throughputs, measured_throughput_json)}});
  if (verbose) json.set("experiments", Json::array_of(measurement.experiments, experiment_json));
  return json;
}

}  // namespace portent
