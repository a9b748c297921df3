#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "measure/descriptor.h"
#include "measure/machine_code.h"
#include "measure/process.h"

namespace portent {

// One timed call of a routine: code that calls start_clock() and ends in stop_clock().
struct Step {
  uint64_t routine = 0;
  // The routine finds it at memory_map::kArgument.
  uint64_t argument = 0;
  // The results: the time-stamp counter at both ends of the timed part.
  uint64_t started = 0;
  uint64_t ended = 0;

  double ticks() const { return static_cast<double>(static_cast<int64_t>(ended - started)); }
};

// The measured code faulted, called the kernel or did not end. The sandbox can be used again.
class CodeFault : public Error {
 public:
  CodeFault(const std::string& message, const Stop& stop) : Error(message), stop_(stop) {}
  const Stop& stop() const { return stop_; }

 private:
  Stop stop_;
};

// Runs untrusted machine code in a child process that holds nothing but the memory of
// memory_map.h, under a seccomp filter. Only the thread that made it may use it.
class Sandbox {
 public:
  static constexpr size_t kLongestScript = 16'384;

  Sandbox();

  TracedProcess& process() { return process_; }

  // Where to put code that is to be timed. What the branch predictor and the uop cache learnt of
  // earlier code at the same address can slow a short loop by two cycles on Zen 5.
  uint64_t fresh_code_address();
  void load(const MachineCode& code);
  // The parent's view of the child's code, control or scratch memory.
  std::span<uint8_t> memory(uint64_t address, size_t size);

  // Runs the steps in order and fills in their results. Throws CodeFault.
  void run(std::span<Step> script, double seconds);

  // Unmaps the pages that were mapped on touch. From now on up to `limit` more are, each a copy of
  // memory_map::kPagePattern.
  void map_on_touch(size_t limit);
  // Maps a page as if the code had touched it. Returns false if that cannot be done.
  bool touch(uint64_t page);
  const std::vector<uint64_t>& touched_pages() const { return touched_pages_; }
  // Those that differ from the pattern.
  std::vector<uint64_t> written_pages();

 private:
  struct Unmap {
    void operator()(uint8_t* view) const;
  };

  void write_driver();
  void empty_the_child();
  void confine_the_child();
  bool map(uint64_t address, size_t size, int protection, uint64_t file_offset, int flags);
  void unmap_all_but_the_harness();
  bool map_touched_page(const Stop& stop);

  Descriptor file_;
  std::unique_ptr<uint8_t, Unmap> view_;
  TracedProcess process_;
  uint64_t code_addresses_given_ = 0;
  size_t page_limit_ = 0;
  std::vector<uint64_t> touched_pages_;
};

}  // namespace portent
