#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// What one `portent record` process writes. docs/profiling.md describes the file.
namespace portent {

inline constexpr std::string_view kRecordingMagic = "portent-recording";
inline constexpr int kRecordingVersion = 1;
inline constexpr std::string_view kRecordingExtension = ".recording";
inline constexpr std::string_view kDefaultRecordingFolder = "portent-profile";

inline constexpr std::string_view kCyclesEvent = "cycles";
inline constexpr std::string_view kClockEvent = "cpu-clock";

// A process's place in a parallel job, as its launcher tells it.
struct JobRank {
  std::optional<int> rank;
  // How many there are, or 0.
  int ranks = 0;
  // The same for all ranks of one launch, or empty.
  std::string job;
};

struct RecordingHeader : JobRank {
  // Nanoseconds since 1970.
  uint64_t started = 0;
  std::string host;
  // LLVM's name, or empty.
  std::string core;
  std::vector<std::string> command;
  // One sample stands for `period` cycles or nanoseconds.
  std::string event;
  uint64_t period = 0;
  // Last-level cache misses for each miss sample; 0 if they were not sampled.
  uint64_t miss_period = 0;
};

// A file that was mapped as code, and how to recognise it again.
struct ModuleIdentity {
  // Or a name in brackets, such as "[vdso]".
  std::string path;
  std::string build_id;
  // Only where there is no build id. The time is in seconds since 1970.
  uint64_t size = 0;
  uint64_t modified = 0;
  // Once recordings are merged: the other paths from which this build ran.
  std::set<std::string> copies;

  auto operator<=>(const ModuleIdentity&) const = default;
};

// Of the file as it is now.
ModuleIdentity identify_module(const std::string& path);

// An instruction, wherever its module was loaded.
struct CodePlace {
  uint32_t module = 0;
  // Into the file.
  uint64_t offset = 0;

  auto operator<=>(const CodePlace&) const = default;
};

// Room for a return address behind the six registers that a function may have saved.
constexpr int kSampledStackBytes = 64;

struct SampleStack {
  CodePlace place;
  // The first code address near the top of the stack, or in the link register: where a function
  // with no frame returns to.
  std::optional<CodePlace> link;
  // Return addresses along the frame pointers, inwards first.
  std::vector<CodePlace> returns;

  auto operator<=>(const SampleStack&) const = default;
};

inline constexpr size_t kSampledRegisters = 32;

// How far the general registers move from one sample at a place to the next. This shows how much
// memory a load ranges over, without keeping any of the program's data.
struct RegisterMotion {
  uint64_t steps = 0;
  // For each register, the sum over the steps of the distance's length in bits.
  std::array<uint64_t, kSampledRegisters> bits{};

  void add(const RegisterMotion& other);
};

struct ThreadId {
  int process = 0;
  int thread = 0;

  auto operator<=>(const ThreadId&) const = default;
};

// What was seen in a span of time.
struct SampleCounts {
  // By thread, then by the number of the stack.
  std::map<ThreadId, std::map<uint32_t, uint64_t>> samples;
  std::map<CodePlace, uint64_t> misses;
  std::map<CodePlace, RegisterMotion> motion;
  uint64_t lost = 0;
};

// In nanoseconds since the start.
struct RunClock {
  uint64_t elapsed = 0;
  // On a processor, in user or kernel mode, summed over the threads.
  uint64_t processor = 0;
};

struct RunEnd {
  int status = 0;
  // Nanoseconds.
  uint64_t user = 0;
  uint64_t kernel = 0;
};

struct Recording {
  RecordingHeader header;
  std::vector<ModuleIdentity> modules;
  std::vector<SampleStack> stacks;
  SampleCounts counts;
  RunClock clock;
  // None if it was cut short.
  std::optional<RunEnd> end;
};

// These throw Error with the line. A last line with no end was cut short, and is left out.
Recording read_recording(const std::string& path);
RecordingHeader read_recording_header(const std::string& path);

}  // namespace portent
