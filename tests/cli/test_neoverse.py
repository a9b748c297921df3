"""Expected figures are arithmetic on Arm's guides, or Jiajie Chen's measurements of Neoverse V2."""
import pytest


def loop(portent, cpu, body, before="nop", test="subs x15, x15, #1"):
    text = f"f:; {before}; top:; {body}; {test}; b.ne top; ret\n"
    return portent.regions(text.replace("; ", "\n"), cpu)[0]


@pytest.mark.parametrize("cpu, body, cycles", [
    ("V2", "str x1, [x0]; str x2, [x0, #8]; ldp x1, x2, [x0]", 5),
    ("V2", "str d0, [x0]; str d1, [x0, #8]; ldr q0, [x0]", 6),
    ("V2", "str w1, [x0, #4]; ldr x1, [x0]", 5),
    ("V2", "str x1, [x0]; ldr x1, [x0, #4]", 5),
    ("V2", "str x1, [x0]; ldrb w1, [x0, #4]", 5),
    ("V2", "str x1, [x0]; ldrb w1, [x0, #1]", 11),
    ("V2", "strh w1, [x0]; ldr w1, [x0]", 11),
    ("V2", "strh w1, [x0]; ldr x1, [x0]", 11),
    ("V1", "str w1, [x0]; ldr x1, [x0]", 11),
])
def test_stores_are_forwarded_by_halves(portent, cpu, body, cycles):
    assert loop(portent, cpu, body)["bounds"]["dependencies"] == cycles


ROOT = "ldr z0, [x0]; fsqrt z0.d, p0/m, z0.d; str z0, [x1]"


@pytest.mark.parametrize("before, step, distances", [
    ("add x1, x0, #32", "incb x0; incb x1", (2, 1)),
    ("addvl x1, x0, #1", "incb x0; incb x1", (1, 1)),
    ("add x1, x0, #64; cntb x2", "add x0, x0, x2; add x1, x1, x2", (4, 2)),
])
def test_addresses_follow_the_length_of_the_core_s_vectors(portent, before, step, distances):
    for cpu, distance in zip(("V2", "V1"), distances):
        # A square root takes 16 cycles, and forwarding 6.
        bounds = loop(portent, cpu, f"{ROOT}; {step}", before)["bounds"]
        assert bounds["dependencies"] == 22 / distance


@pytest.mark.parametrize("load, size", [
    ("ld1w z0.s, p0/z", 32), ("ld1b z0.s, p0/z", 8), ("ld1rw z0.s, p0/z", 4),
    ("ld1rqw z0.s, p0/z", 16), ("ldr p1", 4)])
def test_bytes_loaded_at_256_bits(portent, load, size):
    metrics = loop(portent, "V1", f"{load}, [x0]; incb x0")["metrics"]
    assert metrics["bytes_loaded"] == size


@pytest.mark.parametrize("cpu", ["V1", "N2", "V2"])
@pytest.mark.parametrize("registers", [1, 2, 3, 4])
def test_sve_stays_within_the_cache_s_peak(portent, cpu, registers):
    vectors = ", ".join(f"z{number}.s" for number in range(registers))
    for kind, access in [("load", f"ld{registers}w {{{vectors}}}, p0/z, [x0]"),
                         ("store", f"st{registers}w {{{vectors}}}, p0, [x0]")]:
        metrics = loop(portent, cpu, "; ".join([access] * 6))["metrics"]
        assert 0 < metrics["peak_percent"][kind] <= 100.5


@pytest.mark.parametrize("test", ["cmp x1, #1, lsl #12", "cmn x1, #1", "tst x1, #1"])
def test_only_an_equal_bound_ends_a_recurrence(portent, test):
    body = "ldr d0, [x0, x1, lsl #3]; fsqrt d0, d0; str d0, [x3, x1, lsl #3]; add x1, x1, #1"
    assert loop(portent, "V2", body, "mov x1, #0; add x3, x0, #8", test)["cycles"] == 22


def test_thread_local_arrays_from_elsewhere_lie_apart(portent):
    before = ("add x3, x2, #:tprel_hi12:h, lsl #12; add x3, x3, #:tprel_lo12_nc:h; "
              "add x2, x2, #:tprel_hi12:g, lsl #12; add x2, x2, #:tprel_lo12_nc:g")
    region = loop(portent, "V2", "ldr d0, [x2]; fsqrt d0, d0; str d0, [x3]", before)
    assert region["bounds"]["dependencies"] == 1


def test_the_flags_carry_a_chain_through_their_system_register(portent):
    body = "msr nzcv, x0; mrs x0, nzcv; " + "; ".join(["mul x0, x0, x0"] * 4)
    assert loop(portent, "V2", body)["bounds"]["dependencies"] >= 8


@pytest.mark.parametrize("product, flops", [
    ("fmla v0.4s, v1.4s, v2.4s", 8), ("bfdot v0.4s, v1.8h, v2.8h", 16),
    ("bfmmla v0.4s, v1.8h, v2.8h", 32)])
def test_each_product_of_a_dot_product_counts(portent, product, flops):
    assert loop(portent, "V2", product)["metrics"]["flops"] == flops


@pytest.mark.parametrize("floats", [3, 7, 9])
def test_rows_that_end_within_a_vector_do_not_overlap(portent, floats):
    body = "; ".join(f"ld1w z0.s, p{n}/z, [x0, #{n}, mul vl]; fadd z0.s, z0.s, z1.s; "
                     f"st1w z0.s, p{n}, [x0, #{n}, mul vl]" for n in range(2))
    assert loop(portent, "V1", f"{body}; add x0, x0, #{4 * floats}")["bounds"]["dependencies"] == 1


@pytest.mark.parametrize("cpu", ["V1", "V2", "N2"])
def test_a_select_that_is_fused_with_its_comparison_takes_a_cycle_from_its_data(portent, cpu):
    body = "; ".join(f"cmp w{n}, w2; csel w0, w0, w{n}, lt" for n in range(3, 7))
    assert loop(portent, cpu, body)["bounds"]["dependencies"] == 4


def test_a_counter_that_waits_for_the_port_of_its_predicate_is_named(portent):
    region = loop(portent, "V1", "incw x2", test="whilelo p0.s, w2, w0")
    assert "find their port taken" in region["excess"]


@pytest.mark.parametrize("cpu, body, cycles", [
    ("V2", "fcmlt p0.s, p1/z, z0.s, #0.0; ld1rw z1.s, p0/z, [x0]; fadd z0.s, z0.s, z1.s",
     2 + 6 + 2),
    ("V2", "fcmlt p0.s, p1/z, z0.s, #0.0; ld1w z1.s, p0/z, [x0]; fadd z0.s, z0.s, z1.s", 2 + 6 + 2),
    ("V2", "uadalp v0.4s, v1.8h", 1),
    ("V2", "add v0.4s, v0.4s, v1.4s; uadalp v0.4s, v1.8h", 2 + 4),
    ("V2", "ushr v0.4s, v0.4s, #1; usra v0.4s, v1.4s, #3", 2 + 4),
    ("V2", "fmul v0.4s, v0.4s, v1.4s; mla v0.4s, v1.4s, v2.4s", 3 + 4),
    ("V2", "fmov v0.d[1], x1", 2),
    ("V2", "bl g; fdiv d2, d2, d3", 1),
    ("N1", "smaddl x0, w1, w2, x0", 1),
    ("N1", "madd x0, x1, x2, x0", 3),
])
def test_chains(portent, cpu, body, cycles):
    assert loop(portent, cpu, body)["bounds"]["dependencies"] == cycles


def test_a_base_is_updated_by_one_adder(portent):
    # Six loads on three pipes; their updates and the counter are 7 uops for four ALUs.
    body = "; ".join(f"ldr q{n}, [x{n}], #16" for n in range(6))
    assert loop(portent, "N2", body)["bounds"]["ports"] == 2


@pytest.mark.parametrize("cpu", ["N2", "V1", "V2"])
def test_a_prefix_adds_nothing_to_a_chain(portent, cpu):
    body = ("movprfx z0, z1; fadd z0.d, p0/m, z0.d, z2.d; "
            "movprfx z1, z0; fadd z1.d, p0/m, z1.d, z3.d")
    assert loop(portent, cpu, body)["bounds"]["dependencies"] == 2 + 2


@pytest.mark.parametrize("cpu", ["N2", "V1", "V2"])
def test_vector_divisions_do_not_overlap(portent, cpu):
    assert loop(portent, cpu, "udiv z0.d, p0/m, z0.d, z1.d")["bounds"]["ports"] == 20


def test_a_false_dependency_is_broken_by_a_constant(portent):
    body = "; ".join(f"ld1 {{v0.s}}[{n}], [x{n}]" for n in range(4)) + "; str q0, [x5], #16"
    [change] = [each["change"] for each in loop(portent, "V2", body)["advice"]
                if each["key"] == "false_dependency"]
    assert "movi" in change


@pytest.mark.parametrize("cpu, register, predicate", [
    ("neoverse-v3", "v{}.2d", ""), ("a64fx", "z{}.d", "p0/m, ")])
def test_independent_multiply_adds_reach_the_peak_of_a_core_without_a_model(
        portent, cpu, register, predicate):
    factor = register.format(31)
    body = "; ".join(f"fmla {register.format(n)}, {predicate}{factor}, {factor}" for n in range(24))
    assert loop(portent, cpu, body)["metrics"]["peak_percent"]["flops"] == pytest.approx(100, abs=2)


@pytest.mark.parametrize("cpu, body, words", [
    ("V2", "dc zva, x0; add x0, x0, #64", "cache operation"),
    ("apple-m4", "fmopa za0.s, p0/m, p0/m, z0.s, z1.s; incb x1", "SME is not modelled")])
def test_what_is_not_modelled_gets_a_warning(portent, cpu, body, words):
    region = loop(portent, cpu, body)
    warnings = " ".join(region["warnings"])
    assert words in warnings and "cannot run" not in warnings
    assert region["metrics"]["flops"] == 0


def test_a_bare_mnemonic_lacks_its_operands(portent):
    assert "too few operands" in portent.run("instr", "fmla", status=1).stderr


@pytest.mark.parametrize("cpu", ["V2", "neoverse-v3", "cortex-a72"])
def test_loads_into_lanes_form_a_chain_on_every_core(portent, cpu):
    body = "; ".join(f"ld1 {{v0.s}}[{lane}], [x{lane}]" for lane in range(4))
    assert loop(portent, cpu, body)["bounds"]["dependencies"] == 4 * 2


def test_a_load_that_the_table_lacks_is_still_a_load(portent):
    assert loop(portent, "oryon-1", "ldr x0, [x0]")["cycles"] >= 4


def test_a_pair_of_vectors_is_split_only_if_one_of_them_is(portent):
    def cycles(offset):
        body = f"add x1, x0, #{offset}; stp q0, q1, [x1]; stp q0, q1, [x1, #32]"
        return loop(portent, "V2", body)["cycles"]
    assert cycles(0) == cycles(16) == 2 < cycles(8)


@pytest.mark.parametrize("cpu", ["N1", "V1"])
def test_a_store_of_four_fields_takes_six_cycles(portent, cpu):
    # insn_bench_aarch64 has 0.17 a cycle on both.
    assert loop(portent, cpu, "st4 {v0.4s - v3.4s}, [x0], #64")["cycles"] == 6


@pytest.mark.parametrize("body, cycles", [
    ("fmlal v0.4s, v0.4h, v1.h[0]", 5), ("sqshrn h0, s0, #2", 4), ("srshr d0, d0, #2", 4)])
def test_a_lane_or_a_scalar_takes_as_long_as_the_vector(portent, body, cycles):
    # As insn_bench_aarch64 has the vector forms.
    assert loop(portent, "V1", body)["cycles"] == cycles


def keys_of_advice(region):
    return [item["key"] for item in region["advice"]]


@pytest.mark.parametrize("step", ["incw", "sqincw"])
def test_a_mask_for_the_tail_can_set_the_pace(portent, step):
    region = loop(portent, "V1", "ld1w z0.s, p0/z, [x0, x3, lsl 2]; "
                  f"st1w z0.s, p0, [x1, x3, lsl 2]; {step} x3", test="whilelt p0.s, x3, x2")
    assert [each["kind"] for each in region["metrics"]["accesses"]] == ["contiguous"] * 2
    # What is left is the store of 32 bytes, which takes a cycle.
    [item] = region["advice"]
    assert (item["key"], item["cycles"]) == ("whole_vectors", 1)


def test_a_mask_that_decides_no_exit_is_not_the_tail_s(portent):
    body = "whilelo p0.s, xzr, x7; whilelo p1.s, xzr, x8; st1w z0.s, p0, [x1]; st1w z0.s, p1, [x2]"
    assert "whole_vectors" not in keys_of_advice(loop(portent, "V1", body))


def test_wider_vectors_still_interleave_their_fields(portent):
    body = "ld2 {v0.4s, v1.4s}, [x1], #32; st2 {v0.4s, v1.4s}, [x0], #32"
    wide = "ld2w {z0.s, z1.s}, p0/z, [x1]; st2w {z0.s, z1.s}, p0, [x0]"
    promised = loop(portent, "V1", body)["what_if"]["fully_vectorized"]["cycles"]
    assert 2 * promised >= loop(portent, "V1", wide)["bounds"]["ports"]


def test_sve_has_no_table_of_four_registers(portent):
    body = "ldr q0, [x0], #16; tbl v0.16b, {v4.16b - v7.16b}, v0.16b; str q0, [x1], #16"
    assert "widen" not in keys_of_advice(loop(portent, "V1", body))


def test_shifted_terms_make_a_sum(portent):
    body = "ldr q1, [x0], #16; usra v0.4s, v1.4s, #3; usra v0.4s, v1.4s, #7"
    assert keys_of_advice(loop(portent, "V1", body)) == ["accumulators"]
