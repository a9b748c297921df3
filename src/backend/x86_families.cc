#include "backend/x86_families.h"

#include <algorithm>

namespace portent {
namespace {

struct OperationFamily {
  Operation operation;
  std::string_view stems;
};

// The first match counts.
constexpr OperationFamily kOperationFamilies[] = {
    {Operation::Nop, "nop endbr fnop"},
    {Operation::Prefetch, "prefetch"},
    {Operation::Address, "lea$"},
    {Operation::Branch, "j call ret loop"},
    {Operation::Other, "pmovmsk movmsk cmpxchg movsb$ movsw$ movsq$ popcnt pushf popf maskmovdqu"},
    {Operation::Convert, "cvt pmov cbw cwd cdq cqo round rndscale fild fist"},
    {Operation::Shuffle,
     "shuf pshuf perm unpck punpck pack palignr align broadcast pbroadcast insert pinsr extract "
     "pextr movddup movshdup movsldup movhlps movlhps movhp movlp pslldq psrldq compress pcompress "
     "expand pexpand kunpck fxch"},
    {Operation::Move,
     "mov kmov lddqu push pop maskmov pmaskmov gather pgather scatter pscatter fld$ fst$ fstp$"},
    {Operation::MultiplyAdd, "fmadd fmsub fnmadd fnmsub pmadd pdp dpp dpbf fcmaddc"},
    {Operation::Multiply, "mul imul pmul fmul fimul fcmulc"},
    {Operation::Divide, "div idiv fdiv fidiv"},
    {Operation::SquareRoot, "sqrt fsqrt"},
    {Operation::Add,
     "add adc adox sub sbb inc$ dec$ neg padd psub phadd phsub hadd hsub fadd fsub fiadd fisub "
     "pavg psad pabs"},
    {Operation::Logic,
     "and or xor not pand por pxor pternlog kand kor$ korb korw kord korq kx knot"},
    {Operation::Shift, "shl shr sar sal rol ror rcl rcr psll psrl psra prol pror pshl pshr kshift"},
    {Operation::Compare,
     "cmp test ptest pcmp comis ucomis bt$ kortest ktest fcom fucom ficom fxam ftst set"},
    {Operation::Select, "cmov fcmov blend pblend min max pmin pmax"},
    {Operation::System,
     "sys cpuid rdtsc rdmsr wrmsr rdpmc int hlt ud in$ out insb insw insd$ cli$ sti$ iret lfence "
     "mfence sfence serialize xsave xrstor fxsave fxrstor xgetbv xsetbv inv wbinvd swapgs lgdt "
     "lidt lldt ltr$ monitor mwait umwait tpause clflush clwb rdrand rdseed"},
};

bool starts_with_a_stem(std::string_view mnemonic, std::string_view stems) {
  for (size_t start = 0; start < stems.size();) {
    const size_t end = std::min(stems.find(' ', start), stems.size());
    if (stems[start] == mnemonic.front()) {
      const std::string_view stem = stems.substr(start, end - start);
      if (stem.back() == '$' ? mnemonic == stem.substr(0, stem.size() - 1)
                             : mnemonic.starts_with(stem)) {
        return true;
      }
    }
    start = end + 1;
  }
  return false;
}

int bits_of_size_letter(char letter) {
  switch (letter) {
    case 'b': return 8;
    case 'w': return 16;
    case 'd': return 32;
    case 'q': return 64;
    default: return 0;
  }
}

// The "pd" of "vaddpd", or the type that a conversion yields ("vcvtdq2pd") or takes ("cvtsd2si").
std::string_view floating_point_suffix(const Form& form) {
  const auto is_suffix = [](std::string_view text) {
    return text.size() == 2 && (text[0] == 'p' || text[0] == 's') &&
           (text[1] == 's' || text[1] == 'd' || text[1] == 'h');
  };
  if (in_x86_family(form, "p") && !in_x86_family(form, "perm")) return {};
  const std::string_view name = form.mnemonic;
  if (name.size() < 4) return {};
  if (is_suffix(name.substr(name.size() - 2))) return name.substr(name.size() - 2);
  if (in_x86_family(form, "cvt")) {
    const std::string_view source = name.substr(name.find('2') - 2, 2);
    if (is_suffix(source)) return source;
  }
  if (in_x86_family(form, "movddup")) return "pd";
  if (in_x86_family(form, "movshdup movsldup insertf extractf perm2f broadcastf shuff"))
    return "ps";
  return {};
}

void classify_x86_vector_data(Form& form, int memory_bits) {
  const std::string_view suffix = floating_point_suffix(form);
  form.floating_point = !suffix.empty();
  if (form.floating_point) {
    form.element_bits = suffix[1] == 'd' ? 64 : suffix[1] == 's' ? 32 : 16;
    form.packed = suffix[0] == 'p' || in_x86_family(form, "broadcast");
  } else {
    const int bits = bits_of_size_letter(form.mnemonic.back());
    form.element_bits = bits != 0 ? bits : 32;
    form.packed = !in_x86_family(form, "movd$ movq$ movw$ pinsr pextr");
  }
  if (in_x86_family(form, "movhp movlp") && memory_bits != 0) {
    form.packed = form.element_bits < 64;
    form.data_bits = 64;
    return;
  }
  form.data_bits = form.packed ? form.register_bits : form.element_bits;
}

}  // namespace

FlagGroups x86_flags_read(std::string_view mnemonic) {
  if (mnemonic == "adox") return kOverflowFlag;
  if (starts_with_a_stem(mnemonic, "adc sbb rcl rcr cmc")) return kCarryFlag;
  // LLVM has these read the flags that they keep, which are renamed apart from the carry.
  if (mnemonic == "clc" || mnemonic == "stc") return 0;
  if (mnemonic == "lahf") return kCarryFlag | kOtherStatusFlags;
  return kAllStatusFlags;
}

FlagGroups x86_flags_written(std::string_view mnemonic) {
  if (mnemonic == "inc" || mnemonic == "dec") return kOverflowFlag | kOtherStatusFlags;
  if (mnemonic == "adox") return kOverflowFlag;
  if (mnemonic == "sahf") return kCarryFlag | kOtherStatusFlags;
  if (starts_with_a_stem(mnemonic, "adcx bt stc clc cmc")) return kCarryFlag;
  if (starts_with_a_stem(mnemonic, "rol ror rcl rcr")) return kCarryFlag | kOverflowFlag;
  return kAllStatusFlags;
}

std::string_view x86_condition_name(int condition) {
  constexpr std::string_view kNames[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                         "s", "ns", "p", "np", "l", "ge", "le", "g"};
  return kNames[condition];
}

FlagGroups x86_flags_tested(int condition) {
  switch (condition / 2) {
    case 0: return kOverflowFlag;
    case 1: return kCarryFlag;
    case 3: return kCarryFlag | kOtherStatusFlags;
    case 6:
    case 7: return kOverflowFlag | kOtherStatusFlags;
    default: return kOtherStatusFlags;
  }
}

bool in_x86_family(const Form& form, std::string_view stems) {
  std::string_view mnemonic = form.mnemonic;
  const bool has_v = form.encoding == Encoding::Vex || form.encoding == Encoding::Evex;
  if (has_v && mnemonic.starts_with('v')) mnemonic.remove_prefix(1);
  return !mnemonic.empty() && starts_with_a_stem(mnemonic, stems);
}

void classify_x86_form(Form& form, int memory_bits) {
  form.bypasses_caches =
      in_x86_family(form, "movnt maskmovdqu maskmovq movdir") && !in_x86_family(form, "movntdqa");
  form.masks_by_vector = in_x86_family(form, "maskmovp pmaskmov");
  for (const OperationFamily& family : kOperationFamilies) {
    if (in_x86_family(form, family.stems)) {
      form.operation = family.operation;
      break;
    }
  }
  // A broadcast from memory is done by the load unit.
  if (memory_bits != 0 && in_x86_family(form, "broadcast pbroadcast movddup movhp movlp")) {
    form.operation = Operation::Move;
  }

  if (form.encoding == Encoding::X87) {
    form.floating_point = true;
    form.element_bits = form.data_bits = memory_bits != 0 && memory_bits <= 80 ? memory_bits : 80;
    const bool pushes = in_x86_family(form, "fld fild fbld fsincos fptan fxtract") &&
                        !in_x86_family(form, "fldcw fldenv");
    const bool pops =
        (form.mnemonic.ends_with('p') && !in_x86_family(form, "fnop fdecstp fincstp")) ||
        in_x86_family(form, "fcompi fucompi fyl2x fpatan");
    form.register_stack_change = pushes ? 1 : form.mnemonic.ends_with("pp") ? -2 : pops ? -1 : 0;
  } else if (form.register_bits >= 128 || form.encoding == Encoding::Mmx) {
    classify_x86_vector_data(form, memory_bits);
    form.demands_alignment =
        memory_bits >= 128 && (form.encoding == Encoding::LegacySse
                                   ? !in_x86_family(form, "movup movdqu lddqu pcmpestr pcmpistr")
                                   : in_x86_family(form, "movap movdqa movnt"));
  } else {
    form.element_bits = form.data_bits = std::max<int>(form.register_bits, memory_bits);
  }
}

}  // namespace portent
