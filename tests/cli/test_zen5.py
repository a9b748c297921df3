"""What sets Zen 5 apart. Every figure was timed on it with `portent batch --measure`."""
import pytest

from timed_loops import predictor, times

CPU = "znver5"
predict = predictor(CPU)


ADDITION = "lea rcx, [rbx+0x12345678]"
DEPENDENT_PAIRS = times(48, ADDITION + "; add rcx, 0x1234567")
VECTOR_LOAD = "vmovups xmm0, [rsi+0x100]"
TWO_CONSTANTS = "cmp dword ptr [rsi+0x100], 0x12345"
MMX_MOVE = "movq mm0, mm7"
ZERO = "vpxor xmm0, xmm0, xmm0"
NOPS = times(10, "nop")

# With the first byte's place in its line.
FRONT_END = {
    "twelve instructions in a line": (times(11, "nop"), 0, 1.5),
    "thirteen need a second lookup": (times(12, "nop"), 0, 3),
    "twenty-five a third": (times(24, "nop"), 0, 5),
    "an entry runs on into the next line": (times(17, ".nops 2"), 62, 2.25),
    "a dense target has its own cycles": (times(13, ".nops 2"), 38, 4),
    "two entries and a line with none": (times(7, ".nops 2"), 50, 2),
    "six constants in an entry": (
        times(4, "cmp dword ptr [rsi+8], 1") + "; " + times(7, "nop"), 0, 3),
    "a branch's target is one": (
        times(3, "cmp byte ptr [rsi+8], 1; jz out") + "; " + times(5, "nop"), 0, 3),
    "microcode takes three places": ("vhaddps ymm0, ymm1, ymm2; " + times(10, ".nops 6"), 0, 4),
    "a move fuses with an addition": ("mov eax, ebx; add eax, edx; " + NOPS, 0, 1.5),
    "but not with a negation": ("mov eax, ebx; neg eax; " + NOPS, 0, 3),
    "nor with another width": ("mov eax, ebx; add rax, rdx; " + NOPS, 0, 3),
}


@pytest.mark.parametrize("name", FRONT_END)
def test_front_end(portent, name):
    body, start, cycles = FRONT_END[name]
    assert predict(portent, body, "--align", start)["cycles"] == pytest.approx(cycles, rel=0.02)


BACK_END = {
    "an operation fused with a move keeps its latency": (
        times(2, "mov eax, ebx; add eax, edx; mov ebx, eax; shl ebx, 1"), 3.99),
    "six ALUs": (times(47, ADDITION), 8.02),
    "three take a wide constant": (times(24, "movabs rcx, 0x123456789; nop"), 8.35),
    "or the program counter": (times(24, "lea rax, [rip+8]"), 8.34),
    "eight constants a cycle": (times(20, TWO_CONSTANTS + "; pshufd xmm0, xmm1, 1"), 8.02),
    "lea has one": (times(16, TWO_CONSTANTS + "; lea eax, [rbx+0x100]"), 6.52),
    "a NOP has none": (times(16, TWO_CONSTANTS + "; nop dword ptr [rax+8]"), 4.26),
    "a store takes an ALU's turn": (
        times(16, "mov [rsi+0x1000], rax; " + times(5, ADDITION)), 16.19),
    "products take turns of the shifters": (
        times(16, times(2, "imul rax, rbx, 0x12345") + "; " + times(3, "rorx rcx, rbx, 3")), 21.01),
    "an update in place takes one address unit": (
        "; ".join(f"add [rdi+{8 * n}], rbx; " + times(3, "mov rax, [rsi]") for n in range(12)),
        12.03),
    "readers are picked too early": (DEPENDENT_PAIRS, 25.48),
    "independent uops are not": (times(96, ADDITION), 16.2),
    "addresses go to the pickers in turn": (
        times(12, times(2, VECTOR_LOAD) + "; " + times(2, "mov eax, [rsi+0x200]")), 17.07),

    "six vector slots": (times(9, "movaps xmm0, xmm1"), 1.5),
    "a lone load takes two": (
        times(6, times(10, "{evex} vmovaps ymm0, ymm1") + "; vmovups ymm2, [rsi+0x1000]"), 12.03),
    "MMX has the first four": (times(12, f"{MMX_MOVE}; {times(3, ZERO)}"), 12.03),
    "two can share a cycle": (times(12, f"{MMX_MOVE}; {times(2, ZERO)}"), 7.01),
    "but not one that another began": (times(12, f"{MMX_MOVE}; {times(6, ZERO)}"), 24.02),
    "so it is with x87": (times(6, f"fxch; {times(7, ZERO)}"), 12.02),
    "shuffles avoid the busy pipe": (
        times(24, "vmulps ymm0, ymm14, ymm15; vpshufb ymm1, ymm14, ymm15"), 16.32),
    "comparisons into masks share the shuffles' pipes": (
        times(2, "vcmpltps k1, zmm14, zmm15") + "; " + times(2, "vpshufb xmm1, xmm14, xmm15"), 2),
    "a chain meets its reader on a pipe": (
        "vminsd xmm0, xmm0, xmm15; vminsd xmm5, xmm14, xmm15; vminsd xmm1, xmm0, xmm15", 2.45),
    "accumulators keep apart": (
        "; ".join(f"vpaddd ymm{n}, ymm{n}, [rdi+{32 * n}]" for n in range(4)), 2),
    "a general register comes in without a pipe": (
        times(12, "vmovd xmm0, ebx; " + times(4, "vpaddd xmm2, xmm1, xmm1")), 12.03),
    "and its conversion takes one": (
        times(12, "vcvtsi2ss xmm0, xmm5, ebx; " + times(3, "vpaddd xmm2, xmm1, xmm1")), 12.02),
    "only an addition gets a sum early": (
        times(2, "vaddps xmm0, xmm0, xmm1") + "; vmulps xmm0, xmm0, xmm1", 8),
    "a third input": ("vpternlogd zmm1, zmm0, zmm2, 0x96; vpternlogd zmm0, zmm1, zmm2, 0x96", 6),
    "not if it is a source too": ("vpternlogd zmm0, zmm0, zmm1, 0x96", 2),
    "as in a sum under a mask": ("vpaddd zmm0{k1}, zmm2, zmm0", 2),
    "whose other source still waits": (
        "vpaddd zmm0{k1}, zmm0, zmm1; vpaddd zmm1, zmm0, zmm2", 4.93),
    "a double's square root": ("vsqrtpd ymm0, ymm1", 7.51),
    "the lowest set bit waits for its destination": ("blsr rax, rbx; imul rax, rax", 4),
    "a product's reader waits until that is picked": (
        times(12, "mov eax, [rdi]; imul eax, ecx; imul eax, edx"), 12 * 0.67),
    "a mask is cleared without a pipe": (times(24, "kxorw k1, k1, k1"), 24 * 0.17),
    "an address by way of a mask": ("kmovd k1, [rdi+rax]; kmovd eax, k1", 11),
    "an upper half through memory": ("vmovhps [rdi], xmm0; vmovsd xmm0, [rdi]", 11),
    "SSE's zeros need no pipe": (times(12, "pxor xmm0, xmm0; addsd xmm0, xmm14; mulsd xmm0, xmm15"),
                                 12 * 0.5),
    "a conversion without a sign merges": ("vcvtusi2sd xmm0, xmm0, rax", 3.17),
    "EVEX's scalar load hides its zeros": (
        "vmovsd xmm16, [rsi]; vaddsd xmm0, xmm16, xmm2; vmulsd xmm0, xmm0, xmm0; "
        "vcvtsi2sd xmm2, xmm0, rax", 9.26),
    "a bit's old value comes first": ("imul rax, rax; bts rax, rbx; mov eax, 0; adc eax, 0", 5),
    "a short product with a constant": ("imul ax, ax, 5", 4),
    "the old value under a mask": ("vaddps zmm0{k1}, zmm1, zmm2", 2.99),
    "but not the sources": ("vaddps zmm0{k1}, zmm1, zmm2; vaddps zmm1{k1}, zmm0, zmm2", 4.01),
    "to an MMX register and back": ("movdq2q mm0, xmm0; movq2dq xmm0, mm0", 5.97),
    "to a general register and back": ("vmovq rax, xmm0; vmovq xmm0, rax", 7),
    "a result from the vector side needs no picker": (
        "movsd xmm0, [rsi+8*rcx]; cvttsd2si rax, xmm0; cvttsd2si rbx, xmm0; or rax, rbx; "
        "mov [rdi+8*rcx], rax; inc rcx", 1.55),
    "flags on their way to x87": ("fucomi st, st(1); fcmovbe st, st(1)", 14),
    "but not its registers": ("fcmovb st, st(1)", 3),
    "two x87 moves a cycle": (times(8, "fld st(0); fstp st(0)"), 8),
    "one x87 sum or product": (times(8, "fld dword ptr [rsi]; fadd st, st(2); fmul st, st(2); "
                                        "fadd st, st(2); fstp dword ptr [rdi]"), 24.01),
    "loading a long double holds up dispatch": (
        "fld tbyte ptr [rsi]; fstp st(0); " + times(32, ".nops 6"), 8.01),
    "as does storing one": (
        "fld qword ptr [rsi]; fstp tbyte ptr [rdi]; " + times(32, ".nops 6"), 9.02),
    "one pipe converts for x87": ("fild qword ptr [rsi]; fstp qword ptr [rdi]", 2),
    "a comparison with memory into a mask has two slots": (
        times(12, "vcmpltps k1, zmm4, [rdi]; " + times(8, ".nops 6")), 15.27),
    "the input of a second uop": ("vscalefps zmm0, zmm0, [rdi]", 3.01),
    "and that of the first": ("vscalefps zmm0{k1}{z}, zmm1, zmm0", 6),
    "the second merges": ("vcvtpd2ps ymm0{k1}, zmmword ptr [rdi]", 4),
    "microcode that waits for its destination": (
        "vreduceps zmm0, [rdi], 1; vmulps zmm0, zmm0, zmm0", 6.17),
    "but not under a zeroing mask": (
        "vreduceps zmm0{k1}{z}, [rdi], 1; vmulps zmm0, zmm0, zmm0", 2.01),
    "two uops for sums of differences": (
        times(8, "vdbpsadbw zmm0, zmm2, zmm1, 1; vpavgb zmm3, zmm4, zmm5"), 6.01),
    "pand forgets the zeros above a scalar": (
        "cvtss2sd xmm0, [rdi]; pand xmm0, xmm1; mulsd xmm0, xmm2; movsd [rsi], xmm0", 8),
    "andpd does not": (
        "cvtss2sd xmm0, [rdi]; andpd xmm0, xmm1; mulsd xmm0, xmm2; movsd [rsi], xmm0", 1.01),
    "microcode": ("vphaddd ymm1, ymm2, ymm3; nop", 2.02),
    "two halves make a whole": ("movlps xmm0, [rsi]; movhps xmm0, [rsi+8]; mulps xmm0, xmm0", 1),
    "only side by side": ("movlps xmm0, [rsi]; nop; movhps xmm0, [rsi+8]", 4),

    "a byte in memory is renamed": ("add byte ptr [rsi], 1", 1),
    "a cycle later after a plain store": ("mov al, [rsi]; add al, 1; mov [rsi], al", 3),
    "but not after a wide one": ("xor eax, eax; mov al, [rsi]; imul eax, eax; mov [rsi], eax", 4),
    "so is an operand": ("imul eax, [rsi]; mov [rsi], eax", 3.01),
    "even under another name": ("mov rcx, rsi; mov eax, [rsi]; inc eax; mov [rcx], eax", 1),
    "or as a global": ("mov eax, [rip+counter]; inc eax; mov [rip+counter], eax", 1.01),
    "an update with a changing index is forwarded": (
        "inc rcx; mov eax, ecx; and eax, 1; add dword ptr [rdi+rax*4], 1", 3.49),
    "but not for movzx": ("movzx eax, byte ptr [rsi]; inc eax; mov [rsi], al", 8.01),
    "two stores a cycle, of any kind": (times(8, "vmovups [rdi], xmm1; mov [rsi+32], eax"), 8.02),
    "512 bits count for two": (
        times(8, "vmovups [rdi], zmm1; mov [rsi+32], eax; mov [rsi+40], eax"), 16.02),
    "microcode ends a group": (times(6, "mov r8, rbx; shld r8, rax, 3; .nops 6"), 12),
    "and leaves its last": (times(4, "mpsadbw xmm1, xmm2, 3; movaps xmm1, xmm3; nop"), 8),
    "and is cached as a pointer": (
        times(500, "shld r8, rax, 3; mov r8, rbx; " + times(5, "lea r9, [rax+1]")), 1000),
    "carry-less products leave the pipes to AES": (
        times(4, "vpclmulqdq xmm0, xmm14, xmm15, 0; " + times(5, "vaesenc ymm1, ymm2, ymm3")), 10),
    "a masked load takes a multiplier": (
        times(12, "vmaskmovps ymm0, ymm14, [rsi]; vmulps ymm1, ymm14, ymm15"), 12),
    "a loaded mask a shuffler": (times(12, "kmovw k2, [rsi]; vpermps ymm1, ymm14, ymm15"), 12),
    "a failed forward": ("mov [rsi], ecx; mov rax, [rsi]", 14),
}


@pytest.mark.parametrize("name", BACK_END)
def test_back_end(portent, name):
    body, cycles = BACK_END[name]
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.08)


ROUND_TRIPS = {
    "vpcmpgtd k1, ymm2, ymm1; vpmovm2d ymm1, k1": 6,
    "vmovups [rdi], zmm0; vmovups zmm0, [rdi]": 11,
    "vmovd [rdi], xmm0; vmovups xmm0, [rdi]; vmulps xmm0, xmm0, xmm0": 20,
    "vmovups [rdi]{k1}, ymm0; vmovups ymm0, [rdi]; vmulps xmm0, xmm0, xmm0": 20,
    "rorx ecx, [rbx], 3; mov [rbx], ecx": 1,
    "vfpclassps k1, zmm0, 1; vmovaps zmm0{k1}{z}, zmm15": 8,
    "and r11d, 0; mov r11d, [rbx+r11+8]": 6,
    "vdpps xmm1, xmm3, xmm2, 255": 4,
}


@pytest.mark.parametrize("body", ROUND_TRIPS)
def test_timed_round_trips(portent, body):
    assert predict(portent, body)["cycles"] == pytest.approx(ROUND_TRIPS[body], rel=0.02)


SUM = "vaddps ymm1, ymm13, ymm15"
BESIDE_SUMS = {
    "products": (times(3, "vmulps ymm0, ymm0, ymm15") + "; " + times(6, SUM), 3 * 3.46),
    "maxima": (times(3, "vmaxps ymm0, ymm0, ymm15") + "; " + times(4, SUM), 3 * 2.5),
    "not other sums": ("vaddps ymm0, ymm0, ymm15; " + SUM, 2),
    "nor by its own": ("vaddps ymm0, ymm0, ymm15; vmulps ymm0, ymm0, ymm15", 6),
    "nor while the scheduler has room": (
        times(4, "vmulps ymm0, ymm0, ymm15; " + SUM) + "; " + times(48, "mov eax, 1"), 12),
}


@pytest.mark.parametrize("name", BESIDE_SUMS)
def test_sums_delay_a_chain(portent, name):
    body, cycles = BESIDE_SUMS[name]
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.04)


def test_a_locked_addition_gives_its_result_at_once(portent):
    body = "lock xadd [rdi], eax; " + times(12, "imul eax, eax")
    assert predict(portent, body)["cycles"] == pytest.approx(37.0, rel=0.02)


STORES = "vmovups [rdi], ymm15; vmovups [rdi+32], ymm15"
COPY = "vmovaps ymm1, ymm11; "
FRESH = "vpaddd ymm2, ymm14, [rsi]; " + COPY
READ_PORTS = {
    "an addend": (times(6, COPY + "vfmadd213ps ymm1, ymm12, ymm13; " + STORES), 9.03),
    "not a fresh one": (times(6, FRESH + "vfmadd213ps ymm1, ymm12, ymm2; " + STORES), 6.1),
    "a loaded one has not": (times(6, COPY + "vfmadd213ps ymm1, ymm12, [rsi]; " + STORES), 9.02),
    "a permutation's index": (times(6, FRESH + "vpermt2d ymm1, ymm2, ymm13; " + STORES), 6.11),
    "not its table": (times(6, FRESH + "vpermi2d ymm1, ymm2, ymm13; " + STORES), 9.02),
    "two kept destinations a cycle": (times(12, COPY + "vpaddd ymm1{k1}, ymm12, ymm13"), 6),
    "a 512-bit store reads twice": (
        times(6, "vmovaps zmm1, zmm2; vfmadd213ps zmm1, zmm3, zmm4; vmovups [rdi], zmm5"), 8.75),
    "accumulators on their own": (
        "; ".join(f"vpternlogd ymm{i}, ymm30, ymm31, 0x96" for i in range(24)), 6.07),
    "and beside a store": (
        "; ".join(f"vpternlogd ymm{i}, ymm30, ymm31, 0x96" for i in range(20))
        + "; vmovups [rdi], ymm29", 5.51),
    "a mask needs none": (times(12, COPY + "vfmadd213ps ymm1, ymm12, ymm13; kmovw ecx, k2"), 6.01),
}


@pytest.mark.parametrize("name", READ_PORTS)
def test_read_ports_of_third_inputs(portent, name):
    body, cycles = READ_PORTS[name]
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.05)


MOVE = "{evex} vmovaps ymm0, ymm1"
LOADS_AMONG_MOVES = times(4, "vmovups ymm2, [rsi]; " + times(5, MOVE))


def spaced(count, text, nops):
    return times(count, text + "; " + times(nops, ".nops 6"))


def closed_by_branch(count, text, nops):
    """The loop's branch takes the place of the last NOP."""
    return spaced(count - 1, text, nops) + "; " + spaced(1, text, nops - 1)


DISPATCH = {
    "a load is never in the last slot": (spaced(13, "mov eax, [rsi+0x1000]", 6), 13.0),
    "an address alone can be": (spaced(13, "lea eax, [rsi+0x1000]", 6), 11.53),
    "nor is a move from a vector": (spaced(13, "{evex} vmovd eax, xmm0", 6), 13.02),
    "two slots stay together": (spaced(13, "xchg eax, ebx", 5), 13.04),
    "as with a load and a constant": (spaced(13, "imul eax, [rsi+0x1000], 3", 5), 13.05),
    "a store is the second of its two": (spaced(7, "vmovups [rsi+0x1000], zmm0", 12), 14.09),
    "three other slots end a run of vectors": (closed_by_branch(9, times(7, MOVE), 3), 18.02),
    "two do not": (closed_by_branch(9, times(8, MOVE), 2), 12.0),
    "a burst does not hold up dispatch": (closed_by_branch(6, times(12, MOVE), 5), 12.78),
    "with no backlog a load takes one slot": (
        closed_by_branch(6, "vmovups ymm2, [rsi+0x1000]; " + times(11, MOVE), 3), 12.03),
    "five other slots leave a backlog": (LOADS_AMONG_MOVES + "; " + times(5, ".nops 3"), 4.62),
    "six do not": (LOADS_AMONG_MOVES + "; " + times(6, ".nops 3"), 4.01),
    "masks are the vector side's": (
        times(4, times(20, MOVE) + "; " + times(4, "kandw k1, k2, k3")), 16.01),
}


@pytest.mark.parametrize("name", DISPATCH)
def test_dispatch(portent, name):
    body, cycles = DISPATCH[name]
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.02)


@pytest.mark.parametrize("name, words", [
    ("a load is never in the last slot", "last slot"),
    ("three other slots end a run of vectors", "break up a run")])
def test_empty_slots_are_explained(portent, name, words):
    assert words in predict(portent, DISPATCH[name][0])["explanation"]


@pytest.mark.parametrize("text", ["mov [rsi], eax", "mov dword ptr [rsi], 1", "push rax"])
def test_a_store_takes_one_slot(portent, text):
    assert predict(portent, text)["instructions"][0]["fused_uops"] == 1


def test_lost_turns_are_explained(portent):
    assert "picked before their inputs" in predict(portent, DEPENDENT_PAIRS)["excess"]


def test_turns_for_products_are_explained(portent):
    body, _ = BACK_END["products take turns of the shifters"]
    assert "results of multiplications" in predict(portent, body)["excess"]


def test_one_vector_move_takes_a_sixth_of_a_cycle(portent):
    [move, *_] = predict(portent, "movaps xmm0, xmm1")["instructions"]
    assert move["reciprocal_throughput"] == pytest.approx(1 / 6, abs=0.01)


def test_lines_that_are_left_out_cost_nothing(portent):
    text = "top: add %ebx, %eax\n.nops 400\ndec %ecx\njnz top\n"
    assert portent.regions(text, CPU, "--lines", "1,3-4")[0]["cycles"] <= 2


PORTS = [f"{kind}{index}" for kind, count in {"ALU": 6, "AGU": 4, "ST": 2, "FP": 6}.items()
         for index in range(count)]


@pytest.mark.parametrize("more", [["ROM"], [f"X{index}" for index in range(64 - len(PORTS) - 7)]])
def test_a_file_s_own_ports_come_before_the_base_s_units(portent, tmp_path, more):
    model = tmp_path / "core.toml"
    model.write_text(f'version = 1\nname = "mine"\nextends = "{CPU}"\nports = {PORTS + more}\n')
    report = portent.json("analyze", "-", "--model", model,
                          stdin="imul %rax, %rax; knotw %k1, %k2")
    assert report["regions"][0]["cycles"] == 3


@pytest.mark.parametrize("lines, step, cycles", [
    (range(12), 0, 6), (range(13), 0, 13.5), (range(4), 256, 4.2), ([0, 5, 10, 15], 4, 2),
    ([0, 0, 1, 2], 192, 2), ([0, 2], 64, 1)])
def test_stores_that_all_go_to_new_lines_take_a_cycle_each(portent, lines, step, cycles):
    stores = "; ".join(f"mov [rdi+{64 * line}], eax" for line in lines)
    region = predict(portent, f"{stores}; add rdi, {step}")
    assert region["cycles"] == pytest.approx(cycles, rel=0.05)


GATHER = "vpgatherdd zmm0{k1}, [rdi+4*zmm3]"


@pytest.mark.parametrize("body, cycles", [
    (f"kxnorw k1, k1, k1; vpxor xmm0, xmm0, xmm0; {GATHER}", 12.95),
    (f"kxnorw k1, k0, k0; {GATHER}", 19.8),
    (f"kxnorw k1, k0, k0; vpxor xmm0, xmm0, xmm0; {GATHER}; vpandd zmm3, zmm0, zmm7", 32.15),
    (times(3, "vcmpeqps k2, zmm0, zmm1; kandw k5, k0, k0"), 3.08),
    (times(3, "kmovd eax, k0; kandw k5, k0, k0"), 3),
    ("vmovups [rdi], ymm1; vmaskmovps ymm1, ymm2, [rdi]", 11)],
    ids=["mask", "destination", "index", "masks written", "masks read", "masked load"])
def test_gathers_and_masks(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.06)


@pytest.mark.parametrize("string, count, cycles", [
    ("movsb", 127, 10.54), ("movsb", 128, 33.01), ("movsb", 1024, 47.02), ("movsq", 31, 18.03),
    ("movsq", 32, 40.85), ("movsq", 256, 69.17), ("stosb", 127, 7), ("stosb", 256, 36.01),
    ("stosq", 15, 15.01), ("stosq", 16, 39.27)])
def test_a_short_string_has_a_quick_way(portent, string, count, cycles):
    region = predict(portent, f"mov rdi, r8; mov rsi, r9; mov ecx, {count}; rep {string}")
    assert region["cycles"] == pytest.approx(cycles, rel=0.06)


@pytest.mark.parametrize("step, is_said", [("rsi", True), ("256", False)])
def test_a_stride_in_a_register_is_said_to_be_taken_for_long(portent, step, is_said):
    region = predict(portent, f"mov [rdi], eax; mov [rdx], eax; add rdi, {step}; add rdx, {step}")
    assert any("stride" in text for text in region["assumptions"]) == is_said


@pytest.mark.parametrize("body, cycles", [
    ("mul bx", 3), ("mul bx; mov eax, edx", 5), ("mov eax, 1; imul word ptr [rdi]", 2),
    ("mul bx; adc eax, 0; imul eax, eax", 7.0)])
def test_a_product_of_shorts_gives_its_upper_half_late(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.07)


def test_a_wait_for_the_divider_is_named(portent):
    body = ("lea eax, [r8+r10]; xor edx, edx; div esi; "
            "lea eax, [r10+rdx]; mov r8d, edx; xor edx, edx; div esi")
    assert "holds the divider" in predict(portent, body)["excess"]


@pytest.mark.parametrize("body, cycles", [
    ("vpclmulqdq xmm1, xmm0, xmm10, 16", 2),
    ("vpclmulqdq zmm1, zmm0, zmm10, 16; vpclmulqdq zmm2, zmm0, zmm10, 1; vpxorq zmm0, zmm1, zmm2",
     7.7),
    ("vdppd xmm1, xmm0, xmm3, 255; vdppd xmm2, xmm0, xmm4, 255; vaddps xmm0, xmm1, xmm2", 11.9)])
def test_reading_microcode_limits_the_rate_and_delays_no_chain(portent, body, cycles):
    """Timed with `portent measure`."""
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.05)
