#include "measure/loop/loop_layout.h"

#include <algorithm>
#include <numeric>

#include "measure/loop/index_factors.h"
#include "measure/loop/index_inputs.h"
#include "measure/loop/layout_relations.h"
#include "measure/loop/shift_counts.h"
#include "measure/machine_code.h"
#include "measure/memory_map.h"
#include "measure/random.h"
#include "measure/x87_values.h"

namespace portent {
namespace {

using memory_map::kLineBytes;
using memory_map::kPageBytes;

constexpr uint64_t kPagesInSlot = 48;

size_t word_index(uint64_t address, const LoopLayout& layout) {
  return address % kPageBytes / sizeof(uint64_t) % layout.words.size();
}

// Far apart, and each on another line of its page so that loads do not alias recent stores.
std::vector<uint64_t> scattered_pointers(size_t count, Random& random) {
  std::vector<uint64_t> slots(count);
  std::vector<uint64_t> lines(kPageBytes / kLineBytes);
  for (std::vector<uint64_t>* numbers : {&slots, &lines}) {
    std::iota(numbers->begin(), numbers->end(), 0);
    for (size_t left = numbers->size(); left > 1; --left) {
      std::swap((*numbers)[left - 1], (*numbers)[random.below(left)]);
    }
  }
  for (size_t index = 0; index < count; ++index) {
    const uint64_t page = slots[index] * kPagesInSlot + random.below(kPagesInSlot * 2 / 3);
    slots[index] = kLowestPointer + page * kPageBytes + lines[index] * kLineBytes;
  }
  return slots;
}

// Unoptimised code keeps its indices and sizes on the stack, where they are too narrow for pointers
// or are multiplied.
void shrink_integer_variables(std::span<const Instruction> code, const RegisterRoles& roles,
                              LoopLayout& layout) {
  for (const Instruction& instruction : code) {
    if (!instruction.loads() || instruction.form->encoding != Encoding::Plain) continue;
    const MemoryAccess& memory = *instruction.memory;
    const std::optional<uint64_t> address = layout.fixed_address(memory, roles);
    if (address && memory.base &&
        (memory.bytes < 8 || instruction.form->operation == Operation::Multiply)) {
      layout.words[word_index(*address, layout)] = kLineBytes;
    }
  }
}

// The first instruction multiplies integers, or loads a vector for the next that uses it to do so.
bool starts_with_factor(std::span<const Instruction> code) {
  auto user = code.begin();
  if (user->form->operation == Operation::Move && user->form->packed && !user->writes.empty()) {
    const Register loaded = user->writes[0].reg;
    user = std::find_if(user + 1, code.end(), [&](const Instruction& each) {
      return each.is_destination(loaded) || std::ranges::count(each.reads, loaded, &Read::reg) > 0;
    });
    if (user == code.end() || std::ranges::count(user->reads, loaded, &Read::reg) == 0)
      return false;
  }
  return user->form->operation == Operation::Multiply && !user->form->floating_point;
}

// A factor that stays in memory is often a stride. Half of a pointer would be zero or far too long.
void shrink_factors(std::span<const Instruction> code, const RegisterRoles& roles,
                    LoopLayout& layout) {
  for (; !code.empty(); code = code.subspan(1)) {
    const Instruction& instruction = code.front();
    if (!instruction.loads() || !starts_with_factor(code)) continue;
    const std::optional<uint64_t> address = layout.fixed_address(*instruction.memory, roles);
    const int bytes = instruction.memory->bytes;
    for (int word = 0; address && word < bytes; word += 8)
      layout.write(*address + word, std::min(bytes, 8), 1);
  }
}

// An aligned value is a count of zero, which leaves all of a hash or a bit buffer in the index of
// its table. This count leaves ten bits, of 64 and of 32.
void lengthen_shifts(std::span<const Instruction> code, const RegisterRoles& roles,
                     LoopLayout& layout) {
  constexpr int64_t kCount = 54;
  for (const ShiftCount& count : find_shift_counts(code, roles)) {
    const uint64_t value = static_cast<uint64_t>((kCount - count.constant) * count.sign) % 64;
    if (!count.load) {
      if (!roles.bases[count.reg.id()]) layout.registers[count.reg.number()] = value;
    } else if (const auto address = layout.fixed_address(*count.load->memory, roles)) {
      layout.write(*address, count.load->memory->bytes, value);
    }
  }
}

// SSE faults on a misaligned operand. Where the base serves others too, the index makes up for it.
void align_by_indices(std::span<const Instruction> code, const RegisterRoles& roles,
                      LoopLayout& layout) {
  for (const Instruction& instruction : code) {
    if (!instruction.form->demands_alignment || !instruction.memory) continue;
    const MemoryAccess& memory = *instruction.memory;
    if (!memory.base || !memory.index || roles.written[memory.index.id()] ||
        roles.bases[memory.index.id()])
      continue;
    uint64_t& index = layout.registers[memory.index.number()];
    const uint64_t address =
        layout.registers[memory.base.number()] + index * memory.scale + memory.displacement;
    index += (0 - address) % memory.bytes / memory.scale;
  }
}

std::optional<uint64_t> address_of_input(const IndexInput& input, const RegisterRoles& roles,
                                         const LoopLayout& layout) {
  const MemoryAccess& memory = *input.load->memory;
  if (!input.base_load) return layout.fixed_address(memory, roles);
  const MemoryAccess& variable = *input.base_load->memory;
  const std::optional<uint64_t> place = layout.fixed_address(variable, roles);
  if (!place) return std::nullopt;
  return layout.read(*place, variable.bytes) + memory.displacement;
}

void set_inputs(std::span<const IndexInput> inputs, const RegisterRoles& roles,
                LoopLayout& layout) {
  for (const IndexInput& input : inputs) {
    if (!input.load) {
      layout.registers[input.reg.number()] = input.value;
    } else if (const auto address = address_of_input(input, roles, layout)) {
      layout.write(*address, input.load->memory->bytes, input.value);
    }
  }
}

// Any other value may unmask an exception. Code that changes the rounding first truncates, and then
// goes back to the nearest.
void set_control_words(std::span<const Instruction> code, const RegisterRoles& roles,
                       LoopLayout& layout) {
  constexpr uint64_t kX87Nearest = 0x037f;
  constexpr uint64_t kX87Truncating = 0x0f7f;
  constexpr uint64_t kSseFlushingDenormals = 0x9fc0;
  bool truncates = false;
  for (const Instruction& instruction : code) {
    const bool is_sse = instruction.form->mnemonic.ends_with("ldmxcsr");
    if (!is_sse && !loads_x87_control_word(instruction)) continue;
    const std::optional<uint64_t> address = layout.fixed_address(*instruction.memory, roles);
    if (!address) continue;
    if (is_sse) {
      layout.write(*address, 4, kSseFlushingDenormals);
    } else {
      truncates = !truncates;
      layout.write(*address, 2, truncates ? kX87Truncating : kX87Nearest);
    }
  }
}

using Words = decltype(LoopLayout::words);

Words all_words(uint64_t word) {
  Words words;
  words.fill(word);
  return words;
}

// One of four bytes may be an offset to a whole word.
Words random_words(RandomElements elements, Random& random) {
  const int element_bytes = elements.are_keys ? 1 : elements.bytes;
  const auto draw = [&] { return element_bytes < 4 ? random.below(256) : 8 * random.below(128); };
  Words words{};
  for (uint64_t& word : words) {
    for (int byte = 0; byte < 8; byte += element_bytes) word |= draw() << 8 * byte;
  }
  return words;
}

// Fills memory with `words`, except for the integer variables that the loop loads, which may be its
// pointers. With `nonzero`, any of them can be a divisor.
void fill_around_variables(std::span<const Instruction> code, const RegisterRoles& roles,
                           const Words& words, bool nonzero, LoopLayout& layout) {
  const LoopLayout integers = layout;
  layout.words = words;
  for (const Instruction& instruction : code) {
    if (!instruction.loads() || instruction.form->encoding != Encoding::Plain) continue;
    const std::optional<uint64_t> address = layout.fixed_address(*instruction.memory, roles);
    if (!address) continue;
    const int bytes = instruction.memory->bytes;
    const bool needs_value = nonzero && integers.read(*address, bytes) == 0;
    for (uint64_t byte = *address; byte != *address + bytes; ++byte) {
      const uint64_t value = needs_value && byte == *address ? kLineBytes : integers.read(byte, 1);
      layout.write(byte, 1, value);
    }
  }
}

}  // namespace

uint64_t LoopLayout::word_at(uint64_t address) const {
  const auto own = own_words.find(address - address % sizeof(uint64_t));
  return own != own_words.end() ? own->second : words[word_index(address, *this)];
}

uint64_t LoopLayout::read(uint64_t address, int bytes) const {
  const uint64_t value = word_at(address) >> (8 * (address % sizeof(uint64_t)));
  return bytes >= 8 ? value : value & ((uint64_t{1} << (8 * bytes)) - 1);
}

void LoopLayout::write(uint64_t address, int bytes, uint64_t value) {
  for (uint64_t byte = address; byte != address + bytes; ++byte, value >>= 8) {
    const uint64_t shift = 8 * (byte % sizeof(uint64_t));
    const uint64_t others = word_at(byte) & ~(uint64_t{0xff} << shift);
    own_words[byte - byte % sizeof(uint64_t)] = others | (value & 0xff) << shift;
  }
}

std::optional<uint64_t> LoopLayout::fixed_address(const MemoryAccess& memory,
                                                  const RegisterRoles& roles) const {
  if (memory.index || (memory.base && roles.written[memory.base.id()])) return std::nullopt;
  return (memory.base ? registers[memory.base.number()] : 0) + memory.displacement;
}

LoopLayout choose_layout(std::span<const Instruction> code, const LayoutRecipe& recipe) {
  constexpr uint64_t kNoZeroByte = 0x0103'0107'0103'0107;
  const RegisterRoles roles = find_roles(code);
  Random random(recipe.seed);
  LoopLayout layout = {.x87_zeros = recipe.x87_zeros,
                       .vector_word = recipe.numbers == Numbers::Nowhere ? 0 : kX87Word};
  const std::vector<uint64_t> pointers =
      scattered_pointers(layout.registers.size() + layout.words.size(), random);
  for (size_t number = 0; number < layout.registers.size(); ++number) {
    const Register reg = Register::general(static_cast<int>(number));
    uint64_t& value = layout.registers[number];
    value = pointers[number];
    // A base may be a stride, if its index is the pointer; a second try assumes that it is not.
    if (roles.steps[reg.id()] && !(recipe.small_numbers && roles.bases[reg.id()])) value = kStride;
    if (roles.bases[reg.id()]) continue;
    if (recipe.small_numbers && random.below(2) == 0) value = (1 + random.below(8)) * kLineBytes;
    if (roles.divides_remainder && reg == kRdx && roles.written[reg.id()]) value = 0;
  }
  keep_relations(code, recipe, roles, layout);
  std::copy(pointers.end() - std::ssize(layout.words), pointers.end(), layout.words.begin());
  if (recipe.divisors == Divisors::HighPointers) {
    for (uint64_t& word : layout.words) word += kLineBytes << 32;
  }
  if (recipe.small_numbers) shrink_integer_variables(code, roles, layout);
  const bool divides = recipe.divisors != Divisors::Unneeded;
  // A pointer is a denormal to the x87 unit.
  if (loads_x87_numbers(code) || recipe.numbers == Numbers::InVectorsAndArrays) {
    fill_around_variables(code, roles, all_words(kX87Word), divides, layout);
  } else if (recipe.divisors == Divisors::NoZeroBytes) {
    fill_around_variables(code, roles, all_words(kNoZeroByte), divides, layout);
  } else if (recipe.zero_arrays) {
    fill_around_variables(code, roles, all_words(0), divides, layout);
  } else if (recipe.elements.bytes > 0) {
    fill_around_variables(code, roles, random_words(recipe.elements, random), divides, layout);
  }
  set_inputs(find_index_factors(code, roles), roles, layout);
  if (recipe.small_numbers) {
    lengthen_shifts(code, roles, layout);
    align_by_indices(code, roles, layout);
  } else {
    shrink_factors(code, roles, layout);
    if (recipe.entry_values) keep_relations_in_frame(code, *recipe.entry_values, roles, layout);
  }
  if (recipe.moves_indices) set_inputs(find_index_inputs(code, roles), roles, layout);
  set_control_words(code, roles, layout);
  return layout;
}

}  // namespace portent
