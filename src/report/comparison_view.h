#pragma once

#include <optional>
#include <string>

#include "compare/compare.h"
#include "report/json.h"
#include "report/text_style.h"

namespace portent {

// `threshold` is --fail-above, in percent. Loops in which nothing changed are only counted, unless
// `list_all`.
std::string comparison_text(const Comparison& comparison, std::optional<double> threshold,
                            bool list_all, const TextStyle& style);
// The last line of that text.
std::string gate_verdict(const Comparison& comparison, double threshold);
Json comparison_json(const Comparison& comparison, std::optional<double> threshold);

}  // namespace portent
