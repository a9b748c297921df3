#include "measure/calibration/core_clock.h"

#include "base/error.h"
#include "measure/instruction/dispatch_slots.h"

namespace portent {

double CoreClock::remembered(const std::string& key, const std::function<double()>& measure) {
  constexpr int kTries = 3;
  for (int tries = 0; tries < kTries && journal_.find(key, 1) == nullptr; ++tries) {
    laboratory_.begin(false);
    double result = 0;
    try {
      result = measure();
    } catch (const CodeFault&) {
      result = 0;
    }
    if (laboratory_.quiet()) journal_.add(key, {fmt::format("{:.3f}", result)});
  }
  const Journal::Fields* known = journal_.find(key, 1);
  if (known == nullptr) fail("the machine never went quiet, so it cannot be calibrated now");
  return std::strtod(known->front().c_str(), nullptr);
}

double CoreClock::cycles(const std::string& key, const Recipe& code,
                         const std::vector<std::string>& init) {
  return remembered(
      key, [&] { return median_of_runs([&] { return laboratory_.run("", code, init); }); });
}

double CoreClock::cycles(const std::string& statements, const std::vector<std::string>& init) {
  return cycles(statements, Recipe().add(statements), init);
}

double CoreClock::loop_cycles(const std::string& key, const Recipe& body) {
  return remembered("loop of " + key, [&] {
    return median_of_runs([&] { return laboratory_.run("", body, {}, Arrangement::TightLoop); });
  });
}

double CoreClock::loop_cycles(const std::string& statements) {
  return loop_cycles(statements, Recipe().add(statements));
}

std::string CoreClock::slot_filler(const std::string& nop) {
  const double fuses =
      remembered("fuses NOPs", [&] { return measure_dispatch(laboratory_).fuses_nops ? 1 : 0; });
  return fuses > 0 ? "mov r8, r9" : nop;
}

}  // namespace portent
