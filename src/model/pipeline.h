#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/timing.h"

// The parameters of a core's pipeline. docs/models.md describes each under the same name.
// A size or width of 0 means that the core has no such limit, or no such part.
namespace portent {

struct FrontEndParameters {
  int fetch_bytes = 0;
  int predecode_width = 0;
  int length_changing_prefix_cycles = 0;
  int decoders = 0;
  bool only_first_decoder_is_complex = false;
  bool last_decoder_fuses = true;
  bool branch_ends_decoding = false;
  int microcode_width = 4;
  int microcode_entry_cycles = 0;
  bool microcode_follows_queue = false;
  PortMask microcode_unit = 0;

  int uop_cache_uops = 0;
  int uop_cache_width = 0;
  int uop_cache_window_bytes = 64;
  int uop_cache_lookup_bytes = 0;
  int uop_cache_line_uops = 0;
  int uop_cache_line_large_constants = 0;
  int uop_cache_line_branches = 0;
  int uop_cache_window_lines = 0;
  int uop_cache_entry_instructions = 0;
  int microcode_entry_places = 1;
  int uop_cache_entry_room = 0;
  int uop_cache_uop_room = 0;
  bool uop_cache_halves_small_constants = false;
  int constants_per_cycle = 0;
  int uop_cache_windows_per_cycle = 1;
  int uop_cache_shared_tail = 0;
  bool uop_cache_banks_by_window = false;
  int dense_window_cycles = 0;
  int shared_window_branch_cycles = 0;
  bool jcc_erratum = false;
  bool caches_whole_lines = false;
  bool fetches_to_end_of_branch = false;
  bool fuses_across_lines = true;

  int uop_queue = 0;
  int loop_buffer_uops = 0;
  int loop_buffer_unroll_uops = 0;
  int taken_branches = 1;
};

struct RenameParameters {
  int dispatch_width = 4;
  int uop_dispatch_width = 0;
  int vector_dispatch_width = 0;
  int vector_packing_slots = 0;
  int vector_load_slots = 0;
  int x87_slots = 0;
  bool keeps_two_slots_together = false;
  bool microcode_starts_group = false;
  PortMask last_slot_excluded_ports = 0;
  int unlaminating_entries = 0;
  int retire_width = 0;
  int move_elimination_slots = 0;
  int slot_without_move_elimination = 0;
  int folded_immediate_limit = 0;
  bool fused_load_takes_slot = false;
  bool stack_engine = false;
  bool stack_engine_offsets_addresses = false;
  bool decodes_stack_syncs = false;
  bool renames_low_bytes = false;
  bool merges_high_bytes = false;
  bool renames_memory = false;
  int renamed_loads = 0;
  bool learns_renamed_stores = false;
  bool renames_only_latest_store = false;
  int narrow_store_delay = 0;
  int unfolding_latency = 0;
  PortMask unfolding_ports = 0;
  // What runs the uops that the renamer inserts or fails to eliminate.
  PortMask integer_ports = 0;
  PortMask vector_move_ports = 0;

  double dispatch_cycles(int slots, int vector_slots) const {
    const double for_vectors =
        vector_dispatch_width > 0 ? static_cast<double>(vector_slots) / vector_dispatch_width : 0;
    return std::max(static_cast<double>(slots) / dispatch_width, for_vectors);
  }
};

// When and how a uop that several ports could run is given to one.
enum class PortChoice : uint8_t {
  // By the scheduler, as the uop becomes ready.
  AtIssue,
  // At rename, to the port with the fewest uops waiting.
  LeastLoaded,
  // At rename; alternate slots get the least loaded port and the runner-up.
  AlternatingSlots,
  // At rename, in turn, and one uop for each port in a cycle.
  RoundRobin,
  // At rename; the slots of a cycle are dealt over the less loaded ports, the least loaded first.
  RankedSlots,
  // At dispatch; the macro-ops of a cycle go to the emptiest schedulers that can take them all.
  EmptiestQueues,
};

constexpr int kMostPortLimits = 16;
// With EmptiestQueues, the ports of any later scheduler are chosen at issue.
constexpr int kMostDealtQueues = 6;

// A limit that a set of ports shares.
struct PortLimit {
  PortMask ports = 0;
  int count = 0;
};

struct BackEndParameters {
  bool in_order = false;
  int reorder_buffer = 128;
  int general_registers = 0;
  int vector_registers = 0;
  int general_read_ports = 0;
  int load_bypass_cycles = 1;
  PortMask third_input_lenders = 0;
  PortMask first_lent_port_users = 0;
  BypassDelays bypass_delays;
  bool bypass_holds_uop = false;
  DomainSet early_domains;
  PortChoice port_choice = PortChoice::AtIssue;
  // Ports that the scheduler picks, whatever port_choice says.
  PortMask late_bound_ports = 0;
  PortMask taken_branch_ports = 0;
  PortMask writing_branch_ports = 0;
  PortMask condition_ports = 0;
  PortMask spare_lane_ports = 0;
  PortMask borrowed_lane_ports = 0;
  bool deals_accesses_twice = true;
  int group_fetch_blocks = 0;
  int vector_slots_beside_x87 = 0;
  bool starts_with_backlog = true;
  PortMask closed_by_512_bit_ports = 0;
  PortMask multiplier_ports_in_512_bit_code = 0;
  PortMask emptiest_first_ports = 0;
  PortMask first_picker_ports = 0;
  PortMask second_picker_ports = 0;
  int picker_imbalance = 0;
  int staged_imbalance = 0;
  bool wakes_speculatively = false;
  PortMask single_result_ports = 0;
  PortMask single_general_result_ports = 0;
  PortMask staged_ports = 0;
  int staging_queue = 0;
  bool staging_queue_swaps_sides = false;
  bool staged_results_collide = false;
  bool sums_delay_results = false;
  int staged_issue_cycles = 1;
  int staged_release_cycles = 0;
  int dispatch_to_issue_cycles = 1;
  int scheduler_release_cycles = 0;
  bool store_data_waits_with_address = false;
  bool schedulers_take_whole_groups = false;
  std::vector<PortLimit> schedulers;
  std::vector<PortLimit> dispatch_limits;
};

struct MemoryParameters {
  int load_queue = 0;
  int store_queue = 0;
  int line_bytes = 64;
  int store_split_bytes = 0;
  int split_load_latency = 0;
  int page_split_store_cycles = 0;
  int forwarding_latency = 5;
  int vector_forwarding_latency = 6;
  int wide_forwarding_latency = 0;
  int update_forwarding_latency = 0;
  double shortest_forwarding_trip = 0;
  int failed_forwarding_latency = 15;
  int failed_vector_forwarding_delay = 0;
  bool forwards_masked_stores = true;
  int forwards_halves_from = 0;
  int pointer_chase_latency = 0;
  int failed_forwarding_block = 0;
  int forwarding_pipes = 0;
  int shifting_pipes = 0;
  int loads_past_unknown_stores = 0;
  int load_check_cycles = 0;
  bool staged_stores_take_data_port = false;
  int paired_store_commits = 0;
  int recent_store_lines = 0;
  int store_pair_bytes = 64;
  int partial_store_cycles = 0;
  int partial_store_stall = 0;
  int partial_store_turns = 1;
  int failed_partial_forwarding_delay = 0;
  bool pairs_stores_being_read = false;
  bool pairs_split_stores = false;
  bool accesses_vectors_apart = false;
  PortMask store_commit_unit = 0;
  PortMask throttle_unit = 0;
  double throttled_access_cycles = 0;
  double throttled_byte_cycles = 0;
  PortMask load_ports = 0;
  PortMask store_address_ports = 0;
  PortMask store_data_ports = 0;
};

struct Pipeline {
  FrontEndParameters front_end;
  RenameParameters rename;
  BackEndParameters back_end;
  MemoryParameters memory;
};

}  // namespace portent
