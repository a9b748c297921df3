#include "model/port_notation.h"

#include <charconv>
#include <type_traits>

#include "base/error.h"
#include "base/text.h"

namespace portent {
namespace {

template <typename Number>
Number parse_uop_number(std::string_view text, Number most, std::string_view term) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value > 0 && value <= most)) {
    fail("'{}' in '{}' must be a {}number above 0 and at most {}", text, term,
         std::is_integral_v<Number> ? "whole " : "", most);
  }
  return value;
}

}  // namespace

PortNotation::PortNotation(const std::vector<Port>& ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    names_[ports[i].name] = PortMask{1} << i;
    if (ports[i].is_unit) units_ |= PortMask{1} << i;
  }
}

void PortNotation::define_group(std::string_view name, std::string_view ports) {
  names_[std::string(name)] = this->ports(ports);
  const auto members = split(ports, "| ");
  const auto is_left_out = [&](std::string_view member) { return left_out_.contains(member); };
  if (!members.empty() && std::ranges::all_of(members, is_left_out)) left_out_.emplace(name);
}

void PortNotation::leave_out(const std::string& unit) {
  names_[unit] = 0;
  left_out_.insert(unit);
}

PortMask PortNotation::ports(std::string_view text) const {
  PortMask mask = 0;
  for (const std::string_view name : split(text, "| ")) {
    const auto found = names_.find(name);
    if (found == names_.end()) fail("unknown port '{}'", name);
    mask |= found->second;
  }
  return mask;
}

std::vector<Uop> PortNotation::uops(std::string_view text, UopKind kind) const {
  constexpr int kMostUops = 1000;
  constexpr float kMostCycles = 100'000;
  constexpr float kMostCyclesInAll = 10 * kMostCycles;
  std::vector<Uop> uops;
  float cycles = 0;
  for (const std::string_view term : split(text, " \t\r\n")) {
    std::string_view rest = term;
    int count = 1;
    Uop uop{.kind = kind};
    if (const size_t star = rest.find('*'); star != std::string_view::npos) {
      count = parse_uop_number(rest.substr(0, star), kMostUops, term);
      rest.remove_prefix(star + 1);
    }
    if (const size_t colon = rest.find(':'); colon != std::string_view::npos) {
      uop.cycles = parse_uop_number(rest.substr(colon + 1), kMostCycles, term);
      rest = rest.substr(0, colon);
    }
    if (left_out_.contains(rest)) continue;
    uop.ports = ports(rest);
    if (uop.ports == 0) fail("'{}' names no port", term);
    if ((uop.ports & ~units_) == 0) uop.kind = UopKind::Unit;
    uops.insert(uops.end(), count, uop);
    if (uops.size() > kMostUops) fail("an instruction has at most {} uops", kMostUops);
    cycles += static_cast<float>(count) * uop.cycles;
    if (cycles > kMostCyclesInAll) fail("the uops take more than {} cycles", kMostCyclesInAll);
  }
  return uops;
}

std::vector<std::string> names_of_ports(const std::vector<Port>& ports, PortMask mask) {
  std::vector<std::string> names;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (mask >> i & 1) names.push_back(ports[i].name);
  }
  return names;
}

std::string format_uops(const std::vector<Port>& ports, const std::vector<Uop>& uops) {
  std::vector<std::string> terms;
  for (size_t first = 0, end = 0; first < uops.size(); first = end) {
    const Uop& uop = uops[first];
    while (end < uops.size() && uops[end].ports == uop.ports && uops[end].cycles == uop.cycles) {
      ++end;
    }
    std::string term = end - first > 1 ? fmt::format("{}*", end - first) : "";
    term += join(names_of_ports(ports, uop.ports), "|");
    if (uop.cycles != 1) term += fmt::format(":{:g}", uop.cycles);
    terms.push_back(std::move(term));
  }
  return join(terms, " ");
}

}  // namespace portent
