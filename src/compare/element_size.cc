#include "compare/element_size.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <string_view>
#include <utility>

namespace portent {
namespace {

// Their forms give the size of the result's elements.
constexpr std::pair<std::string_view, int> kX86SourceBytes[] = {
    {"pmovsxb", 1},   {"pmovzxb", 1}, {"punpcklbw", 1}, {"punpckhbw", 1},
    {"psadbw", 1},    {"pmovsxw", 2}, {"pmovzxw", 2},   {"punpcklwd", 2},
    {"punpckhwd", 2}, {"pmovsxd", 4}, {"pmovzxd", 4},   {"cvtdq2", 4},
    {"cvtps2", 4},    {"cvttps2", 4}, {"cvtpd2", 8},    {"cvttpd2", 8}};

// Compilers also use wide integer multiplies and shifts on narrower elements.
bool computes_on_whole_elements(const Form& form) {
  switch (form.operation) {
    case Operation::Add: return true;
    case Operation::Multiply:
    case Operation::MultiplyAdd:
    case Operation::Divide:
    case Operation::SquareRoot: return form.floating_point;
    default: return false;
  }
}

// From the last vector operand, such as "v.8h" or "z.s".
std::optional<SourceLanes> arm_source_lanes(const Form& form) {
  constexpr int kGranuleBytes = 16;
  const auto source = std::find_if(
      form.operands.rbegin(), form.operands.rend(),
      [](const std::string& kind) { return kind.starts_with("v.") || kind.starts_with("z."); });
  if (source == form.operands.rend()) return std::nullopt;
  const size_t size = std::string_view("bhsd").find(source->back());
  if (size == std::string_view::npos) return std::nullopt;
  SourceLanes lanes = {kGranuleBytes >> size, 1 << size};
  std::from_chars(source->data() + 2, source->data() + source->size(), lanes.count);
  return lanes;
}

std::optional<int> arm_source_bytes(const Form& form) {
  const bool widens =
      form.operation == Operation::Convert || form.mnemonic.find("shll") != std::string::npos;
  const std::optional<SourceLanes> lanes = arm_source_lanes(form);
  if (!lanes || !(widens || computes_on_whole_elements(form))) return std::nullopt;
  return lanes->bytes;
}

std::optional<int> vector_source_bytes(const Form& form) {
  if (form.isa == Isa::AArch64) return arm_source_bytes(form);
  const auto name = std::string_view(form.mnemonic).substr(form.mnemonic.starts_with('v') ? 1 : 0);
  for (const auto& [start, bytes] : kX86SourceBytes) {
    if (name.starts_with(start)) return bytes;
  }
  if (computes_on_whole_elements(form) && form.element_bits >= 8) return form.element_bits / 8;
  return std::nullopt;
}

std::optional<int> bytes_shown_by(const Instruction& user, const Instruction& load) {
  const Form& form = *user.form;
  if (form.packed) return vector_source_bytes(form);
  const int bytes = load.memory->bytes;
  const bool extends = !load.writes.empty() && load.writes[0].bits > 8 * bytes &&
                       load.writes[0].reg.file() == RegisterFile::General;
  if (extends) return bytes;
  // A load may fill a pair of registers.
  if (computes_on_whole_elements(form) && form.data_bits >= 8)
    return std::min(bytes, form.data_bits / 8);
  return std::nullopt;
}

}  // namespace

SourceLanes source_lanes(const Form& form) {
  if (!form.packed) return {1, form.data_bits / 8};
  if (const std::optional<SourceLanes> lanes = arm_source_lanes(form)) return *lanes;
  const bool adds_products_of_words =
      form.operation == Operation::MultiplyAdd && !form.floating_point;
  const int bytes = vector_source_bytes(form).value_or(
      adds_products_of_words ? 2 : std::max(form.element_bits / 8, 1));
  return {form.data_bits / 8 / bytes, bytes};
}

std::optional<int> shown_element_bytes(const Path& path, int load) {
  // Compilers use a value soon after loading it, and this bounds the work on a huge loop.
  constexpr size_t kReach = 64;
  const Instruction& loader = path.code[load];
  if (const auto bytes = bytes_shown_by(loader, loader)) return bytes;
  const auto result = std::ranges::find(loader.writes, WriteRole::Result, &Write::role);
  if (loader.form->operation != Operation::Move || result == loader.writes.end())
    return std::nullopt;
  const auto later = std::span(path.code).subspan(load + 1);
  // Bit tricks such as a population count mix shifts and masks with additions of any width.
  bool is_first_use = true;
  for (const Instruction& user : later.first(std::min(kReach, later.size()))) {
    const bool uses = std::ranges::any_of(user.reads, [&](const Read& read) {
      return read.reg == result->reg && read.role == ReadRole::Data;
    });
    const bool may_be_trick =
        !is_first_use && user.form->operation == Operation::Add && !user.form->floating_point;
    if (uses && !may_be_trick) {
      if (const auto bytes = bytes_shown_by(user, loader)) return bytes;
    }
    is_first_use &= !uses;
    if (std::ranges::count(user.writes, result->reg, &Write::reg) > 0) break;
  }
  return std::nullopt;
}

}  // namespace portent
