#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "measure/benchmark.h"

namespace portent {

// Code put together from decoded instructions and from statements in Intel syntax.
class Recipe {
 public:
  Recipe& add(std::span<const uint8_t> bytes);
  Recipe& add(const Instruction& instruction) { return add(instruction.bytes()); }
  Recipe& add(const std::string& statement, int copies = 1);
  Recipe& add(const std::vector<std::string>& statements);
  Recipe& add(const Recipe& other) { return add(other.bytes_); }

  // A NOP of the same length for each instruction.
  Recipe as_nops() const;
  const Bytes& bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

// One run of the laboratory, as `--verbose` shows it.
struct Experiment {
  std::string title;
  std::vector<std::string> code;
  std::vector<std::string> init;
  // Its figure is for one pass through `code`.
  Measurement measurement;
};

enum class Arrangement : uint8_t {
  Looped,
  Unrolled,
  LoopedWithPadding,
  // One copy, `dec r15` and `jnz`, which are timed with it.
  TightLoop,
};

// For a figure that much rests on, since one short run can be some percent off.
double median_of_runs(const std::function<Figure()>& run);

// Runs small experiments, and keeps their record if asked to.
class Laboratory {
 public:
  Laboratory(Stopwatch& stopwatch, const Effort& effort) : stopwatch_(stopwatch), effort_(effort) {}

  // Cycles for one pass through `code`. Throws CodeFault.
  Figure run(const std::string& title, const Recipe& code, const std::vector<std::string>& init,
             Arrangement arrangement = Arrangement::Looped);
  // The same for code beside which a busy machine hardly matters. It does not wait for a quiet one.
  Figure run_at_once(const Recipe& code, const std::vector<std::string>& init);
  // By how many cycles a pass the experiment that ran last may be off because of its length.
  double resolution() const;
  // Counts events in the experiment that ran last, for one pass.
  std::vector<EventCount> count(std::span<const Event> events);

  // Starts a new series of experiments.
  void begin(bool keep_records);
  std::vector<Experiment> take_records() { return std::move(records_); }
  // Whether the machine was quiet for the whole series.
  bool quiet() const { return quiet_; }

 private:
  Stopwatch& stopwatch_;
  Effort effort_;
  Workload last_;
  bool keep_records_ = false;
  bool quiet_ = true;
  std::vector<Experiment> records_;
};

}  // namespace portent
