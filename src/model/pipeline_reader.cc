#include "model/pipeline_reader.h"

#include <bit>
#include <variant>

namespace portent {
namespace {

struct DelayBetweenTypes {
  BypassDelays* delays;
};

struct PipelineSetting {
  std::string_view key;
  std::variant<int*, bool*, double*, PortMask*, PortChoice*, std::vector<PortLimit>*, BypassDelays*,
               DomainSet*, DelayBetweenTypes>
      place;
  int least = 0;
  int most = 4096;
};
using PipelineSettings = std::vector<PipelineSetting>;

PipelineSettings settings_of(FrontEndParameters& p) {
  return {{"fetch_bytes", &p.fetch_bytes},
          {"predecode_width", &p.predecode_width},
          {"length_changing_prefix_cycles", &p.length_changing_prefix_cycles},
          {"decoders", &p.decoders},
          {"only_first_decoder_is_complex", &p.only_first_decoder_is_complex},
          {"last_decoder_fuses", &p.last_decoder_fuses},
          {"microcode_width", &p.microcode_width, 1},
          {"microcode_entry_cycles", &p.microcode_entry_cycles},
          {"uop_cache_uops", &p.uop_cache_uops, 0, 1 << 20},
          {"uop_cache_width", &p.uop_cache_width},
          {"uop_cache_window_bytes", &p.uop_cache_window_bytes, 16},
          {"uop_cache_line_uops", &p.uop_cache_line_uops},
          {"uop_cache_line_large_constants", &p.uop_cache_line_large_constants},
          {"uop_cache_line_branches", &p.uop_cache_line_branches},
          {"uop_cache_window_lines", &p.uop_cache_window_lines},
          {"constants_per_cycle", &p.constants_per_cycle},
          {"uop_cache_windows_per_cycle", &p.uop_cache_windows_per_cycle, 1},
          {"uop_cache_shared_tail", &p.uop_cache_shared_tail},
          {"uop_cache_lookup_bytes", &p.uop_cache_lookup_bytes},
          {"uop_cache_banks_by_window", &p.uop_cache_banks_by_window},
          {"uop_cache_entry_instructions", &p.uop_cache_entry_instructions},
          {"microcode_entry_places", &p.microcode_entry_places},
          {"uop_cache_entry_room", &p.uop_cache_entry_room},
          {"uop_cache_uop_room", &p.uop_cache_uop_room},
          {"uop_cache_halves_small_constants", &p.uop_cache_halves_small_constants},
          {"dense_window_cycles", &p.dense_window_cycles},
          {"shared_window_branch_cycles", &p.shared_window_branch_cycles},
          {"branch_ends_decoding", &p.branch_ends_decoding},
          {"jcc_erratum", &p.jcc_erratum},
          {"microcode_follows_queue", &p.microcode_follows_queue},
          {"microcode_unit", &p.microcode_unit},
          {"caches_whole_lines", &p.caches_whole_lines},
          {"fetches_to_end_of_branch", &p.fetches_to_end_of_branch},
          {"fuses_across_lines", &p.fuses_across_lines},
          {"uop_queue", &p.uop_queue},
          {"loop_buffer_uops", &p.loop_buffer_uops},
          {"loop_buffer_unroll_uops", &p.loop_buffer_unroll_uops},
          {"taken_branches", &p.taken_branches, 1, 16}};
}

PipelineSettings settings_of(RenameParameters& p) {
  return {{"dispatch_width", &p.dispatch_width, 1, 64},
          {"uop_dispatch_width", &p.uop_dispatch_width},
          {"vector_dispatch_width", &p.vector_dispatch_width},
          {"vector_packing_slots", &p.vector_packing_slots, 0, 32},
          {"x87_slots", &p.x87_slots},
          {"vector_load_slots", &p.vector_load_slots},
          {"keeps_two_slots_together", &p.keeps_two_slots_together},
          {"microcode_starts_group", &p.microcode_starts_group},
          {"last_slot_excluded_ports", &p.last_slot_excluded_ports},
          {"unlaminating_entries", &p.unlaminating_entries},
          {"retire_width", &p.retire_width},
          {"move_elimination_slots", &p.move_elimination_slots, 0, 64},
          {"slot_without_move_elimination", &p.slot_without_move_elimination, 0, 64},
          {"folded_immediate_limit", &p.folded_immediate_limit},
          {"fused_load_takes_slot", &p.fused_load_takes_slot},
          {"stack_engine", &p.stack_engine},
          {"stack_engine_offsets_addresses", &p.stack_engine_offsets_addresses},
          {"decodes_stack_syncs", &p.decodes_stack_syncs},
          {"renames_low_bytes", &p.renames_low_bytes},
          {"merges_high_bytes", &p.merges_high_bytes},
          {"renames_memory", &p.renames_memory},
          {"renamed_loads", &p.renamed_loads},
          {"learns_renamed_stores", &p.learns_renamed_stores},
          {"renames_only_latest_store", &p.renames_only_latest_store},
          {"narrow_store_delay", &p.narrow_store_delay},
          {"unfolding_latency", &p.unfolding_latency},
          {"unfolding_ports", &p.unfolding_ports},
          {"integer_ports", &p.integer_ports},
          {"vector_move_ports", &p.vector_move_ports}};
}

PipelineSettings settings_of(BackEndParameters& p) {
  return {{"in_order", &p.in_order},
          {"reorder_buffer", &p.reorder_buffer, 1},
          {"general_registers", &p.general_registers},
          {"vector_registers", &p.vector_registers},
          {"general_read_ports", &p.general_read_ports, 0, 64},
          {"load_bypass_cycles", &p.load_bypass_cycles, 1, 64},
          {"third_input_lenders", &p.third_input_lenders},
          {"first_lent_port_users", &p.first_lent_port_users},
          {"bypass_delay", DelayBetweenTypes{&p.bypass_delays}},
          {"bypass_delays", &p.bypass_delays},
          {"bypass_holds_uop", &p.bypass_holds_uop},
          {"early_domains", &p.early_domains},
          {"port_choice", &p.port_choice},
          {"late_bound_ports", &p.late_bound_ports},
          {"taken_branch_ports", &p.taken_branch_ports},
          {"writing_branch_ports", &p.writing_branch_ports},
          {"condition_ports", &p.condition_ports},
          {"spare_lane_ports", &p.spare_lane_ports},
          {"borrowed_lane_ports", &p.borrowed_lane_ports},
          {"deals_accesses_twice", &p.deals_accesses_twice},
          {"group_fetch_blocks", &p.group_fetch_blocks},
          {"vector_slots_beside_x87", &p.vector_slots_beside_x87},
          {"starts_with_backlog", &p.starts_with_backlog},
          {"closed_by_512_bit_ports", &p.closed_by_512_bit_ports},
          {"multiplier_ports_in_512_bit_code", &p.multiplier_ports_in_512_bit_code},
          {"emptiest_first_ports", &p.emptiest_first_ports},
          {"first_picker_ports", &p.first_picker_ports},
          {"second_picker_ports", &p.second_picker_ports},
          {"picker_imbalance", &p.picker_imbalance},
          {"staged_imbalance", &p.staged_imbalance},
          {"wakes_speculatively", &p.wakes_speculatively},
          {"single_result_ports", &p.single_result_ports},
          {"single_general_result_ports", &p.single_general_result_ports},
          {"staged_ports", &p.staged_ports},
          {"staging_queue", &p.staging_queue},
          {"staging_queue_swaps_sides", &p.staging_queue_swaps_sides},
          {"staged_results_collide", &p.staged_results_collide},
          {"sums_delay_results", &p.sums_delay_results},
          {"staged_issue_cycles", &p.staged_issue_cycles, 1},
          {"staged_release_cycles", &p.staged_release_cycles},
          {"dispatch_to_issue_cycles", &p.dispatch_to_issue_cycles, 1},
          {"scheduler_release_cycles", &p.scheduler_release_cycles},
          {"store_data_waits_with_address", &p.store_data_waits_with_address},
          {"schedulers_take_whole_groups", &p.schedulers_take_whole_groups},
          {"schedulers", &p.schedulers},
          {"dispatch_limits", &p.dispatch_limits}};
}

PipelineSettings settings_of(MemoryParameters& p) {
  return {{"load_queue", &p.load_queue},
          {"store_queue", &p.store_queue},
          {"line_bytes", &p.line_bytes, 16, 256},
          {"store_split_bytes", &p.store_split_bytes, 0, 256},
          {"split_load_latency", &p.split_load_latency},
          {"page_split_store_cycles", &p.page_split_store_cycles},
          {"forwarding_latency", &p.forwarding_latency},
          {"vector_forwarding_latency", &p.vector_forwarding_latency},
          {"failed_forwarding_latency", &p.failed_forwarding_latency},
          {"failed_vector_forwarding_delay", &p.failed_vector_forwarding_delay},
          {"forwards_masked_stores", &p.forwards_masked_stores},
          {"forwards_halves_from", &p.forwards_halves_from, 0, 16},
          {"pointer_chase_latency", &p.pointer_chase_latency},
          {"paired_store_commits", &p.paired_store_commits},
          {"recent_store_lines", &p.recent_store_lines, 0, 64},
          {"store_pair_bytes", &p.store_pair_bytes, 8, 256},
          {"store_commit_unit", &p.store_commit_unit},
          {"throttle_unit", &p.throttle_unit},
          {"throttled_access_cycles", &p.throttled_access_cycles},
          {"throttled_byte_cycles", &p.throttled_byte_cycles, 0, 1},
          {"wide_forwarding_latency", &p.wide_forwarding_latency},
          {"update_forwarding_latency", &p.update_forwarding_latency},
          {"shortest_forwarding_trip", &p.shortest_forwarding_trip},
          {"forwarding_pipes", &p.forwarding_pipes},
          {"shifting_pipes", &p.shifting_pipes},
          {"loads_past_unknown_stores", &p.loads_past_unknown_stores},
          {"load_check_cycles", &p.load_check_cycles},
          {"staged_stores_take_data_port", &p.staged_stores_take_data_port},
          {"partial_store_cycles", &p.partial_store_cycles},
          {"failed_partial_forwarding_delay", &p.failed_partial_forwarding_delay},
          {"partial_store_stall", &p.partial_store_stall},
          {"partial_store_turns", &p.partial_store_turns},
          {"pairs_split_stores", &p.pairs_split_stores},
          {"accesses_vectors_apart", &p.accesses_vectors_apart},
          {"pairs_stores_being_read", &p.pairs_stores_being_read},
          {"failed_forwarding_block", &p.failed_forwarding_block},
          {"load_ports", &p.load_ports},
          {"store_address_ports", &p.store_address_ports},
          {"store_data_ports", &p.store_data_ports}};
}

PipelineSettings settings_of(PeakRates& p) {
  return {{"vector_bits", &p.vector_bits},
          {"load_bytes", &p.load_bytes},
          {"store_bytes", &p.store_bytes},
          {"double_flops", &p.double_flops}};
}

struct SettingWriter {
  const ModelValue& value;
  const PipelineSetting& setting;
  const PortNotation& notation;

  PortMask ports(const ModelValue& text) const {
    return text.read_text([&](std::string_view names) { return notation.ports(names); });
  }

  void operator()(int* place) const { *place = value.integer(setting.least, setting.most); }
  void operator()(bool* place) const { *place = value.boolean(); }
  void operator()(double* place) const { *place = value.number(setting.least, setting.most); }
  void operator()(PortMask* place) const { *place = ports(value); }
  void operator()(BypassDelays* place) const { *place = read_bypass_delays(value); }
  void operator()(DelayBetweenTypes place) const {
    const int cycles = value.integer(setting.least, setting.most);
    place.delays->set(Domain::Integer, Domain::Float, cycles);
    place.delays->set(Domain::Float, Domain::Integer, cycles);
  }
  void operator()(DomainSet* place) const { *place = read_domains(value); }
  void operator()(PortChoice* place) const {
    *place =
        static_cast<PortChoice>(value.choice({"at_issue", "least_loaded", "alternating_slots",
                                              "round_robin", "ranked_slots", "emptiest_queues"}));
  }
  void operator()(std::vector<PortLimit>* place) const {
    place->clear();
    for (const ModelValue* item : value.items()) {
      const ModelValue* names = item->find("ports");
      const ModelValue* count = item->find("uops");
      if (!names || !count || item->members().size() != 2) {
        item->reject(fmt::format("each of '{}' has 'ports' and 'uops'", value.key()));
      }
      if (place->size() == kMostPortLimits)
        item->reject(fmt::format("at most {} of these", kMostPortLimits));
      const PortMask limited = ports(*names);
      const auto overlaps = [&](const PortLimit& other) { return (other.ports & limited) != 0; };
      if (value.key() == "schedulers" && std::ranges::any_of(*place, overlaps)) {
        item->reject("a port belongs to one scheduler only");
      }
      place->push_back({limited, count->integer(1, setting.most)});
    }
  }
};

bool belongs_at_top(std::string_view key) {
  return key == "instructions" || key == "fusions" || key == "name" || key == "title";
}

void read_settings(const ModelValue& section, const PipelineSettings& settings,
                   const PortNotation& notation) {
  for (const ModelValue& value : section.members()) {
    if (value.key() == "source") continue;
    const auto setting = std::ranges::find(settings, value.key(), &PipelineSetting::key);
    if (setting == settings.end() && belongs_at_top(value.key())) {
      value.reject(fmt::format("unknown key '{}' in [{}]; move it above the first section",
                               value.key(), section.key()));
    }
    if (setting == settings.end()) value.reject_key();
    std::visit(SettingWriter{value, *setting, notation}, setting->place);
    if (value.key().ends_with("_bytes") && section.key() == "memory" &&
        std::popcount(static_cast<unsigned>(*std::get<int*>(setting->place))) > 1) {
      value.reject(fmt::format("'{}' must be a power of two", value.key()));
    }
  }
}

}  // namespace

bool read_pipeline_section(const ModelValue& section, const PortNotation& notation,
                           CoreDescription& core) {
  const auto read = [&](std::string_view name, auto& parameters) {
    if (section.key() == name) read_settings(section, settings_of(parameters), notation);
    return section.key() == name;
  };
  Pipeline& pipeline = core.pipeline;
  return read("front_end", pipeline.front_end) || read("rename", pipeline.rename) ||
         read("back_end", pipeline.back_end) || read("memory", pipeline.memory) ||
         read("peak", core.peak_rates);
}

}  // namespace portent
