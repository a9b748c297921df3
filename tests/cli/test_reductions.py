"""A total may be split only if the order of its terms does not matter. Each case follows from the
algebra of the source that is named beside it."""
import pytest

from test_advice import advice, arm_loop, x86_loop

LOAD = "ldr x1, [x3], #8"
TEST = "cmp x1, x2"
SSE2_CHOICE = ["movsd xmm2, [rdi+rax]", "movapd xmm4, xmm1", "addsd xmm4, xmm2",
               "movapd xmm5, xmm0", "cmpltsd xmm5, xmm2", "andpd xmm4, xmm5", "andnpd xmm5, xmm1",
               "orpd xmm5, xmm4", "movapd xmm1, xmm5"]


def can_be_split(portent, text, cpu):
    return bool({"accumulators", "vectorize", "widen"} & set(advice(portent.regions(text, cpu)[0])))


@pytest.mark.parametrize("body, is_reduction", [
    pytest.param(["add x0, x0, x1, asr #1"], True, id="s + (x >> 1)"),
    pytest.param(["add x0, x1, x0, asr #1"], False, id="x + (s >> 1)"),
    pytest.param(["eor x0, x1, x0, ror #27"], False, id="x ^ rotated s"),
    pytest.param(["add w0, w1, w0, sxth"], True, id="a sum of shorts"),
    pytest.param(["bic x0, x0, x1"], True, id="s & ~x"),
    pytest.param(["bic x0, x1, x0"], False, id="x & ~s"),
    pytest.param([TEST, "cinc x0, x0, gt"], True, id="s += x > t"),
    pytest.param(["cmp x1, x0", "cinc x0, x0, gt"], False, id="s += x > s"),
    pytest.param([TEST, "cneg x0, x0, lo", "add x0, x0, x1"], False, id="(c ? -s : s) + x"),
    pytest.param(["cmp x1, x0", "csel x0, x0, x1, lt"], True, id="max"),
    pytest.param(["cmp x1, #0", "ccmp x1, x0, #0, gt", "csel x0, x1, x0, lt"], True,
                 id="least positive"),
    pytest.param([TEST, "csinc w8, w8, wzr, le"], True, id="any"),
    pytest.param([TEST, "csinc w8, wzr, w8, le"], False, id="length of a run"),
    pytest.param(["eor x0, x0, x1", "mvn x0, x0"], True, id="~(s ^ x)"),
    pytest.param(["orr x0, x0, x1", "mvn x0, x0"], False, id="~(s | x)"),
    pytest.param(["add x4, x0, x2", "and x4, x4, x1", "bic x0, x0, x1", "orr x0, x0, x4"], False,
                 id="bits under a loaded mask"),
    pytest.param([TEST, "cinv x0, x0, ne"], True, id="c ? ~s : s"),
    pytest.param([TEST, "cinv x0, x0, ne", "add x0, x0, x1"], False, id="(c ? ~s : s) + x"),
    pytest.param(["ldr x4, [x5], #8", "cmp x1, x0", "csel x0, x4, x0, gt"], False,
                 id="x > s ? y : s"),
    pytest.param(["cmp x0, #0", "csel x0, x1, x2, ne"], False, id="s ? x : t"),
    pytest.param([TEST, "csel x5, x0, x4, hi", "csel x4, x4, x0, hi", "add x0, x5, x1"], False,
                 id="swapped totals")])
def test_on_aarch64(portent, body, is_reduction):
    assert can_be_split(portent, arm_loop(LOAD, *body), "neoverse-v1") == is_reduction


@pytest.mark.parametrize("body, is_reduction", [
    pytest.param(["fsub qword ptr [rdi+rax]"], True, id="x87 s - x"),
    pytest.param(["fsubr qword ptr [rdi+rax]"], False, id="x87 x - s"),
    pytest.param(["fld qword ptr [rdi+rax]", "fsubp st(1), st"], True, id="s - x, popped"),
    pytest.param(["fld qword ptr [rdi+rax]", "fsubrp st(1), st"], False, id="x - s, popped"),
    pytest.param(["paddusw xmm0, [rdi+rax]"], True, id="unsigned saturation"),
    pytest.param(["paddsw xmm0, [rdi+rax]"], False, id="signed saturation"),
    pytest.param(["paddusb xmm0, [rdi+rax]", "psubusb xmm0, xmm1"], False, id="leaky bucket"),
    pytest.param(["pmaddwd xmm0, [rdi+rax]"], False, id="pairs of products"),
    pytest.param(["cmp [rdi+rax], ecx", "cmovg ecx, [rdi+rax]"], True, id="max, loaded twice"),
    pytest.param(["cmp [rdi+rax], ecx", "cmovg ecx, [rsi+rax]"], False, id="x > s ? y : s"),
    pytest.param(["pmullw xmm0, [rdi+rax]"], True, id="lower half"),
    pytest.param(["pmulhrsw xmm0, [rdi+rax]"], False, id="upper half"),
    pytest.param(["not rcx", "and rcx, [rdi+rax]"], False, id="~s & x"),
    pytest.param(["xor rcx, [rdi+rax]", "not rcx"], True, id="~(s ^ x)"),
    pytest.param(["fld qword ptr [rdi+rax]", "faddp"], True, id="x87"),
    pytest.param(SSE2_CHOICE, True, id="conditional sum"),
    pytest.param(SSE2_CHOICE * 2, True, id="unrolled conditional sum"),
    pytest.param([line.replace("andnpd", "andpd") for line in SSE2_CHOICE], False,
                 id="no choice")])
def test_on_x86(portent, body, is_reduction):
    assert can_be_split(portent, x86_loop(*body, step=16), "skylake") == is_reduction


@pytest.mark.parametrize("other_arm, is_reduction", [
    ("nop", True), ("subsd xmm0, xmm1", True), ("mulsd xmm0, xmm1", False),
    ("xorps xmm0, xmm0", False), ("movapd xmm0, xmm1", False)])
def test_every_path_counts(portent, other_arm, is_reduction):
    body = ["cmp qword ptr [rsi+rax], 0", "je sum", other_arm, "jmp next", "sum:",
            "addsd xmm0, [rdi+rax]", "addsd xmm0, [rdx+rax]", "next:"]
    assert can_be_split(portent, x86_loop(*body), "skylake") == is_reduction


@pytest.mark.parametrize("if_greater, otherwise, is_reduction", [
    pytest.param("mov ecx, edx", "nop", True, id="max"),
    pytest.param("mov ecx, [rdi+rax]", "nop", True, id="max, loaded twice"),
    pytest.param("inc r8d", "nop", True, id="count above a limit"),
    pytest.param("mov ecx, [rsi+rax]", "nop", False, id="end of the last interval"),
    pytest.param("inc ecx", "dec ecx", False, id="running median"),
    pytest.param("mov ecx, edx", "dec ecx", False, id="peak that decays")])
def test_a_branch_on_the_total(portent, if_greater, otherwise, is_reduction):
    body = ["mov edx, [rdi+rax]", "cmp edx, ecx", "jg greater", otherwise, "jmp next", "greater:",
            if_greater, "next:"]
    assert can_be_split(portent, x86_loop(*body, step=4), "skylake") == is_reduction


def test_a_maximum_that_is_loaded_again_after_its_pointer_steps(portent):
    text = x86_loop("mov edx, [rdi]", "add rdi, 4", "cmp edx, ecx", "jle next", "mov ecx, [rdi-4]",
                    "next:")
    assert can_be_split(portent, text, "skylake")


def test_paths_that_start_with_the_total_in_different_registers(portent):
    text = """.intel_syntax noprefix
        jmp top
        rare: addsd xmm1, xmm2; movapd xmm0, xmm1
        next: add rax, 8; je done
        top: movapd xmm1, xmm0; addsd xmm1, [rdi+rax]; cmp dword ptr [rsi+rax], 0; jg rare
        movapd xmm0, xmm1; addsd xmm0, [rcx+rax]; addsd xmm0, [r8+rax]; jmp next
        done: ret
        """
    assert can_be_split(portent, text.replace("; ", "\n"), "skylake")


@pytest.mark.parametrize("mnemonic, sources, is_reduction", [
    ("vaddps", "zmm2, zmm3", True), ("vaddps", "zmm4, zmm3", False),
    ("vsubps", "zmm2, zmm3", True), ("vsubps", "zmm3, zmm2", False)])
def test_a_sum_under_a_mask(portent, mnemonic, sources, is_reduction):
    text = x86_loop("vmovups zmm3, [rdi+rax]", "vcmpltps k1, zmm0, zmm3",
                    f"{mnemonic} zmm2{{k1}}, {sources}", step=64)
    assert can_be_split(portent, text, "skylake-avx512") == is_reduction
