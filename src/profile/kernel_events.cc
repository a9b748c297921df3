#include "profile/kernel_events.h"

#include <algorithm>
#include <cstring>
#include <ctime>

#include "base/error.h"

namespace portent {
namespace {

// The sampled instruction and eight callers.
constexpr int kSampledFrames = 9;

// The kernel's general registers (asm/perf_regs.h), in its order, by their numbers in the encoding.
#ifdef __aarch64__
constexpr uint64_t kPerfRegisterMask = 0xffff'ffff;
constexpr int kPerfRegisterOrder[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                      11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                      22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
constexpr std::optional<int> kLinkRegister = 30;
#else
constexpr uint64_t kPerfRegisterMask = 0xff'00ff;
constexpr int kPerfRegisterOrder[] = {0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr std::optional<int> kLinkRegister;
#endif

class KernelRecord {
 public:
  explicit KernelRecord(std::span<const uint8_t> bytes) : rest_(bytes) {}

  std::span<const uint8_t> bytes(size_t size) {
    if (size > rest_.size()) fail("the kernel wrote a sample that is too short");
    const auto taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  uint64_t word() { return take<uint64_t>(); }
  int id() { return take<int32_t>(); }
  std::string text() const { return {rest_.begin(), std::ranges::find(rest_, 0)}; }

 private:
  std::span<const uint8_t> rest_;
};

void decode_call_chain(KernelRecord& record, SampleEvent& sample) {
  for (uint64_t count = record.word(); count > 0; --count) {
    if (const uint64_t address = record.word(); address < PERF_CONTEXT_MAX)
      sample.returns.push_back(address);
  }
  if (sample.returns.empty()) return;
  // The chain starts in user mode even if the interrupt skidded into the kernel.
  sample.address = sample.returns.front();
  sample.returns.erase(sample.returns.begin());
}

void decode_registers(KernelRecord& record, SampleEvent& sample) {
  if (record.word() == PERF_SAMPLE_REGS_ABI_NONE) return;
  SampledRegisters& registers = sample.registers.emplace();
  for (const int number : kPerfRegisterOrder) registers[number] = record.word();
  if (kLinkRegister) sample.links.push_back(registers[*kLinkRegister]);
}

void decode_stack_top(KernelRecord& record, SampleEvent& sample) {
  const uint64_t room = record.word();
  if (room == 0) return;
  KernelRecord stack(record.bytes(room));
  for (uint64_t words = record.word() / sizeof(uint64_t); words > 0; --words) {
    sample.links.push_back(stack.word());
  }
}

KernelEvent decode_sample(KernelRecord& record) {
  SampleEvent sample{record.word(), record.word()};
  const ThreadId id{record.id(), record.id()};
  const uint64_t time = record.word();
  decode_call_chain(record, sample);
  decode_registers(record, sample);
  decode_stack_top(record, sample);
  return {time, id, std::move(sample)};
}

MapEvent decode_mapping(KernelRecord& record, bool has_build_id) {
  constexpr size_t kRoomForBuildId = 20;
  MapEvent mapping{record.word(), record.word(), record.word()};
  const size_t id_size = record.bytes(4)[0];
  const auto id = record.bytes(kRoomForBuildId);
  for (const uint8_t byte : id.first(has_build_id ? std::min(id_size, id.size()) : 0)) {
    mapping.build_id += fmt::format("{:02x}", byte);
  }
  // Its protection and flags.
  record.word();
  mapping.path = record.text();
  return mapping;
}

}  // namespace

void request_sample_layout(perf_event_attr& attributes) {
  attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                           PERF_SAMPLE_STACK_USER;
  attributes.sample_id_all = true;
  attributes.exclude_callchain_kernel = true;
  attributes.sample_max_stack = kSampledFrames;
  attributes.sample_regs_user = kPerfRegisterMask;
  attributes.sample_stack_user = kLinkRegister ? 0 : kSampledStackBytes;
  attributes.use_clockid = true;
  attributes.clockid = CLOCK_MONOTONIC;
}

std::optional<KernelEvent> decode_kernel_event(std::span<const uint8_t> bytes) {
  KernelRecord record(bytes);
  const auto header = record.take<perf_event_header>();
  if (header.type == PERF_RECORD_SAMPLE) return decode_sample(record);

  // Every other record ends with its time and its event's id.
  constexpr size_t kTrailerBytes = 16;
  const uint64_t time = KernelRecord(bytes.last(std::min(bytes.size(), kTrailerBytes))).word();
  switch (header.type) {
    case PERF_RECORD_MMAP2:
      return KernelEvent{
          time,
          {record.id(), record.id()},
          decode_mapping(record, (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0)};
    case PERF_RECORD_COMM:
      if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return std::nullopt;
      return KernelEvent{time, {record.id(), record.id()}, ExecEvent{}};
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const int process = record.id();
      const int parent = record.id();
      const ThreadId id{process, record.id()};
      if (header.type == PERF_RECORD_EXIT) return KernelEvent{time, id, ExitEvent{}};
      return KernelEvent{time, id, ForkEvent{parent}};
    }
    case PERF_RECORD_LOST: record.word(); return KernelEvent{time, {}, LostEvent{record.word()}};
    default: return std::nullopt;
  }
}

}  // namespace portent
