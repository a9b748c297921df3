#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/core.h"
#include "model/pipeline.h"
#include "model/selector.h"
#include "model/timing.h"

namespace portent {

// What a rule says about the instructions it selects. Later rules override earlier ones, one
// member at a time. docs/models.md describes each under the same name.
struct Correction {
  std::optional<std::vector<Uop>> uops;
  std::optional<std::vector<Uop>> load;
  std::optional<std::vector<Uop>> store_address;
  std::optional<std::vector<Uop>> store_data;
  std::optional<double> latency;
  std::optional<double> flags_latency;
  std::optional<double> write_back_latency;
  std::optional<double> accumulator_latency;
  std::optional<double> destination_latency;
  std::optional<double> load_latency;
  std::optional<double> exit_delay;
  std::optional<double> logic_flags_delay;
  std::optional<double> bulk_start_cycles;
  std::optional<double> short_string_bytes;
  std::optional<std::vector<double>> input_latencies;
  std::optional<std::vector<double>> output_latencies;
  std::optional<double> slots;
  std::optional<double> least_slots;
  std::optional<double> passes;
  std::optional<double> uop_cache_padding;
  std::optional<bool> fold_load;
  std::optional<bool> fold_store;
  std::optional<bool> unlaminated;
  std::optional<bool> eliminated;
  std::optional<bool> breaks_dependency;
  std::optional<bool> false_dependency;
  std::optional<bool> clears_mask_apart;
  std::optional<bool> unfolds_inputs;
  std::optional<bool> renames_load;
  std::optional<bool> complex_decoder;
  std::optional<bool> microcoded;
  std::optional<Domain> domain;
  std::optional<UpperZeros> upper_zeros;
  // These add up over the rules.
  std::vector<std::pair<PortMask, PortMask>> moved_ports;

  Origin origin = Origin::Published;
  std::string source;
  bool is_from_user = false;
};

struct Rule {
  Selector selector;
  Correction correction;
};

struct FusionRule {
  Selector first;
  Selector second;
  // The second must read, and overwrite, the register that the first writes.
  bool same_register = false;
  // The two keep their own slots. Together they replace a register, so the first needs none.
  bool only_breaks_dependency = false;
};

// A model file with all the files that it extends, its port names resolved.
struct CoreDescription {
  CoreIdentity identity;
  // The LLVM processor whose feature list is the core's.
  std::string features_cpu;
  std::map<std::string, bool, std::less<>> extension_overrides;
  // The core to ask about an instruction that the table lacks.
  std::string borrows_from;
  int scalable_vector_bits = 0;

  std::vector<Port> ports;
  // From the name of an LLVM resource, or of one of its units.
  std::map<std::string, PortMask, std::less<>> table_ports;
  Pipeline pipeline;
  PeakRates peak_rates;
  std::vector<Rule> rules;
  std::vector<FusionRule> fusions;
};

}  // namespace portent
