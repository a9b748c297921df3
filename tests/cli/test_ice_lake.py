"""What sets Ice Lake-SP apart. Every figure was timed on it with `portent batch --measure`."""
import pytest

from timed_loops import predictor, times

CPU = "icelake-server"
predict = predictor(CPU)


AVERAGES = times(12, "vpavgw xmm0, xmm0, xmm1")
BLEND = "vblendvps ymm0, ymm1, ymm2, ymm3"
TWO_LOADS = times(2, "mov edx, [rsi+rax]")
TEN_READS = times(8, times(2, "mov [rdi+rax], ecx") + "; " + TWO_LOADS)
MOVES_IN_A_CHAIN = "movsd xmm1, [rax]; add rax, 8; maxsd xmm1, xmm0; movapd xmm0, xmm1"

CASES = {
    "a tail of one uop shares a read": (times(6, ".nops 3"), 1.5),
    "a tail of two uops shares a read": (times(7, ".nops 3"), 1.6),
    "a tail of three uops does not": (times(8, ".nops 3"), 2),
    "nor does a third line": (times(12, ".nops 3"), 3),
    "one large constant in a line": (times(4, "cmp dword ptr [rsi+8], 0x8000") + "; nop", 4),
    "even without a displacement": (times(4, "cmp dword ptr [rsi], 0x123456") + "; nop", 4),
    "two small constants in an entry": (times(4, "cmp dword ptr [rsi+8], 0x7fff") + "; nop", 2),
    "a large constant takes two entries": (
        "movabs rdx, 0x1122334455667788; " + times(6, ".nops 8"), 2),
    "a blend and two more in a read": (times(8, BLEND + "; .nops 8; .nops 8"), 9),
    "but not three": (times(8, BLEND + "; " + times(3, ".nops 8")), 16),

    "stores pair in a line that is read": (
        "; ".join(f"mov [rsp+{8 * word}], rbx" for word in range(8)) + "; mov rax, [rsp]", 4),
    "512-bit stores slow narrow loads": (
        "; ".join(f"vmovaps [rdi+{64 * line}], zmm0; mov rax, [rsi]; mov rax, [rsi+8]"
                  for line in range(4)), 6.47),
    "so does any 512-bit instruction": (
        "vpaddd zmm7, zmm8, zmm8; " + times(16, "vmovaps ymm1, [rsi]"), 9.6),
    "split stores cross pages too": ("vmovups [rdi+4], zmm1; add rdi, 64", 2.43),
    "an increment in memory has three slots": (
        "; ".join(f"inc dword ptr [rdi+{4 * word}]; " + times(3, ".nops 3")
                  for word in range(16)), 19.4),
    "an x87 maximum waits for the flags": ("fcomi st, st(1); fcmovb st, st(1)", 7),
    "to a general register and back": ("vmovd eax, xmm0; vpbroadcastd xmm0, eax", 6),
    "to a mask and back": ("vpmovw2m k1, zmm0; vpmovm2w zmm0, k1", 6),
    "a string copy without rep": ("mov rsi, r14; mov rdi, rbp; " + times(4, "movsq"), 17),
    "a short string costs its start": ("mov rdi, r14; mov ecx, 11; rep stosq", 31),

    "a product holds up an average": (
        times(4, "vpmaddwd xmm1, xmm2, xmm3; vpavgw xmm0, xmm0, xmm1"), 12),
    "a product holds up a sum": (
        times(4, "vpmaddwd xmm1, xmm2, xmm3; vpaddd xmm0, xmm0, xmm1"), 10.6),
    "a product holds up a shuffle": (
        times(4, "vmulps xmm1, xmm2, xmm3; vunpcklps xmm0, xmm0, xmm1"), 8),
    "a product that is not read": (
        times(4, "vmulps xmm1, xmm2, xmm3; vpaddd xmm0, xmm0, xmm4"), 4),
    "a copy keeps its domain": ("vaddps xmm2, xmm3, xmm3; vmovaps xmm1, xmm2; " + AVERAGES, 36),
    "a renamed zero": ("vpxor xmm1, xmm1, xmm1; " + AVERAGES, 48),
    "to the integer units and back": ("vaddps xmm0, xmm0, xmm1; vpavgw xmm0, xmm0, xmm1", 7),
    "to the shuffle unit and back": ("vaddps xmm0, xmm0, xmm1; vunpcklps xmm0, xmm0, xmm1", 5),
    "to the multiplier and back": ("vpmaddwd xmm0, xmm0, xmm1; vpavgw xmm0, xmm0, xmm1", 7),
    "to the AES unit and back": ("aesenc xmm0, xmm1; pxor xmm0, xmm2", 6),

    "one move in five executes": (times(3, "mov ebx, eax; mov eax, ebx") + "; imul eax, eax", 4.2),
    "a move that stays in that slot": (MOVES_IN_A_CHAIN, 6.44),
    "a fourth uop cannot split": (times(10, "cmp r8, [rsi+rax]; " + times(6, ".nops 4")), 20),
    "a first uop can": (times(10, "cmp r8, [rsi+rax]; " + times(3, ".nops 4")), 10.34),

    "ten registers read": (TEN_READS, 15.55),
    "eight registers read": (times(8, times(2, "mov [rdi], ecx") + "; " + TWO_LOADS), 9),
    "loaded values need no read port": (
        times(8, times(2, "mov [rdi+rax], edx") + "; " + TWO_LOADS), 10.8),

    "a shift meets the branch": ("shl eax, 3; nop; nop; nop", 1.79),
    "two chains collide": ("add eax, r8d; add ebx, r8d", 1.26),
    "three chains and a NOP collide": ("add eax, r8d; add ebx, r8d; add ecx, r8d; nop", 1.47),
    "a product and a sum share a bus": ("imul eax, eax; " + times(5, "lea edx, [rcx*2]"), 3.56),
}


@pytest.mark.parametrize("body, cycles", CASES.values(), ids=CASES)
def test_loop_takes_the_measured_cycles(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.07)


@pytest.mark.parametrize("alignment, cycles", [(56, 1), (57, 2), (60, 2)])
def test_a_short_loop_takes_a_cycle_for_each_line_that_it_touches(portent, alignment, cycles):
    assert predict(portent, "nop; nop; nop", "--align", alignment)["cycles"] == cycles


@pytest.mark.parametrize("body, cause", [
    (TEN_READS, "more than 8 general registers"), (MOVES_IN_A_CHAIN, "cannot eliminate it")])
def test_the_cause_is_named(portent, body, cause):
    assert cause in predict(portent, body)["excess"]


def test_the_simulated_run_counts_the_cycles_that_stand_still(portent):
    simulation = predict(portent, TEN_READS, "--iterations", 100, "--timeline")["simulation"]
    assert simulation["total_cycles"] == pytest.approx(1555, rel=0.07)
    retired = [entry["retired"] for entry in simulation["timeline"]]
    assert retired == sorted(retired)
    for entry in simulation["timeline"]:
        assert entry["dispatched"] <= entry["issued"] <= entry["executed"] < entry["retired"]


def test_the_first_iteration_waits_for_no_earlier_one(portent):
    [first, *_] = predict(portent, "vsqrtpd ymm0, ymm0", "--timeline")["simulation"]["timeline"]
    assert first["issued"] - first["dispatched"] == 5
