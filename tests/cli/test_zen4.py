"""What sets Zen 4 apart. Every figure was timed on it with `portent batch --measure`."""
import pytest

from timed_loops import predictor, times

CPU = "znver4"
predict = predictor(CPU)


def among_fillers(text, fillers):
    return times(6, f"{text}; {times(fillers, 'xor r8d, r8d')}")


ADDITION = "lea r9, [r13+1]"

CASES = {
    "a NOP shares an integer slot": (among_fillers("add eax, 1; nop", 11), 12.17),
    "but not a vector one": (among_fillers("vpaddd xmm0, xmm1, xmm2; nop", 11), 13.16),
    "a load and its operation are one": (among_fillers("cmp eax, [rsi]", 11), 12.17),
    "unless the address has two registers": (among_fillers("cmp eax, [rsi+rbx]", 11), 13.34),
    "an index alone is one register": (among_fillers("cmp eax, [rbx*4+64]", 11), 12.17),
    "an indexed load is one": (among_fillers("mov eax, [rsi+rbx]", 11), 12.18),
    "an indexed store is two": (among_fillers("mov [rsi+rbx], eax", 11), 13.32),
    "a shift of a loaded value is two": (among_fillers("shlx eax, [rsi], edx", 11), 13.34),
    "a pair is dispatched together": (times(6, "xchg eax, edx; " + times(3, "xor r8d, r8d")), 6),
    "microcode has a cycle to itself": (among_fillers("vhaddps xmm1, xmm14, xmm15", 9), 18.01),
    "and others may share its second": (among_fillers("vhaddps xmm1, xmm14, xmm15", 4), 12.01),

    "a comparison's branch needs no ALU": (
        f"add rax, 1; {times(3, ADDITION)}; cmp rax, rcx; jne top", 1),
    "a counter's branch does": (times(4, ADDITION), 1.25),
    "a branch beside four others crowds the last queue": (
        "mov r8, [r14]; xor r8, rbp; add rax, r8; add r14, 8", 1.59),
    "with fewer it does so less": ("movzx edx, byte ptr [rdi]; sub rdi, 1; add eax, edx", 1.18),
    "chains alone keep their queues": ("add rax, r9; add r11, r13; add r12, r13", 1),

    "a product's upper half takes an ALU's turn": (
        times(12, "mulx r10, r11, rbp; " + times(3, ADDITION)), 24.2),
    "but not the multiplier's": (times(12, "mulx r9, r10, rbp; imul r8, r13, 3"), 24),

    "integer products share the multiply-add pipes": (
        times(8, "vpmaddwd xmm0, xmm1, xmm2; vmulps xmm3, xmm1, xmm2"), 8),
    "shifts share the adders'": (times(8, "vpsllw xmm0, xmm1, 3; vaddps xmm3, xmm1, xmm2"), 8),
    "a returning value takes a shifter's turn": (
        times(8, "vmovd ecx, xmm2; rorx r8, r13, 3; rorx r8, r13, 3"), 16.01),
    "but not a store's way": (times(8, "vmovd ecx, xmm1; vmovaps [rsi], xmm2"), 7.99),
    "to a general register and back": ("vmovq rax, xmm0; vmovq xmm0, rax", 6),
    "to the flags and back": ("vcomisd xmm0, xmm15; setz al; vmovd xmm0, eax", 8.01),
    "a 256-bit mask": ("vpcmpgtd k1, ymm2, ymm1; vpmovm2d ymm1, k1", 5),
    "a 512-bit mask": ("vpcmpgtd k1, zmm2, zmm1; vpblendmd zmm1{k1}, zmm3, zmm2", 6.11),
    "vzeroupper shares its cycle": ("vzeroupper; add r8, 1", 1),
    "a division of doubles": ("vdivpd ymm1, ymm14, ymm15", 5),
    "its halves overlap in 512 bits": ("vdivpd zmm1, zmm14, zmm15", 9),
    "a 512-bit broadcast takes both paths": (times(8, "vbroadcastss zmm1, [rsi]"), 8),
}


@pytest.mark.parametrize("name", CASES)
def test_timed_loops(portent, name):
    body, cycles = CASES[name]
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.04)
