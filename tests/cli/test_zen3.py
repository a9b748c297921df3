"""What sets Zen 3 apart. Every figure was timed on it with `portent batch --measure`."""
import pytest

from timed_loops import predictor, times

CPU = "znver3"
predict = predictor(CPU)

NOP = ".nops 4"
ADDITION = "lea r11, [rbx+1]"
EXIT = "test rbx, rbx; jo out"
PRODUCT = "imul rax, rbx, 3"
SHIFT = "rorx edx, ebx, 3"
SELECT = "setz r8b"
LOAD = "mov r9d, [rsi]"
COMPARISON = "cmp ebx, [rsi]"
STORE = "vmovups [rdi], xmm13"
BLENDS = times(12, f"vblendvps xmm12, xmm13, xmm14, xmm15; {STORE}")


def among_nops(text, nops):
    return times(6, f"{text}; {times(nops, NOP)}")


def stored_and_read(stores, other_stores, loads):
    return "; ".join([f"mov [rdi+{4 * i}], eax" for i in range(stores)]
                     + [f"mov [rsi+{4 * i}], eax" for i in range(other_stores)]
                     + [f"mov ecx, [rdi+{4 * i}]" for i in range(loads)])


def before_additions(comparison):
    return times(4, f"{comparison}; jo out; {times(7, ADDITION)}") + "; nop; cmp r14, r15; jne top"


GROUPS = {
    "two products": ([PRODUCT] * 2, True),
    "three products": ([PRODUCT] * 3, False),
    "two products and a shift": ([PRODUCT] * 2 + [SHIFT], False),
    "a second product takes a load's lane": ([PRODUCT] * 2 + [LOAD] * 3, False),
    "a shift does not": ([PRODUCT, SHIFT] + [LOAD] * 3, True),
    "four loads": ([LOAD] * 4, False),
    "a fourth with an operation": ([LOAD] * 3 + [COMPARISON], True),
    "a fifth": ([LOAD] * 3 + [COMPARISON] * 2, False),
    "two selections": ([SELECT] * 2, True),
    "three selections": ([SELECT] * 3, False),
}


@pytest.mark.parametrize("name", GROUPS)
def test_what_fits_in_a_dispatch_group(portent, name):
    """Three times 41 slots, the loop's branch among them, take 21 cycles if a group is ever cut."""
    group, fits = GROUPS[name]
    slots = ([NOP] * 18 + group + [NOP] * (23 - len(group))) * 3
    cycles = predict(portent, "; ".join(slots[:-1]))["cycles"]
    assert cycles == pytest.approx(20.5 if fits else 21, abs=0.1)


FIVE_CONSTANTS = "mov eax, 1; mov ecx, [rsi+8]; pshufd xmm1, xmm0, 1; mov edx, 2; mov ebx, [rsi+16]"

CASES = {
    "a load and its operation are one": (among_nops("cmp eax, [rsi]", 11), 12.18),
    "unless the address has two registers": (among_nops("cmp eax, [rsi+rbx]", 11), 13.34),
    "others may share microcode's last cycle": (among_nops("bsf eax, ebx", 5), 17.99),
    "and need more if they do not fit": (among_nops("bsf eax, ebx", 9), 23.99),
    "a gather leaves none": (
        times(4, "vpxor xmm1, xmm1, xmm1; vpxor xmm2, xmm2, xmm2; "
                 "vgatherdpd xmm1, [rsi+xmm0*4], xmm2"), 16),
    "halves are stored by microcode": (times(4, "vcvtps2ph [rdi], ymm15, 0"), 8),
    "a trip through an MMX register": ("movd mm0, eax; movd eax, mm0", 7),
    "more microcode may not": (among_nops("bsf eax, ebx; bsf ecx, ebx", 5), 35.99),

    "eight uops and four constants": (times(3, "mov eax, 1") + "; " + times(4, "nop"), 1.33),
    "a fifth needs another entry": (times(4, "mov eax, 1") + "; " + times(3, "nop"), 2),
    "a displacement of zero can be one": (
        times(3, "cmp dword ptr [rbp], 0x1000") + "; " + times(4, "nop"), 2),
    "microcode takes no room": ("movdqu xmm1, [rsi]; pcmpistri xmm0, xmm1, 2", 2),
    "seven uops and six constants": (f"{FIVE_CONSTANTS}; nop", 1.17),
    "so does a seventh": (f"{FIVE_CONSTANTS}; pshufd xmm2, xmm0, 1", 2),

    "a counter's branch needs a branch unit too": (times(2, EXIT), 1.5),
    "so does a selection": (times(8, f"{SELECT}; mov r8d, ebx; {EXIT}"), 8.5),
    "but not an addition with carry": (times(8, f"adc r9d, 1; mov r9d, ebx; {EXIT}"), 4.5),
    "nor a jump": (f"add r14, 1; cmp r14, r15; je out; {times(3, ADDITION)}; jmp top", 1),
    "memory and a constant fuse with a branch": (before_additions("cmp dword ptr [rsi], 1"), 7.25),
    "but not with a displacement": (before_additions("cmp dword ptr [rsi+rbx+8], 0"), 8.25),

    "wide and narrow products follow one another": (
        times(12, "mulx r10, r11, rbp; " + times(3, "imul r9, rbx, 3")), 47.99),
    "a returning value takes a shifter's turn": (
        times(12, f"pmovmskb eax, xmm0; {SHIFT}; {SHIFT}"), 24),
    "and takes it at the end": (
        "movss xmm0, [rsi+4*rdx]; mulss xmm0, xmm1; cvtss2si ecx, xmm0; mov [rdi+4*rdx], ecx; "
        "add rdx, 1; cmp r11, rdx; jne top", 1.83),
    "products and sums in turn fill four pipes": (
        times(24, "vmulps xmm0, xmm14, xmm15; vaddps xmm1, xmm14, xmm15") + "; nop", 12.01),
    "a store runs beside two inputs": (times(12, f"vmulps xmm12, xmm14, xmm15; {STORE}"), 12.01),
    "but not beside three": (BLENDS, 17.74),
    "nor beside an addend that has waited": ("; ".join(
        f"vfmadd231ps xmm{i}, xmm14, xmm15; vfmadd231ps xmm{i + 1}, xmm14, xmm15; {STORE}"
        for i in range(0, 12, 2)), 11.41),
    "one from the bypass needs no port": (times(4, "; ".join(
        f"vfmadd231ps xmm{i}, xmm14, xmm15; {STORE}" for i in range(4))), 16),

    "updates in place reach the cache in pairs": (
        "; ".join(f"add dword ptr [rbx+{4 * i}], eax" for i in range(8)), 4.01),
    "stores that a load waits for do not": (
        "mov rax, [rsi]; add rax, 1; mov [rsi], rax; mov [rsi+8], rcx", 2),
    "one such load among four stores leaves their pairs": (stored_and_read(4, 0, 1), 2.06),
    "two end them": (stored_and_read(4, 0, 2), 4),
    "in other blocks too": (stored_and_read(2, 4, 2), 6),
    "unless more stores thin them out": (stored_and_read(2, 8, 2), 5),
    "a load that a fusion splits off is renamed": (
        "mov [rsp+40], rax; mov eax, 1; add rax, [rsp+40]; js out", 1),
    "without the fusion it is not": ("mov [rsp+40], rax; mov eax, 1; add rax, [rsp+40]", 7.86),
    "nor is a byte": ("mov [rsp+40], al; mov eax, 1; add al, [rsp+40]; js out", 8),
    "two halves make a whole": (
        "movlps xmm0, [rsi]; movhps xmm0, [rsi+8]; movaps [rdi], xmm0; " + times(5, "nop"), 2),
    "only the lower one first": ("movhps xmm0, [rsi]; movlps xmm0, [rsi+8]; mulps xmm0, xmm0", 7),
}


@pytest.mark.parametrize("name", CASES)
def test_timed_loops(portent, name):
    body, cycles = CASES[name]
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.04)


def test_a_call_leaves_stores_their_pairs(portent):
    """Eight stores and the return address would take nine cycles one by one."""
    assert predict(portent, stored_and_read(6, 2, 6) + "; call g")["bounds"]["ports"] < 8


def test_a_borrowed_read_port_is_explained(portent):
    assert "third input" in predict(portent, BLENDS)["excess"]


def test_shared_condition_units_are_explained(portent):
    assert "test conditions" in predict(portent, CASES["so does a selection"][0])["excess"]


def test_constants_in_the_uop_cache_are_explained(portent):
    body, _ = CASES["a fifth needs another entry"]
    assert "constants take the room" in predict(portent, body)["explanation"]


def test_a_uop_cache_may_have_no_width(portent, tmp_path):
    model = tmp_path / "core.toml"
    model.write_text(f'version = 1\nextends = "{CPU}"\n[front_end]\nuop_cache_width = 0\n')
    text = "top:\n" + "nop\n" * 11 + "dec %r15\njnz top\n"
    [region] = portent.json("analyze", "-", "--model", model, stdin=text)["regions"]
    assert region["cycles"] == 12 / 6


def after_products(first, last, product="mulsd"):
    """`last` overwrites the low part of xmm0, and so may cut a chain through xmm2."""
    return f"{first}; {product} xmm0, xmm2; {product} xmm0, xmm0; {last}; addsd xmm2, xmm0"


@pytest.mark.parametrize("body, cycles", [
    (after_products("movsd xmm0, [rsi]", "cvtss2sd xmm0, xmm3"), 3),
    (after_products("pxor xmm0, xmm0", "cvtsi2sd xmm0, eax"), 3.07),
    (after_products("movsd xmm0, [rsi]", "movsd xmm0, xmm3"), 3),
    (after_products("movups xmm0, [rsi]", "cvtss2sd xmm0, xmm3"), 12),
    (after_products("movss xmm0, [rsi]", "cvtsd2ss xmm0, xmm3", "mulss"), 3),
    (after_products("movss xmm0, [rsi]", "cvtsd2ss xmm0, xmm3"), 12),
    (after_products("movsd xmm0, [rsi]; andps xmm0, xmm4", "cvtss2sd xmm0, xmm3"), 3),
    (after_products("movsd xmm0, [rsi]; xorps xmm0, xmm4", "cvtss2sd xmm0, xmm3"), 12),
])
def test_a_scalar_does_not_wait_for_upper_zeros(portent, body, cycles):
    region = predict(portent, body)
    assert region["cycles"] == pytest.approx(cycles, rel=0.05)
    assert "upper part" not in str(region["assumptions"])


def test_says_when_it_takes_upper_zeros_for_granted(portent):
    region = predict(portent, "cvtsi2sd xmm0, dword ptr [rdi]; divsd xmm0, xmm1")
    assert region["cycles"] == pytest.approx(4.5, rel=0.02)
    assert "upper part of xmm0" in str(region["assumptions"])


@pytest.mark.parametrize("body, cycles", [
    (times(8, "add rsp, 8"), 8),
    (times(8, "add rsp, 8; pop rbx"), 16),
    (times(8, "lea rsp, [rsp+8]; pop rbx"), 8),
    (times(8, "mov rax, rsp; mov rsp, rax"), 8),
    (times(8, "push rbx; sub rsp, 8; add rsp, 8; pop rbx"), 24),
    (times(8, f"cmp rax, rsp; {times(10, NOP)}"), 16.26),
    (times(8, f"mov rax, rsp; pop rdx; {times(10, NOP)}"), 16.19),
])
def test_an_operation_on_the_stack_pointer_is_decoded_with_its_sync(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.02)


@pytest.mark.parametrize("body, cycles", [
    ("add qword ptr [rip+counter], 1", 1),
    ("mov eax, [rip+state]; imul eax, eax; mov [rip+state], eax", 3),
    ("mov rax, fs:[0x40]; add rax, 1; mov fs:[0x40], rax", 1),
    ("mov rsi, rbx; mov rax, [rbx]; add rax, 1; mov [rsi], rax", 1),
    ("mov rax, [rbx]; add rax, 1; mov [rbx+8], rax; add rbx, 8", 1),
    ("mov rax, [rbx]; add rax, 1; mov [rbx+16], rax; add rbx, 8", 4.02),
    ("add byte ptr [r14], 1", 7.35),
])
def test_a_load_takes_the_register_of_its_store_s_latest_run(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.05)


@pytest.mark.parametrize("body, cycles", [
    ("mov ecx, 1; imul ecx, [rbx+rdx]; mov [rbx+rdx], ecx", 3),
    ("mov ecx, 1; imul ecx, [rbx]; mov [rbx], ecx", 9.35),
    ("rorx ecx, [rbx], 3; mov [rbx], ecx", 1),
])
def test_a_load_with_a_slot_of_its_own_is_renamed(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.08)


@pytest.mark.parametrize("body, cycles", [
    ("fucomi st, st(1); fcmovbe st, st(1)", 15),
    ("fld st(0); fstp qword ptr [rsp]; fadd qword ptr [rsp]", 20.94),
    ("fld st(0); fstp tbyte ptr [rsp]; fld tbyte ptr [rsp]; fstp st(1)", 18.6),
])
def test_chains_out_of_the_x87_unit(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.05)


def test_lookups_catch_up_while_entries_are_read(portent):
    """Nine uops in one line, then thirteen in three: four entries and four lookups."""
    body = f"{times(8, NOP)}; jmp far; .p2align 6; .nops 60; far:; {times(12, '.nops 7')}"
    assert predict(portent, body)["cycles"] == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize("store, load, loads, cycles", [
    ("mov [rbx], rax", "mov rcx, [rbx+8]", 4, 1.67),
    ("mov [rbx], rax", "mov rcx, [rbx]", 4, 2.41),
    ("mov [rbx], rax", "movzx ecx, byte ptr [rbx+1]", 8, 8),
    ("movups [rbx], xmm0", "movups xmm1, [rbx]", 8, 4),
    ("add qword ptr [rbx], 1", "mov rcx, [rsi]", 6, 2.67),
    ("mov [rbx], al; add rbx, 64", "mov rcx, [rsi]", 12, 5.03),
])
def test_forwarding_and_merging_take_turns_of_the_load_ports(portent, store, load, loads, cycles):
    region = predict(portent, f"{store}; {times(loads, load)}")
    assert region["cycles"] == pytest.approx(cycles, rel=0.075)


@pytest.mark.parametrize("body, cycles", [
    ("and eax, 0; mov rax, [rsi+rax]", 5),
    ("and eax, 0; mov rax, [rsi+rax+8]", 6),
    ("mov rdx, rax; mulx rax, rax, rbx", 4),
    (f"{times(8, 'vmovups ymm0, [rsi]')}; {times(4, 'vmovups [rdi], ymm1')}", 5.01),
    (f"{times(12, 'vmovups ymm0, [rsi]')}; {times(23, 'nop')}", 7),
    (times(6, f"vpclmulqdq xmm0, xmm1, xmm2, 0; {times(2, 'vaesenc xmm3, xmm4, xmm5')}"), 12.01),
    (times(2, "vperm2f128 ymm0, ymm0, ymm0, 1; vpaddd ymm0, ymm0, ymm2"), 12.98),
    (times(2, "vperm2f128 ymm0, ymm0, ymm0, 1; vaddps ymm0, ymm0, ymm2"), 13.1),
])
def test_addresses_pipes_and_domains(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.02)


@pytest.mark.parametrize("body, cycles", [
    ("mov [rsi], ecx; mov rax, [rsi]", 18.01),
    ("mov [rsi], al; mov eax, [rsi]", 25.03),
    (f"mov [rsi], ecx; mov rax, [rsi]; {times(10, 'imul rax, rax')}", 46),
])
def test_a_load_that_is_not_forwarded_waits_for_older_work_to_retire(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.07)


def test_warns_of_sse_after_avx(portent):
    """The pair takes 341 cycles."""
    mixed = predict(portent, "vaddps ymm0, ymm1, ymm2; addps xmm3, xmm4")
    assert "hundreds of cycles" in str(mixed["warnings"])
    assert not predict(portent, "vaddps ymm0, ymm1, ymm2; vzeroupper; addps xmm3, xmm4")["warnings"]


def test_a_store_does_not_go_beside_the_addition_of_a_coefficient(portent):
    body = ("vmovupd ymm0, [rdx+rax]; vmovapd ymm2, ymm0; vfmadd132pd ymm2, ymm4, ymm5; "
            "vfmadd132pd ymm2, ymm5, ymm0; vfmadd132pd ymm0, ymm4, ymm2; vmovupd [rcx+rax], ymm0; "
            "add rax, 32; cmp rsi, rax; jne top")
    assert predict(portent, body)["cycles"] == pytest.approx(2.5, rel=0.03)


def test_a_sum_waits_for_the_products_that_run_ahead_of_it(portent):
    region = predict(portent, "vmovdqu ymm3, [rsi+rax]; vpmullw ymm0, ymm3, [rcx+rax]; "
                              "add rax, 32; vpaddw ymm1, ymm0, ymm1; cmp rdx, rax; jne top")
    assert region["cycles"] == pytest.approx(1.34, rel=0.08)
    assert "finishes on its pipe" in region["excess"]
    alone = predict(portent, "vpmuludq ymm2, ymm1, ymm3; vpaddq xmm0, xmm0, xmm0")
    assert alone["cycles"] == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("last_nop, cycles", [(4, 2.17), (5, 3)])
def test_a_group_comes_from_two_fetch_blocks(portent, last_nop, cycles):
    """With 65 bytes, the branch's last byte is a third block between two iterations."""
    body = f"{times(11, '.nops 5')}; .nops {last_nop}"
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.02)


def test_only_so_many_loads_pass_a_store_with_a_late_address(portent):
    region = predict(portent, "mov ecx, [r8]; imul ecx, ecx; and ecx, 0; mov [r9+rcx], rbx; "
                     + times(4, "mov eax, [rsi]"))
    assert region["cycles"] == pytest.approx(4.08, rel=0.15)
    assert "address comes late" in region["excess"]


def test_a_vector_store_is_one_of_two_in_a_cycle(portent):
    body = "mov [rdi], rax; mov [rdi+8], rax; mov [rdi+16], rax; movsd [rdi+24], xmm0"
    assert predict(portent, body)["cycles"] == pytest.approx(2, rel=0.02)


ALIGNED_FILL = ("lea rdi, [r14+8]; mov rcx, r14; and rdi, -8; sub rcx, rdi; add ecx, 2816; "
                "shr ecx, 3; rep stosq")


@pytest.mark.parametrize("body, cycles", [
    ("mov rdi, r14; mov ecx, 16; rep stosq", 40),
    ("mov rdi, r14; mov ecx, 128; rep stosq", 95),
    ("mov rdi, r14; mov ecx, 4096; rep stosb", 191),
    ("mov rdi, r14; lea rsi, [r14+18432]; mov ecx, 512; rep movsq", 164),
    (ALIGNED_FILL, 155),
])
def test_a_string_of_known_length_takes_its_time(portent, body, cycles):
    region = predict(portent, body)
    assert region["cycles"] == pytest.approx(cycles, rel=0.05)
    assert not region["warnings"]


@pytest.mark.parametrize("count", ["mov rcx, rbx", "mov ecx, [rsi]; and ecx, 255",
                                   "mov rcx, rbx; shr rcx, 50", "lea rcx, [rbx+512]",
                                   "mov ecx, 56; sub ecx, ebx; and ecx, 63"])
def test_a_string_of_unknown_length_takes_its_start_and_a_warning(portent, count):
    region = predict(portent, f"mov rdi, r14; {count}; rep stosq")
    assert region["cycles"] == pytest.approx(21, rel=0.05)
    assert "count in rcx" in region["warnings"][0]


@pytest.mark.parametrize("body, cycles", [
    ("mov [r14], eax; mov rax, [r14]", 18), ("mov [r14], ecx; mov rax, [r14]", 18),
    ("movss [r14], xmm0; movups xmm0, [r14]", 20), ("movss [r14], xmm1; movups xmm0, [r14]", 18),
    ("mov [r14+1], eax; mov eax, [r14]", 25), ("mov [r14+4], rax; mov rax, [r14]", 18),
    ("mov [r14], al; mov [r14+1], al; movzx eax, word ptr [r14]", 18),
])
def test_forwarding_that_fails(portent, body, cycles):
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.02)


def test_an_atomic_sum_hands_back_its_register_in_a_cycle(portent):
    body = "lock xadd [r14], rax; " + times(3, "imul rax, rax")
    assert predict(portent, body)["cycles"] == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize("scan, cycles", [("bsf", 4), ("bsr", 5)])
def test_a_scan_of_memory_is_microcode_with_any_address(portent, scan, cycles):
    body = times(4, f"mov eax, 1; {scan} rax, [r14+rcx*8]")
    assert predict(portent, body)["cycles"] == pytest.approx(4 * cycles, rel=0.03)


@pytest.mark.parametrize("text, cycles", [
    ("mov eax, 1; bt [r14+rcx*8], rcx; " + times(10, "nop"), 4),
    ("tzcnt rax, [r14+rcx*8]", 2), ("tzcnt rax, [r14+rcx*8]; " + times(8, "nop"), 3),
])
def test_an_index_leaves_microcode_as_long_or_calls_for_it(portent, text, cycles):
    assert predict(portent, times(8, text))["cycles"] == pytest.approx(8 * cycles, rel=0.04)


@pytest.mark.parametrize("data, stride, cycles", [("ebx", 64, 1.69), ("bl", 1, 1.85),
                                                  ("bl", 64, 2.21)])
def test_a_byte_that_is_merged_into_its_word_takes_the_turns_of_loads(portent, data, stride,
                                                                      cycles):
    loads = "; ".join(f"mov rcx, [rdi+{8 * n}]" for n in range(4))
    body = f"{loads}; mov [r14], {data}; add r14, {stride}"
    assert predict(portent, body)["cycles"] == pytest.approx(cycles, rel=0.06)


@pytest.mark.parametrize("first, cycles", [
    ("movaps xmm3, xmm4", 1.02), ("movq mm1, mm2", 1.5), ("fxch st(1)", 1.5),
    ("movq mm1, [rdi]", 1.5)])
def test_four_vector_slots_go_in_a_cycle_if_one_is_x87_or_mmx(portent, first, cycles):
    body = times(8, f"{first}; {times(5, 'movaps xmm1, xmm2')}")
    assert predict(portent, body)["cycles"] == pytest.approx(8 * cycles, rel=0.02)


def test_a_byte_s_merge_counts_among_the_loads_that_pass_its_late_address(portent):
    loads = "; ".join(f"mov rcx, [rdi+{8 * n}]" for n in range(5))
    body = f"{loads}; mov r8, [rsi]; mov [r8+rax], bl; add rax, 32"
    assert predict(portent, body)["cycles"] == pytest.approx(4.10, rel=0.06)


@pytest.mark.parametrize("gather, cycles", [("vpgatherdd ymm0, [rdi+ymm4*4], ymm3", 8),
                                            ("vpgatherqq ymm0, [rdi+ymm4*8], ymm3", 4)])
def test_a_gather_merges_an_element_a_cycle(portent, gather, cycles):
    body = f"vpcmpeqd ymm3, ymm3, ymm3; {gather}; {times(8, 'vpmuludq xmm0, xmm0, xmm0')}"
    assert predict(portent, body)["cycles"] == pytest.approx(8 * 3 + cycles, rel=0.02)
