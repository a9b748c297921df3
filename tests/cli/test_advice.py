"""Metrics, what-ifs and advice. Expected figures follow by arithmetic from the vendors' tables:
on Skylake an FP addition or FMA takes 4 cycles and two start in each, as do two loads."""
import re
import subprocess

import pytest

about = pytest.approx


def x86_loop(*body, step=8):
    return "\n".join([".intel_syntax noprefix", "top:", *body, f"add rax, {step}", "jne top", ""])


def arm_loop(*body):
    return "\n".join(["top:", *body, "subs x9, x9, #1", "b.ne top", ""])


SUM = x86_loop("addsd xmm0, [rdi+rax]")
TRIAD = x86_loop("movsd xmm1, [rsi+rax]", "mulsd xmm1, xmm0", "addsd xmm1, [rdx+rax]",
                 "movsd [rdi+rax], xmm1")
CLEAN = x86_loop("vmovupd ymm1, [rsi+rax]", "vfmadd213pd ymm1, ymm0, [rdx+rax]",
                 "vmovupd [rdi+rax], ymm1", step=32)


@pytest.fixture
def loop(portent):
    return lambda text, cpu="skylake": portent.regions(text, cpu)[0]


def advice(region):
    return {item["key"]: item for item in region["advice"]}


def speedup(region, scenario):
    return region["what_if"][scenario]["speedup"]


@pytest.mark.parametrize("body", [
    ["imul ecx, ecx, 1664525", "add ecx, 7", "mov [rdi+rax], ecx"],
    ["mov [rdi+rax], ecx", "mov r8d, edx", "mov edx, ecx", "mov ecx, r8d"],
    ["mov ecx, [rsi+rax]", "test cl, 1", "je skip", "mov [rdi+rdx*4], ecx", "inc rdx", "skip:"],
    ["mov ecx, [rsi+rax]", "test ecx, ecx", "je skip", "mov edx, ecx", "skip:",
     "mov [rdi+rax], edx"],
    ["mov ecx, [rsi+rax]", "test cl, 1", "je skip", "mov rdx, [r8]", "mov [rdi+rdx*4], ecx",
     "inc qword ptr [r8]", "skip:"],
    ["mov ecx, [rdi+rax-24]", "cmp ecx, [rdi+rax]", "jl store", *["imul edx, ecx, 7"] * 8,
     "mov [rsi+rax], edx", "jmp skip", "store:", "mov [rdi+rax], ecx", "skip:"],
], ids=["generator", "rotation", "filter", "last value", "count in memory", "on another path"])
def test_a_loop_that_carries_state_is_not_to_be_vectorized(loop, body):
    assert "vectorize" not in advice(loop(x86_loop(*body, step=4)))


@pytest.mark.parametrize("guarded", ["inc rdx", "mov [rdi+rax], ecx"])
def test_a_branch_alone_does_not_rule_vectors_out(loop, guarded):
    body = ["mov ecx, [rsi+rax]", "test cl, 1", "je skip", guarded, "skip:"]
    assert "vectorize" in advice(loop(x86_loop(*body, step=4)))


def test_counts_the_work_of_an_iteration(loop):
    region = loop(CLEAN)
    metrics = region["metrics"]
    assert [metrics[key] for key in ("instructions", "flops", "bytes_loaded", "bytes_stored")] == [
        5, 8, 64, 32]
    assert metrics["code_bytes"] == 5 + 6 + 5 + 4 + 2
    # Skylake's peaks: two loads and a store of 32 bytes, and two FMAs of four doubles.
    assert metrics["peak_percent"] == about(
        {"load": 100 / region["cycles"], "store": 100 / region["cycles"],
         "flops": 50 / region["cycles"]}, abs=0.01)


def test_vectorization_by_class(loop):
    mixed = x86_loop("vaddpd xmm0, xmm2, [rsi+rax]", "vmulsd xmm1, xmm2, xmm2", "imul rcx, rdx")
    uses = loop(mixed)["metrics"]["vectorization"]
    assert uses["fp"]["all"] == {"instructions": 2, "ratio": 50, "width_use": (50 + 25) / 2}
    assert uses["fp"]["load"]["ratio"] == uses["fp"]["add"]["ratio"] == 100
    assert uses["integer"]["multiply"]["ratio"] == 0
    assert uses["integer"]["add"] is None, "the counter is not data"
    assert uses["all"]["divide"] is None


def test_strides_and_spills(loop):
    metrics = loop(x86_loop(
        "movsd xmm0, [rsi+rax]", "addsd xmm0, [rsi+rax+8]", "addsd xmm0, [rdx+rax*4]",
        "mov rcx, [r8+rax]", "addsd xmm0, [rcx]", "addsd xmm0, [r9]", "add r9, r10",
        "mulsd xmm0, [r11]", "movsd [rsp+8], xmm0", "addsd xmm1, [rsp+16]", step=16))["metrics"]
    assert [(access["kind"], access["stride"]) for access in metrics["accesses"]] == [
        ("contiguous", 16), ("contiguous", 16), ("strided", 64), ("strided", 16),
        ("indirect", None), ("variable_stride", None), ("fixed", 0), ("stack", 0), ("stack", 0)]
    assert (metrics["stack_references"], metrics["spills"], metrics["reloads"]) == (2, 1, 1)


@pytest.mark.parametrize("cpu, lanes", [("skylake", 4), ("skylake-avx512", 8)])
def test_a_vectorized_sum_does_a_vector_in_each_latency(loop, cpu, lanes):
    assert speedup(loop(SUM, cpu), "fully_vectorized") == about(lanes)


@pytest.mark.parametrize("cpu, lanes", [("neoverse-v2", 4), ("neoverse-v1", 8)])
def test_vectorizes_for_neon_and_sve(loop, cpu, lanes):
    region = loop(arm_loop("ldr s1, [x0], #4", "fadd s0, s0, s1"), cpu)
    assert speedup(region, "fully_vectorized") == about(lanes)
    assert "-mcpu=" in advice(region)["vectorize"]["change"]


@pytest.mark.parametrize("work, lanes", [
    (["add ecx, edx", "add ecx, 3"], 32),
    (["imul ecx, edx"], 16),
    (["add ecx, edx", "shr ecx, 1"], 8),
], ids=["sum", "product", "mean"])
def test_promoted_bytes_get_lanes_as_wide_as_their_result_needs(loop, work, lanes):
    text = x86_loop("movzx ecx, byte ptr [rsi+rax]", *work, "mov [rdi+rax], cl", step=1)
    assert f" {lanes} " in advice(loop(text))["vectorize"]["evidence"]


@pytest.mark.parametrize("cpu, can", [("skylake", False), ("skylake-avx512", True)])
@pytest.mark.parametrize("body", [
    ["pxor xmm0, xmm0", "cvtsi2sd xmm0, qword ptr [rsi+rax]", "movsd [rdi+rax], xmm0"],
    ["cvttsd2si rcx, qword ptr [rsi+rax]", "mov [rdi+rax], rcx"],
])
def test_only_avx512_converts_packed_64_bit_integers(loop, body, cpu, can):
    assert bool(loop(x86_loop(*body), cpu)["what_if"]["fully_vectorized"]) == can


@pytest.mark.parametrize("body", [
    ["mov ecx, [rsi+rax]", "pxor xmm0, xmm0", "cvtsi2ss xmm0, rcx", "movss [rdi+rax], xmm0"],
    ["cvttss2si rcx, dword ptr [rsi+rax]", "mov [rdi+rax], ecx"],
])
def test_an_unsigned_int_is_no_64_bit_integer(loop, body):
    assert "vectorize" in advice(loop(x86_loop(*body, step=4)))


def test_a_bit_scan_waits_falsely_for_its_destination(loop):
    found = advice(loop(x86_loop("bsr ecx, [rsi+rax]", "imul ecx, ecx, 7", "mov [rdi+rax], ecx")))
    assert "false_dependency" in found and "interleave" not in str(found).lower()


def test_packed_arithmetic_alone_is_bound_by_the_scalar_stores(loop):
    region = loop(TRIAD)
    assert region["what_if"]["fp_vectorized"]["cycles"] >= 1
    assert region["what_if"]["fully_vectorized"]["cycles"] < 0.5


def test_what_ifs_that_cannot_apply_are_null(loop):
    applies = [key for key, outcome in loop(CLEAN)["what_if"].items() if outcome]
    assert applies == ["next_bottleneck"]


@pytest.mark.parametrize("text", [
    x86_loop("addsd xmm0, [rsi+rax]", "movsd [rdi+rax], xmm0"),
    x86_loop("vfmadd213sd xmm0, xmm1, [rsi+rax]"),
    x86_loop("movsd xmm1, [rsi+rax]", "subsd xmm1, xmm0", "movapd xmm0, xmm1"),
    x86_loop("movsd xmm0, [rsi+rax]", "call sin"),
    ".intel_syntax noprefix\ntop:\ninc rdi\ncmp byte ptr [rdi], 0\njne top\n",
    x86_loop("cmp byte ptr [rdi+rax], 0", "je found", step=1) + "found:\nret\n",
    x86_loop("movzx ecx, byte ptr [rsi+rax]", "add dword ptr [rdi+rcx*4], 1", step=1),
    x86_loop("mov rcx, [rsi+rax]", "mov r9, r10", "add rcx, r8", "adc r9, 0", "mov [rdi+rax], r9"),
    x86_loop("mulx rcx, r8, [rsi+rax]", "mov [rdi+rax], rcx"),
    x86_loop("movsd xmm0, [rsi+rax]", "ucomisd xmm0, xmm1", "ja rare", "divsd xmm0, xmm1",
             "back:", "movsd [rdi+rax], xmm0") + "ret\nrare:\ncall report\njmp back\n",
    x86_loop("movsd xmm1, [rsi+rax]", "subsd xmm1, xmm0", "movsd xmm0, [rsi+rax+8]",
             "subsd xmm0, xmm1", step=16),
    x86_loop("add ecx, [rsi+rax]", "cmp ecx, 32767", "jl below", "mov ecx, 32767", "below:",
             step=4),
], ids=["prefix sum", "Horner", "alternating sum", "call", "unknown trip count",
        "search with a bound", "histogram", "carry", "high product", "call on another path",
        "unrolled alternating sum", "saturating sum"])
def test_does_not_promise_to_vectorize_what_cannot_be(loop, text):
    region = loop(text)
    assert region["what_if"]["fully_vectorized"] is None
    assert not {"vectorize", "accumulators"} & set(advice(region))


def test_a_branch_on_the_difference_of_neighbours_can_become_a_select(loop):
    text = x86_loop("mov ecx, [rsi+rax]", "mov r8d, ecx", "sub r8d, edx", "mov edx, ecx",
                    "cmp r8d, 9", "jle skip", "add r9d, [rdi+rax]", "skip:", step=4)
    assert "vectorize" in advice(loop(text))


def test_a_wider_reduction_also_stops_taking_its_elements_one_by_one(loop):
    """Two additions of 4 cycles for two elements become one for four."""
    text = x86_loop("movapd xmm1, [rsi+rax]", "mulpd xmm1, [rdi+rax]", "addsd xmm0, xmm1",
                    "unpckhpd xmm1, xmm1", "addsd xmm0, xmm1", step=16)
    assert loop(text)["what_if"]["fully_vectorized"]["speedup"] == about(4, rel=0.02)


def test_a_test_of_one_byte_of_each_integer_needs_no_other_layout(loop):
    text = x86_loop("test byte ptr [rsi+4*rax], 64", "setnz cl", "add edx, ecx", step=1)
    assert "layout" not in advice(loop(text))


def test_fortran_gets_its_own_directive(portent, tmp_path):
    (tmp_path / "sum.f90").write_text(
        "real function total(a, n)\nreal a(n)\ntotal = 0\ndo i = 1, n\ntotal = total + a(i)\n"
        "end do\nend\n")
    subprocess.run(["gfortran", "-g", "-O1", "-c", "sum.f90"], cwd=tmp_path, check=True)
    report = str(portent.json("analyze", tmp_path / "sum.o", "--cpu", "haswell"))
    assert "!$omp simd reduction" in report and "#pragma" not in report


def test_two_changes_of_sign_leave_a_reduction(loop):
    region = loop(x86_loop(*["vfmsub231sd xmm0, xmm1, [rsi+rax]"] * 2))
    assert "accumulators" in advice(region)


def test_a_branch_on_data_that_stays_in_the_loop_can_become_a_select(loop):
    text = x86_loop("mov ecx, [rsi+rax]", "test ecx, ecx", "js skip", "imul ecx, edx", "skip:",
                    "mov [rdi+rax], ecx", step=4)
    assert "select" in advice(loop(text))["vectorize"]["change"]


def test_bytes_fill_a_vector_and_one_array_needs_no_restrict(loop):
    item = advice(loop(x86_loop(
        "movzx edx, byte ptr [rdi+rax]", "movzx ecx, byte ptr [rdi+rsi]", "mov [rdi+rax], cl",
        "mov [rdi+rsi], dl", "dec rsi", step=1)))["vectorize"]
    assert "256 bits would do 32 iterations" in item["evidence"]
    assert "restrict" not in item["change"]
    # No compiler can tell that the two ends do not meet.
    assert item["level"] == "potential" and "omp simd" in item["change"]
    assert "restrict" in advice(loop(TRIAD))["vectorize"]["change"]


FILTER = x86_loop("mov edi, [rsi+rax]", "mov [rdx+r8*4], edi", "xor ecx, ecx", "test edi, edi",
                  "setg cl", "add r8, rcx", step=4)


@pytest.mark.parametrize("text", [
    x86_loop("mov ecx, [rsi+rax]", "add dword ptr [rdi+rcx*4], 1", step=4),
    x86_loop("mov ecx, [rsi+rax]", "mov [rdi+rcx*4], edx", step=4),
    x86_loop("mov ecx, [rsi+rax]", "imul ecx, edx", "shr ecx, 20", "add r8d, [rdi+rcx*4]", step=4),
    x86_loop("movzx ecx, byte ptr [rsi+rax]", "add r8d, [rdi+rcx*4]", step=1),
    FILTER,
], ids=["histogram", "scatter", "hash table", "table of characters", "filter"])
def test_no_layout_advice_where_data_must_choose_the_address(loop, text):
    assert "layout" not in advice(loop(text))


def test_an_index_that_data_advances_is_no_stride(loop):
    assert [each["kind"] for each in loop(FILTER)["metrics"]["accesses"]] == [
        "contiguous", "indirect"]


def test_data_read_through_an_array_of_indices_can_be_packed(loop):
    item = advice(loop(x86_loop("movsxd rcx, dword ptr [rsi+rax]", "movss xmm0, [rdx+rcx*4]",
                                "movss [rdi+rax], xmm0", step=4)))["layout"]
    assert item["lines"] == [4] and item["speedup"] > 1


def test_an_addition_fuses_with_one_product_only(loop):
    item = advice(loop(x86_loop(
        "movsd xmm0, [rsi+rax]", "mulsd xmm0, xmm0", "movsd xmm1, [rdx+rax]", "mulsd xmm1, xmm1",
        "addsd xmm0, xmm1", "movsd [rdi+rax], xmm0")))
    assert item["fma"]["evidence"].startswith("1 product goes")
    assert item["fma"]["lines"] == [6, 7]


@pytest.mark.parametrize("callee, remedy", [
    ("sqrt", "-fno-math-errno"), ("__popcountdi2", "-march="), ("exp", "-ffast-math"),
    ("memcpy", "less often"), ("mine", "header")])
def test_the_remedy_for_a_call_fits_the_callee(loop, callee, remedy):
    change = advice(loop(x86_loop(f"call {callee}")))["call"]["change"]
    assert [each for each in ("-fno-math-errno", "-march=", "-ffast-math", "less often", "header")
            if each in change] == [remedy]


@pytest.mark.parametrize("lines, is_advised", [
    (["lock add qword ptr [rdi], 1"], True), (["lock add qword ptr [rdi+rax], 1"], False),
    (["lock inc dword ptr [rdi]", "mov [rsi+rax], ecx", "lock dec dword ptr [rdi]"], False),
    (["lock add [rdi], rcx", "lock add [rdi], rcx"], True),
    (["lock inc dword ptr [rdi]", "lock add [rsi], rcx", "lock dec dword ptr [rdi]"], True),
    (["mov rcx, [rsi+rax]", "lock add [rdi], rcx", "neg rcx", "lock add [rdi], rcx"], False),
    (["lock inc dword ptr [rdi]", "mov [rsi], ecx", "lock inc dword ptr [rdi]"], False),
    (["mov ecx, 1", "lock xadd [rdi], ecx", "mov [rsi+rax], ecx"], False)])
def test_a_shared_counter_is_better_updated_once(loop, lines, is_advised):
    items = advice(loop(x86_loop(*lines)))
    assert ("atomic" in items) == is_advised and "microcode" not in items


@pytest.mark.parametrize("place, is_advised", [("[rdi]", False), ("[rdi+rax]", True)])
def test_a_loop_that_overwrites_one_place_is_no_vector_loop(loop, place, is_advised):
    text = x86_loop("movsd xmm0, [rsi+rax]", "mulsd xmm0, xmm1", f"movsd {place}, xmm0")
    assert ("vectorize" in advice(loop(text))) == is_advised


def test_two_ordered_sums_are_both_reordered(loop):
    text = arm_loop("ld1d z2.d, p0/z, [x0, x3, lsl 3]", "fadda d0, p0, d0, z2.d",
                    "fadda d1, p0, d1, z2.d", "incd x3")
    assert advice(loop(text, "neoverse-v1"))["reassociate"]["cycles"] == 2


def test_a_promoted_sum_takes_only_its_addition(loop):
    """Neoverse V2 adds in 2 cycles, and does not eliminate a move of a scalar."""
    text = arm_loop("ldr d0, [x0]", "ldr d1, [x1]", "fadd d0, d0, d1", "str d0, [x0]",
                    "str d2, [x1], 8")
    assert advice(loop(text, "neoverse-v2"))["restrict"]["cycles"] == 2


def test_promoted_variables_of_a_pair_stay_apart(loop):
    """The chain has two additions of 2 cycles, through the second variable."""
    text = arm_loop("ldp d0, d1, [x0]", "fadd d1, d1, d2", "fadd d1, d1, d2", "fadd d0, d0, d2",
                    "stp d0, d1, [x0]", "str d2, [x1], 8")
    assert advice(loop(text, "neoverse-v2"))["restrict"]["cycles"] == 4


def test_a_promoted_variable_s_old_value_outlives_the_new(loop):
    """Each of x, y = y + k, x + k takes one addition of 4 cycles."""
    text = x86_loop("vmovsd xmm0, [rdi]", "vmovsd xmm1, [rsi]", "vaddsd xmm3, xmm1, xmm2",
                    "vmovsd [rdi], xmm3", "vaddsd xmm4, xmm0, xmm2", "vmovsd [rsi], xmm4",
                    "vmovsd [rdx+rax], xmm2")
    assert advice(loop(text))["restrict"]["cycles"] == about(4, rel=0.15)


def test_ordered_sums_that_fill_a_port_are_reordered(loop):
    text = arm_loop("ld1w z2.s, p0/z, [x0, x3, lsl 2]", "fadda s0, p0, s0, z2.s",
                    "fadda s1, p0, s1, z2.s", "incw x3")
    assert advice(loop(text, "neoverse-v1"))["reassociate"]["cycles"] == 2


def test_a_division_is_no_address_arithmetic(loop):
    text = x86_loop("mov eax, edi", "cdq", "idiv ecx", "inc ecx", "test edx, edx", "jz out")
    assert "addressing" not in advice(loop(text + "out: ret\n"))


def test_long_doubles_are_contiguous_despite_their_padding(loop):
    region = loop(x86_loop("fld tbyte ptr [rdi+rax]", "faddp st(1), st", step=16))
    assert [access["kind"] for access in region["metrics"]["accesses"]] == ["contiguous"]


def test_no_scalar_integer_work(loop):
    region = loop(x86_loop("mov rcx, rax", "imul rcx, r8", "imul rcx, r9", "imul rcx, r10",
                           "movsd xmm0, [rsi+rcx]"))
    # Three multiplications on one port; then only the branch is left.
    assert speedup(region, "no_scalar_integer") == about(3, rel=0.05)
    assert advice(region)["addressing"]["lines"] == [3, 4, 5, 6]


@pytest.mark.parametrize("body, wanted, present", [
    (["vaddpd ymm0, ymm0, [rdi+rax]"], 8, 1),
    (["vmovupd ymm1, [rsi+rax]", "vfmadd231pd ymm0, ymm1, [rdi+rax]"], 4, 1),
    (["vfmadd231pd ymm0, ymm4, ymm5", "vfmadd231pd ymm1, ymm4, ymm5"], 8, 2),
])
def test_accumulators_cover_the_latency(loop, body, wanted, present):
    top = loop(x86_loop(*body, step=32))["advice"][0]
    assert f"{wanted} accumulators instead of {present}" in top["title"]
    assert top["speedup"] == about(wanted / present, rel=0.15)


def test_reciprocal_only_for_a_divisor_that_stays(loop):
    fixed = loop(x86_loop("vmovupd ymm1, [rdi+rax]", "vdivpd ymm1, ymm1, ymm0", step=32))
    varying = loop(x86_loop("vdivpd ymm1, ymm0, [rdi+rax]", step=32))
    # A division of four doubles starts every 8 cycles, and the loop can branch once a cycle.
    assert advice(fixed)["reciprocal"]["speedup"] == about(8, rel=0.05)
    assert advice(fixed)["reciprocal"]["lines"] == [4]
    assert list(advice(varying)) == ["divisions"]
    assert speedup(varying, "no_division") == about(8, rel=0.05)


def test_a_remainder_takes_a_product_and_a_subtraction_more_than_its_quotient(loop):
    def cycles(result):
        text = x86_loop("mov rax, r9", "xor edx, edx", "div rcx", f"mov r9, {result}")
        return advice(loop(text.replace("add rax,", "add rsi,")))["reciprocal"]["cycles"]
    assert cycles("rdx") - cycles("rax") == about(3 + 1)


def test_a_remainder_takes_as_long_if_its_quotient_is_stored(loop):
    def cycles(*more):
        text = x86_loop("mov rax, r9", "xor edx, edx", "div rcx", "mov r9, rdx", *more)
        return advice(loop(text.replace("add rax,", "add rsi,")))["reciprocal"]["cycles"]
    assert cycles("mov [rdi], rax") == about(cycles())


@pytest.mark.parametrize("tested, is_sum", [("rdx", True), ("rbx", False)])
def test_a_conditional_sum_is_a_reduction_unless_it_tests_its_total(loop, tested, is_sum):
    found = advice(loop(x86_loop("mov rdx, [rsi+rax]", "lea r8, [rbx+rdx]", f"cmp {tested}, r9",
                                 "cmovg rbx, r8")))
    assert ("serial_chain" not in found) == is_sum


@pytest.mark.parametrize("sum_, is_sum", [("rbx+4*rdx+3", True), ("rdx+4*rbx+3", False)])
def test_a_sum_by_lea_is_a_reduction_unless_it_scales_its_total(loop, sum_, is_sum):
    found = advice(loop(x86_loop("mov rdx, [rsi+rax]", f"lea rbx, [{sum_}]")))
    assert ("serial_chain" not in found) == is_sum


def test_a_total_in_memory_asks_for_restrict(loop):
    item = advice(loop(x86_loop("movsd xmm0, [rdi]", "addsd xmm0, [rsi+rax]",
                                "movsd [rdi], xmm0")))["restrict"]
    assert (item["lines"], item["cycles"]) == ([3, 5], about(4))


def test_a_total_in_its_own_array_needs_a_variable_not_restrict(loop):
    item = advice(loop(x86_loop("movsd xmm0, [rdi]", "addsd xmm0, [rdi+rax+8]",
                                "movsd [rdi], xmm0")))["restrict"]
    assert "restrict" not in item["title"] + item["change"]


def test_no_spills_leaves_the_latency_of_the_addition(loop):
    region = loop(x86_loop("movsd xmm0, [rsp]", "addsd xmm0, [rsi+rax]", "movsd [rsp], xmm0"))
    assert region["what_if"]["no_spills"]["cycles"] == about(4)
    assert "spills" in advice(region) and "restrict" not in advice(region)


@pytest.mark.parametrize("key, lines, text", [
    ("fma", [4, 5], TRIAD),
    ("widen", [3, 4], x86_loop("movups xmm0, [rsi+rax]", "movups [rdi+rax], xmm0", step=16)),
    ("layout", [3], x86_loop("addsd xmm0, [rdi+rax]", step=32)),
    ("layout", [5], x86_loop("vmovdqu ymm1, [rsi+rax]", "vpcmpeqd ymm2, ymm2, ymm2",
                             "vgatherdps ymm0, [rdi+ymm1*4], ymm2", step=32)),
    ("store_forwarding", [3, 4], x86_loop("mov [rdi], ecx", "mov rcx, [rdi]")),
    ("sse_avx_transition", [3, 4], x86_loop("vaddps ymm0, ymm1, ymm2", "mulps xmm3, xmm4")),
    ("false_dependency", [3], x86_loop("cvtsi2sd xmm0, rax", "mulsd xmm0, xmm1",
                                       "movsd [rdi+rax], xmm0")),
    ("carry_in_register", [3, 5], x86_loop("movsd xmm0, [rdi+rax-8]", "mulsd xmm0, xmm1",
                                           "movsd [rdi+rax], xmm0")),
    ("reassociate", [4, 6], x86_loop("movupd xmm1, [rdi+rax]", "addsd xmm0, xmm1",
                                     "unpckhpd xmm1, xmm1", "addsd xmm0, xmm1", step=16)),
    ("pointer_chase", [3], x86_loop("mov rdi, [rdi]")),
    ("serial_chain", [3, 4], x86_loop("xor rcx, [rdi+rax]", "imul rcx, rdx")),
    ("call", [3], x86_loop("call f")),
])
def test_names_the_instructions_that_show_a_fault(loop, key, lines, text):
    assert advice(loop(text))[key]["lines"] == lines


@pytest.mark.parametrize("text, cpu, steps", [
    (x86_loop("mov rdi, [rdi]"), "skylake", False),
    (x86_loop("movzx ecx, byte ptr [rdi]", "lea rdi, [rdi+rcx+1]"), "skylake", True),
    (arm_loop("ldff1b z0.b, p0/z, [x0, x1]", "cmpeq p2.b, p0/z, z0.b, 0", "incp x1, p2.b"),
     "neoverse-v1", True)], ids=["list", "records", "first fault"])
def test_a_step_from_the_data_is_told_from_a_list(loop, text, cpu, steps):
    assert ("usual step" in advice(loop(text, cpu))["pointer_chase"]["change"]) == steps


def test_vzeroupper_ends_the_transition(loop):
    text = x86_loop("vaddps ymm0, ymm1, ymm2", "vzeroupper", "mulps xmm3, xmm4")
    assert "sse_avx_transition" not in advice(loop(text))


def test_no_fma_for_a_core_without(loop):
    assert "fma" not in advice(loop(TRIAD, "ivybridge"))


@pytest.mark.parametrize("cpu, text", [
    ("skylake", CLEAN),
    ("neoverse-v2", arm_loop("ldr q1, [x0], #16", "fmul v1.2d, v1.2d, v0.2d", "str q1, [x1], #16")),
    ("neoverse-v1", arm_loop("ld1d z1.d, p0/z, [x0, x2, lsl #3]", "fmul z1.d, z1.d, z0.d",
                             "st1d z1.d, p0, [x1, x2, lsl #3]", "add x2, x2, x3")),
])
def test_a_clean_loop_gets_no_advice(loop, cpu, text):
    assert loop(text, cpu)["advice"] == []


def test_a_function_that_runs_once_gets_only_metrics(loop):
    region = loop("f:\ndivsd %xmm1, %xmm0\nret\n")
    assert (region["metrics"]["flops"], region["advice"]) == (1, [])
    assert not any(region["what_if"].values())


def test_advice_is_ranked_by_level_and_gain(loop):
    text = x86_loop("movsd xmm1, [rdi+rax]", "divsd xmm1, xmm2", "movsd [rdi+rax], xmm1")
    items = loop(text)["advice"]
    # The divider takes twice as long for four doubles as for one.
    assert [item["key"] for item in items] == ["reciprocal", "vectorize"]
    assert items[1]["speedup"] == about(2)


@pytest.fixture
def compiled(portent, tmp_path):
    def top_advice(*flags, element="float", statement="x[i] *= 3", cpu="haswell"):
        (tmp_path / "scale.c").write_text(
            f"void scale(long n, {element} *restrict x) {{\n"
            f"  for (long i = 0; i < 16 * n; i++)\n    {statement};\n}}\n")
        subprocess.run(["gcc", "-g", "-c", "scale.c", *flags], cwd=tmp_path, check=True)
        report = portent.json("analyze", tmp_path / "scale.o", "--cpu", cpu)
        return report["regions"][0]["advice"]
    return top_advice


def test_reads_a_missing_optimization_flag_from_dwarf(compiled):
    (item,) = compiled()
    assert item["key"] == "optimize"
    assert {each["source"]["line"] for each in item["instructions"]} == {2, 3}


def test_reads_a_generic_target_from_dwarf(compiled):
    top = compiled("-O3")[0]
    assert top["key"] == "widen" and "generic" in top["evidence"] and "-march=" in top["change"]
    assert compiled("-O3", "-march=haswell") == []


@pytest.mark.parametrize("cpu", ["znver4", "znver5", "sapphirerapids"])
def test_advises_a_target_that_the_compiler_knows(compiled, cpu):
    [target] = re.findall(r"-march=[\w-]+", compiled("-O3", cpu=cpu)[0]["change"])
    assert "-march=" not in str(compiled("-O3", target, cpu=cpu))


def test_advises_only_the_flags_that_are_missing(compiled):
    top = compiled("-O1", "-march=haswell")[0]
    assert (top["key"], top["level"], top["change"]) == ("vectorize", "gain", "Build with -O3.")


def test_promises_nothing_where_the_compiler_had_its_flags(compiled):
    (item,) = compiled("-O3", "-march=haswell", element="volatile float")
    assert (item["key"], item["level"], item["speedup"]) == ("vectorize", "hint", None)
    assert "Build with" not in item["change"]


def test_a_remainder_loop_is_promised_no_gain(portent, tmp_path):
    (tmp_path / "scale.c").write_text(
        "void scale(long n, float *x) {\n  for (long i = 0; i < n; i++) x[i] *= 3;\n}\n")
    subprocess.run(["clang-22", "-g", "-O3", "-march=haswell", "-c", "scale.c"], cwd=tmp_path,
                   check=True)
    main, *rest = portent.json("analyze", tmp_path / "scale.o", "--cpu", "haswell")["regions"]
    assert not main["advice"] and rest
    assert {(item["level"], item["speedup"]) for loop in rest for item in loop["advice"]} == {
        ("hint", None)}


def test_a_remainder_with_vectors_as_wide_is_promised_no_gain(portent, tmp_path):
    (tmp_path / "dot.c").write_text(
        "double dot(long n, double *x, double *y) {\n  double s = 0;\n"
        "  for (long i = 0; i < n; i++) s += x[i] * y[i];\n  return s;\n}\n")
    subprocess.run(["clang-22", "--target=aarch64-linux-gnu", "-g", "-O3", "-ffast-math",
                    "-mcpu=neoverse-v2", "-c", "dot.c"], cwd=tmp_path, check=True)
    _, *rest = portent.json("analyze", tmp_path / "dot.o", "--cpu", "V2")["regions"]
    assert len(rest) == 2
    assert {item["level"] for loop in rest for item in loop["advice"]} <= {"hint"}


def test_a_version_with_less_work_is_no_remainder(portent, tmp_path):
    (tmp_path / "sum.c").write_text(
        "float sum(long n, float *x, float *y, int both) {\n  float s = 0;\n"
        "  for (long i = 0; i < n; i++) s += both ? x[i] + y[i] : x[i];\n  return s;\n}\n")
    subprocess.run(["gcc", "-g", "-Ofast", "-march=haswell", "-c", "sum.c"], cwd=tmp_path,
                   check=True)
    loops = portent.json("analyze", tmp_path / "sum.o", "--cpu", "haswell")["regions"]
    assert sum("accumulators" in advice(each) for each in loops) == 2


@pytest.mark.parametrize("before, register, is_named", [
    ("", "rbp", True), ("test %rbp, %rbp\njnz 1f", "rbp", False), ("", "rax", False)])
def test_a_callee_that_is_always_loaded_before_the_loop_is_named(loop, before, register, is_named):
    text = (f"f:\n{before}\nmov floorf@GOTPCREL(%rip), %{register}\n"
            f"1: call *%{register}\ndec %ebx\njnz 1b\nret\n")
    assert ("replace floorf" in advice(loop(text))["call"]["change"]) == is_named


def test_a_check_of_bounds_makes_a_gain_uncertain(loop):
    text = x86_loop("cmp rax, r8", "jae out", "movsd xmm1, [rsi+rax]", "mulsd xmm1, xmm0",
                    "movsd [rdi+rax], xmm1") + "ret\nout:\nud2\n"
    item = advice(loop(text))["vectorize"]
    assert item["level"] == "potential" and "single exit" in item["change"]


def test_a_sum_is_no_remainder_of_another_loop_on_its_line(portent, tmp_path):
    (tmp_path / "norm.c").write_text(
        "void norm(long n, float *x) { float s = 0; for (long i = 0; i < n; i++) s += x[i]; "
        "for (long i = 0; i < n; i++) x[i] *= s; }\n")
    subprocess.run(["clang-22", "-g", "-O3", "-march=haswell", "-c", "norm.c"], cwd=tmp_path,
                   check=True)
    total = portent.json("analyze", tmp_path / "norm.o", "--cpu", "haswell")["regions"][0]
    assert "-ffast-math" in advice(total)["vectorize"]["change"]


def test_unpacking_a_predicate_is_no_address_arithmetic(loop):
    text = arm_loop("whilelo p0.s, x3, x2", "punpklo p1.h, p0.b", "punpkhi p2.h, p0.b",
                    "st1d {z0.d}, p1, [x0, x3, lsl 3]", "st1d {z0.d}, p2, [x1, x3, lsl 3]",
                    "incw x3")
    assert "addressing" not in advice(loop(text, "neoverse-v1"))


def test_the_check_before_a_square_root_is_for_errno(compiled):
    root = dict(statement="x[i] = __builtin_sqrtf(x[i])")
    items = {each["key"]: each for each in compiled("-O3", "-march=haswell", **root)}
    assert items["vectorize"]["change"] == "Build with -fno-math-errno."
    fixed = compiled("-O3", "-march=haswell", "-fno-math-errno", **root)
    assert "vectorize" not in [each["key"] for each in fixed]


def test_the_text_is_short_unless_asked(portent):
    short, full = (portent.run("-", "--cpu", "skylake", *flags, stdin=SUM).stdout
                   for flags in ([], ["--quality"]))
    assert "Use 8 accumulators" in short and "upper bounds" in short
    assert "width use" in full and "width use" not in short
    assert max(map(len, full.splitlines())) <= 100


def test_warns_of_fusing_only_where_an_fma_is_slower_than_an_addition(loop):
    dot = x86_loop("movsd xmm1, [rsi+rax]", "mulsd xmm1, [rdi+rax]", "addsd xmm0, xmm1")
    # An addition and an FMA take 3 and 5 cycles on Haswell, and both 4 on Skylake.
    assert "-ffp-contract=off" in advice(loop(dot, "haswell"))["vectorize"]["change"]
    assert "-ffp-contract=off" not in advice(loop(dot))["vectorize"]["change"]


@pytest.mark.parametrize("second, is_strided", [("[rdi+16]", False), ("[rsi+16]", True)])
def test_two_pointers_a_vector_apart_walk_one_array(loop, second, is_strided):
    text = (f".intel_syntax noprefix\nf:\nlea rdx, {second}\ntop:\nmovups [rdi+rax], xmm0\n"
            "movups [rdx+rax], xmm0\nadd rax, 32\njne top\nret\n")
    assert ("strided" in str(loop(text))) == is_strided


def test_an_unrolled_maximum_of_fused_selects_is_a_reduction(loop):
    steps = ["ldr w1, [x0], #4\ncmp w1, w2\ncsel w2, w1, w2, gt"] * 4
    assert "accumulators" in advice(loop(arm_loop(*steps), "neoverse-v2"))


def test_simpler_addresses_do_not_break_a_chain_through_memory(loop):
    region = loop(x86_loop("lea ecx, [rdx-1]", "movsd xmm0, [rdi+8*rcx]", "mulsd xmm0, xmm1",
                           "mov esi, edx", "movsd [rdi+8*rsi], xmm0", "lea edx, [rdx+1]"))
    assert region["bottleneck"] == "dependencies"
    assert speedup(region, "no_scalar_integer") == 1


def test_accumulators_under_a_counting_predicate_need_a_loop_without_it(loop):
    text = ("top:\nld1w z1.s, p0/z, [x0, x2, lsl 2]\nfmla z0.s, p0/m, z1.s, z1.s\n"
            "add x2, x2, x4\nwhilelo p0.s, x2, x3\nb.any top\n")
    assert "mask only a last loop" in advice(loop(text, "neoverse-v1"))["accumulators"]["change"]


def test_an_outlined_atomic_wants_the_core_s_flag(loop):
    region = loop(arm_loop("bl __aarch64_ldadd4_acq_rel"), "neoverse-n1")
    assert "-mcpu=" in advice(region)["call"]["change"]


def test_rust_gets_rustc_s_flags(loop):
    text = (f'.file 1 "k.rs"\n.loc 1 1\n{TRIAD}.section .debug_str\n'
            '.asciz "clang LLVM (rustc version 1.95.0)"\n')
    assert "-C target-cpu=" in advice(loop(text, "znver4"))["vectorize"]["change"]
    assert "=-prefer-256-bit" in advice(loop(text, "sapphirerapids"))["vectorize"]["change"]


def test_the_rows_of_a_copied_block_are_contiguous_already(loop):
    assert "layout" not in advice(loop(x86_loop("movdqu xmm0, [rsi]", "movdqu [rdi], xmm0",
                                                "add rsi, rcx", "add rdi, rdx")))


def test_a_dot_product_has_no_wider_form_than_256_bits(loop):
    text = x86_loop("vdpps ymm0, ymm1, [rsi+rax], 241", "vmovups [rdi+rax], ymm0", step=32)
    assert "widen" not in advice(loop(text, "znver4"))


def test_a_function_that_ends_in_a_tail_call_runs_once(loop):
    assert loop("f: mov (%rdi), %rdi\njmp memset\n")["advice"] == []
    assert "pointer_chase" in advice(loop("f: mov (%rdi), %rdi\njmp .L2\n"))


def test_wider_vectors_are_no_sure_gain_for_work_on_single_lanes(loop):
    lanes = [f"{step} {each}" for each in ("ecx", "edx") for step in ("neg", "not", "inc")]
    region = loop(x86_loop("vmovups xmm0, [rsi+rax]", "vaddps xmm0, xmm0, xmm1",
                           "vcvttss2si ecx, xmm0", "vcvttss2si edx, xmm0", *lanes,
                           "mov [rdi+rax], ecx", "mov [r8+rax], edx", step=16))
    widen = advice(region)["widen"]
    assert widen["level"] == "potential" and "lane by lane" in widen["evidence"]


def test_a_fused_product_keeps_its_recurrence(loop):
    """A product and a difference take 8 cycles, and a multiply-add 4."""
    region = loop(x86_loop("movsd xmm1, [rdx+rax]", "mulsd xmm1, xmm0", "movsd xmm0, [rsi+rax]",
                           "subsd xmm0, xmm1", "movsd [rdi+rax], xmm0"))
    assert advice(region)["fma"]["speedup"] == about(2, rel=0.05)
    assert "avoid-fma-max-bits" in advice(region)["fma"]["change"]


@pytest.mark.parametrize("second, level", [
    (["addss xmm0, [rsi+2*rax+4]"], "potential"),
    (["addss xmm0, [rdx+2*rax]", "movss [rdi+2*rax], xmm0", "movss xmm0, [rsi+2*rax+4]",
      "addss xmm0, [rdx+2*rax+4]"], "gain"),
], ids=["two channels to one", "unrolled twice"])
def test_fields_need_shuffles_but_unrolled_elements_do_not(loop, second, level):
    place = "rdi+rax" if level == "potential" else "rdi+2*rax+4"
    region = loop(x86_loop("movss xmm0, [rsi+2*rax]", *second, f"movss [{place}], xmm0", step=4))
    assert advice(region)["vectorize"]["level"] == level


def test_a_half_that_is_inserted_into_an_accumulator_s_copy_waits_in_vain(loop):
    region = loop(x86_loop("vpinsrw xmm3, xmm0, [rsi+rax], 0", "vcvtph2ps xmm3, xmm3",
                           "vbroadcastss ymm3, xmm3", "vfmadd231ps ymm0, ymm3, [rdi+4*rax]"))
    assert "false_dependency" in advice(region)


def test_a_narrowing_conversion_has_no_fields(loop):
    region = loop(x86_loop("cvttsd2si edx, [rsi+2*rax]", "mov [rdi+rax], edx", step=4))
    assert advice(region)["vectorize"]["level"] == "gain"


@pytest.mark.parametrize("body, is_reduction", [
    (["maxss xmm0, [rsi+rax]", "minss xmm0, [rdx+rax]"], False),
    (["maxss xmm0, [rsi+rax]", "maxss xmm0, [rdx+rax]"], True),
    (["and ecx, [rsi+rax]", "xor ecx, [rdx+rax]"], False),
    (["xor ecx, [rsi+rax]", "xor ecx, [rdx+rax]"], True),
    (["vpsubd xmm0, xmm0, [rsi+4*rax]", "vpabsd xmm0, xmm0"], False),
])
def test_a_reduction_has_one_associative_operation(loop, body, is_reduction):
    keys = set(advice(loop(x86_loop(*body, step=4))))
    assert bool(keys & {"accumulators", "vectorize", "widen"}) == is_reduction


def test_a_register_that_is_cleared_has_no_false_dependency(loop):
    region = loop(x86_loop("pxor xmm0, xmm0", "cvtsi2ss xmm0, ecx", "cvttss2si ecx, xmm0"))
    assert "false_dependency" not in advice(region)


@pytest.mark.parametrize("work", [["imul rcx, r8", "shr rcx, 35"], ["bswap ecx"]])
def test_narrow_products_and_byte_swaps_are_vectorized_without_avx_512(loop, work):
    region = loop(x86_loop("mov ecx, [rsi+rax]", *work, "mov [rdi+rax], ecx", step=4))
    assert "vectorize" in advice(region)


@pytest.mark.parametrize("callee, words", [
    ("fminf", "can replace"), ("tanhf", "whole vectors"), ("sincos", "loops of their own"),
    ("_ZGVdN4v_exp", "less often")])
def test_the_c_library_s_functions_are_not_the_user_s_to_inline(loop, callee, words):
    assert words in advice(loop(x86_loop(f"call {callee}")))["call"]["change"]


def test_a_divisor_that_another_path_changes_has_no_reciprocal(loop):
    text = x86_loop("movsd xmm0, [rsi+rax]", "comisd xmm0, xmm1", "jbe divide", "movapd xmm1, xmm0",
                    "jmp next", "divide:", "divsd xmm0, xmm1", "movsd [rdi+rax], xmm0", "next:")
    assert "reciprocal" not in advice(loop(text))


@pytest.mark.parametrize("other_path, is_constant", [
    (["call exp", "movapd xmm2, xmm0"], False),
    (["addsd xmm2, xmm3", "movsd [rsp], xmm2", "call note", "movsd xmm2, [rsp]"], False),
    (["movsd [rsp], xmm2", "call note", "movsd xmm2, [rsp]"], True),
    (["call note", "movq xmm2, rbx"], True)])
def test_a_divisor_may_be_restored_after_a_call_but_not_changed(loop, other_path, is_constant):
    text = x86_loop("cmp byte ptr [r12+rax], 0", "je divide", *other_path, "jmp next", "divide:",
                    *["movsd xmm0, [r13+rax]", "divsd xmm0, xmm2", "movsd [r14+rax], xmm0"] * 3,
                    "next:")
    keys = advice(loop(text.replace("rax", "rbp")))
    assert ("reciprocal" in keys, "divisions" in keys) == (is_constant, not is_constant)


def test_an_update_that_overlaps_its_last_run_gains_from_a_register(loop):
    """A shift and an `or` are left of its chain."""
    item = advice(loop(x86_loop("or [rsi+rax], rcx", step=3)))["store_forwarding"]
    assert item["cycles"] == about(2, rel=0.1)


def test_a_product_with_a_wide_constant_is_not_narrow(loop):
    text = x86_loop("mov ecx, [rsi+rax]", "imul rcx, r8", "shr rcx, 35", "mov [rdi+rax], ecx",
                    step=4).replace("top:", "movabs r8, 0x9E3779B97F4A7C15\ntop:")
    assert "vectorize" not in advice(loop(text))


def test_a_factor_that_is_worked_out_before_the_loop_is_no_wide_constant(loop):
    text = x86_loop("mov ecx, [rsi+rax]", "imul rcx, r8", "shr rcx, 32", "mov [rdi+rax], ecx",
                    step=4).replace("top:", "lea r8d, [r9+1]\ntop:")
    assert "vectorize" in advice(loop(text))


def test_a_floating_point_counter_can_come_from_the_index(loop):
    region = loop(x86_loop("movsd [rdi+rax], xmm0", "addsd xmm0, xmm1"))
    assert "i * step" in advice(region)["serial_chain"]["change"]


NEON_PRODUCT = ["mul v0.8h, v0.8h, v2.8h", "str q0, [x2], #16"]
HALF_PRODUCT = ["mul v0.8b, v0.8b, v2.8b", "str d0, [x2], #8"]


@pytest.mark.parametrize("lanes, rest, is_false", [
    (["d}[0]", "d}[1]"], NEON_PRODUCT, True), (["s}[0]", "s}[1]"], NEON_PRODUCT, False),
    (["s}[3]", "s}[0]", "d}[0]", "h}[4]", "b}[10]", "b}[11]"], NEON_PRODUCT, True),
    (["s}[0]", "s}[1]"], HALF_PRODUCT, True), (["s}[0]", "s}[2]"], HALF_PRODUCT, False)])
def test_a_vector_that_is_filled_lane_by_lane_needs_no_old_value(loop, lanes, rest, is_false):
    text = arm_loop(*(f"ld1 {{v0.{lane}, [x0], x1" for lane in lanes), *rest)
    assert ("false_dependency" in advice(loop(text, "neoverse-n1"))) == is_false


@pytest.mark.parametrize("lanes, is_false", [(range(4), True), (range(3), False)])
def test_so_it_is_on_x86(loop, lanes, is_false):
    inserts = (f"pinsrd xmm0, [rsi+4*rax+{64 * lane}], {lane}" for lane in lanes)
    region = loop(x86_loop(*inserts, "pmulld xmm0, xmm1", "movups [rdi+rax], xmm0", step=16))
    assert ("false_dependency" in advice(region)) == is_false


def test_a_running_sum_of_the_counter_is_not_to_be_vectorized(loop):
    assert "vectorize" not in advice(loop(x86_loop("add edx, eax", "mov [rdi+4*rax], edx", step=1)))


def test_rows_of_pixels_need_no_other_layout(loop):
    rows = x86_loop("movdqu xmm0, [rdi]", "psadbw xmm0, [rdx]", "paddd xmm1, xmm0", "add rdi, rsi",
                    "add rdx, rcx")
    assert "layout" not in advice(loop(rows, "sapphirerapids"))


def test_a_table_is_an_array_already(loop):
    crc = x86_loop("movzx ecx, byte ptr [rsi+rax]", "xor cl, dl", "shr edx, 8",
                   "xor edx, [rdi+4*rcx]", step=1)
    assert "array" not in advice(loop(crc))["pointer_chase"]["change"]
    indexed_list = x86_loop("shl rcx, 5", "movsxd rcx, dword ptr [rdi+rcx]")
    assert "array" in advice(loop(indexed_list))["pointer_chase"]["change"]


def test_lanes_that_an_unrolled_loop_fills_again(loop):
    half = ["ld1 {v0.s}[0], [x0], x1", "ld1 {v0.s}[1], [x0], x1", "urhadd v2.8b, v0.8b, v1.8b",
            "str d2, [x2], #8"]
    assert "false_dependency" in advice(loop(arm_loop(*half, *half), "neoverse-n1"))


def test_an_upper_half_that_the_next_iteration_reads_is_needed(loop):
    text = arm_loop(*NEON_PRODUCT, "ld1 {v0.d}[0], [x0], #8", "str d0, [x3], #8")
    assert "false_dependency" not in advice(loop(text, "neoverse-n1"))


def test_horizontal_additions_keep_their_shuffles_when_widened(loop):
    sums = x86_loop("movups xmm1, [rdi+rax]", *["haddps xmm1, xmm1"] * 2, "movups [rsi+rax], xmm1",
                    step=16)
    assert speedup(loop(sums, "sapphirerapids"), "fully_vectorized") <= 512 / 128


@pytest.mark.parametrize("text, cpu, counts", [
    (x86_loop("vfmulcph zmm0, zmm1, zmm2"), "sapphirerapids", [16 * 6, 0, 0]),
    (x86_loop("vfcmaddcsh xmm0, xmm1, xmm2"), "sapphirerapids", [8, 0, 0]),
    (x86_loop("movsq"), "skylake", [0, 8, 8]),
    (x86_loop("push qword ptr [rdi]"), "skylake", [0, 8, 8]),
    (arm_loop("faddp s0, v1.2s"), "neoverse-v2", [1, 0, 0])])
def test_work_that_the_operands_do_not_show(loop, text, cpu, counts):
    metrics = loop(text, cpu)["metrics"]
    assert [metrics[key] for key in ("flops", "bytes_loaded", "bytes_stored")] == counts


@pytest.mark.parametrize("shuffle, is_record", [("punpckldq", True), ("punpcklbw", False)])
def test_fields_of_integer_records_are_no_row_of_pixels(loop, shuffle, is_record):
    text = x86_loop("movdqu xmm0, [rdi+4*rax]", "movdqu xmm1, [rdi+4*rax+32]",
                    f"{shuffle} xmm0, xmm1", "paddd xmm2, xmm0", step=16)
    assert ("layout" in advice(loop(text))) == is_record


def test_a_state_machine_is_no_list(loop):
    text = x86_loop("movzx edx, byte ptr [rsi+rax]", "shl rcx, 8", "add rdx, rcx",
                    "movzx ecx, byte ptr [rdi+rdx]", step=1)
    assert "streams" in advice(loop(text))["pointer_chase"]["change"]


def test_a_list_of_large_records_is_one(loop):
    text = arm_loop("umaddl x1, w0, w2, x3", "ldr w0, [x1]")
    assert "in an array" in advice(loop(text, "neoverse-n1"))["pointer_chase"]["change"]


@pytest.mark.parametrize("mode, needs_flag", [(9, True), (4, False)], ids=["floor", "rint"])
def test_rounding_may_need_a_flag_of_its_own(loop, mode, needs_flag):
    text = x86_loop("vmovss xmm0, [rsi+rax]", f"vroundss xmm0, xmm0, xmm0, {mode}",
                    "vmovss [rdi+rax], xmm0", step=4)
    assert ("-fno-trapping-math" in advice(loop(text))["vectorize"]["change"]) == needs_flag


@pytest.mark.parametrize("kept, level", [("x9", "potential"), ("x5", "gain")], ids=["last", "any"])
def test_no_gain_is_promised_for_a_last_match(loop, kept, level):
    text = arm_loop("ldr w1, [x3], #4", "mov x5, #1", "cmp w1, w2", f"csel x0, {kept}, x0, eq")
    assert advice(loop(text, "neoverse-n1"))["vectorize"]["level"] == level


@pytest.mark.parametrize("lag, in_place, is_advised", [(20, False, False), (40, False, True),
                                                       (20, True, True)])
def test_a_lag_beyond_the_reorder_buffer_still_limits_vectors(loop, lag, in_place, is_advised):
    # Skylake's 224 entries hold fewer than 20 of these trips, and a vector holds 32 bytes.
    body = [f"movzx ecx, byte ptr [rdi+rax-{lag}]", *["add cl, [rsi+rax]", "xor cl, 3"] * 8,
            "mov [rdi+rax], cl", *[f"mov [rdi+rax-{lag}], cl"] * in_place]
    assert ("vectorize" in advice(loop(x86_loop(*body, step=1)))) == is_advised


def test_a_lag_of_the_whole_trip_count_does_not_limit_vectors(loop):
    body = ["movzx ecx, byte ptr [rdi+rax-20]", *["add cl, [rsi+rax]", "xor cl, 3"] * 8,
            "mov [rdi+rax], cl", "inc rax", "cmp rax, 19", "jle top", "ret", ""]
    text = "\n".join([".intel_syntax noprefix", "f:", "xor eax, eax", "top:", *body])
    assert "vectorize" in advice(loop(text))
