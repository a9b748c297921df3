#include <gtest/gtest.h>

#include "backend/decoder.h"

// The bytes are from an assembler, and the expected values from running them on a processor.

namespace portent {
namespace {

Instruction from_x86_bytes(const std::vector<uint8_t>& bytes) {
  return decode(Isa::X86, bytes, 0).value();
}

// "k2 k3 <- zmm0 zmm1", with the flags as C, O and S.
std::string x86_data_flow(const std::vector<uint8_t>& bytes) {
  const auto name = [](Register reg) {
    if (reg.file() == RegisterFile::Flags) return std::string(1, "COSD"[reg.number()]);
    return register_name(Isa::X86, reg, reg.file() == RegisterFile::Vector ? 512 : 64);
  };
  const Instruction instruction = from_x86_bytes(bytes);
  std::string text;
  for (const Write& write : instruction.writes) text += name(write.reg) + " ";
  text += "<-";
  for (const Read& read : instruction.reads) text += " " + name(read.reg);
  return text;
}

TEST(X86, NamesExtensions) {
  // From the CPUID column of Intel's manual.
  const auto extensions = [](const std::vector<uint8_t>& bytes) {
    return from_x86_bytes(bytes).form->extensions;
  };
  using Names = std::vector<std::string_view>;
  // vmovq xmm17, xmm18 and vmovd xmm1, xmm2
  EXPECT_EQ(extensions({0x62, 0xa1, 0xfe, 0x08, 0x7e, 0xca}), Names{"avx512f"});
  EXPECT_EQ(extensions({0x62, 0xf1, 0x7e, 0x08, 0x7e, 0xca}), Names{"avx10.2"});
  // vmovhps [rsi], xmm16 and vmovups [rsi], xmm16
  EXPECT_EQ(extensions({0x62, 0xe1, 0x7c, 0x08, 0x17, 0x06}), Names{"avx512f"});
  EXPECT_EQ(extensions({0x62, 0xe1, 0x7c, 0x08, 0x11, 0x06}), (Names{"avx512f", "avx512vl"}));
}

TEST(X86, MaskedMovesKeepTheirDestination) {
  // vmovaps zmm0{k1}, zmm1, with a load's opcode and with a store's.
  EXPECT_EQ(x86_data_flow({0x62, 0xf1, 0x7c, 0x49, 0x28, 0xc1}), "zmm0 <- zmm0 k1 zmm1");
  EXPECT_EQ(x86_data_flow({0x62, 0xf1, 0x7c, 0x49, 0x29, 0xc8}), "zmm0 <- zmm0 k1 zmm1");
  // The latter with {z}, and vblendmps zmm0{k1}, zmm1, zmm2.
  EXPECT_EQ(x86_data_flow({0x62, 0xf1, 0x7c, 0xc9, 0x29, 0xc8}), "zmm0 <- k1 zmm1");
  EXPECT_EQ(x86_data_flow({0x62, 0xf2, 0x75, 0x49, 0x65, 0xc2}), "zmm0 <- k1 zmm1 zmm2");
}

TEST(X86, AnIntersectionWritesTwoMasks) {
  // vp2intersectd k2, zmm0, zmm1
  EXPECT_EQ(x86_data_flow({0x62, 0xf2, 0x7f, 0x48, 0x68, 0xd1}), "k2 k3 <- zmm0 zmm1");
}

TEST(X86, SettingTheCarryReadsNoFlag) {
  EXPECT_EQ(x86_data_flow({0xf8}), "C <-");    // clc
  EXPECT_EQ(x86_data_flow({0xf9}), "C <-");    // stc
  EXPECT_EQ(x86_data_flow({0xf5}), "C <- C");  // cmc
}

TEST(X86, ATableLookupLoads) {
  const Instruction xlatb = from_x86_bytes({0xd7});
  ASSERT_TRUE(xlatb.loads());
  EXPECT_EQ(xlatb.memory.value_or(MemoryAccess()).base, Register::general(3));
}

TEST(X86, EveryExtractionToMemoryStores) {
  // vextract{f,i}{32x4,64x2,32x8,64x4} [rsi], zmm0, 1
  for (const uint8_t opcode : {0x19, 0x1b, 0x39, 0x3b}) {
    for (const uint8_t element_size : {0x7d, 0xfd}) {
      const Instruction store = from_x86_bytes({0x62, 0xf3, element_size, 0x48, opcode, 0x06, 1});
      EXPECT_TRUE(store.stores() && !store.loads()) << store.form->mnemonic;
    }
  }
}

}  // namespace
}  // namespace portent
