#include "flow/jump_tables.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "flow/page_addresses.h"

// A switch loads an entry and jumps to it, or to a base plus the entry:
//   jmp *table(,%rax,8)
//   movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax
//   ldrb w1,[x1,w0,uxtw]; adr x2,base; add x1,x2,w1,sxtb #2; br x1
// Registers are traced backwards in address order, and a guess stands only if the table that it
// leads to points at instructions.

namespace portent {
namespace {

// The table's address may be loaded before a long loop; the rest is close to the jump.
constexpr int kFarLookBack = 4000;
constexpr int kNearLookBack = 16;
constexpr size_t kMaxGuesses = 4;
constexpr int64_t kMaxTableEntries = 4096;

struct JumpTable {
  uint64_t address = 0;
  int entry_bytes = 8;
  bool is_signed = false;
  // target = base + entry * factor
  uint64_t base = 0;
  int factor = 1;
};

struct ReadTable {
  JumpTable table;
  // Each with the first entry that leads there. Empty if there is no such table.
  std::map<uint64_t, uint64_t> targets;
  // There is no range check, and it is laid out as the compiler's table for a switch is.
  bool may_run_on = false;
};

class TableFinder {
 public:
  TableFinder(const Image& image, std::span<const Instruction> code, int jump)
      : image_(image), code_(code), jump_(jump) {}

  ReadTable find() const {
    if (code_[jump_].loads()) return read_any(jump_, {});
    if (code_[jump_].reads.empty()) return {};
    const int writer = last_writer(code_[jump_].reads[0].reg, jump_, kNearLookBack);
    if (writer < 0) return {};
    return code_[writer].loads() ? read_any(writer, {}) : relative_targets(writer);
  }

 private:
  int last_writer(Register reg, int before, int reach) const {
    for (int i = before - 1; i >= std::max(0, before - reach); --i) {
      if (std::ranges::find(code_[i].writes, reg, &Write::reg) != code_[i].writes.end()) return i;
    }
    return -1;
  }

  // The constants that the register is set to before that instruction, nearest first.
  std::vector<uint64_t> constants(Register reg, int before) const {
    if (!reg) return {0};
    std::vector<uint64_t> values;
    for (int i = before - 1; i >= std::max(0, before - kFarLookBack); --i) {
      const auto& update = code_[i].linear;
      if (!update || update->destination != reg) continue;
      if (const auto value = constant_result(i, 2)) values.push_back(*value);
      if (values.size() == kMaxGuesses) break;
    }
    return values;
  }

  std::optional<uint64_t> constant_result(int at, int depth) const {
    const auto& update = code_[at].linear;
    if (!update || update->second) return std::nullopt;
    if (!update->first) return update->constant;
    const int writer = depth > 0 ? last_writer(update->first, at, 4 * kNearLookBack) : -1;
    const auto input = writer < 0 ? std::nullopt : constant_result(writer, depth - 1);
    if (!input) return std::nullopt;
    return *input * update->first_factor + update->constant;
  }

  // The load that the register's value comes from, through extensions, or -1.
  int loaded_by(Register reg, int before) const {
    int writer = last_writer(reg, before, kNearLookBack);
    if (writer >= 0 && !code_[writer].loads() && !code_[writer].reads.empty()) {
      writer = last_writer(code_[writer].reads[0].reg, writer, kNearLookBack);
    }
    return writer >= 0 && code_[writer].loads() && code_[writer].memory->index ? writer : -1;
  }

  ReadTable relative_targets(int sum) const {
    const Instruction& add = code_[sum];
    if (add.reads.size() < 2) return {};
    JumpTable first_guess;
    for (const int entry : {1, 0}) {
      const int load = loaded_by(add.reads[entry].reg, sum);
      if (load < 0) continue;
      // On AArch64 short entries count instructions; GCC extends their sign, and Clang does not.
      const bool is_short = code_[load].memory->bytes < 4;
      const bool extends_sign = (add.encoded[2] & 0x20) != 0 && (add.encoded[1] & 0x80) != 0;
      const bool shifts = add.isa() == Isa::AArch64 && (add.encoded[1] & 0x1c) != 0;
      for (const uint64_t base : constants(add.reads[1 - entry].reg, sum)) {
        auto found = read_any(
            load, {.is_signed = !is_short || extends_sign, .base = base, .factor = shifts ? 4 : 1});
        if (!found.targets.empty()) return found;
        if (first_guess.address == 0) first_guess = found.table;
      }
    }
    return {first_guess};
  }

  ReadTable read_any(int load, JumpTable table) const {
    const MemoryAccess& access = *code_[load].memory;
    if (!access.index || access.bytes == 0 || access.bytes > 8) return {};
    table.entry_bytes = access.bytes;
    std::vector<uint64_t> starts = constants(access.base, load);
    if (access.scale == 1 && image_.isa == Isa::X86) {
      const std::vector<uint64_t> swapped = constants(access.index, load);
      starts.insert(starts.begin(), swapped.begin(), swapped.begin() + !swapped.empty());
    }
    for (const uint64_t start : starts) {
      table.address = start + access.displacement;
      auto found = read(table);
      // Position-independent code has whole addresses only in the program's own tables of labels.
      found.may_run_on &= table.entry_bytes < 8 || !access.base;
      if (!found.targets.empty()) return found;
    }
    // With no entries to check, only a lone guess stands. AArch64 sets the page first.
    if (starts.size() > 1) std::erase_if(starts, [](uint64_t start) { return start % 4096 == 0; });
    starts.erase(std::ranges::unique(starts).begin(), starts.end());
    return {{.address = starts.size() == 1 ? starts[0] + access.displacement : 0}};
  }

  // From the range check just before the jump.
  std::optional<int64_t> entry_count() const {
    for (int i = jump_ - 1; i > std::max(0, jump_ - kNearLookBack); --i) {
      if (code_[i].flow == Flow::Next) continue;
      const std::string& mnemonic = code_[i].form->mnemonic;
      if (mnemonic != "ja" && mnemonic != "b.hi") break;
      const int compare = last_writer(Register::flags(0), i, kNearLookBack);
      if (compare < 0 || !code_[compare].immediate) break;
      return std::clamp<int64_t>(*code_[compare].immediate, 0, kMaxTableEntries) + 1;
    }
    return std::nullopt;
  }

  // Clang counts long entries from an `adr` of itself, so the zeros of padding would lead there.
  bool is_in_dispatch(uint64_t base) const {
    const auto at = std::ranges::lower_bound(code_, base, {}, &Instruction::address);
    return at != code_.end() && at->address == base && at->linear && !at->linear->first &&
           static_cast<uint64_t>(at->linear->constant) == base;
  }

  ReadTable read(const JumpTable& table) const {
    const std::optional<int64_t> count = entry_count();
    const AddressRange function{code_.front().address, code_.back().end()};
    // On AArch64 another function's entries count instructions too, and so seem to lead to some.
    const uint64_t next_data = !count && image_.isa == Isa::AArch64 && table.entry_bytes < 8
                                   ? next_address_formed(image_, table.address)
                                   : UINT64_MAX;
    std::map<uint64_t, uint64_t> targets;
    for (int64_t i = 0; i < count.value_or(kMaxTableEntries); ++i) {
      const uint64_t at = table.address + i * table.entry_bytes;
      auto entry = image_.read_integer(at, table.entry_bytes);
      if (!entry || (i > 0 && !count && (at >= next_data || !image_.symbol_at(at).empty()))) break;
      if (!count && *entry == 0 && table.entry_bytes == 4 && is_in_dispatch(table.base)) break;
      const int unused_bits = 64 - 8 * table.entry_bytes;
      if (table.is_signed) entry = static_cast<int64_t>(*entry << unused_bits) >> unused_bits;
      const uint64_t target = table.base + *entry * table.factor;
      if (std::ranges::binary_search(code_, target, {}, &Instruction::address)) {
        targets.try_emplace(target, i);
      } else if (!count) {
        break;
      } else if (function.contains(target) || !image_.section_at(target)) {
        return {};
      }
    }
    return {table, std::move(targets), !count && image_.symbol_at(table.address).empty()};
  }

  const Image& image_;
  std::span<const Instruction> code_;
  int jump_;
};

// Without a range check, only the start of the function's next table shows where one ends.
// Compilers make none of fewer than four entries, so a start that near is an interpreter's
// `labels[op + 1]`.
void cut_at_next_table(const std::set<uint64_t>& starts, ReadTable& read) {
  constexpr uint64_t kFewestEntries = 4;
  const auto next =
      starts.lower_bound(read.table.address + kFewestEntries * read.table.entry_bytes);
  if (!read.may_run_on || next == starts.end()) return;
  const uint64_t entries = (*next - read.table.address) / read.table.entry_bytes;
  std::erase_if(read.targets, [&](const auto& target) { return target.second >= entries; });
}

}  // namespace

std::map<size_t, JumpTargets> find_jump_targets(const Image& image,
                                                std::span<const Instruction> code) {
  std::map<size_t, ReadTable> tables;
  std::set<uint64_t> starts;
  for (size_t jump = 0; jump < code.size(); ++jump) {
    if (code[jump].flow != Flow::IndirectJump) continue;
    const ReadTable& read = tables[jump] = TableFinder(image, code, static_cast<int>(jump)).find();
    if (!read.targets.empty()) starts.insert(read.table.address);
  }
  std::map<size_t, JumpTargets> targets;
  for (auto& [jump, read] : tables) {
    cut_at_next_table(starts, read);
    targets[jump].table = read.table.address;
    std::vector<uint64_t>& own = targets[jump].addresses;
    for (const auto& [target, entry] : std::exchange(read.targets, {})) own.push_back(target);
  }
  return targets;
}

}  // namespace portent
