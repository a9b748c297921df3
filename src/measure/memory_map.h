#pragma once

#include <array>
#include <cstdint>

#include "isa/register.h"

// The address space of the measured process. All of it lies below 2 GiB, so that harness code
// reaches its variables by absolute address, with no register and wherever the code is placed.
namespace portent::memory_map {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kLineBytes = 64;
// Kernels refuse lower addresses to all but root (vm.mmap_min_addr).
constexpr uint64_t kLowestPage = 0x10000;

// A loop's global data, within reach of a 32-bit displacement from the code.
constexpr uint64_t kGlobals = 0x5000'0000;
constexpr uint64_t kGlobalsBytes = 1 << 27;
// What its vector registers start with, if they only hold integers for general ones.
constexpr uint64_t kParkedIntegers = kGlobals - kPageBytes;

// Readable and executable. The first page is the driver's.
constexpr uint64_t kCode = 0x7000'0000;
constexpr uint64_t kCodeBytes = 64 << 20;
constexpr uint64_t kGate = kCode;
constexpr uint64_t kNextStep = kCode + 0x40;
constexpr uint64_t kEndOfStep = kCode + 0x100;
constexpr uint64_t kEndOfScript = kCode + 0x200;
// Images for xrstor: all registers cleared, with denormals honoured or flushed.
constexpr uint64_t kCleanVectorState = kCode + 0x400;
constexpr uint64_t kFlushingVectorState = kCode + 0x800;
// Where such an image holds xmm0.
constexpr uint64_t kZeroVector = kCleanVectorState + 160;
constexpr uint64_t kFilter = kCode + 0xc00;
// The stopwatch's own routines, and then those under test.
constexpr uint64_t kGauges = kCode + kPageBytes;
constexpr uint64_t kRoutines = kGauges + 2 * kPageBytes;

// The harness's variables, on one cache line, and then the script.
constexpr uint64_t kControl = 0x7800'0000;
constexpr uint64_t kControlBytes = 1 << 20;
constexpr uint64_t kCursor = kControl + 0xa40;
constexpr uint64_t kStartTicks = kCursor + 8;
constexpr uint64_t kArgument = kCursor + 16;
constexpr uint64_t kTripsLeft = kCursor + 24;
constexpr uint64_t kSavedFirst = kCursor + 32;
constexpr uint64_t kSavedSecond = kCursor + 40;
constexpr uint64_t kSavedThird = kCursor + 48;
constexpr uint64_t kDriverStackTop = kCursor + 64;
constexpr uint64_t kSavedVector = kDriverStackTop;
// Two lines that the dense gauge reads and writes.
constexpr uint64_t kGaugeData = kSavedVector + kLineBytes;
// The x87 exceptions that the runs of a loop have raised.
constexpr uint64_t kX87Status = kGaugeData + 2 * kLineBytes;
// For the return by which a loop is entered.
constexpr uint64_t kSavedStackPointer = kX87Status + 8;
constexpr uint64_t kReturnAddress = kX87Status + 16;
// Three values of each general register.
constexpr uint64_t kPointerLog = kX87Status + kLineBytes;
constexpr uint64_t kScript = kControl + kPageBytes;

// An area for each of r14, rdi, rsi, rbp and rsp, with unmapped gaps between them.
constexpr uint64_t kScratch = 0x7900'0000;
constexpr uint64_t kScratchBytes = 1 << 20;
inline constexpr std::array<Register, 5> kScratchRegisters = {
    Register::general(14), Register::general(7), Register::general(6), Register::general(5),
    Register::general(4)};
constexpr uint64_t scratch_area(size_t index) { return kScratch + 2 * index * kScratchBytes; }
constexpr uint64_t scratch_middle(size_t index) { return scratch_area(index) + kScratchBytes / 2; }

// What a page holds when it is first touched.
constexpr uint64_t kPagePattern = kControl + kControlBytes - kPageBytes;
// For each branch that a trial run watches, a byte for each of the 16 conditions.
constexpr uint64_t kWatchedBranches = 2048;
constexpr uint64_t kBranchOutcomes = kPagePattern - 16 * kWatchedBranches;
// The addresses of some accesses in each trip of a trial run, and where the next goes.
constexpr uint64_t kLoggedAccesses = 24;
constexpr uint64_t kLoggedTrips = 1024;
constexpr uint64_t kAddressLog = kBranchOutcomes - 8 * kLoggedAccesses * kLoggedTrips;
constexpr uint64_t kAddressLogEnd = kAddressLog - 8;
constexpr uint64_t kEnd = 0x7a00'0000;

}  // namespace portent::memory_map
