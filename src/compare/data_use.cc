#include "compare/data_use.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <climits>
#include <optional>
#include <vector>

#include "backend/name_pattern.h"
#include "backend/widen.h"
#include "compare/element_size.h"

namespace portent {
namespace {

bool can_hold_data(Register reg) {
  return reg.file() == RegisterFile::General || reg.file() == RegisterFile::Vector;
}

bool rearranges_lanes(const Instruction& instruction, size_t loaded_inputs) {
  const Form& form = *instruction.form;
  const bool inserts = form.operation == Operation::Move && form.isa == Isa::AArch64 &&
                       std::ranges::count(instruction.reads, ReadRole::Merge, &Read::role) > 0;
  // Masks and shifts cut a field out of its record, and logic joins the pieces.
  const bool cuts_or_joins =
      form.packed && (form.operation == Operation::Shift ||
                      fits_any(form.mnemonic, "*pand *pand? *andp? and bic") ||
                      (form.operation == Operation::Logic && loaded_inputs > 1));
  return form.operation == Operation::Shuffle || inserts || cuts_or_joins ||
         fits_any(form.mnemonic, "ld2* ld3* ld4* xtn* *blend*");
}

// Loaded data that has only been moved so far. What arithmetic makes of it is a result.
struct Value {
  // Where the instruction that made it shows that it leaves lanes empty or wide.
  int most_bytes = INT_MAX;
  int most_lanes = INT_MAX;
  int lanes_used = 0;
};

Value value_made_by(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (form.isa != Isa::X86) return {};
  if (form.operation == Operation::Move && instruction.loads())
    return {.most_bytes = instruction.memory->bytes};
  if (form.operation == Operation::Convert && form.packed)
    return {.most_lanes = form.data_bits / form.element_bits};
  return {};
}

class DataTracer {
 public:
  explicit DataTracer(const Core& core) : core_(core) {}

  void run(const Instruction& instruction, bool loads_data) {
    std::vector<size_t> values;
    bool reads_result = false;
    if (loads_data) values.push_back(add({}));
    for (const Read& read : instruction.reads) {
      if (read.role == ReadRole::Address || !can_hold_data(read.reg)) continue;
      if (const std::optional<size_t> value = value_in_[read.reg.id()]) values.push_back(*value);
      reads_result |= has_result_[read.reg.id()];
    }
    const bool reads_data = reads_result || !values.empty();
    const Operation operation = instruction.form->operation;
    const bool rearranges =
        !reads_result && !values.empty() && rearranges_lanes(instruction, values.size());
    const bool only_moves = rearranges || operation == Operation::Move ||
                            operation == Operation::Convert || operation == Operation::Shuffle ||
                            fits_any(instruction.form->mnemonic, "*blendp? *blendd *blendw");
    use_.rearranges |= rearranges;
    // Values are not followed through the stack.
    if (instruction.stores() && instruction.memory->base == stack_pointer(instruction.isa()))
      lanes_are_known_ &= values.empty();
    if (reads_data && !only_moves) compute(*instruction.form, values);

    const bool copies = operation == Operation::Move && !rearranges && !loads_data;
    for (const Write& write : instruction.writes) {
      if (!can_hold_data(write.reg)) continue;
      const bool gets_data = reads_data && write.role == WriteRole::Result;
      const bool gets_value = gets_data && only_moves && !reads_result;
      has_result_[write.reg.id()] = gets_data && !gets_value;
      value_in_[write.reg.id()].reset();
      if (gets_value)
        value_in_[write.reg.id()] = copies ? values.front() : add(value_made_by(instruction));
    }
  }

  DataUse use_so_far() const {
    DataUse use = use_;
    for (const Value& value : values_) use.values += lanes_are_known_ ? value.lanes_used : 0;
    return use;
  }

 private:
  size_t add(Value value) {
    values_.push_back(value);
    return values_.size() - 1;
  }

  void compute(const Form& form, std::span<const size_t> values) {
    const SourceLanes source = source_lanes(form);
    const int lanes = source.count * scalable_factor(form, core_.scalable_vector_bits());
    use_.results +=
        form.operation == Operation::MultiplyAdd && form.floating_point ? 2 * lanes : lanes;
    for (const size_t index : values) {
      Value& value = values_[index];
      value.lanes_used = std::max(value.lanes_used, lanes);
      // Vector logic is the same for lanes of any size.
      lanes_are_known_ &= !form.packed || (!form.is_bitwise() && lanes <= value.most_lanes &&
                                           lanes * source.bytes <= value.most_bytes);
    }
  }

  const Core& core_;
  DataUse use_;
  bool lanes_are_known_ = true;
  std::vector<Value> values_;
  // By register.
  std::array<std::optional<size_t>, Register::kCount> value_in_;
  std::bitset<Register::kCount> has_result_;
};

}  // namespace

DataUse trace_data_use(const RegionAnalysis& analysis, std::span<const int> loads) {
  DataTracer tracer(*analysis.core);
  const std::vector<Instruction>& code = analysis.path().code;
  const auto run_iteration = [&] {
    for (int position = 0; position < std::ssize(code); ++position)
      tracer.run(code[position], std::ranges::binary_search(loads, position));
    return tracer.use_so_far();
  };
  DataUse use = run_iteration();
  // A value may wait an iteration for its use, and then be handed on once more.
  const int before_last = run_iteration().results;
  use.steady_results = run_iteration().results - before_last;
  return use;
}

}  // namespace portent
