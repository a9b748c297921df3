#include "backend/x86_extensions.h"

#include <algorithm>
#include <span>

#include "backend/name_pattern.h"

namespace portent {
namespace {

struct X86ExtensionFamily {
  std::string_view extension;
  std::string_view mnemonics;
};

// In each table the first family that fits counts.
constexpr X86ExtensionFamily kLegacyExtensions[] = {
    {"sse3", "addsubp? haddp? hsubp? lddqu movddup movs?dup fisttp monitor mwait"},
    {"ssse3", "pabs? palignr phadd* phsub* pmaddubsw pmulhrsw pshufb psign?"},
    {"sse4.2", "pcmp?str? pcmpgtq crc32"},
    {"sse4.1",
     "blendp? blendvp? pblend* dpp? extractps insertps movntdqa mpsadbw packusdw pcmpeqq "
     "pextrb pextrd pextrq pinsrb pinsrd pinsrq phminposuw pm??sb pm??sd pm??uw pm??ud "
     "pmov?x* pmuldq pmulld ptest round*"},
    {"sse4a", "extrq insertq movnts?"},
    {"kl", "aes*kl encodekey* loadiwkey"},
    {"aes", "aes*"},
    {"pclmul", "pclmul*"},
    {"sha", "sha1* sha256*"},
    {"gfni", "gf2p8*"},
    {"popcnt", "popcnt"},
    {"lzcnt", "lzcnt"},
    {"bmi", "tzcnt"},
    {"adx", "adcx adox"},
    {"movbe", "movbe"},
    {"rdrnd", "rdrand"},
    {"rdseed", "rdseed"},
    {"rdpid", "rdpid"},
    {"rdpru", "rdpru"},
    {"clflushopt", "clflushopt"},
    {"clwb", "clwb"},
    {"clzero", "clzero"},
    {"movdiri", "movdiri"},
    {"movdir64b", "movdir64b"},
    {"movrs", "movrs"},
    {"serialize", "serialize"},
    {"waitpkg", "tpause umonitor umwait"},
    {"uintr", "clui stui testui senduipi uiret"},
    {"mwaitx", "monitorx mwaitx"},
    {"raoint", "aadd aand aor axor"},
    {"ptwrite", "ptwrite"},
    {"enqcmd", "enqcmd*"},
    {"tsxldtrk", "x???ldtrk"},
};

constexpr X86ExtensionFamily kVexExtensions[] = {
    {"bmi", "andn bextr blsi blsmsk blsr"},
    {"bmi2", "bzhi mulx pdep pext rorx sarx shlx shrx"},
    {"tbm", "blc* blsfill blsic t1mskc tzmsk"},
    {"cmpccxadd", "cmp*"},
    {"amx-int8", "tdpb??d"},
    {"amx-bf16", "tdpbf16ps"},
    {"amx-fp16", "tdpfp16ps"},
    {"amx-complex", "tcmm*"},
    {"amx-tf32", "tmmultf32ps"},
    {"amx-tile", "tile* ??tilecfg"},
    {"avx512f", "kunpckbw"},
    {"avx512dq", "k*b kaddw ktestw"},
    {"avx512bw", "k*d k*q"},
    {"avx512f", "k*"},
    {"fma", "vf*132* vf*213* vf*231*"},
    {"fma4", "vfm* vfnm*"},
    {"xop",
     "vfrcz* vpcmov vpcom* vpermil2* vphaddb? vphaddu* vphaddw? vphadddq vphsubbw vphsubwd "
     "vphsubdq vpmacs* vpmadcs* vpperm vprot? vpsha? vpshl?"},
    {"f16c", "vcvtph2ps vcvtps2ph"},
    {"avxneconvert", "vbcstne* vcvtne*"},
    {"avxvnni", "vpdpbusd* vpdpwssd*"},
    {"avxvnniint8", "vpdpb*"},
    {"avxvnniint16", "vpdpw*"},
    {"avxifma", "vpmadd52*"},
    {"sha512", "vsha512*"},
    {"sm3", "vsm3*"},
    {"sm4", "vsm4*"},
    {"avx2", "v*i128 vpblendd vpbroadcast? vpermd vpermq vpermp? v*gather* vpmaskmov? vps??v?"},
};

constexpr X86ExtensionFamily kEvexExtensions[] = {
    // Xeon Phi's.
    {"avx512er", "vexp2p? vrcp28?? vrsqrt28??"},
    {"avx512pf", "vgatherpf* vscatterpf*"},
    {"avx5124fmaps", "v4f*"},
    {"avx5124vnniw", "vp4dp*"},

    {"movrs", "vmovrs?"},
    {"sm4", "vsm4*"},
    {"avx512bf16", "vcvtne*bf16 vdpbf16ps"},
    {"avx10.2",
     "v*bf16* v*f8* vminmax* v*comx* vcvt*ibs vcvt*iubs vcvtt*dqs vcvtt*qqs vcvtt*sis "
     "vcvt2ps2phx vdpphps vmpsadbw vpdpb?ud* vpdpbssd* vpdpwu* vpdpwsud*"},
    {"avx512f", "vcvtph2ps vcvtps2ph"},
    {"avx512fp16", "v*ph v*sh vcvt*ph* vcvt*sh2* vmovw"},
    {"avx512vnni", "vpdp*"},
    {"avx512ifma", "vpmadd52*"},
    {"avx512vp2intersect", "vp2intersect?"},
    {"avx512vbmi", "vpermb vperm?2b vpmultishiftqb"},
    {"avx512vbmi2", "vpcompressb vpcompressw vpexpandb vpexpandw vpshld* vpshrd*"},
    {"avx512bitalg", "vpopcntb vpopcntw vpshufbitqmb"},
    {"avx512vpopcntdq", "vpopcnt?"},
    {"avx512cd", "vpconflict? vplzcnt? vpbroadcastm*"},
    {"avx512dq",
     "vandp? vandnp? vorp? vxorp? v*32x2 v*32x8 v*t?64x2 vcvt*qq* vfpclass* vrange* "
     "vreduce* vpmullq vpextrd vpextrq vpinsrd vpinsrq vpmovm2d vpmovm2q vpmovd2m "
     "vpmovq2m"},
    {"avx512f", "vpmov*q? vpmov*db vpmov*dw"},
    {"avx512bw",
     "vp*b vp*w vdbpsadbw vmovdqu8 vmovdqu16 vpalignr vpmaddwd vpmov?2m vps?ldq "
     "vpunpck?wd"},
};

std::string_view x86_family_extension(const Form& form, std::span<const X86ExtensionFamily> table) {
  for (const X86ExtensionFamily& family : table) {
    if (fits_any(form.mnemonic, family.mnemonics)) return family.extension;
  }
  return {};
}

// The cryptographic instructions need their own extension beside the one for their encoding.
std::string_view x86_crypto_extension(const Form& form) {
  const bool wide = form.register_bits > 128 || form.encoding == Encoding::Evex;
  if (form.mnemonic.starts_with("vaes")) return wide ? "vaes" : "aes";
  if (form.mnemonic.starts_with("vpclmul")) return wide ? "vpclmulqdq" : "pclmul";
  return form.mnemonic.starts_with("vgf2p8") ? "gfni" : "";
}

// AVX widened the floating-point instructions, and AVX2 the integer ones.
std::string_view x86_vex_extension(const Form& form) {
  if (form.opcode_name.starts_with("BEXTRI")) return "tbm";
  if (const auto named = x86_family_extension(form, kVexExtensions); !named.empty()) return named;
  const bool wide_integer = form.register_bits == 256 &&
                            fits_any(form.mnemonic, "vp* vmpsadbw vmovntdqa") &&
                            !fits_any(form.mnemonic, "vpermil* vperm2f128 vptest");
  const bool broadcasts_register =
      form.mnemonic.starts_with("vbroadcasts") &&
      std::ranges::count(form.operands, "xmm") + std::ranges::count(form.operands, "ymm") == 2;
  return wide_integer || broadcasts_register ? "avx2" : "avx";
}

std::string_view x86_evex_extension(const Form& form) {
  if (form.mnemonic.starts_with('t') && !form.mnemonic.starts_with("tz")) return "amx-avx512";
  // APX gives the integer instructions an EVEX form.
  if (!form.mnemonic.starts_with('v')) return "egpr";
  if (fits_any(form.opcode_name, "VMOVZPDILo2PDIZ* VMOVZPWILo2PWIZ*")) return "avx10.2";
  const std::string_view named = x86_family_extension(form, kEvexExtensions);
  return named.empty() ? "avx512f" : named;
}

std::string_view x86_encoding_extension(const Form& form) {
  if (form.encoding == Encoding::Evex) return x86_evex_extension(form);
  if (form.encoding == Encoding::Vex) return x86_vex_extension(form);
  return x86_family_extension(form, kLegacyExtensions);
}

}  // namespace

std::vector<std::string_view> x86_extensions(const Form& form, bool uses_apx) {
  // LLVM names the EVEX forms of several lengths after theirs, and the moves of halves too.
  const bool short_evex = form.encoding == Encoding::Evex &&
                          fits_any(form.opcode_name, "*Z128* *Z256*") &&
                          !fits_any(form.mnemonic, "vmovlp? vmovhp?");
  const std::string_view by_encoding = x86_encoding_extension(form);
  std::vector<std::string_view> extensions = {uses_apx && by_encoding != "egpr" ? "egpr" : "",
                                              x86_crypto_extension(form), by_encoding,
                                              short_evex ? "avx512vl" : ""};
  std::erase(extensions, "");
  return extensions;
}

}  // namespace portent
