#include "compare/jammed_rows.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "compare/loop_traits.h"
#include "flow/advance_values.h"

namespace portent {
namespace {

constexpr int kMostRows = 16;

std::span<const Instruction> code_of(const FunctionFlow& flow, int loop) {
  return flow.graph.code(flow.forest.loops[loop].header);
}

// GCC enters a loop behind the moves that hand loaded values on to the next iteration.
bool is_one_block_but_for_moves(const FunctionFlow& flow, const Loop& loop) {
  const auto hands_value_on = [](const Instruction& each) {
    return each.form->operation == Operation::Move && !each.memory && !each.linear.has_value() &&
           each.flow == Flow::Next;
  };
  return std::ranges::all_of(loop.blocks, [&](int block) {
    return block == loop.header || std::ranges::all_of(flow.graph.code(block), hands_value_on);
  });
}

// The fewest other blocks by which such a loop is started again; none if that is far.
std::vector<int> way_round(const FunctionFlow& flow, int loop) {
  constexpr size_t kMostBlocks = 256;
  const int body = flow.forest.loops[loop].header;
  std::map<int, int> came_from = {{body, body}};
  std::vector<int> reached = {body};
  for (size_t next = 0; next < reached.size() && next < kMostBlocks; ++next) {
    const int block = reached[next];
    for (const int to : flow.graph.blocks[block].successors) {
      if (came_from.emplace(to, block).second) reached.push_back(to);
      if (to != body || flow.forest.loop_of_block[block] == loop) continue;
      std::vector<int> way;
      for (int back = block; back != body; back = came_from[back]) way.push_back(back);
      return {way.rbegin(), way.rend()};
    }
  }
  return {};
}

// Runs one iteration, and returns the address of each instruction's access, or 0.
std::vector<uint64_t> run_iteration(std::span<const Instruction> code, EntryValues& values) {
  std::vector<uint64_t> addresses;
  for (const Instruction& each : code) {
    const bool moves_data = (each.loads() || each.stores()) && !each.memory->scattered;
    addresses.push_back(moves_data ? values.address_of(*each.memory) : 0);
    advance_values({&each, 1}, values);
  }
  return addresses;
}

uint64_t least_counter_step(const EntryValues& first, const EntryValues& next) {
  uint64_t least = 0;
  for (size_t number = 0; number < first.size(); ++number) {
    const uint64_t step = std::min(next[number] - first[number], first[number] - next[number]);
    if (step > 0 && step <= kMostRows && (least == 0 || step < least)) least = step;
  }
  return least;
}

bool is_fraction_of(uint64_t distance, uint64_t step) {
  for (int parts = 2; parts <= kMostRows; ++parts) {
    for (int taken = 1; taken < parts; ++taken) {
      if (distance * parts == step * taken || -distance * parts == step * taken) return true;
    }
  }
  return false;
}

// The same code on a row that lies within the step of the loop around. `access` is a position in
// it.
int copies_in_parent(const FunctionFlow& flow, int loop, size_t access, uint64_t step) {
  const auto start_of = [&](int each) {
    EntryValues values = flow.entry_values[each].value_or(EntryValues());
    return run_iteration(code_of(flow, each), values)[access];
  };
  const auto opcode = [](const Instruction& each) { return each.form->opcode; };
  const auto is_copy = [&](int sibling) {
    return std::ranges::equal(code_of(flow, sibling), code_of(flow, loop), {}, opcode, opcode) &&
           is_fraction_of(start_of(sibling) - start_of(loop), step);
  };
  const Loop& parent = flow.forest.loops[flow.forest.loops[loop].parent];
  return 1 + static_cast<int>(std::ranges::count_if(parent.children, is_copy));
}

// A step that is known only at run time may have another stand-in in each build, but shows its
// factors of two.
bool has_grown(uint64_t step, int rows, uint64_t new_step, int new_rows) {
  const uint64_t expected = step * new_rows;
  const uint64_t found = new_step * rows;
  // A record that gains a third array also goes from two rows to three.
  if (std::in_range<int32_t>(static_cast<int64_t>(new_step)))
    return expected == found && new_rows % rows == 0;
  const int twos = std::countr_zero(found);
  return expected == found ||
         (twos == std::countr_zero(expected) && twos != std::countr_zero(step * rows));
}

bool steps_further_from(int rows, const LoopRows& more, const LoopRows& fewer) {
  const int new_rows = more.in_outer_trip;
  if (rows != new_rows && fewer.all_steps.contains(more.step)) return false;
  const bool is_for_last_rows = fewer.all_steps.empty();
  const bool counter_has_grown =
      more.counter_step > 0 && more.counter_step * rows == fewer.counter_step * new_rows;
  return is_for_last_rows || counter_has_grown ||
         std::ranges::any_of(fewer.all_steps, [&](uint64_t step) {
           return has_grown(step, rows, more.step, new_rows);
         });
}

}  // namespace

LoopRows find_rows(const FunctionFlow& flow, int loop) {
  const Loop& shape = flow.forest.loops[loop];
  if (shape.parent < 0 || !is_one_block_but_for_moves(flow, shape) || !flow.entry_values[loop])
    return {};
  const std::span<const Instruction> code = code_of(flow, loop);
  // Each access is held against all the others, and so is each loop.
  constexpr size_t kLongestLoop = 1000;
  constexpr size_t kMostSiblings = 128;
  if (code.size() > kLongestLoop || flow.forest.loops[shape.parent].children.size() > kMostSiblings)
    return {};
  const std::vector<int> way = way_round(flow, loop);
  const auto go_round = [&](EntryValues values) {
    for (const int block : way) advance_values(flow.graph.code(block), values);
    return values;
  };
  const auto start_again = [&](const EntryValues& from) {
    EntryValues values = go_round(from);
    return run_iteration(code, values);
  };
  EntryValues values = *flow.entry_values[loop];
  const std::vector<uint64_t> first = run_iteration(code, values);
  const std::vector<uint64_t> restarted = start_again(values);
  const std::vector<uint64_t> second = run_iteration(code, values);
  // A pointer that carries on where the loop left it shows no rows.
  const std::vector<uint64_t> restarted_later = start_again(values);

  std::set<uint64_t> streams;
  for (size_t i = 0; i < code.size(); ++i) {
    if (second[i] != first[i]) streams.insert(first[i]);
  }
  LoopRows found{.counter_step = least_counter_step(*flow.entry_values[loop], go_round(values))};
  std::vector<size_t> stepped;
  for (size_t i = 0; i < code.size(); ++i) {
    if (second[i] != first[i] && restarted[i] != first[i] && restarted[i] == restarted_later[i])
      stepped.push_back(i);
  }
  for (const size_t i : stepped) found.all_steps.insert(restarted[i] - first[i]);
  if (stepped.empty()) return found;
  const size_t lead = stepped.front();
  const int copies = copies_in_parent(flow, loop, lead, restarted[lead] - first[lead]);
  found.in_outer_trip = copies;
  found.work = opcodes_of_work(code);
  for (const int sibling : flow.forest.loops[shape.parent].children) {
    if (sibling != loop) found.work_beside.insert(opcodes_of_work(code_of(flow, sibling)));
  }
  for (int rows = kMostRows; rows > 1; --rows) {
    const auto has_neighbour = [&](size_t i) {
      return std::ranges::any_of(streams, [&](uint64_t other) {
        const uint64_t distance = (other - first[i]) * rows;
        return distance == restarted[i] - first[i] || distance == first[i] - restarted[i];
      });
    };
    // Several rows may also be read for one of results, as in scaling down.
    const auto stores_one_row = [&](size_t i) { return code[i].stores() && !has_neighbour(i); };
    const auto jammed = std::ranges::find_if(stepped, has_neighbour);
    if (jammed == stepped.end() || std::ranges::any_of(stepped, stores_one_row)) continue;
    found.count = rows % copies == 0 ? rows / copies : 1;
    found.in_outer_trip = found.count * copies;
    found.step = restarted[*jammed] - first[*jammed];
    break;
  }
  return found;
}

bool steps_further(const LoopRows& more, const LoopRows& fewer) {
  if (steps_further_from(fewer.in_outer_trip, more, fewer)) return true;
  // A copy that starts where the last one ended is not seen to walk the next row. Jamming takes
  // such copies away, and leaves loops that only happen to be alike.
  const auto copies = 1 + static_cast<int>(fewer.work_beside.count(fewer.work));
  return !more.work_beside.contains(fewer.work) &&
         steps_further_from(fewer.count * copies, more, fewer);
}

}  // namespace portent
