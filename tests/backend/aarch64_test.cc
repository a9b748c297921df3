#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

#include "backend/decoder.h"
#include "base/text.h"

// The words are from an assembler, and the expected values from the architecture's definitions.

namespace portent {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

constexpr uint64_t kWordAddress = 0x10008;

std::optional<Instruction> try_word(uint32_t word) {
  return decode(Isa::AArch64, std::bit_cast<std::array<uint8_t, 4>>(word), kWordAddress);
}

Instruction from_word(uint32_t word) { return try_word(word).value(); }

std::string arm_name(Register reg) { return register_name(Isa::AArch64, reg); }

std::string arm_form(uint32_t word) {
  const Form& form = *from_word(word).form;
  return form.mnemonic + " " + join(form.operands, ",");
}

// "x0 v1 <- x0:address".
std::string arm_data_flow(uint32_t word) {
  constexpr const char* kRoles[] = {"", ":address", ":store", ":merge", ":mask"};
  const Instruction instruction = from_word(word);
  std::string text;
  for (const Write& write : instruction.writes) {
    text += arm_name(write.reg) + (write.role == WriteRole::WriteBack ? "! " : " ");
  }
  text += "<-";
  for (const Read& read : instruction.reads) {
    text += " " + arm_name(read.reg) + kRoles[static_cast<int>(read.role)];
  }
  return text;
}

std::string arm_sum(Register first, int first_factor, Register second, int second_factor,
                    int64_t constant) {
  const auto term = [](Register reg, int factor) {
    if (!reg) return std::string();
    return arm_name(reg) + (factor == 1 ? "" : "*" + std::to_string(factor)) + " + ";
  };
  return term(first, first_factor) + term(second, second_factor) + std::to_string(constant);
}

std::string arm_access(uint32_t word) {
  const MemoryAccess access = from_word(word).memory.value();
  return std::string(access.loads ? "load " : "") + (access.stores ? "store " : "") +
         std::to_string(access.bytes) + " at " +
         arm_sum(access.base, 1, access.index, access.scale, access.displacement);
}

std::string arm_update(uint32_t word) {
  const std::optional<LinearUpdate> update = from_word(word).linear;
  if (!update) return "none";
  return arm_name(update->destination) + " = " +
         arm_sum(update->first, update->first_factor, update->second, update->second_factor,
                 update->constant);
}

TEST(Aarch64, NamesForms) {
  EXPECT_EQ(arm_form(0x8b020c20), "add x,x,x");     // add x0, x1, x2, lsl #3
  EXPECT_EQ(arm_form(0x71000400), "subs w,w,imm");  // subs w0, w0, #1
  EXPECT_EQ(arm_form(0xeb01001f), "cmp x,x");       // cmp x0, x1
  EXPECT_EQ(arm_form(0xaa0103e0), "mov x,x");       // mov x0, x1
  EXPECT_EQ(arm_form(0x9b027c20), "mul x,x,x");     // mul x0, x1, x2
  EXPECT_EQ(arm_form(0x54ffffc1), "b.ne rel");      // b.ne #-8
  EXPECT_EQ(arm_form(0x54ffffc3), "b.lo rel");      // b.lo #-8
  // fmla v0.4s, v1.4s, v2.s[1]
  EXPECT_EQ(arm_form(0x4fa21020), "fmla v.4s,v.4s,v.s.lane");
  EXPECT_EQ(arm_form(0x4cdf4400), "ld3 3xv.8h,m");    // ld3 {v0.8h-v2.8h}, [x0], #48
  EXPECT_EQ(arm_form(0xa5e0a000), "ld1d z.d,p/z,m");  // ld1d z0.d, p0/z, [x0]
}

TEST(Aarch64, GivesTheDataType) {
  const Form& vector = *from_word(0x0fa21020).form;  // fmla v0.2s, v1.2s, v2.s[1]
  EXPECT_EQ(vector.operation, Operation::MultiplyAdd);
  EXPECT_TRUE(vector.floating_point && vector.packed);
  EXPECT_EQ(vector.element_bits, 32);
  EXPECT_EQ(vector.data_bits, 64);
  const Form& scalar = *from_word(0x1e621820).form;  // fdiv d0, d1, d2
  EXPECT_EQ(scalar.operation, Operation::Divide);
  EXPECT_FALSE(scalar.packed);
  EXPECT_EQ(scalar.data_bits, 64);
}

TEST(Aarch64, NamesExtensions) {
  const auto extensions = [](uint32_t word) { return from_word(word).form->extensions; };
  EXPECT_THAT(extensions(0x8b020020), ElementsAre());        // add x0, x1, x2
  EXPECT_THAT(extensions(0xd503233f), ElementsAre());        // paciasp
  EXPECT_THAT(extensions(0xf8200041), ElementsAre("lse"));   // ldadd x0, x1, [x2]
  EXPECT_THAT(extensions(0x65820020), ElementsAre("sve"));   // fadd z0.s, z1.s, z2.s
  EXPECT_THAT(extensions(0x45827020), ElementsAre("sve2"));  // smullb z0.s, z1.h, z2.h
  // fadd v0.8h, v1.8h, v2.8h
  EXPECT_THAT(extensions(0x4e421420), UnorderedElementsAre("neon", "fullfp16"));
}

TEST(Aarch64, FindsReadsAndWrites) {
  EXPECT_EQ(arm_data_flow(0xeb01001f), "NZCV <- x0 x1");       // cmp x0, x1
  EXPECT_EQ(arm_data_flow(0x1a9f17e0), "x0 <- NZCV");          // cset w0, eq
  EXPECT_EQ(arm_data_flow(0xf90003ff), "<- sp:address");       // str xzr, [sp]
  EXPECT_EQ(arm_data_flow(0x94000002), "x30 <-");              // bl #8
  EXPECT_EQ(arm_data_flow(0xf2a00020), "x0 <- x0:merge");      // movk x0, #1, lsl #16
  EXPECT_EQ(arm_data_flow(0x4e22cc20), "v0 <- v0 v1 v2");      // fmla v0.4s, v1.4s, v2.4s
  EXPECT_EQ(arm_data_flow(0x4e0c1c20), "v0 <- v0:merge x1");   // ins v0.s[1], w1
  EXPECT_EQ(arm_data_flow(0x9eaf0020), "v0 <- x1 v0:merge");   // fmov v0.d[1], x1
  EXPECT_EQ(arm_data_flow(0x25e12000), "NZCV <- x0 x1 NZCV");  // ctermeq x0, x1
  // fneg z0.s, p1/m, z2.s
  EXPECT_EQ(arm_data_flow(0x049da440), "v0 <- v0:merge p1:mask v2");
  // ld2 {v31.4s, v0.4s}, [x1], x2
  EXPECT_EQ(arm_data_flow(0x4cc2883f), "x1! v31 v0 <- x1:address x2:address");
  // st1w z0.s, p1, [x2]
  EXPECT_EQ(arm_data_flow(0xe540e440), "<- v0:store p1:mask x2:address");
}

TEST(Aarch64, NumbersTheAccumulatorAsTheSchedulingTablesDo) {
  EXPECT_EQ(from_word(0x1f420c20).reads[2].table_index, 2);  // fmadd d0, d1, d2, d3
  EXPECT_EQ(from_word(0x9b020fe0).reads[1].table_index, 2);  // madd x0, xzr, x2, x3
  // fmla z0.s, p0/m, z1.s, z2.s
  EXPECT_EQ(from_word(0x65a20020).reads[1].table_index, 1);
}

TEST(Aarch64, DescribesMemoryAccesses) {
  EXPECT_EQ(arm_access(0x3dc01020), "load 16 at x1 + 64");  // ldr q0, [x1, #64]
  EXPECT_EQ(arm_access(0x785fd020), "load 2 at x1 + -3");   // ldurh w0, [x1, #-3]
  // ldrsw x0, [x1, w2, sxtw #2]
  EXPECT_EQ(arm_access(0xb8a2d820), "load 4 at x1 + x2*4 + 0");
  EXPECT_EQ(arm_access(0xfc226820), "store 8 at x1 + x2 + 0");  // str d0, [x1, x2]
  // stp x29, x30, [sp, #-32]!
  EXPECT_EQ(arm_access(0xa9be7bfd), "store 16 at sp + -32");
  EXPECT_EQ(arm_access(0x2cc10420), "load 8 at x1 + 0");  // ldp s0, s1, [x1], #8
  // ldr x0, #16
  EXPECT_EQ(arm_access(0x58000080), "load 8 at " + std::to_string(kWordAddress + 16));
  EXPECT_EQ(arm_access(0x4d60e800), "load 16 at x0 + 0");  // ld4r {v0.4s-v3.4s}, [x0]
  EXPECT_EQ(arm_access(0x0d005000), "store 2 at x0 + 0");  // st1 {v0.h}[2], [x0]
  // ld1b z0.s, p0/z, [x0, #3, mul vl]
  EXPECT_EQ(arm_access(0xa443a000), "load 4 at x0 + 12");
  // ld1d z0.d, p0/z, [x0, z1.d, lsl #3]
  EXPECT_EQ(arm_access(0xc5e1c000), "load 16 at x0 + v1*8 + 0");
  EXPECT_EQ(arm_access(0x88e0fc41), "load store 4 at x2 + 0");  // casal w0, w1, [x2]
  EXPECT_EQ(arm_access(0xf9808000), "0 at x0 + 256");           // prfm pldl1keep, [x0, #256]
}

TEST(Aarch64, FollowsAddressArithmetic) {
  EXPECT_EQ(arm_update(0xaa0103e0), "x0 = x1 + 0");         // mov x0, x1
  EXPECT_EQ(arm_update(0xd1400bff), "sp = sp + -8192");     // sub sp, sp, #2, lsl #12
  EXPECT_EQ(arm_update(0x8b22cc20), "x0 = x1 + x2*8 + 0");  // add x0, x1, w2, sxtw #3
  EXPECT_EQ(arm_update(0xcb0103e0), "x0 = x1*-1 + 0");      // neg x0, x1
  EXPECT_EQ(arm_update(0xd37cec20), "x0 = x1*16 + 0");      // lsl x0, x1, #4
  EXPECT_EQ(arm_update(0x937d7c20), "x0 = x1*8 + 0");       // sbfiz x0, x1, #3, #32
  EXPECT_EQ(arm_update(0x93407c20), "x0 = x1 + 0");         // sxtw x0, w1
  EXPECT_EQ(arm_update(0x92800080), "x0 = -5");             // mov x0, #-5
  EXPECT_EQ(arm_update(0x32009fe0), "x0 = 16711935");       // orr w0, wzr, #0x00ff00ff
  // adrp x0, #8192
  EXPECT_EQ(arm_update(0xd0000000), "x0 = " + std::to_string(0x12000));
  EXPECT_EQ(arm_update(0x4cdfa800), "x0 = x0 + 32");   // ld1 {v0.4s, v1.4s}, [x0], #32
  EXPECT_EQ(arm_update(0xf85f8c01), "x0 = x0 + -8");   // ldr x1, [x0, #-8]!
  EXPECT_EQ(arm_update(0x04b1e3e0), "x0 = x0 + 8");    // incw x0, all, mul #2
  EXPECT_EQ(arm_update(0x042157c0), "x0 = x1 + -32");  // addvl x0, x1, #-2
  EXPECT_EQ(arm_update(0xd344fc20), "none");           // lsr x0, x1, #4
  EXPECT_EQ(arm_update(0x8b220020), "none");           // add x0, x1, w2, uxtb
  EXPECT_EQ(arm_update(0xaa020020), "none");           // orr x0, x1, x2
}

TEST(Aarch64, FollowsControlFlow) {
  const Instruction test_bit = from_word(0x371fffc0);  // tbnz w0, #3, #-8
  EXPECT_EQ(test_bit.flow, Flow::ConditionalJump);
  EXPECT_EQ(test_bit.target, kWordAddress - 8);
  EXPECT_EQ(from_word(0x5400004e).flow, Flow::Jump);          // b.al #8
  EXPECT_EQ(from_word(0xd61f0020).flow, Flow::IndirectJump);  // br x1
  EXPECT_EQ(from_word(0xd63f0020).flow, Flow::IndirectCall);  // blr x1
  EXPECT_EQ(from_word(0xd65f0bff).flow, Flow::Return);        // retaa
  EXPECT_EQ(from_word(0xd4200020).flow, Flow::Trap);          // brk #1
}

TEST(Aarch64, SetsTraits) {
  EXPECT_TRUE(from_word(0xaa1f03e0).has(Trait::ZeroSource));   // mov x0, xzr
  EXPECT_TRUE(from_word(0x52800000).has(Trait::ZeroSource));   // mov w0, #0
  EXPECT_TRUE(from_word(0x6f00e400).has(Trait::ZeroSource));   // movi v0.2d, #0
  EXPECT_FALSE(from_word(0x1e601000).has(Trait::ZeroSource));  // fmov d0, #2.0
  EXPECT_TRUE(from_word(0xcac21c20).has(Trait::Shifted));      // eor x0, x1, x2, ror #7
  EXPECT_FALSE(from_word(0xca010020).has(Trait::Shifted));     // eor x0, x1, x1
  EXPECT_TRUE(from_word(0xca010020).has(Trait::SameSources));  // eor x0, x1, x1
  EXPECT_TRUE(from_word(0xf8208041).has(Trait::Locked));       // swp x0, x1, [x2]
}

TEST(Aarch64, DescribesRandomWordsConsistently) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int i = 0; i < 100'000; ++i) {
    const uint32_t word = random();
    const std::optional<Instruction> instruction = try_word(word);
    if (!instruction) continue;
    ASSERT_FALSE(instruction->form->mnemonic.empty()) << std::hex << word;
    if (instruction->has(Trait::WriteBack)) {
      ASSERT_EQ(instruction->linear.value().destination, instruction->writes[0].reg)
          << std::hex << word;
    }
    if (!instruction->memory || !instruction->memory->base) continue;
    ASSERT_TRUE(std::ranges::any_of(instruction->reads,
                                    [&](const Read& read) {
                                      return read.role == ReadRole::Address &&
                                             read.reg == instruction->memory->base;
                                    }))
        << std::hex << word;
  }
}

}  // namespace
}  // namespace portent
