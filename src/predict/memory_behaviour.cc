#include "predict/memory_behaviour.h"

#include <algorithm>
#include <bit>

#include "predict/addresses.h"
#include "predict/data_alignment.h"

namespace portent {
namespace {

// After this many iterations the access is at the same offset in a block again.
int offset_period(const TracedAccess& access, int block_bytes) {
  if (!access.is_regular || access.stride % block_bytes == 0) return 1;
  return block_bytes >> std::countr_zero(access.stride);
}

bool crosses_block(uint64_t address, int bytes, int block_bytes) {
  return static_cast<int>(address & (block_bytes - 1)) + bytes > std::max(block_bytes, bytes);
}

int split_boundary(const MemoryAccess& memory, const MemoryParameters& parameters) {
  return memory.stores && parameters.store_split_bytes > 0 ? parameters.store_split_bytes
                                                           : parameters.line_bytes;
}

double split_share(const TracedAccess& access, int bytes, int block_bytes) {
  const int period = offset_period(access, block_bytes);
  int splits = 0;
  for (int i = 0; i < period; ++i)
    splits += crosses_block(access.address_after(i), bytes, block_bytes);
  return static_cast<double>(splits) / period;
}

bool moves_integer(const Instruction& instruction) {
  const auto is_vector = [](const auto& use) {
    return use.reg.file() != RegisterFile::General && use.reg.file() != RegisterFile::Flags;
  };
  return std::ranges::none_of(instruction.reads, is_vector) &&
         std::ranges::none_of(instruction.writes, is_vector);
}

// The renamer knows no addresses: it matches the registers and the displacement of the operands.
bool is_renamed(const Body& body, int load_step, const TracedAccess& access) {
  const RenameParameters& rename = body.pipeline.rename;
  const bool is_latest = access.distance == (access.store < load_step ? 0 : 1);
  if (!rename.renames_memory || (rename.renames_only_latest_store && !is_latest)) return false;
  const Instruction& store = *body.steps[access.store].instruction;
  const Instruction& load = *body.steps[load_step].instruction;
  const MemoryAccess& written = *store.memory;
  return body.steps[load_step].timing->renames_load && access.at_store && moves_integer(store) &&
         moves_integer(load) && written.base && written.base == load.memory->base &&
         written.index == load.memory->index;
}

Forwarding forwarding_of(const Body& body, int load, const TracedAccess& access) {
  if (access.store < 0) return Forwarding::None;
  if (!access.within_store) return Forwarding::Failed;
  return is_renamed(body, load, access) ? Forwarding::Renamed : Forwarding::Forwarded;
}

AccessPattern describe_access(const Body& body, int step, const TracedAccess& access) {
  const MemoryAccess& memory = *body.steps[step].instruction->memory;
  const Isa isa = body.core.isa();
  AccessPattern pattern{.instruction = step};
  if (access.has_constant_stride()) pattern.stride = static_cast<int64_t>(access.stride);
  pattern.register_stride = access.is_regular && !pattern.stride;
  pattern.on_stack = pattern.stride == 0 && !memory.index &&
                     (memory.base == stack_pointer(isa) || memory.base == frame_pointer(isa));
  if (!memory.scattered && (memory.loads || memory.stores)) {
    pattern.split_share =
        split_share(access, memory.bytes, split_boundary(memory, body.pipeline.memory));
  }
  pattern.forwarding = forwarding_of(body, step, access);
  pattern.store = access.store;
  pattern.store_distance = access.store < 0 ? 0 : access.distance;
  return pattern;
}

// Zen 3 has to learn each load that does not go through the stack pointer. In a loop with more of
// them than its table holds, each is evicted before its next turn.
void limit_renaming(const Body& body, std::vector<AccessPattern>& patterns) {
  std::vector<AccessPattern*> learnt;
  for (AccessPattern& pattern : patterns) {
    if (pattern.forwarding == Forwarding::Renamed &&
        body.steps[pattern.instruction].instruction->memory->base != stack_pointer(Isa::X86)) {
      learnt.push_back(&pattern);
    }
  }
  const int limit = body.pipeline.rename.renamed_loads;
  if (limit == 0 || std::ssize(learnt) <= limit) return;
  for (AccessPattern* pattern : learnt) pattern->forwarding = Forwarding::Forwarded;
}

// Stores reach the cache in program order, and share a cycle only with their neighbours in a line.
std::vector<float> commit_stores(const Body& body, const std::vector<TracedAccess>& accesses) {
  const MemoryParameters& parameters = body.pipeline.memory;
  std::vector<int> stores;
  int period = parameters.paired_store_commits;
  for (int i = 0; i < body.size(); ++i) {
    if (!body.steps[i].instruction->stores()) continue;
    stores.push_back(i);
    period = std::max(period, offset_period(accesses[i], parameters.store_pair_bytes));
  }
  // A block that a load is waiting on is written out store by store.
  std::vector<uint64_t> read_back;
  for (const TracedAccess& access : accesses) {
    if (access.store < 0 || parameters.pairs_stores_being_read) continue;
    read_back.push_back(access.address / parameters.store_pair_bytes);
  }
  std::ranges::sort(read_back);
  std::vector<float> cycles(body.steps.size());
  uint64_t open_block = 0;
  int room = 0;
  for (int iteration = -1; iteration < period; ++iteration) {
    const float weight = iteration < 0 ? 0 : 1.0F / static_cast<float>(period);
    for (const int step : stores) {
      const MemoryAccess& memory = *body.steps[step].instruction->memory;
      const uint64_t address = accesses[step].address + accesses[step].stride * iteration;
      const uint64_t block = address / parameters.store_pair_bytes;
      if (crosses_block(address, memory.bytes, split_boundary(memory, parameters))) {
        cycles[step] += 2 * weight;
        room = 0;
      } else if (room > 0 && block == open_block) {
        --room;
      } else {
        cycles[step] += weight;
        open_block = block;
        const bool alone = std::ranges::binary_search(
            read_back, accesses[step].address / parameters.store_pair_bytes);
        room = alone ? 0 : parameters.paired_store_commits - 1;
      }
    }
  }
  return cycles;
}

}  // namespace

MemoryBehaviour study_memory(const Body& body) {
  std::vector<TracedAccess> accesses = trace_addresses(body);
  align_as_required(body, accesses);
  MemoryBehaviour behaviour;
  behaviour.patterns.resize(body.steps.size());
  for (int i = 0; i < body.size(); ++i) {
    if (body.steps[i].instruction->memory)
      behaviour.patterns[i] = describe_access(body, i, accesses[i]);
  }
  limit_renaming(body, behaviour.patterns);
  const MemoryParameters& parameters = body.pipeline.memory;
  if (parameters.paired_store_commits > 0 && parameters.store_commit_unit != 0) {
    behaviour.commit_cycles = commit_stores(body, accesses);
  }
  return behaviour;
}

}  // namespace portent
