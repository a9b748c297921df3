// What is worked out before any code runs.
#include <gmock/gmock.h>

#include <algorithm>

#include "backend/decoder.h"
#include "backend/x86_rewrite.h"
#include "base/error.h"
#include "measure/calibration/x86_forms.h"
#include "measure/instruction/port_inference.h"
#include "measure/loop/footprint.h"
#include "measure/loop/loop_routine.h"
#include "measure/memory_map.h"
#include "measure/nanobench_input.h"

namespace portent {
namespace {

std::vector<Instruction> code_of(const std::string& text) {
  return decode_all(Isa::X86, assemble_intel(text));
}

TEST(LoopBody, ATakenBranchLeavesItsTargetWhereItWasInItsLine) {
  std::vector<Instruction> path = code_of("top: jz over; .fill 70, 1, 0x90; over: jmp top");
  path.erase(path.begin() + 1, path.end() - 1);
  const LoopBody body = make_loop_body(path, Mode::Loop, 8);
  MachineCode code(0x1008);
  append_inner_branch(code, body, body.branches.front(), std::nullopt);
  EXPECT_EQ(code.here(), 0x1008 + 2 + 70 % 64);
  EXPECT_EQ(decode_all(Isa::X86, code.bytes(), 0x1008).front().target, code.here());
}

struct PlannedLoop {
  explicit PlannedLoop(const std::string& text)
      : body(make_loop_body(code_of(text), Mode::Loop, std::nullopt)),
        layout(choose_layout(body.code, {})),
        control(find_trip_control(body, layout)) {}

  LoopBody body;
  LoopLayout layout;
  std::optional<TripControl> control;
};

TEST(LoopRoutine, ASubstituteExitDoesNotReachIntoAnotherLine) {
  PlannedLoop loop("1: add rsi, 8; cmp qword ptr [rsi], 0; je 1b");
  ASSERT_FALSE(loop.control);
  loop.body.alignment = 64 - 10;
  MachineCode code(memory_map::kRoutines);
  add_timed_loop(code, {&loop.body, loop.layout, loop.control, {}, {{}}});
  // Its 10 bytes become 13.
  const Bytes start = {0x48, 0x83, 0xc6, 8, 0x48, 0x83, 0x3e, 0};
  const auto found = std::ranges::search(code.bytes(), start);
  EXPECT_EQ((found.begin() - code.bytes().begin()) % 64, 64 - 13);
}

TEST(LoopRoutine, KeepsItsPlaceInALineWithoutAHeadStart) {
  PlannedLoop loop("1: add rsi, 8; dec ecx; jnz 1b");
  loop.body.alignment = 24;
  MachineCode code(memory_map::kRoutines);
  add_timed_loop(code, {&loop.body, loop.layout, loop.control, {}, {{}}, {}, true});
  const auto found = std::ranges::search(code.bytes(), Bytes{0x48, 0x83, 0xc6, 8});
  EXPECT_EQ((found.begin() - code.bytes().begin()) % 64, 24);
}

TEST(LoopRoutine, ALongClosingBranchStaysLong) {
  PlannedLoop loop("1: add rsi, 8; dec ecx; {disp32} jnz 1b");
  MachineCode code(memory_map::kRoutines);
  add_timed_loop(code, {&loop.body, loop.layout, loop.control, {}, {{}}});
  // It goes back over the loop's 12 bytes.
  EXPECT_FALSE(std::ranges::search(code.bytes(), Bytes{0x0f, 0x85, 0x100 - 12, 0xff}).empty());
}

TEST(Footprint, ACounterOfSixteenBitsIsSetAnewForEachRun) {
  const PlannedLoop loop(
      "1: movsx rax, word ptr [rbp - 2]; mov [rdi + 4*rax], ecx; inc eax;"
      "mov [rbp - 2], ax; cmp ax, 999; jle 1b");
  EXPECT_THAT(find_footprint(loop.body, loop.layout, std::nullopt, 100).variables,
              testing::Contains(loop.layout.registers[5] - 8));
}

// A set of the L1 cache has 8 to 12 ways, and addresses a page apart share it.
TEST(Footprint, LoggedAddressesFitUntilTheyOverfillASet) {
  std::vector<uint64_t> pages;
  std::vector<uint64_t> lines;
  for (uint64_t i = 0; i < 100; ++i) {
    pages.push_back(i * 4096);
    lines.push_back(i * 64);
  }
  EXPECT_THAT(count_accesses_that_fit(pages), testing::AllOf(testing::Ge(8), testing::Le(12)));
  EXPECT_EQ(count_accesses_that_fit(lines), 100);
}

TEST(LoopRoutine, AnExitInTheMiddleKeepsItsLength) {
  PlannedLoop loop("1: add rsi, 1; cmp rsi, rdx; jae 2f; cmp edi, [rcx+4*rsi]; jne 1b; 2:");
  ASSERT_TRUE(loop.control);
  MachineCode code(memory_map::kRoutines);
  add_timed_loop(code, {&loop.body, loop.layout, loop.control, {}, {{}, kNotZero}});
  // The comparison, and a branch back over the loop's 14 bytes.
  const Bytes end = {0x3b, 0x3c, 0xb1, 0x75, 0x100 - 14};
  EXPECT_FALSE(std::ranges::search(code.bytes(), end).empty());
}

TEST(TripControl, ACounterStartsAtTheTrips) {
  const PlannedLoop loop("1: add rax, rbx; dec ecx; jnz 1b");
  ASSERT_TRUE(loop.control);
  EXPECT_EQ(loop.control->place.reg, kRcx);
  EXPECT_EQ(loop.control->base, 0);
  EXPECT_EQ(loop.control->factor, 1);
}

TEST(TripControl, TheBoundMovesAndNotThePointer) {
  const PlannedLoop loop("1: add eax, [rdi]; add rdi, 32; cmp rdi, rdx; jne 1b");
  ASSERT_TRUE(loop.control);
  EXPECT_EQ(loop.control->place.reg, kRdx);
  EXPECT_EQ(loop.control->base, loop.layout.registers[kRdi.number()]);
  EXPECT_EQ(loop.control->factor, 32);
}

TEST(TripControl, ACounterInMemoryIsFound) {
  const PlannedLoop loop("1: add dword ptr [rbp - 4], 1; cmp dword ptr [rbp - 4], 99; jle 1b");
  ASSERT_TRUE(loop.control);
  EXPECT_EQ(loop.control->place.address, loop.layout.registers[5] - 4);
  EXPECT_EQ(loop.control->base, 99);
  EXPECT_EQ(loop.control->factor, -1);
}

TEST(TripControl, ATestOfLoadedDataCannotBeSet) {
  EXPECT_FALSE(PlannedLoop("1: mov rdi, [rdi]; test rdi, rdi; jnz 1b").control);
}

TEST(Layout, PointersDerivedFromOneAnotherKeepTheirDistance) {
  EntryValues entry;
  entry[kRdi.number()] = unknown_value(1);
  entry[kRdx.number()] = unknown_value(1) - 8;
  const LoopLayout layout =
      choose_layout(code_of("mov rbx, [rdx + rax]; mov [rdi + rax], rbx"), {.entry_values = entry});
  EXPECT_EQ(layout.registers[kRdi.number()] - layout.registers[kRdx.number()], 8);
}

TEST(Layout, TheFactorOfALoadedIndexIsOneButNotThatOfAHash) {
  const auto factor = [](const std::string& between) {
    return choose_layout(code_of("movsxd rax, dword ptr [rdx]; add rdx, 4; imul rax, rcx; " +
                                 between + "; inc qword ptr [rdi + 8*rax]"),
                         {})
        .registers[kRcx.number()];
  };
  EXPECT_EQ(factor("add rax, rsi"), 1);
  EXPECT_GE(factor("shr rax, 54"), kLowestPointer);
}

TEST(Layout, ACounterTimesItsFactorMakesAShortStride) {
  const LoopLayout layout = choose_layout(
      code_of("mov rdx, [rbp - 40]; imul rdx, rax; mov edx, [rdi + 4*rdx]; inc rax"), {});
  EXPECT_EQ(4 * layout.read(layout.registers[5] - 40, 8), kStride);
}

TEST(Layout, AFieldBehindAReloadedPointerIsAFactorToo) {
  for (const std::string product :
       {"mov eax, [rdx + 4]; imul eax, [rbp - 4]", "mov eax, [rbp - 4]; imul eax, [rdx + 4]"}) {
    const LoopLayout layout =
        choose_layout(code_of("mov rdx, [rbp - 24]; " + product + "; inc qword ptr [rdi + 8*rax];" +
                              "inc dword ptr [rbp - 4]"),
                      {});
    EXPECT_EQ(8 * layout.read(layout.read(layout.registers[5] - 24, 8) + 4, 4), kStride) << product;
  }
}

TEST(Layout, AnIndexStartsAtItsPlaceInALine) {
  EntryValues entry;
  entry.shows_alignment = true;
  entry[4] = unknown_value(1);
  entry[kRax.number()] = 8;
  const LoopLayout layout =
      choose_layout(code_of("movups xmm0, [rdi + rax]; add rax, 16"), {.entry_values = entry});
  EXPECT_EQ((layout.registers[kRdi.number()] + layout.registers[kRax.number()]) % 64, 8);
}

TEST(Footprint, StopsBeforeTheCacheOrTheTlbIsFull) {
  const auto trips = [](const std::string& step) {
    const PlannedLoop loop("1: mov eax, [rdi]; add rdi, " + step + "; dec rcx; jnz 1b");
    return find_footprint(loop.body, loop.layout, loop.control, 1000).trips;
  };
  EXPECT_EQ(trips("4"), 1000);
  // 32 to 48 KiB hold 512 to 768 lines, 8 to 12 in a set; the smallest TLB has 64 entries.
  EXPECT_THAT(trips("64"), testing::AllOf(testing::Ge(256), testing::Lt(768)));
  EXPECT_LT(trips("4096"), 12);
  EXPECT_THAT(trips("4160"), testing::AllOf(testing::Ge(32), testing::Lt(64)));
}

TEST(Subject, CopiesShareSourcesAndNotDestinations) {
  const Subject subject(code_of("add rax, [rsp + 8*rbx + 100]").front());
  EXPECT_EQ(print(subject.copy(0), Syntax::Intel), "add rax, qword ptr [r14 + 8*r13]");
  EXPECT_EQ(print(subject.copy(1), Syntax::Intel), "add rcx, qword ptr [r14 + 8*r13 + 8]");
}

TEST(Subject, AnIdiomKeepsItsOneRegister) {
  EXPECT_EQ(print(Subject(code_of("xor eax, eax").front()).copy(1), Syntax::Intel), "xor ecx, ecx");
}

TEST(Subject, RefusesWhatLeavesTheSandbox) {
  EXPECT_THROW(Subject(code_of("syscall").front()), Error);
  EXPECT_THROW(Subject(code_of("ret").front()), Error);
}

TEST(Forms, CoverEachEncodingWithRegistersAndWithMemory) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> locked;
  for (const Instruction& one : sample_x86_forms()) {
    (one.has(Trait::Locked) ? locked : names).push_back(one.form->opcode_name);
  }
  for (const char* name : {"ADD8mi", "XADD64rm", "XCHG32rm", "CMPXCHG16B"}) {
    EXPECT_EQ(std::ranges::count(locked, name), 1) << name;
  }
  EXPECT_EQ(std::ranges::count(locked, "CMP8mi"), 0);
  for (const char* name : {"ADD64rr", "ADD8mi", "CRC32r64r8", "ADD_FST0r", "PSHUFBrm", "SHLX64rr",
                           "VPSLLDYri", "VGATHERDPSYrm", "VADDPSZrmbkz", "VADDPSZrrb", "KANDWkk"}) {
    EXPECT_EQ(std::ranges::count(names, name), 1) << name;
  }
}

TEST(Forms, KeepTheirOperandsAndTraitsWhenRewritten) {
  for (const Instruction& one : sample_x86_forms()) {
    std::vector<Register> registers;
    for (const NamedRegister& named : x86_named_registers(one)) registers.push_back(named.reg);
    const auto rewritten = x86_rewrite(
        one, registers, {Register::general(6), Register::general(7), x86_displacement(one)});
    if (!rewritten || one.flow != Flow::Next) continue;
    SCOPED_TRACE(print(one, Syntax::Intel));
    EXPECT_EQ(rewritten->form->operands, one.form->operands);
    EXPECT_EQ(rewritten->immediate, one.immediate);
    EXPECT_EQ(rewritten->traits.bits(), one.traits.bits());
  }
}

TEST(Nanobench, ShorthandsNestAndMix) {
  const auto lengths = [](std::string_view text) {
    std::vector<int> result;
    for (const Instruction& one : code_of(expand_nanobench_shorthands(text))) {
      result.push_back(one.length);
    }
    return result;
  };
  EXPECT_THAT(lengths("|15|1; add rax, 1"), testing::ElementsAre(15, 1, 4));
  EXPECT_THAT(lengths("2*|add rax, 1; |7|"), testing::ElementsAre(4, 7, 4, 7));
  EXPECT_THAT(lengths("2*|cqo; 2*|nop||"), testing::ElementsAre(2, 1, 1, 2, 1, 1));
  EXPECT_THAT(lengths("lea rax, [rbx + 4*rcx]"), testing::ElementsAre(4));
  EXPECT_THROW(expand_nanobench_shorthands("|16"), Error);
  EXPECT_THROW(expand_nanobench_shorthands("3*|nop"), Error);
  EXPECT_THROW(expand_nanobench_shorthands("99999*|99999*|nop||"), Error);
}

// The layout of IA32_PERFEVTSELx, and of AMD's PERF_CTL with its longer event numbers.
TEST(Nanobench, ConfigLinesBecomeEventSelectValues) {
  const std::vector<Event> events = parse_nanobench_config(
      "# uops\r\n\r\n0E.01.CMSK=1.INV.EDG STALLS\r\n1c2.0f\tWIDE\r\nB7.01.MSR_RSP0=0x10001.CTR=0 "
      "OFFCORE",
      "cfg");
  ASSERT_EQ(events.size(), 3);
  EXPECT_EQ(events[0].name, "STALLS");
  EXPECT_EQ(events[0].config, 0x0184'010e);
  EXPECT_EQ(events[1].config, 0x1'0000'0fc2);
  EXPECT_EQ(events[2].config1, 0x10001);
}

}  // namespace
}  // namespace portent
