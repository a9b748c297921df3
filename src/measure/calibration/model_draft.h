#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/core.h"

namespace portent {

// The unit that holds up an instruction which is slower than its ports explain.
inline const std::string kSlowUnit = "slow";

PortMask lowest_ports(PortMask ports, int count);

// "p0|p1". A model that is loaded numbers its ports anew, and so not as its draft does.
std::string list_of(const Core& core, PortMask ports);
inline std::string in_quotes(const std::string& text) { return '"' + text + '"'; }

// A model file under construction, on top of a base core.
class ModelDraft {
 public:
  static constexpr std::string_view kHeadingOfFewForms =
      "# Written by `portent calibrate --only`, which measures a few forms.";

  ModelDraft(const Core& base, std::string extends, bool is_partial = false);

  // New ports, named `stem` and a number.
  PortMask add_ports(const std::string& stem, int count);
  // The same for units. With no room for any, gives kSlowUnit.
  PortMask add_units(const std::string& stem, int count);
  // "p0|p1".
  std::string port_list(PortMask ports) const;

  // `rule` holds keys and values, without braces. Rules apply in the order in which they are added.
  void add_rule(const std::string& rule) { rules_.push_back(rule); }
  // Forms with the same rule share a line. These come after the rules above.
  void add_form_rule(const std::string& name, const std::string& rule);
  void clear_form_rules() { names_by_rule_.clear(); }
  void add_fusion(const std::string& fusion) { fusions_.push_back(fusion); }
  // The last value given to a key stands.
  void set(const std::string& section, const std::string& key, const std::string& value);
  void set_ports(const std::string& section, const std::string& key, PortMask ports);

  std::string text() const;

 private:
  const Core& base_;
  std::string extends_;
  bool is_partial_;
  std::vector<Port> ports_;
  std::vector<std::string> rules_;
  std::map<std::string, std::vector<std::string>> names_by_rule_;
  std::vector<std::string> fusions_;
  std::map<std::string, std::map<std::string, std::string>> sections_;
};

}  // namespace portent
